//! Finds the matching lines of a file, with ripgrep's searcher and regex engine.
//!
//! The matcher stands in for the `grep-regex` crate, which would add every Unicode table and a DFA compiler to the addon.

use std::fs::File;
use std::io::{self, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering::Relaxed};

use grep_matcher::{LineMatchKind, LineTerminator, Match, Matcher, NoCaptures, NoError};
use grep_searcher::{BinaryDetection, Searcher, SearcherBuilder, Sink, SinkMatch};
use regex_automata::{Input, meta::Regex, util::syntax};
use regex_syntax::hir::{
    Class, ClassBytes, ClassBytesRange, ClassUnicode, ClassUnicodeRange, Hir, HirKind, Repetition,
};

use super::Hit;
use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};

/// A smaller file is searched in one piece, which saves system calls.
const SMALL_FILE_BYTES: usize = 64 << 10;
/// A file with a longer line counts as unreadable.
const MAX_LINE_BYTES: usize = 64 << 20;
/// Enough for more characters than the tool shows of a line.
const KEPT_LINE_BYTES: usize = 8 << 10;

pub struct LineMatcher(Regex);

impl LineMatcher {
    pub fn new(pattern: &str) -> Result<Self> {
        let invalid = |problem: String| {
            Diagnostic::error(Code::ToolArguments, format!("the pattern is not valid: {problem}"))
                .help("Put a backslash before a character that stands for itself, as in `call\\(`.")
        };
        let config = syntax::Config::new().multi_line(true).crlf(true).utf8(false);
        let parsed = syntax::parse_with(pattern, &config).map_err(|error| invalid(error.to_string()))?;
        let within_line = within_line(parsed).ok_or_else(|| invalid("a match cannot span lines".into()))?;
        let regex = Regex::builder().configure(Regex::config().utf8_empty(false)).build_from_hir(&within_line);
        regex.map(Self).map_err(|error| invalid(error.to_string()))
    }
}

/// Removes the line feed from every class, so that many lines can be searched at once. Returns `None` if the pattern
/// has a literal line feed.
fn within_line(hir: Hir) -> Option<Hir> {
    let each = |parts: Vec<Hir>| parts.into_iter().map(within_line).collect::<Option<Vec<_>>>();
    Some(match hir.into_kind() {
        HirKind::Empty => Hir::empty(),
        HirKind::Look(look) => Hir::look(look),
        HirKind::Literal(literal) if literal.0.contains(&b'\n') => return None,
        HirKind::Literal(literal) => Hir::literal(literal.0),
        HirKind::Class(Class::Unicode(mut class)) => {
            class.difference(&ClassUnicode::new([ClassUnicodeRange::new('\n', '\n')]));
            Hir::class(Class::Unicode(class))
        }
        HirKind::Class(Class::Bytes(mut class)) => {
            class.difference(&ClassBytes::new([ClassBytesRange::new(b'\n', b'\n')]));
            Hir::class(Class::Bytes(class))
        }
        HirKind::Repetition(Repetition { min, max, greedy, sub }) => {
            Hir::repetition(Repetition { min, max, greedy, sub: Box::new(within_line(*sub)?) })
        }
        HirKind::Capture(capture) => within_line(*capture.sub)?,
        HirKind::Concat(parts) => Hir::concat(each(parts)?),
        HirKind::Alternation(parts) => Hir::alternation(each(parts)?),
    })
}

impl Matcher for LineMatcher {
    type Captures = NoCaptures;
    type Error = NoError;

    fn find_at(&self, text: &[u8], at: usize) -> std::result::Result<Option<Match>, NoError> {
        Ok(self.0.find(Input::new(text).range(at..)).map(|found| Match::new(found.start(), found.end())))
    }

    fn new_captures(&self) -> std::result::Result<NoCaptures, NoError> {
        Ok(NoCaptures::new())
    }

    fn line_terminator(&self) -> Option<LineTerminator> {
        Some(LineTerminator::byte(b'\n'))
    }

    fn find_candidate_line(&self, text: &[u8]) -> std::result::Result<Option<LineMatchKind>, NoError> {
        Ok(self.0.search_half(&Input::new(text)).map(|found| LineMatchKind::Confirmed(found.offset())))
    }
}

/// Holds the buffers for one thread's files.
pub struct LineSearcher<'a> {
    matcher: &'a LineMatcher,
    searcher: Searcher,
    start: Vec<u8>,
    max_hits: usize,
    cancelled: &'a AtomicBool,
}

impl<'a> LineSearcher<'a> {
    pub fn new(matcher: &'a LineMatcher, max_hits: usize, cancelled: &'a AtomicBool) -> Self {
        let searcher =
            SearcherBuilder::new().binary_detection(BinaryDetection::quit(0)).heap_limit(Some(MAX_LINE_BYTES)).build();
        Self { matcher, searcher, start: Vec::with_capacity(SMALL_FILE_BYTES), max_hits, cancelled }
    }

    pub fn search(&mut self, path: &Path) -> io::Result<Vec<Hit>> {
        let mut file = Cancellable { file: File::open(path)?, cancelled: self.cancelled };
        let mut sink = Collector { path, hits: Vec::new(), max_hits: self.max_hits };
        self.start.clear();
        (&file.file).take(SMALL_FILE_BYTES as u64).read_to_end(&mut self.start)?;
        if self.start.len() < SMALL_FILE_BYTES {
            self.searcher.search_slice(self.matcher, &self.start, &mut sink)?;
        } else {
            self.searcher.search_reader(self.matcher, self.start.as_slice().chain(&mut file), &mut sink)?;
        }
        Ok(sink.hits)
    }
}

/// Lets an abort end the search of a very large file.
struct Cancellable<'a> {
    file: File,
    cancelled: &'a AtomicBool,
}

impl Read for Cancellable<'_> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.cancelled.load(Relaxed) { Ok(0) } else { self.file.read(buffer) }
    }
}

struct Collector<'a> {
    path: &'a Path,
    hits: Vec<Hit>,
    max_hits: usize,
}

impl Sink for Collector<'_> {
    type Error = io::Error;

    fn matched(&mut self, _: &Searcher, found: &SinkMatch) -> io::Result<bool> {
        let bytes = found.bytes();
        let text = String::from_utf8_lossy(&bytes[..bytes.len().min(KEPT_LINE_BYTES)]).into_owned();
        self.hits.push(Hit { line: found.line_number().unwrap_or_default(), text, ..Hit::file(self.path) });
        Ok(self.hits.len() < self.max_hits)
    }
}
