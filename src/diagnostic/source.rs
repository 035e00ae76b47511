//! Holds source text and positions in it, so that a diagnostic can point at any value.

use std::path::Path;
use std::sync::{Arc, OnceLock};

use serde::Serialize;
use ts_rs::TS;

#[derive(Debug)]
pub struct Source {
    /// A path, or the variable that held the text.
    pub name: String,
    /// Empty for a source that can only be named, such as a plugin's `config` hook.
    pub text: String,
    line_starts: OnceLock<Vec<usize>>,
}

impl Source {
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Arc<Self> {
        Arc::new(Self { name: name.into(), text: text.into(), line_starts: OnceLock::new() })
    }

    pub fn of_file(path: &Path, text: impl Into<String>) -> Arc<Self> {
        Self::new(path.to_string_lossy(), text)
    }

    pub fn at(self: &Arc<Self>, offset: usize) -> Origin {
        Origin { source: Arc::clone(self), offset: self.text.floor_char_boundary(offset) }
    }

    /// Both numbers count from one. A position past the end of a line is its end.
    pub fn at_line(self: &Arc<Self>, line: usize, column: usize) -> Origin {
        let start = self.line_starts().get(line.saturating_sub(1)).copied().unwrap_or(self.text.len());
        let before = self.text[start..].chars().take(column.saturating_sub(1)).take_while(|&c| c != '\n');
        self.at(start + before.map(char::len_utf8).sum::<usize>())
    }

    fn line_starts(&self) -> &[usize] {
        self.line_starts
            .get_or_init(|| [0].into_iter().chain(self.text.match_indices('\n').map(|(at, _)| at + 1)).collect())
    }
}

#[derive(Clone, Debug)]
pub struct Origin {
    pub source: Arc<Source>,
    offset: usize,
}

impl Origin {
    pub fn named(name: impl Into<String>) -> Self {
        Source::new(name, "").at(0)
    }

    /// The line that this points into, unless the source has no text.
    pub fn line(&self) -> Option<Line<'_>> {
        let starts = self.source.line_starts();
        let number = starts.partition_point(|&start| start <= self.offset);
        let start = starts[number - 1];
        let text = self.source.text[start..].lines().next().unwrap_or_default();
        (!self.source.text.is_empty()).then(|| Line { number, text, offset: (self.offset - start).min(text.len()) })
    }

    pub fn position(&self) -> Option<Position> {
        self.line().map(|line| Position { line: line.number, column: line.column() })
    }

    pub fn cite(&self) -> Citation {
        Citation { file: self.source.name.clone(), line: self.line().map(|line| line.number) }
    }
}

pub struct Line<'a> {
    pub number: usize,
    pub text: &'a str,
    /// In bytes, from the start of the line.
    pub offset: usize,
}

impl Line<'_> {
    pub fn column(&self) -> usize {
        self.text[..self.offset].chars().count() + 1
    }
}

/// Both numbers count from one.
#[derive(Serialize, TS)]
pub struct Position {
    line: usize,
    column: usize,
}

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[ts(optional_fields)]
pub struct Citation {
    pub file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

impl std::fmt::Display for Citation {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        match self.line {
            Some(line) => write!(f, "{}:{line}", self.file),
            None => f.write_str(&self.file),
        }
    }
}
