//! Checks the types of the config keys that the host reads. Other keys are left for the embedding agent.

use Shape::{Any, Bool, Count, Either, Fields, Having, List, Null, Number, Pair, Record, Text, Word};

use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::tree::{Node, Value};

pub enum Shape {
    Any,
    Null,
    Text,
    Bool,
    Number,
    Count,
    Word(&'static [&'static str]),
    List(&'static Shape),
    Pair(&'static Shape, &'static Shape),
    Record(&'static Shape),
    Fields(&'static [(&'static str, Shape)]),
    /// An object with required keys.
    Having(&'static [&'static str], &'static Shape),
    Either(&'static Shape, &'static Shape),
}

const ACTION: Shape = Word(&["allow", "ask", "deny"]);
pub const PERMISSION: Shape = Either(&ACTION, &Record(&Either(&ACTION, &Record(&ACTION))));

/// The form that OpenCode 2 uses.
pub const RULES: Shape = List(&Having(RULE_KEYS, &Fields(&[("action", Text), ("resource", Text), ("effect", ACTION)])));
pub const RULE_KEYS: &[&str] = &["action", "resource", "effect"];

/// A field of an agent that is not listed here is an option for its model.
pub const AGENT_FIELDS: &[(&str, Shape)] = &[
    ("name", Text),
    ("description", Text),
    ("prompt", Text),
    ("mode", Word(&["subagent", "primary", "all"])),
    ("model", Text),
    ("variant", Text),
    ("temperature", Number),
    ("top_p", Number),
    ("steps", Count),
    ("maxSteps", Count),
    ("hidden", Bool),
    ("disable", Bool),
    ("color", Any),
    ("options", Record(&Any)),
    ("tools", Record(&Bool)),
    ("permission", PERMISSION),
    // Any other shape is taken for a misspelt `permission`.
    ("permissions", Either(&RULES, &Any)),
];

pub const AGENT: Shape = Fields(AGENT_FIELDS);

pub const COMMAND: Shape = Fields(&[
    ("name", Text),
    ("template", Text),
    ("description", Text),
    ("agent", Text),
    ("model", Text),
    ("subtask", Bool),
]);

pub const CONFIG: Shape = Fields(&[
    ("plugin", List(&Either(&Text, &Pair(&Text, &Record(&Any))))),
    ("instructions", List(&Text)),
    ("permission", PERMISSION),
    ("tools", Record(&Bool)),
    ("agent", Record(&AGENT)),
    ("mode", Record(&AGENT)),
    ("default_agent", Text),
    // `null` unsets the model of an earlier file.
    ("model", Either(&Text, &Null)),
    ("small_model", Either(&Text, &Null)),
    ("command", Record(&COMMAND)),
    ("skills", Either(&List(&Text), &Fields(&[("paths", List(&Text)), ("urls", List(&Text))]))),
    ("watcher", Fields(&[("ignore", List(&Text))])),
    ("tool_output", Fields(&[("max_lines", Count), ("max_bytes", Count)])),
]);

impl Shape {
    /// Checks a node and its children. The error quotes the source and never the value, which may be a substituted
    /// secret.
    pub fn check(&self, node: &Node, path: &str) -> Result<()> {
        if !self.admits(node) {
            let subject = if path.is_empty() { "the config".into() } else { format!("`{path}`") };
            return Err(Diagnostic::error(Code::ConfigType, format!("{subject} must be {}", self.describe()))
                .at(&node.origin)
                .help(format!("Write {} here, or remove it.", self.describe())));
        }
        let under = |key| if path.is_empty() { String::from(key) } else { format!("{path}.{key}") };
        match self {
            Either(first, second) => if first.admits(node) { first } else { second }.check(node, path),
            Having(_, shape) => shape.check(node, path),
            List(item) => {
                node.items().iter().enumerate().try_for_each(|(at, node)| item.check(node, &format!("{path}[{at}]")))
            }
            Pair(first, second) => [first, second]
                .iter()
                .zip(node.items())
                .enumerate()
                .try_for_each(|(at, (shape, node))| shape.check(node, &format!("{path}[{at}]"))),
            Record(item) => node.entries().try_for_each(|(key, node)| item.check(node, &under(key))),
            Fields(fields) => fields
                .iter()
                .try_for_each(|(key, shape)| node.get(key).map_or(Ok(()), |node| shape.check(node, &under(key)))),
            _ => Ok(()),
        }
    }

    /// Checks the type of the node itself, and not of its children.
    fn admits(&self, node: &Node) -> bool {
        match (self, &node.value) {
            (Either(first, second), _) => first.admits(node) || second.admits(node),
            (Having(keys, _), _) => keys.iter().all(|key| node.get(key).is_some()),
            (Word(words), Value::Text(text)) => words.contains(&text.as_str()),
            (Count, _) => node.as_u64().is_some_and(|count| count > 0),
            (Pair(..), Value::List(items)) => items.len() == 2,
            (Any, _)
            | (Null, Value::Null)
            | (Text, Value::Text(_))
            | (Bool, Value::Bool(_))
            | (Number, Value::Number(_))
            | (List(_), Value::List(_))
            | (Record(_) | Fields(_), Value::Map(_)) => true,
            _ => false,
        }
    }

    fn describe(&self) -> String {
        match self {
            Any => "a value".into(),
            Null => "null".into(),
            Text => "a string".into(),
            Bool => "true or false".into(),
            Number => "a number".into(),
            Count => "a whole number above zero".into(),
            Word(words) => format!("one of \"{}\"", words.join("\", \"")),
            List(_) => "a list".into(),
            Pair(first, second) => format!("a pair of {} and {}", first.describe(), second.describe()),
            Record(Bool) => "an object of names, each true or false".into(),
            Record(_) | Fields(_) => "an object".into(),
            Having(keys, _) => format!("an object with `{}`", keys.join("`, `")),
            Either(first, second) => format!("{}, or {}", first.describe(), second.describe()),
        }
    }
}
