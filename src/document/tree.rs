//! Defines a JSON-like tree in which every value knows the file and line that it came from.

use indexmap::IndexMap;
use serde::Serialize;
use ts_rs::TS;

use crate::diagnostic::source::Origin;

pub type Map = IndexMap<String, Node>;

#[derive(Clone, Debug, Serialize, TS)]
#[serde(transparent)]
#[ts(type = "unknown")]
pub struct Node {
    pub value: Value,
    #[serde(skip)]
    pub origin: Origin,
}

#[derive(Clone, Debug, Serialize)]
#[serde(untagged)]
pub enum Value {
    Null,
    Bool(bool),
    Number(serde_json::Number),
    Text(String),
    List(Vec<Node>),
    Map(Map),
}

impl Node {
    pub fn new(value: Value, origin: &Origin) -> Self {
        Self { value, origin: origin.clone() }
    }

    pub fn text(text: impl Into<String>, origin: &Origin) -> Self {
        Self::new(Value::Text(text.into()), origin)
    }

    pub fn map<'a>(entries: impl IntoIterator<Item = (&'a str, Node)>, origin: &Origin) -> Self {
        Self::new(Value::Map(entries.into_iter().map(|(key, node)| (key.into(), node)).collect()), origin)
    }

    pub fn from_json(json: serde_json::Value, origin: &Origin) -> Self {
        use serde_json::Value as Json;
        let convert = |json| Self::from_json(json, origin);
        let value = match json {
            Json::Null => Value::Null,
            Json::Bool(flag) => Value::Bool(flag),
            Json::Number(number) => Value::Number(number),
            Json::String(text) => Value::Text(text),
            Json::Array(items) => Value::List(items.into_iter().map(convert).collect()),
            Json::Object(entries) => Value::Map(entries.into_iter().map(|(key, json)| (key, convert(json))).collect()),
        };
        Self::new(value, origin)
    }

    pub fn as_str(&self) -> Option<&str> {
        if let Value::Text(text) = &self.value { Some(text) } else { None }
    }

    /// As in JavaScript, `12.0` is 12.
    pub fn as_u64(&self) -> Option<u64> {
        let Value::Number(number) = &self.value else { return None };
        number.as_u64().or_else(|| number.as_f64().filter(|n| *n >= 0.0 && n.fract() == 0.0).map(|n| n as u64))
    }

    pub fn is_true(&self) -> bool {
        matches!(self.value, Value::Bool(true))
    }

    pub fn as_map(&self) -> Option<&Map> {
        if let Value::Map(map) = &self.value { Some(map) } else { None }
    }

    pub fn as_map_mut(&mut self) -> Option<&mut Map> {
        if let Value::Map(map) = &mut self.value { Some(map) } else { None }
    }

    /// Empty unless this is a list.
    pub fn items(&self) -> &[Node] {
        if let Value::List(items) = &self.value { items } else { &[] }
    }

    /// Empty unless this is a map.
    pub fn entries(&self) -> impl Iterator<Item = (&str, &Node)> {
        self.as_map().into_iter().flatten().map(|(key, node)| (key.as_str(), node))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.as_map()?.get(key)
    }

    pub fn get_mut(&mut self, key: &str) -> Option<&mut Node> {
        self.as_map_mut()?.get_mut(key)
    }

    /// Returns a map's value, or a list's item if `key` is an index.
    pub fn child_mut(&mut self, key: &str) -> Option<&mut Node> {
        match &mut self.value {
            Value::List(items) => items.get_mut(key.parse::<usize>().ok()?),
            Value::Map(map) => map.get_mut(key),
            _ => None,
        }
    }

    /// The items of the list at `section.key`.
    pub fn list_at(&self, section: &str, key: &str) -> &[Node] {
        self.get(section).and_then(|section| section.get(key)).map_or(&[], Node::items)
    }

    pub fn set(&mut self, key: &str, node: Node) {
        if let Some(map) = self.as_map_mut() {
            map.insert(key.into(), node);
        }
    }

    pub fn take(&mut self, key: &str) -> Option<Node> {
        self.as_map_mut()?.shift_remove(key)
    }

    /// Merges maps key by key, and replaces any other value. An overridden key keeps its position, because the order of
    /// permission rules matters.
    pub fn merge(&mut self, overriding: Node) {
        match (&mut self.value, overriding.value) {
            (Value::Map(own_children), Value::Map(other_children)) => {
                for (key, node) in other_children {
                    match own_children.get_mut(&key) {
                        Some(existing) => existing.merge(node),
                        None => _ = own_children.insert(key, node),
                    }
                }
            }
            (_, value) => *self = Node { value, origin: overriding.origin },
        }
    }

    /// Gives this value, and all within it, one origin.
    pub fn attribute(&mut self, origin: &Origin) {
        self.origin = origin.clone();
        match &mut self.value {
            Value::List(items) => items.iter_mut().for_each(|item| item.attribute(origin)),
            Value::Map(map) => map.values_mut().for_each(|node| node.attribute(origin)),
            _ => {}
        }
    }

    /// Gives each value that is the same in `earlier` the origin that it had there.
    pub fn inherit_origins(&mut self, earlier: &Node) {
        match (&mut self.value, &earlier.value) {
            (Value::Map(own_children), Value::Map(other_children)) => {
                own_children
                    .iter_mut()
                    .filter_map(|(key, node)| Some((node, other_children.get(key)?)))
                    .for_each(|(a, b)| a.inherit_origins(b));
            }
            (Value::List(own_children), Value::List(other_children)) => {
                own_children.iter_mut().zip(other_children).for_each(|(a, b)| a.inherit_origins(b))
            }
            (Value::Null, Value::Null) => {}
            (Value::Bool(a), Value::Bool(b)) if a == b => {}
            (Value::Number(a), Value::Number(b)) if a.as_f64() == b.as_f64() => {}
            (Value::Text(a), Value::Text(b)) if a == b => {}
            _ => return,
        }
        self.origin = earlier.origin.clone();
    }
}
