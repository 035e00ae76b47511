//! Defines the diagnostic, which says what went wrong, where, and what to do. Every error of the core is one.

pub mod code;
pub mod source;
pub mod typo;

use std::path::Path;

use annotate_snippets::{AnnotationKind, Group, Level, Renderer, Snippet};
use serde::Serialize;
use ts_rs::TS;

use crate::diagnostic::code::Code;
use crate::diagnostic::source::{Line, Origin};

pub type Result<T> = std::result::Result<T, Diagnostic>;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Severity {
    Error,
    Warning,
}

#[derive(Clone, Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct Diagnostic {
    pub severity: Severity,
    #[ts(type = "DiagnosticCode")]
    pub code: Code,
    pub message: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub column: Option<usize>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub excerpt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub plugin: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub stage: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub help: Option<String>,
}

impl Diagnostic {
    pub fn error(code: Code, message: impl Into<String>) -> Self {
        let (file, line, column, excerpt, plugin, stage, help) = Default::default();
        Self {
            severity: Severity::Error,
            code,
            message: message.into(),
            file,
            line,
            column,
            excerpt,
            plugin,
            stage,
            help,
        }
    }

    pub fn warning(code: Code, message: impl Into<String>) -> Self {
        Self { severity: Severity::Warning, ..Self::error(code, message) }
    }

    pub fn at(mut self, origin: &Origin) -> Self {
        self.file = Some(origin.source.name.clone());
        if let Some(line) = origin.line() {
            self.line = Some(line.number);
            self.column = Some(line.column());
            self.excerpt = Some(excerpt(&line));
        }
        self
    }

    pub fn in_file(self, path: &Path) -> Self {
        Self { file: Some(path.to_string_lossy().into_owned()), ..self }
    }

    /// Names the plugin, and the stage of loading or the hook that it was in.
    pub fn in_plugin(self, plugin: &str, stage: &str) -> Self {
        Self { plugin: Some(plugin.into()), stage: Some(stage.into()), ..self }
    }

    pub fn help(self, help: impl Into<String>) -> Self {
        Self { help: Some(help.into()), ..self }
    }
}

/// The line with a caret under the position. A long line is cropped around it.
pub fn excerpt(line: &Line) -> String {
    const CONTEXT_BYTES: usize = 200;
    let start = line.text.floor_char_boundary(line.offset.saturating_sub(CONTEXT_BYTES));
    let text = &line.text[start..line.text.ceil_char_boundary(line.offset + CONTEXT_BYTES)];
    let caret = AnnotationKind::Primary.span(line.offset - start..line.offset - start);
    let snippet = Snippet::source(text).line_start(line.number).annotation(caret);
    let rendered = Renderer::plain().render(&[Group::with_level(Level::ERROR).element(snippet)]);
    rendered.lines().skip_while(|row| row.trim() == "|").collect::<Vec<_>>().join("\n")
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::source::Source;

    #[test]
    fn columns_count_characters_and_the_excerpt_points_at_them() {
        let diagnostic = Diagnostic::error(Code::Failed, "").at(&Source::new("a.json", "{\r\n\"é\": x\r\n}").at(9));
        assert_eq!((diagnostic.line, diagnostic.column), (Some(2), Some(6)));
        assert_eq!(diagnostic.excerpt.unwrap(), "2 | \"é\": x\n  |      ^");
    }

    #[test]
    fn every_position_can_be_cited() {
        let source = Source::new("a.json", "é\r\n\n\t日本\n");
        for offset in 0..source.text.len() + 2 {
            assert!(Diagnostic::error(Code::Failed, "").at(&source.at(offset)).line.is_some());
        }
    }
}
