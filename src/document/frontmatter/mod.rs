//! Parses Markdown files that start with YAML frontmatter: agents, commands and skills.
//!
//! People write this YAML by hand, as if it were `key: any text`. What YAML accepts keeps its YAML meaning;
//! an unquoted value that it rejects is taken literally.

mod plain;
mod repair;
mod yaml;

use std::sync::Arc;

use serde_saphyr::Location;

use crate::diagnostic::code::Code;
use crate::diagnostic::source::Source;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::tree::{Node, Value};

const MAX_YAML_KIB: usize = 256;

pub struct Document {
    /// Always a map; empty if the file has no frontmatter.
    pub fields: Node,
    /// The text after the frontmatter, trimmed.
    pub body: String,
}

pub fn parse(source: &Arc<Source>) -> Result<Document> {
    if source.text.contains('\r') {
        return parse(&Source::new(&source.name, source.text.replace("\r\n", "\n").replace('\r', "\n")));
    }
    let empty_fields = Node::map([], &source.at(0));
    let Some((start, yaml, body)) = split(&source.text) else {
        return Ok(Document { fields: empty_fields, body: source.text.trim().into() });
    };
    let invalid = |cause: String| Diagnostic::error(Code::FrontmatterInvalid, format!("the frontmatter {cause}"));
    if yaml.len() > MAX_YAML_KIB << 10 {
        return Err(invalid(format!("is over the limit of {MAX_YAML_KIB} KiB"))
            .at(&empty_fields.origin)
            .help("Close it with a `---` line."));
    }
    if let Some(fields) = plain::read(yaml, |offset| source.at(start + offset)) {
        return Ok(Document { fields: Node::new(Value::Map(fields), &empty_fields.origin), body: body.trim().into() });
    }
    let lines_before = source.text[..start].matches('\n').count();
    let locate = |at: Location| source.at_line(lines_before + at.line() as usize, at.column() as usize);
    let fields = yaml::read(yaml).or_else(|_| yaml::read(&repair::quote_rejected_values(yaml))).map_err(|error| {
        let cause = error.without_snippet().render_with_formatter(&serde_saphyr::UserMessageFormatter);
        // The parser's own position counts from the start of the YAML, not of the file.
        let cause = cause.rsplit_once(" at line ").map_or(&*cause, |(cause, _)| cause);
        invalid(format!("is not valid YAML: {cause}"))
            .at(&error.location().map_or_else(|| source.at(0), locate))
            .help("Close any open quote, put quotes around keys such as \"*\", and write each key once.")
    })?;
    let mut fields = fields.into_node(&locate);
    repair::remove_curly_quotes(&mut fields);
    match fields.value {
        Value::Map(_) => fields.origin = empty_fields.origin,
        Value::Null => fields = empty_fields,
        _ => {
            return Err(invalid("has no fields".into())
                .at(&fields.origin)
                .help("Write one `key: value` on each line."));
        }
    }
    Ok(Document { fields, body: body.trim().into() })
}

/// Returns the YAML's offset, the YAML and the body. With no closing line, all the rest is YAML.
fn split(text: &str) -> Option<(usize, &str, &str)> {
    let (first_line, rest) = after_comments(text).split_once('\n')?;
    if !matches!(first_line.trim_end(), "---" | "---yaml") {
        return None;
    }
    let start = text.len() - rest.len();
    let mut end = 0;
    for line in rest.split_inclusive('\n') {
        if line.starts_with("---") && line.trim_end().bytes().all(|byte| byte == b'-') {
            return Some((start, &rest[..end], &rest[end + line.len()..]));
        }
        end += line.len();
    }
    Some((start, rest, ""))
}

/// Skips the HTML comments, such as a licence, that may come before the frontmatter.
fn after_comments(mut text: &str) -> &str {
    loop {
        text = text.trim_start_matches(|c: char| c.is_whitespace() || matches!(c, '\u{200b}' | '\u{feff}'));
        match text.strip_prefix("<!--").and_then(|comment| comment.split_once("-->")) {
            Some((_, rest)) => text = rest,
            None => return text,
        }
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
