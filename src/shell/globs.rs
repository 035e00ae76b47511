//! Expands globs against the disk, since a match may be a link, or a folder that a rule names.

use std::path::{Path, PathBuf};

use crate::config::wildcard::{Subject, Wildcard};

pub const GLOB: [char; 3] = ['*', '?', '['];
/// The limit on directory entries, shared by all the globs of one command.
const MAX_ENTRIES: usize = 20_000;
const MAX_NAME_BYTES: usize = 255;

#[derive(Default)]
pub struct Globs {
    entries_seen: usize,
    matches_hidden: bool,
}

impl Globs {
    /// `matches_hidden` is for a shell in which `*` also matches a leading dot.
    pub fn new(matches_hidden: bool) -> Self {
        Self { entries_seen: 0, matches_hidden }
    }

    /// Returns the path as written, followed by its matches. A shell uses the written path if nothing matches.
    pub fn expand(&mut self, from: &Path, path: &str, is_glob: bool) -> Vec<PathBuf> {
        let mut matches = if is_glob && path.contains(GLOB) { vec![from.to_owned()] } else { Vec::new() };
        for name in Path::new(path) {
            match name.to_str().filter(|name| name.contains(GLOB)) {
                Some("**") => matches = self.with_descendants(matches),
                Some(glob) => matches = matches.iter().flat_map(|folder| self.matching(folder, glob)).collect(),
                None => matches.iter_mut().for_each(|folder| folder.push(name)),
            }
            self.entries_seen += matches.len();
            if self.is_exhausted() {
                matches.clear();
            }
        }
        [from.join(path)].into_iter().chain(matches).collect()
    }

    /// Whether the limit was reached, so that some matches are missing.
    pub fn is_exhausted(&self) -> bool {
        self.entries_seen > MAX_ENTRIES
    }

    /// In zsh, and in bash with `globstar`, `**` stands for any number of folders.
    fn with_descendants(&mut self, mut paths: Vec<PathBuf>) -> Vec<PathBuf> {
        let mut next = 0;
        while next < paths.len() && !self.is_exhausted() {
            if next == 0 || !paths[next].is_symlink() {
                let children = self.matching(&paths[next], "*");
                paths.extend(children);
            }
            next += 1;
        }
        paths
    }

    fn matching(&mut self, folder: &Path, glob: &str) -> Vec<PathBuf> {
        self.entries_seen += if glob.len() > MAX_NAME_BYTES { MAX_ENTRIES } else { 1 };
        if self.is_exhausted() {
            return Vec::new();
        }
        let wildcard = glob_to_wildcard(glob);
        // `[a-c]*.js` must not stand for every file, or it would meet rules on files that it cannot match.
        let is_simple =
            glob.contains('[') && !["[^", "[:", "[=", "[.", "\\"].iter().any(|syntax| glob.contains(syntax));
        let exact_pattern = if is_simple { glob::Pattern::new(glob).ok() } else { None };
        let entries = folder.read_dir().into_iter().flatten().flatten().take(MAX_ENTRIES);
        let names = entries.map(|entry| entry.file_name()).inspect(|_| self.entries_seen += 1);
        let fits = |name: &str| {
            wildcard.matches(&Subject::new(name))
                && (self.matches_hidden || glob.starts_with('.') || !name.starts_with('.'))
        };
        let fits = |name: &str| fits(name) && exact_pattern.as_ref().is_none_or(|pattern| pattern.matches(name));
        names.filter(|name| fits(&name.to_string_lossy())).map(|name| folder.join(name)).collect()
    }
}

/// Converts a glob to a wildcard that matches at least the same names. A bracket expression becomes `*`.
pub fn glob_to_wildcard(glob: &str) -> Wildcard {
    match (glob.find('['), glob.rfind(']')) {
        (Some(open), Some(close)) if open < close => {
            Wildcard::new(&format!("{}*{}", &glob[..open], &glob[close + 1..]))
        }
        _ => Wildcard::new(glob),
    }
}
