//! Reads simple `key: some words` frontmatter directly, which is much faster than starting the YAML parser.

use crate::diagnostic::source::Origin;
use crate::document::tree::{Map, Node};

/// Words that YAML may read as something other than text.
const KEYWORDS: [&str; 6] = ["true", "false", "null", "nan", "inf", "infinity"];

/// Gives what the YAML parser would, or `None` where only the parser can tell. `locate` takes an offset into `yaml`.
pub fn read(yaml: &str, locate: impl Fn(usize) -> Origin) -> Option<Map> {
    let mut fields = Map::new();
    let mut offset = 0;
    for line in yaml.split_inclusive('\n') {
        let (key, value) = line.trim_end_matches([' ', '\n']).split_once(": ")?;
        if key.len() > 64 || !is_plain(key) || key.ends_with(' ') || !is_plain(value) {
            return None;
        }
        if fields.insert(key.into(), Node::text(value, &locate(offset + key.len() + 2))).is_some() {
            return None;
        }
        offset += line.len();
    }
    Some(fields)
}

fn is_plain(text: &str) -> bool {
    text.starts_with(|first: char| first.is_ascii_alphabetic())
        && text.chars().all(|c| matches!(c, ' '..='~') && c != ':' && c != '#' || c.is_alphabetic())
        && !KEYWORDS.iter().any(|word| text.eq_ignore_ascii_case(word))
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;
    use crate::diagnostic::source::Source;

    const WORDS: &str = "[a-cé][ -~é]{0,6}|[a-c]{1,2}|(?i-u:true|false|null|nan|inf|infinity|yes|no|on|e1)";

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn agrees_with_the_yaml_parser(lines in prop::collection::vec((WORDS, WORDS), 1..3)) {
            let source = Source::new("a.md", lines.iter().map(|(key, value)| format!("{key}: {value}\n")).collect::<String>());
            let Some(plain) = read(&source.text, |offset| source.at(offset)) else { return Ok(()) };
            let parsed = crate::document::frontmatter::yaml::read(&source.text)?;
            let parsed = parsed.into_node(&|at| source.at_line(at.line() as usize, at.column() as usize));
            prop_assert_eq!(format!("{:?}", Some(&plain)), format!("{:?}", parsed.as_map()));
        }
    }

    #[test]
    fn reads_a_usual_skill() {
        let fields = read("name: a-b\ndescription: Use it, in \"cafés\" [too].\n", |_| Origin::named("a.md")).unwrap();
        assert_eq!(fields["description"].as_str(), Some("Use it, in \"cafés\" [too]."));
    }
}
