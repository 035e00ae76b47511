//! Decides which tracked files a command such as `git diff` prints. With no pathspec, that is the whole worktree.

use std::path::{MAIN_SEPARATOR, Path, PathBuf};

use glob::Pattern;

use crate::files::path::absolute;

/// The spellings of the two kinds of magic that are understood.
const EXCLUDE: [&str; 3] = ["!", "^", "exclude"];
const TOP: [&str; 2] = ["/", "top"];

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Pathspecs {
    pub written: Vec<String>,
    /// The words do not follow `--`, so git takes a word that names no file for a revision.
    pub may_be_revisions: bool,
}

#[derive(Default)]
pub struct Matcher {
    included: Vec<Pathspec>,
    excluded: Vec<Pathspec>,
}

struct Pathspec {
    path: PathBuf,
    /// Matches a path that is relative to the worktree's root.
    wildcard: Option<Pattern>,
}

impl Pathspecs {
    /// `from` is the folder in which git runs.
    pub fn matcher(&self, from: &Path, worktree: &Path) -> Matcher {
        let mut matcher = Matcher::default();
        for written in &self.written {
            let (magic, text) = split_magic(written);
            let is_exclusion = is_exclusion(written);
            let is_from_top = magic.iter().any(|word| TOP.contains(word));
            let has_wildcard = text.contains(['*', '?', '[']);
            let path = absolute(if is_from_top { worktree } else { from }, text);
            if self.may_be_revisions && !is_exclusion && !has_wildcard && path.symlink_metadata().is_err() {
                continue;
            }
            let is_understood = magic.iter().all(|word| EXCLUDE.contains(word) || TOP.contains(word))
                && !text.contains("**")
                && !text.contains("[^")
                && !text.contains("[:")
                && !text.contains('\\');
            let name = path.strip_prefix(worktree).ok().filter(|_| is_understood).map(with_slashes);
            match (name.and_then(|name| Pattern::new(&name).ok()), is_exclusion) {
                (Some(pattern), true) => matcher.excluded.push(Pathspec { path, wildcard: Some(pattern) }),
                (Some(pattern), false) => matcher.included.push(Pathspec { path, wildcard: Some(pattern) }),
                (None, true) => {}
                (None, false) => matcher.included.push(Pathspec { path: worktree.into(), wildcard: None }),
            }
        }
        matcher
    }
}

impl Matcher {
    pub fn matches(&self, file: &Path, worktree: &Path) -> bool {
        let name = file.strip_prefix(worktree).unwrap_or(file);
        let is_match = |pathspec: &Pathspec, name: &Path| {
            file.starts_with(&pathspec.path)
                || pathspec.wildcard.as_ref().is_some_and(|wildcard| wildcard.matches(&with_slashes(name)))
        };
        // The shell may have turned a wildcard into the name of a folder.
        let includes = |pathspec| name.ancestors().any(|name| is_match(pathspec, name));
        (self.included.is_empty() || self.included.iter().any(includes))
            && !self.excluded.iter().any(|pathspec| is_match(pathspec, name))
    }
}

pub fn is_exclusion(written: &str) -> bool {
    split_magic(written).0.iter().any(|word| EXCLUDE.contains(word))
}

/// Splits `:(top,exclude)path` or `:/!path` into its magic words and its path.
fn split_magic(written: &str) -> (Vec<&str>, &str) {
    let Some(rest) = written.strip_prefix(':') else { return (Vec::new(), written) };
    if let Some((words, path)) = rest.strip_prefix('(').and_then(|rest| rest.split_once(')')) {
        return (words.split(',').collect(), path);
    }
    let path = rest.trim_start_matches(['!', '^', '/']);
    let signs = rest[..rest.len() - path.len()].matches(['!', '^', '/']).collect();
    (signs, path.strip_prefix(':').unwrap_or(path))
}

fn with_slashes(path: &Path) -> String {
    path.to_string_lossy().replace(MAIN_SEPARATOR, "/")
}
