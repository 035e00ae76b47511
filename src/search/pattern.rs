//! The glob that chooses a search's files. It reads as ripgrep's `--glob`: one without a slash matches at any depth.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use ignore::overrides::{Override, OverrideBuilder};

use crate::config::wildcard::Subject;
use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};

pub struct FilePattern {
    matcher: Override,
    /// Every match is below this folder.
    base: PathBuf,
    /// The name of every match ends with this.
    suffix: String,
    names_hidden_folder: bool,
}

impl FilePattern {
    pub fn new(root: &Path, written: &str) -> Result<Self> {
        let glob = anchored(root, written);
        let mut builder = OverrideBuilder::new(root);
        let matcher = builder.add(&glob).and_then(|builder| builder.build()).map_err(|error| {
            Diagnostic::error(Code::ToolArguments, format!("the glob is not valid: {error}"))
                .help("Put a backslash before a bracket or a brace that stands for itself.")
        })?;
        let folders = glob.rsplit_once('/').map_or("", |(folders, _)| folders).split('/');
        let is_literal = |name: &&str| !name.contains(['*', '?', '[', '{', '\\', '!']);
        let mut base = root.to_owned();
        base.extend(folders.clone().take_while(is_literal).filter(|name| !name.is_empty()));
        let names_hidden_folder = folders.flat_map(|name| name.split(['{', ','])).any(|name| name.starts_with('.'));
        let last_literal = glob.trim_end().rsplit(['*', '?', ']', '}', '\\', '/']).next();
        let suffix = last_literal.filter(|_| !glob.starts_with('!')).unwrap_or_default().to_owned();
        Ok(Self { matcher, base, suffix, names_hidden_folder })
    }

    /// A quick test that spares most files the full match.
    pub fn may_match_name(&self, name: &OsStr) -> bool {
        name.as_encoded_bytes().ends_with(self.suffix.as_bytes())
    }

    pub fn matches(&self, file: &Path) -> bool {
        !self.matcher.matched(file, false).is_ignore()
    }

    pub fn may_match_below(&self, folder: &Path) -> bool {
        (folder.starts_with(&self.base) || self.base.starts_with(folder))
            && !self.matcher.matched(folder, true).is_ignore()
    }

    pub fn asks_for_hidden(&self, folder: &Path) -> bool {
        self.names_hidden_folder || self.matcher.matched(folder, true).is_whitelist()
    }
}

/// Models also write `./src/*.ts` and absolute patterns. In an ignore file's syntax, both start with a slash.
fn anchored(root: &Path, written: &str) -> String {
    let written = &if cfg!(windows) { with_slashes(written) } else { written.into() };
    let below_root = strip_root(root, written).and_then(|rest| rest.strip_prefix('/'));
    match below_root.or_else(|| written.strip_prefix("./")) {
        Some(rest) => format!("/{rest}"),
        // That syntax would take this for a comment.
        None if written.starts_with('#') => format!("\\{written}"),
        None => written.to_owned(),
    }
}

/// On Windows a backslash separates folders, unless it escapes a bracket or a brace.
fn with_slashes(glob: &str) -> String {
    let is_separator = |index: usize| !glob[index + 1..].starts_with(['[', ']', '{', '}']);
    glob.char_indices()
        .map(|(index, letter)| if letter == '\\' && is_separator(index) { '/' } else { letter })
        .collect()
}

/// On Windows the root may be written in any case, and with either separator.
fn strip_root<'a>(root: &Path, glob: &'a str) -> Option<&'a str> {
    let root = root.to_string_lossy();
    let (start, rest) = glob.split_at_checked(root.len())?;
    (Subject::new(start).as_str() == Subject::new(&root).as_str()).then_some(rest)
}
