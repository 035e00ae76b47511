//! Markdown files that open with YAML: agents, commands and skills.
//!
//! People write this YAML by hand, as if it were `key: any text`. What YAML accepts keeps its YAML meaning;
//! an unquoted value that it rejects is taken literally.

use std::fmt;
use std::sync::Arc;

use serde::de::{self, Deserialize, Deserializer, MapAccess, SeqAccess, Visitor};
use serde_saphyr::{Location, Spanned};

use crate::diagnostic::{Diagnostic, Result};
use crate::source::{Origin, Source};
use crate::tree::{Node, Value};

const MAX_YAML_KIB: usize = 256;
const MAX_NESTING: usize = 64;
const MAX_ALIASED_VALUES: usize = 10_000;

pub struct Document {
    /// Always a map; empty if the file has no frontmatter.
    pub fields: Node,
    /// Trimmed.
    pub body: String,
}

pub fn parse(source: &Arc<Source>) -> Result<Document> {
    if source.text.contains('\r') {
        return parse(&Source::new(&source.name, source.text.replace("\r\n", "\n").replace('\r', "\n")));
    }
    let empty = Node::map([], &source.at(0));
    let Some((lines_before, yaml, body)) = split(&source.text) else {
        return Ok(Document { fields: empty, body: source.text.trim().into() });
    };
    let locate = |at: Location| source.at_line(lines_before + at.line() as usize, at.column() as usize);
    let invalid = |cause: String| Diagnostic::error("frontmatter-invalid", format!("the frontmatter {cause}"));
    if yaml.len() > MAX_YAML_KIB << 10 {
        return Err(invalid(format!("is over the limit of {MAX_YAML_KIB} KiB"))
            .at(&empty.origin)
            .help("Close it with a `---` line."));
    }
    let fields = read_yaml(yaml).or_else(|_| read_yaml(&quote_rejected_values(yaml))).map_err(|error| {
        let cause = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
        // The parser's own position counts from the start of the YAML, not of the file.
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        invalid(format!("is not valid YAML: {cause}"))
            .at(&error.location().map_or_else(|| source.at(0), locate))
            .help("Close any open quote, put quotes around keys such as \"*\", and write each key once.")
    })?;
    let mut fields = fields.into_node(&locate);
    match fields.value {
        Value::Map(_) => fields.origin = empty.origin,
        Value::Null => fields = empty,
        _ => {
            return Err(invalid("has no fields".into())
                .at(&fields.origin)
                .help("Write one `key: value` on each line."));
        }
    }
    Ok(Document { fields, body: body.trim().into() })
}

/// The number of lines before the YAML, the YAML, and the body. With no closing line, all the rest is YAML.
fn split(text: &str) -> Option<(usize, &str, &str)> {
    let (opening, rest) = text.trim_start().split_once('\n')?;
    if !matches!(opening.trim_end(), "---" | "---yaml") {
        return None;
    }
    let lines_before = text[..text.len() - rest.len()].matches('\n').count();
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if line.starts_with("---") && line.trim_end().bytes().all(|byte| byte == b'-') {
            return Some((lines_before, &rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    Some((lines_before, rest, ""))
}

fn read_yaml(yaml: &str) -> std::result::Result<Located, serde_saphyr::Error> {
    let mut options = serde_saphyr::options! {
        strict_booleans: true,
        with_snippet: false,
        budget: serde_saphyr::budget! { max_depth: MAX_NESTING, max_total_scalar_bytes: 4 * (MAX_YAML_KIB << 10) },
    };
    options.alias_limits.max_total_replayed_events = MAX_ALIASED_VALUES;
    serde_saphyr::from_str_with_options(yaml, options)
}

/// Quotes each value that YAML rejects by itself, and indents with spaces. Every line keeps its number.
fn quote_rejected_values(yaml: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let yaml = yaml.replace(":\u{a0}", ": ");
    let mut lines =
        yaml.lines().map(|line| line[..indent(line)].replace('\t', "  ") + &line[indent(line)..]).peekable();
    let mut repaired = String::new();
    while let Some(line) = lines.next() {
        let Some((key, value)) = key_and_value(&line) else {
            repaired += &(line + "\n");
            continue;
        };
        let continues = |next: &String| {
            next.trim().is_empty() || indent(next) > key.len() - key.trim_start_matches([' ', '-']).len()
        };
        let rest: Vec<_> = std::iter::from_fn(|| lines.next_if(continues)).collect();
        let entry = rest.iter().fold(format!("{line}\n"), |entry, next| entry + next + "\n");
        let text = rest
            .iter()
            .map(|next| next.trim())
            .filter(|next| !next.is_empty())
            .fold(value.to_owned(), |a, b| a + " " + b);
        let is_alias =
            value.strip_prefix('*').is_some_and(|anchor| !anchor.is_empty() && yaml.contains(&format!("&{anchor}")));
        if is_alias || is_marked_up(&text) || read_yaml(&entry).is_ok() {
            repaired += &entry;
        } else {
            repaired += &format!("{key}: {}{}", serde_json::Value::from(text), "\n".repeat(rest.len() + 1));
        }
    }
    repaired
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (colon, _) = line.match_indices(':').find(|(at, _)| line[at + 1..].starts_with([' ', '\t']))?;
    let (key, value) = (&line[..colon], line[colon + 1..].trim());
    (!value.is_empty() && !value.starts_with('#') && !key.trim_start().starts_with('#')).then_some((key, value))
}

/// An unclosed quote, or a faulty value that is quoted from end to end, is a mistake and not prose.
fn is_marked_up(value: &str) -> bool {
    ['"', '\'']
        .iter()
        .any(|&quote| value.strip_prefix(quote).is_some_and(|rest| !rest.contains(quote) || rest.ends_with(quote)))
}

#[derive(serde::Deserialize)]
#[serde(transparent)]
struct Located(Spanned<Yaml>);

enum Yaml {
    Scalar(Value),
    List(Vec<Located>),
    Map(Vec<(String, Located)>),
}

impl Located {
    fn into_node(self, locate: &impl Fn(Location) -> Origin) -> Node {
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
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> std::result::Result<Self, D::Error> {
        deserializer.deserialize_any(YamlVisitor)
    }
}

struct YamlVisitor;

type Visited<E> = std::result::Result<Yaml, E>;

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
        std::iter::from_fn(|| items.next_element().transpose()).collect::<std::result::Result<_, _>>().map(Yaml::List)
    }

    fn visit_map<A: MapAccess<'de>>(self, mut entries: A) -> Visited<A::Error> {
        std::iter::from_fn(|| entries.next_entry().transpose()).collect::<std::result::Result<_, _>>().map(Yaml::Map)
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use serde_json::json;

    use super::*;

    fn fields(yaml: &str) -> Result<serde_json::Value> {
        parse(&Source::new("a.md", format!("\n---\n{yaml}\n---\nBody"))).map(|document| json!(document.fields))
    }

    #[test]
    fn reads_values_as_people_mean_them() {
        for (yaml, expected) in [
            ("", json!({})),
            (
                "a: yes\nb: 2024-01-02\nc: true\nd: 0.5\n42: x",
                json!({"a": "yes", "b": "2024-01-02", "c": true, "d": 0.5, "42": "x"}),
            ),
            ("a: Use when: asked # kept\nb: x # dropped", json!({"a": "Use when: asked # kept", "b": "x"})),
            ("a: one: two\n  three\nb: 1", json!({"a": "one: two three", "b": 1})),
            ("a: [file] [flags]\nb: [1]", json!({"a": "[file] [flags]", "b": [1]})),
            ("a: \"Quoted\" start\nb: *bold* text", json!({"a": "\"Quoted\" start", "b": "*bold* text"})),
            ("a:\n\tb: @me\n\tc: 1", json!({"a": {"b": "@me", "c": 1}})),
            ("a: |\n  x: y: z\nb: `code`", json!({"a": "x: y: z\n", "b": "`code`"})),
            ("a:\u{a0}1\rb: 2\r\nc: 3", json!({"a": 1, "b": 2, "c": 3})),
            ("a: &x 1\nb: *x\nc: d: e", json!({"a": 1, "b": 1, "c": "d: e"})),
        ] {
            assert_eq!(fields(yaml).unwrap(), expected, "{yaml}");
        }
    }

    #[test]
    fn errors_cite_the_line_in_the_file() {
        for (yaml, line) in [("a: x: y\nb: 1\nb: 2", 5), ("a: 1\nb: \"open", 4), ("just text", 3)] {
            assert_eq!(fields(yaml).unwrap_err().line, Some(line), "{yaml}");
        }
    }

    #[test]
    fn refuses_aliases_that_multiply() {
        let levels = (1..12).map(|n| format!("l{n}:\n  - &l{n}\n{}", format!("    - *l{}\n", n - 1).repeat(9)));
        assert!(fields(&format!("l0: &l0 x\n{}", levels.collect::<String>())).is_err());
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn prose_with_a_colon_survives(start in "[a-z`@%][a-zé ]{0,8}", end in "[a-z:#\\[\\]{},*&!'\" ]{0,20}[a-z]") {
            let prose = format!("{start}: x{end}");
            prop_assert_eq!(fields(&format!("description: {prose}\nname: n")).unwrap(), json!({"description": prose, "name": "n"}));
        }

        #[test]
        fn any_text_gives_fields_or_a_located_error(yaml in "[a-cé:#\\[\\]{},*&!|>'\"\t\r\n -]{0,60}") {
            prop_assert!(fields(&yaml).map_or_else(|error| error.line.is_some(), |fields| fields.is_object()));
        }
    }
}
