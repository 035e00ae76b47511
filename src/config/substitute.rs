//! Expands `{env:NAME}` and `{file:path}`: as text inside a string, as JSON outside one, and not in comments.

use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::diagnostic::code::Code;
use crate::diagnostic::source::Source;
use crate::diagnostic::{Diagnostic, Result};
use crate::files;
use crate::files::path::real;
use crate::project::environment::Environment;

/// Limits the size of a config after its placeholders are expanded.
const MAX_EXPANDED_MIB: usize = 32;

/// The values that were substituted. They are often tokens, so they are never printed.
#[derive(Clone, Debug, Default)]
pub struct Secrets(Vec<(String, String)>);

impl Secrets {
    /// Replaces each secret with its placeholder. Values under four characters are skipped, since they would match by
    /// accident.
    pub fn mask(&self, text: &str) -> String {
        let mut secrets: Vec<_> = self.0.iter().filter(|(value, _)| value.len() >= 4 && text.contains(value)).collect();
        secrets.sort_by_key(|(value, _)| std::cmp::Reverse(value.len()));
        secrets.into_iter().fold(text.into(), |text, (value, placeholder)| text.replace(value, placeholder))
    }

    pub fn mask_diagnostic(&self, diagnostic: &mut Diagnostic) {
        for text in
            [&mut diagnostic.help, &mut diagnostic.plugin].into_iter().flatten().chain([&mut diagnostic.message])
        {
            *text = self.mask(text);
        }
    }
}

/// JSONC with its placeholders expanded, and a map from its offsets to those of the source.
#[derive(Default)]
pub struct Expanded {
    pub text: String,
    /// Where each value lies in `text`, and where its placeholder lies in the source.
    splices: Vec<(Range<usize>, Range<usize>)>,
}

impl Expanded {
    pub fn verbatim(text: &str) -> Self {
        Self { text: text.into(), splices: Vec::new() }
    }

    /// The offset in the source, and whether `offset` touches a substituted value.
    pub fn written_offset(&self, offset: usize) -> (usize, bool) {
        match self.splices[..self.splices.partition_point(|(value, _)| value.start <= offset)].last() {
            None => (offset, false),
            Some((value, placeholder)) if offset < value.end => (placeholder.start, true),
            Some((value, placeholder)) => {
                (placeholder.end + offset - value.end, value.is_empty() && offset == value.end)
            }
        }
    }
}

pub struct Substitution<'a> {
    pub environment: &'a Environment,
    /// What relative `{file:}` paths start from.
    pub base: &'a Path,
    /// Set for a project that is trusted as data. It may read no variable, and no file outside this folder.
    pub confined_to: Option<&'a Path>,
    pub secrets: &'a mut Secrets,
    pub files_read: &'a mut Vec<PathBuf>,
    pub warnings: &'a mut Vec<Diagnostic>,
}

impl Substitution<'_> {
    pub fn expand(&mut self, source: &Arc<Source>) -> Result<Expanded> {
        let mut expanded = Expanded::default();
        let mut at = 0;
        let mut in_string = false;
        while let Some(next) = source.text[at..].chars().next() {
            let rest = &source.text[at..];
            if let Some(placeholder) = placeholder(rest).filter(|found| !in_string || !self.is_withheld(found)) {
                let value = self.value_of(placeholder).map_err(|error| error.at(&source.at(at)))?;
                let start = expanded.text.len();
                expanded.text += &if in_string { escape(&value) } else { value.clone() };
                expanded.splices.push((start..expanded.text.len(), at..at + placeholder.len()));
                if expanded.text.len() > MAX_EXPANDED_MIB << 20 {
                    let message = format!("placeholders take the config over the limit of {MAX_EXPANDED_MIB} MiB");
                    return Err(Diagnostic::error(Code::FileTooLarge, message)
                        .at(&source.at(at))
                        .help("Include less."));
                }
                self.secrets.0.push((value, placeholder.into()));
                at += placeholder.len();
                continue;
            }
            let length = match next {
                '\\' if in_string && rest[1..].starts_with(['"', '\\']) => 2,
                '/' if !in_string && rest.starts_with("//") => rest.find(['\n', '\r']).unwrap_or(rest.len()),
                '/' if !in_string && rest.starts_with("/*") => rest[2..].find("*/").map_or(rest.len(), |end| end + 4),
                _ => next.len_utf8(),
            };
            in_string ^= next == '"';
            expanded.text += &rest[..length];
            at += length;
        }
        Ok(expanded)
    }

    /// Whether `confined_to` forbids this placeholder. It then stays as written inside a string, and is `null` outside
    /// one.
    fn is_withheld(&self, placeholder: &str) -> bool {
        let path = placeholder[..placeholder.len() - 1].strip_prefix("{file:").filter(|path| !path.contains("{env:"));
        let is_inside =
            |root| path.is_some_and(|path| real(&self.environment.expand(self.base, path)).starts_with(root));
        self.confined_to.is_some_and(|root| !is_inside(root))
    }

    fn value_of(&mut self, placeholder: &str) -> Result<String> {
        if self.is_withheld(placeholder) {
            return Ok("null".into());
        }
        let Some(mut rest) = placeholder[..placeholder.len() - 1].strip_prefix("{file:") else {
            return Ok(self.variable(placeholder).into());
        };
        let mut written = String::new();
        while let Some((before, inner)) =
            rest.find("{env:").and_then(|at| Some((&rest[..at], self::placeholder(&rest[at..])?)))
        {
            written = written + before + self.variable(inner);
            rest = &rest[before.len() + inner.len()..];
        }
        let path = self.environment.expand(self.base, &(written + rest));
        let content = files::read(&path, self.warnings);
        // The path may hold a variable's value, so only the placeholder is shown.
        let cause = match &content {
            Ok(_) => "there is no such file",
            Err(error) => error.message.rsplit(": ").next().unwrap_or_default(),
        };
        let missing = Diagnostic::error(Code::ConfigFileReference, format!("cannot read {placeholder}: {cause}")).help(
            "Create the file or correct the path. It is relative to the config file, or to the home folder after `~/`.",
        );
        self.files_read.push(path);
        content.ok().flatten().map(|source| source.text.trim().into()).ok_or(missing)
    }

    fn variable(&self, placeholder: &str) -> &str {
        self.environment.var(&placeholder["{env:".len()..placeholder.len() - 1]).unwrap_or_default()
    }
}

/// Returns the placeholder at the start of `text`. A `{file:}` may contain `{env:}`, and neither may span a quote or a
/// newline.
fn placeholder(text: &str) -> Option<&str> {
    const MAX_LENGTH: usize = 4096;
    let is_file = text.starts_with("{file:");
    if !is_file && !text.starts_with("{env:") {
        return None;
    }
    let mut in_variable = false;
    for (at, byte) in text.bytes().enumerate().take(MAX_LENGTH).skip(1) {
        match byte {
            b'{' if is_file && !in_variable && text[at..].starts_with("{env:") => in_variable = true,
            b'}' if in_variable => in_variable = false,
            b'}' => return Some(&text[..=at]).filter(|found| !matches!(*found, "{env:}" | "{file:}")),
            b'"' | b'\n' | b'{' => return None,
            _ => {}
        }
    }
    None
}

fn escape(value: &str) -> String {
    let quoted = serde_json::Value::from(value).to_string();
    quoted[1..quoted.len() - 1].into()
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn expand(text: &str, value: &str) -> Result<Expanded> {
        let environment = Environment { env: [("X".into(), value.into())].into(), ..Environment::default() };
        let secrets = &mut Secrets::default();
        let files_read = &mut Vec::new();
        let warnings = &mut Vec::new();
        Substitution {
            environment: &environment,
            base: Path::new("/nowhere"),
            confined_to: None,
            secrets,
            files_read,
            warnings,
        }
        .expand(&Source::new("a", text))
    }

    #[test]
    fn context_decides_what_a_placeholder_means() {
        for (text, expected) in [
            (r#"["{env:X}", {env:X}]"#, r#"["\"a\"", "a"]"#),
            (r#"["\\", "//{env:UNSET}"] // {file:x}"#, r#"["\\", "//"] // {file:x}"#),
            (r#"/* " {file:x} */ "\"{env:X}""#, r#"/* " {file:x} */ "\"\"a\"""#),
            (r#"{"a": "{env:X", "b": "{env:}"}"#, r#"{"a": "{env:X", "b": "{env:}"}"#),
        ] {
            assert_eq!(expand(text, "\"a\"").unwrap().text, expected);
        }
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn a_value_in_a_string_is_data(value in "(\\PC|[\"\\\\\n\t]|\\{file:x\\}|\\{env:X\\}){0,12}") {
            let parsed: Vec<String> = serde_json::from_str(&expand(r#"["<{env:X}>"]"#, &value).unwrap().text).unwrap();
            prop_assert_eq!(parsed, [format!("<{value}>")]);
        }

        #[test]
        fn offsets_lead_back_into_the_source(text in "(\\{env:X\\}|\\{env:|\\{file:|//|/\\*|\\*/|[é\"\\\\\n}a]){0,16}") {
            if let Ok(expanded) = expand(&text, "é\"") {
                for (offset, character) in expanded.text.char_indices() {
                    let (written, substituted) = expanded.written_offset(offset);
                    prop_assert!(substituted || text[written..].starts_with(character));
                }
            }
        }
    }
}
