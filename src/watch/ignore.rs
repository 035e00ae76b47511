//! Decides what is not watched: OpenCode's defaults and the entries of `watcher.ignore`.
//! A path's ancestors are not checked, since nothing below an ignored folder is ever looked at.

use std::path::{Path, PathBuf};

use globset::{Glob, GlobBuilder, GlobSet};

use super::metadata::Kind;
use super::warnings;
use crate::diagnostic::Diagnostic;
use crate::document::tree::Node;
use crate::files::path::absolute;

#[rustfmt::skip]
const IGNORED_AT_ROOT: &[&str] = &[
    "bower_components", ".pnpm-store", "vendor", ".npm", "dist", "build", "out", ".next", "target", "bin", "obj", ".svn",
    ".hg", ".vscode", ".idea", ".turbo", ".output", "desktop", ".sst", ".cache", ".webkit-cache", "__pycache__",
    ".pytest_cache", "mypy_cache", ".history", ".gradle",
];
const IGNORED_ANYWHERE: &[&str] = &["node_modules", ".git"];
const IGNORED_FOLDERS: &[&str] = &["logs", "tmp", "temp", "coverage", ".nyc_output"];

/// Whether the name is that of a temporary file of an editor, a logger or a file manager.
pub fn is_junk_file(name: &str) -> bool {
    matches!(name, ".DS_Store" | "Thumbs.db") || [".swp", ".swo", ".pyc", ".log"].iter().any(|end| name.ends_with(end))
}

/// The ignore rules for one watched directory.
pub struct Ignore {
    pub root: PathBuf,
    /// Whether every folder is ignored.
    pub folders: bool,
    /// Each entry as a path. The paths determine the globs too.
    paths: Vec<PathBuf>,
    globs: GlobSet,
}

impl PartialEq for Ignore {
    fn eq(&self, other: &Self) -> bool {
        self.paths == other.paths
    }
}

impl Ignore {
    pub fn new(root: &Path, entries: &[Node], warnings: &mut Vec<Diagnostic>) -> Self {
        let mut paths = Vec::new();
        let mut globs = Vec::new();
        for (entry, text) in entries.iter().filter_map(|entry| Some((entry, entry.as_str()?))) {
            paths.push(absolute(root, text));
            match compile(root, text) {
                Ok(compiled) => globs.extend(compiled),
                Err(cause) => warnings.push(warnings::bad_pattern(cause).at(&entry.origin)),
            }
        }
        let globs = GlobSet::new(globs).unwrap_or_else(|error| {
            warnings.push(warnings::bad_pattern(error.kind()));
            GlobSet::empty()
        });
        Self { root: root.into(), folders: false, paths, globs }
    }

    /// Whether the entry `name` of `folder` is ignored.
    pub fn covers(&self, folder: &Path, name: &str, kind: Kind) -> bool {
        is_junk_file(name)
            || IGNORED_ANYWHERE.contains(&name)
            || kind == Kind::Folder && (self.folders || IGNORED_FOLDERS.contains(&name))
            || folder.as_os_str().len() == self.root.as_os_str().len() && IGNORED_AT_ROOT.contains(&name)
            || !self.paths.is_empty() && self.lists(&folder.join(name))
    }

    /// Whether `watcher.ignore` itself names `path`.
    pub fn lists(&self, path: &Path) -> bool {
        self.paths.iter().any(|listed| listed.as_os_str() == path.as_os_str())
            || !self.globs.is_empty()
                && path.strip_prefix(&self.root).is_ok_and(|relative_path| self.globs.is_match(relative_path))
    }
}

/// Compiles an entry of `watcher.ignore` to globs that are relative to the root. A plain path gives none.
fn compile(root: &Path, text: &str) -> Result<Vec<Glob>, String> {
    if text.starts_with('!') || ["!(", "@(", "+(", "*(", "?("].iter().any(|group| text.contains(group)) {
        return Err("negation and groups in parentheses are not supported".into());
    }
    let relative_path = Path::new(text).strip_prefix(root).ok().and_then(Path::to_str).unwrap_or(text);
    if !relative_path.contains(['*', '?', '[', '{']) {
        return Ok(Vec::new());
    }
    let pattern = relative_path.trim_start_matches("./").trim_end_matches('/');
    // A folder whose whole content is ignored needs no watch either.
    let folder = pattern.strip_suffix("/**").or_else(|| pattern.strip_suffix("/**/*"));
    let build = |pattern| GlobBuilder::new(pattern).literal_separator(true).empty_alternates(true).build();
    [pattern]
        .into_iter()
        .chain(folder)
        .map(|pattern| build(pattern).map_err(|error| error.kind().to_string()))
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::source::Origin;

    #[test]
    fn entries_are_paths_or_globs_from_the_root() {
        for (entry, path, expected) in [
            ("other", "dist", true),
            ("other", "src/dist", false),
            ("other", "src/node_modules", true),
            ("other", "src/tmp", true),
            ("data", "data", true),
            ("data", "src/data", false),
            ("./data/", "data", true),
            ("/work [1]/data", "data", true),
            ("/work [1]/*.bak", "a.bak", true),
            ("data/**", "data", true),
            ("data/**/*", "data", true),
            ("data/**", "database", false),
            ("**/gen/**", "a/b/gen", true),
            ("*.bak", "src/a.bak", false),
            ("**/*.{bak,old}", "src/.a.old", true),
            ("app/[id]", "app/[id]", true),
        ] {
            let (root, entries) = (Path::new("/work [1]"), [Node::text(entry, &Origin::named("test"))]);
            let (ignore, path) = (Ignore::new(root, &entries, &mut Vec::new()), absolute(root, path));
            let covered = ignore.covers(path.parent().unwrap(), &crate::files::file_name(&path), Kind::Folder);
            assert_eq!(covered, expected, "{entry} on {path:?}");
        }
    }
}
