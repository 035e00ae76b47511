//! Truncates long output for the model, and saves the full text in a file that the result names.

use std::fs;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Once;
use std::time::Duration;

use serde::Serialize;
use ts_rs::TS;

use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::tree::Node;
use crate::project::environment::Environment;

const PREFIX: &str = "tool_";
const RETENTION: Duration = Duration::from_secs(7 * 24 * 60 * 60);

/// If both fields are empty, the text needs no truncation.
#[derive(Serialize, TS)]
pub struct Truncation {
    cut: Option<Cut>,
    problem: Option<Diagnostic>,
}

#[derive(Debug, Serialize, TS)]
pub struct Cut {
    pub output: String,
    pub path: String,
}

/// How much of a result a model is given.
#[derive(Serialize, TS)]
pub struct OutputLimits {
    lines: usize,
    bytes: usize,
}

pub struct Limits {
    lines: usize,
    bytes: usize,
    folder: PathBuf,
    cleanup: Once,
}

impl Limits {
    pub fn new(config: &Node, environment: &Environment) -> Self {
        let limit = |key| {
            config
                .get("tool_output")?
                .get(key)?
                .as_u64()
                .and_then(|count| usize::try_from(count).ok())
                .filter(|count| *count > 0)
        };
        Self {
            lines: limit("max_lines").unwrap_or(2_000),
            bytes: limit("max_bytes").unwrap_or(51_200),
            folder: environment.tool_output_dir(),
            cleanup: Once::new(),
        }
    }

    pub fn sizes(&self) -> OutputLimits {
        OutputLimits { lines: self.lines, bytes: self.bytes }
    }

    pub fn truncate(&self, text: &str) -> Truncation {
        match self.cut(text) {
            Ok(cut) => Truncation { cut, problem: None },
            Err(problem) => Truncation { cut: None, problem: Some(problem) },
        }
    }

    /// Truncates the text, and fails if the full text cannot be saved, since the rest would be lost.
    fn cut(&self, text: &str) -> Result<Option<Cut>> {
        let Some((head, omitted)) = self.head(text) else { return Ok(None) };
        let path = self.save(text).map_err(|error| {
            Diagnostic::warning(
                Code::ToolOutputUnsaved,
                format!("long output cannot be saved, so it is passed on whole: {}", error.kind()),
            )
            .in_file(&self.folder)
            .help("Make this folder writable, or set XDG_DATA_HOME.")
        })?;
        let path = path.to_string_lossy().into_owned();
        let output = format!(
            "{head}\n\n...{omitted} truncated...\n\nThe call succeeded. Full output saved to: {path}\nSearch that file, or read it in parts."
        );
        Ok(Some(Cut { output, path }))
    }

    /// Returns the leading lines that fit, and a description of what is omitted. A line that could never fit is cut in
    /// the middle.
    fn head<'a>(&self, text: &'a str) -> Option<(&'a str, String)> {
        let mut line_ends = text.match_indices('\n').map(|(at, _)| at);
        match line_ends.nth(self.lines - 1) {
            Some(end) if end <= self.bytes => Some((&text[..end], format!("{} lines", line_ends.count() + 1))),
            _ if text.len() <= self.bytes => None,
            _ => {
                let last_break = text.as_bytes()[..=self.bytes].iter().rposition(|byte| *byte == b'\n');
                let next_is_oversized =
                    |end: &usize| text[end + 1..].split('\n').next().is_some_and(|line| line.len() > self.bytes);
                let end = last_break
                    .filter(|end| !next_is_oversized(end))
                    .unwrap_or_else(|| text.floor_char_boundary(self.bytes));
                Some((&text[..end], format!("{} bytes", text.len() - end)))
            }
        }
    }

    pub fn save(&self, text: &str) -> io::Result<PathBuf> {
        fs::create_dir_all(&self.folder)?;
        self.cleanup.call_once(|| self.remove_expired());
        let mut file = tempfile::Builder::new().prefix(PREFIX).rand_bytes(20).tempfile_in(&self.folder)?;
        file.write_all(text.as_bytes())?;
        Ok(file.keep()?.1)
    }

    /// Removes expired output from every scope, since a scope that is never opened again cannot clean its own folder.
    /// OpenCode saves its output in the parent folder, and keeps it for the same time.
    fn remove_expired(&self) {
        let entries = |folder: &Path| fs::read_dir(folder).into_iter().flatten().flatten();
        let Some(parent_folder) = self.folder.parent() else { return };
        let scopes = entries(parent_folder).filter(|entry| entry.file_type().is_ok_and(|kind| kind.is_dir()));
        for entry in scopes.flat_map(|scope| entries(&scope.path())).chain(entries(parent_folder)) {
            let age =
                entry.metadata().and_then(|metadata| metadata.modified()).ok().and_then(|time| time.elapsed().ok());
            if age > Some(RETENTION) && entry.file_name().to_string_lossy().starts_with(PREFIX) {
                _ = fs::remove_file(entry.path());
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keeps_whole_lines_unless_one_could_never_fit() {
        let limits = Limits { lines: 3, bytes: 8, folder: PathBuf::new(), cleanup: Once::new() };
        for (text, expected) in [
            ("a\nb\nc", None),
            ("12345678", None),
            ("a\nb\nc\nd\ne", Some(("a\nb\nc", "2 lines"))),
            ("1234\n5678\n9", Some(("1234", "7 bytes"))),
            ("12345678\n9", Some(("12345678", "2 bytes"))),
            ("日本語です", Some(("日本", "9 bytes"))),
            ("a\n123456789", Some(("a\n123456", "3 bytes"))),
        ] {
            assert_eq!(limits.head(text), expected.map(|(head, omitted)| (head, omitted.to_owned())), "{text}");
        }
    }
}
