//! Repairs frontmatter that was written as `key: any text`, so that it is valid YAML.

use crate::document::tree::{Node, Value};

/// Removes the curly quotes that an editor may have put around a key or a value. YAML takes them for part of the text.
pub fn remove_curly_quotes(node: &mut Node) {
    match &mut node.value {
        Value::Text(text) => *text = unquoted(text).into(),
        Value::List(items) => items.iter_mut().for_each(remove_curly_quotes),
        Value::Map(entries) => {
            entries.values_mut().for_each(remove_curly_quotes);
            *entries = entries.drain(..).map(|(key, value)| (unquoted(&key).into(), value)).collect();
        }
        _ => {}
    }
}

fn unquoted(text: &str) -> &str {
    let within =
        |quotes: &[char]| text.strip_prefix(quotes)?.strip_suffix(quotes).filter(|rest| !rest.contains(quotes));
    within(&['“', '”', '„']).or_else(|| within(&['‘', '’'])).unwrap_or(text)
}

/// Quotes each key and value that YAML rejects by itself, and indents with spaces. Every line keeps its number.
pub fn quote_rejected_values(yaml: &str) -> String {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let yaml = yaml.replace(":\u{a0}", ": ");
    let normalize_line =
        |line: &str| line[..indent(line)].replace('\t', "  ") + &with_quoted_key(&line[indent(line)..]);
    let mut lines = yaml.lines().map(normalize_line).peekable();
    let mut repaired = String::new();
    while let Some(line) = lines.next() {
        let Some((key, value)) = key_and_value(&line) else {
            repaired += &(line + "\n");
            continue;
        };
        let is_continuation = |next: &String| {
            next.trim().is_empty() || indent(next) > key.len() - key.trim_start_matches([' ', '-']).len()
        };
        let rest: Vec<_> = std::iter::from_fn(|| lines.next_if(is_continuation)).collect();
        let entry = rest.iter().fold(format!("{line}\n"), |entry, next| entry + next + "\n");
        let text = rest
            .iter()
            .map(|next| next.trim())
            .filter(|next| !next.is_empty())
            .fold(value.to_owned(), |a, b| a + " " + b);
        let is_alias =
            value.strip_prefix('*').is_some_and(|anchor| !anchor.is_empty() && yaml.contains(&format!("&{anchor}")));
        if is_alias || is_misquoted(&text) || super::yaml::read(&entry).is_ok() {
            repaired += &entry;
        } else {
            repaired += &format!("{key}: {}{}", serde_json::Value::from(text), "\n".repeat(rest.len() + 1));
        }
    }
    repaired
}

/// Quotes a permission pattern, such as `*` or `*.env`, that starts with a character that YAML reserves.
fn with_quoted_key(line: &str) -> String {
    let is_action = |value: &str| {
        matches!(
            value.split(" #").next().unwrap_or_default().trim().trim_matches(['"', '\'']),
            "" | "allow" | "ask" | "deny" | "true" | "false"
        )
    };
    match line.rsplit_once(':') {
        Some((key, value))
            if key.starts_with(['*', '@', '%', '`', '[', '{']) && !key.contains(": ") && is_action(value) =>
        {
            format!("{}:{value}", serde_json::Value::from(key.trim_end()))
        }
        _ => line.into(),
    }
}

fn key_and_value(line: &str) -> Option<(&str, &str)> {
    let (colon, _) = line.match_indices(':').find(|(at, _)| line[at + 1..].starts_with([' ', '\t']))?;
    let key = &line[..colon];
    let value = line[colon + 1..].trim();
    (!value.is_empty() && !value.starts_with('#') && !key.trim_start().starts_with('#')).then_some((key, value))
}

/// Whether an invalid value was meant as a quoted string, because its quote is unclosed or it is quoted from end to
/// end. Such a value is reported, and not repaired as prose.
fn is_misquoted(value: &str) -> bool {
    ['"', '\'']
        .iter()
        .any(|&quote| value.strip_prefix(quote).is_some_and(|rest| !rest.contains(quote) || rest.ends_with(quote)))
}
