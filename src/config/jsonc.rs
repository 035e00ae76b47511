//! Parses JSON that may have comments and trailing commas, but no other extension.

use std::sync::Arc;

use indexmap::IndexMap;
use jsonc_parser::ast::Value as Ast;
use jsonc_parser::common::Ranged;
use jsonc_parser::errors::ParseErrorKind;
use jsonc_parser::{CollectOptions, ParseOptions, parse_to_ast};

use super::substitute::Expanded;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::{Origin, Source};
use crate::diagnostic::{Diagnostic, Result};
use crate::document::tree::{Node, Value};

const MAX_NESTING: usize = 64;

const SYNTAX: ParseOptions = ParseOptions {
    allow_comments: true,
    allow_trailing_commas: true,
    allow_loose_object_property_names: false,
    allow_missing_commas: false,
    allow_single_quoted_strings: false,
    allow_hexadecimal_numbers: false,
    allow_unary_plus_numbers: false,
    allow_bare_decimal_point_numbers: false,
    allow_non_finite_numbers: false,
    allow_extended_string_escapes: false,
};

/// Parses a config file. Text that holds no value becomes an empty map.
pub fn parse(source: &Arc<Source>, expanded: &Expanded, warnings: &mut Vec<Diagnostic>) -> Result<Node> {
    let parsed = parse_to_ast(&expanded.text, &CollectOptions::default(), &SYNTAX).map_err(|error| {
        let (offset, substituted) = expanded.written_offset(error.range().start);
        let origin = source.at(offset);
        let (cause, help) = match error.kind() {
            ParseErrorKind::NestingDepthExceeded => return too_deep(&origin),
            _ if substituted => (
                "a placeholder outside quotes is unset, or its value is not JSON".into(),
                "Put quotes around the placeholder.",
            ),
            kind if source.text[offset..].starts_with(['“', '”', '‘', '’']) => {
                (kind.to_string(), "Replace the curly quotes with straight ones.")
            }
            kind @ ParseErrorKind::String(_) => {
                (kind.to_string(), "Close the string on its line, and write a backslash as `\\\\`.")
            }
            kind => (
                kind.to_string(),
                "Correct the JSON here. Keys and strings take double quotes; comments and trailing commas are fine.",
            ),
        };
        Diagnostic::error(Code::ConfigSyntax, format!("invalid JSON: {}", cause.to_lowercase().replace("json", "JSON")))
            .at(&origin)
            .help(help)
    })?;
    let locate = |offset| source.at(expanded.written_offset(offset).0);
    parsed.value.map_or_else(|| Ok(Node::map([], &source.at(0))), |ast| convert(ast, &locate, 0, warnings))
}

fn convert(ast: Ast, locate: &impl Fn(usize) -> Origin, depth: usize, warnings: &mut Vec<Diagnostic>) -> Result<Node> {
    let origin = locate(ast.start());
    if depth > MAX_NESTING {
        return Err(too_deep(&origin));
    }
    let value = match ast {
        Ast::NullKeyword(_) => Value::Null,
        Ast::BooleanLit(flag) => Value::Bool(flag.value),
        Ast::NumberLit(number) => number.value.parse().map_or(Value::Null, Value::Number),
        Ast::StringLit(text) => Value::Text(text.value.into()),
        Ast::Array(array) => Value::List(
            array.elements.into_iter().map(|item| convert(item, locate, depth + 1, warnings)).collect::<Result<_>>()?,
        ),
        Ast::Object(object) => {
            let mut entries = IndexMap::new();
            for entry in object.properties {
                let key = entry.name.into_string();
                let node = convert(entry.value, locate, depth + 1, warnings)?;
                // People repeat a key such as "//" on purpose, as a comment.
                if let Some(earlier) = entries.insert(key.clone(), node).filter(|_| !key.starts_with(['/', '#', '_'])) {
                    warnings.push(repeated(&key, &earlier.origin));
                }
            }
            Value::Map(entries)
        }
    };
    Ok(Node { value, origin })
}

fn repeated(key: &str, origin: &Origin) -> Diagnostic {
    Diagnostic::warning(Code::ConfigKey, format!("`{key}` is written again further on, so this value has no effect"))
        .at(origin)
        .help("Join the two into one.")
}

fn too_deep(origin: &Origin) -> Diagnostic {
    Diagnostic::error(Code::ConfigSyntax, format!("the config is nested past the limit of {MAX_NESTING} levels"))
        .at(origin)
        .help("Flatten this value.")
}
