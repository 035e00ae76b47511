//! Parses YAML within size limits, and records the position of each value.

use std::fmt;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use super::MAX_YAML_KIB;
use crate::diagnostic::source::Origin;
use crate::document::tree::{Node, Value};

const MAX_NESTING: usize = 64;
const MAX_ALIASED_VALUES: usize = 10_000;

pub fn read(yaml: &str) -> Result<Located, serde_saphyr::Error> {
    let mut options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_NESTING, max_total_scalar_bytes: 4 * (MAX_YAML_KIB << 10) },
    };
    options.alias_limits.max_total_replayed_events = MAX_ALIASED_VALUES;
    serde_saphyr::from_str_with_options(yaml, options)
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
pub struct Located(Spanned<Yaml>);

enum Yaml {
    Scalar(Value),
    List(Vec<Located>),
    Map(Vec<(String, Located)>),
}

impl Located {
    pub fn into_node(self, locate: &impl Fn(Location) -> Origin) -> Node {
        let value = match self.0.value {
            Yaml::Scalar(value) => value,
            Yaml::List(items) => Value::List(items.into_iter().map(|item| item.into_node(locate)).collect()),
            Yaml::Map(entries) => {
                Value::Map(entries.into_iter().map(|(key, item)| (key, item.into_node(locate))).collect())
            }
        };
        Node { value, origin: locate(self.0.referenced) }
    }
}

impl<'de> Deserialize<'de> for Yaml {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor)
    }
}

struct YamlVisitor;

type Visited<E> = Result<Yaml, E>;

impl<'de> Visitor<'de> for YamlVisitor {
    type Value = Yaml;

    fn expecting(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("a YAML value")
    }

    fn visit_unit<E: de::Error>(self) -> Visited<E> {
        Ok(Yaml::Scalar(Value::Null))
    }

    fn visit_bool<E: de::Error>(self, flag: bool) -> Visited<E> {
        Ok(Yaml::Scalar(Value::Bool(flag)))
    }

    fn visit_i64<E: de::Error>(self, number: i64) -> Visited<E> {
        Ok(Yaml::Scalar(Value::Number(number.into())))
    }

    fn visit_u64<E: de::Error>(self, number: u64) -> Visited<E> {
        Ok(Yaml::Scalar(Value::Number(number.into())))
    }

    fn visit_f64<E: de::Error>(self, number: f64) -> Visited<E> {
        Ok(Yaml::Scalar(serde_json::Number::from_f64(number).map_or(Value::Null, Value::Number)))
    }

    fn visit_str<E: de::Error>(self, text: &str) -> Visited<E> {
        Ok(Yaml::Scalar(Value::Text(text.into())))
    }

    fn visit_seq<A: SeqAccess<'de>>(self, mut items: A) -> Visited<A::Error> {
        std::iter::from_fn(|| items.next_element().transpose()).collect::<Result<_, _>>().map(Yaml::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Visited<A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<Result<_, _>>().map(Yaml::Map)
    }
}
