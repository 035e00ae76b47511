//! Matches path rules against paths, whether either is relative, absolute or reached through a link.
//!
//! A relative rule is compared with the relative path, and an absolute rule with the absolute path. Otherwise `*/tmp/*`
//! would match every file of a project that lies under /tmp.

use std::path::{Path, PathBuf};

use super::EXTERNAL;
use crate::config::wildcard::{Subject, Wildcard};
use crate::files::path::{absolute, canonical, outermost_first, real, relative};

/// Past this many `**/` in one pattern, the rest each stand for one folder or more.
const MAX_OPTIONAL_FOLDERS: usize = 6;

pub fn takes_paths(permission: &str) -> bool {
    matches!(permission, EXTERNAL | "read" | "list" | "edit" | "write" | "multiedit" | "patch" | "apply_patch")
}

/// False for `external_directory`, which is approved a whole folder at a time.
pub fn is_about_files(permission: &str) -> bool {
    permission != EXTERNAL && takes_paths(permission)
}

/// The folders that paths are judged against.
#[derive(Clone, Debug, Default)]
pub struct BaseFolders {
    pub directory: PathBuf,
    /// What OpenCode's patterns are relative to. Outside a repository, the root of the file system.
    pub worktree: PathBuf,
    pub home: PathBuf,
}

impl BaseFolders {
    /// The worktree, or the opened directory outside a repository.
    pub fn project(&self) -> &Path {
        if self.worktree.parent().is_some() { &self.worktree } else { &self.directory }
    }

    pub fn is_inside(&self, path: &Path) -> bool {
        path.starts_with(self.project())
    }

    /// Rewrites a path that reaches the project through a link, as under /tmp on macOS, so that the project's rules
    /// match it.
    pub fn resolve_link_into_project(&self, path: PathBuf) -> PathBuf {
        if self.is_inside(&path) {
            return path;
        }
        let mut real = outermost_first(&path).map_while(|folder| Some((folder, canonical(folder).ok()?)));
        let entry = real.find(|(_, real)| self.is_inside(real));
        let entered = entry.and_then(|(folder, real)| Some(absolute(&real, path.strip_prefix(folder).ok()?)));
        drop(real);
        entered.unwrap_or(path)
    }

    /// Formats a pattern for a message. Outside a repository, patterns start at the disk's root, so this shortens them.
    pub fn display_pattern(&self, pattern: &str) -> String {
        let path = absolute(&self.worktree, pattern);
        match path.strip_prefix(&self.directory) {
            Ok(rest) if self.worktree.parent().is_none() && path != self.directory => {
                rest.to_string_lossy().into_owned()
            }
            _ => pattern.into(),
        }
    }

    pub fn spellings<'a>(&self, written_path: &'a str) -> Spellings<'a> {
        let path = absolute(&self.worktree, written_path);
        let relative_path = Subject::owned(&relative(self.project(), &path).to_string_lossy());
        let exact = [Subject::new(written_path), relative_path, Subject::owned(&path.to_string_lossy())];
        Spellings { lowercase: exact.each_ref().map(Subject::to_lowercase), exact }
    }
}

/// One path: as a call gave it, relative to the project, and absolute.
pub struct Spellings<'a> {
    exact: [Subject<'a>; 3],
    lowercase: [Subject<'a>; 3],
}

/// The relative and absolute wildcards that one pattern expands to.
#[derive(Clone, Debug, Default)]
pub struct PathForms {
    relative_forms: Vec<Wildcard>,
    absolute_forms: Vec<Wildcard>,
    /// Many disks take `.ENV` for `.env`, and a project may span disks. So a rule that asks or denies ignores case.
    ignores_case: bool,
}

/// How widely a rule's pattern is read.
#[derive(Clone, Copy)]
pub struct MatchOptions {
    pub ignores_case: bool,
    /// The pattern also holds for the target of a link inside the project.
    pub trusts_links: bool,
    /// A relative pattern may also start at the opened directory.
    pub starts_at_directory: bool,
}

impl PathForms {
    pub fn new(patterns: &[Wildcard], options: MatchOptions, base_folders: &BaseFolders) -> Self {
        let mut forms = Self { ignores_case: options.ignores_case, ..Self::default() };
        for pattern in patterns {
            forms.add(pattern, options, base_folders);
        }
        if options.ignores_case {
            for form in forms.relative_forms.iter_mut().chain(&mut forms.absolute_forms) {
                *form = form.to_lowercase();
            }
        }
        forms
    }

    fn add(&mut self, pattern: &Wildcard, options: MatchOptions, base_folders: &BaseFolders) {
        let trusts_links = options.trusts_links;
        let (start, rest) = pattern.split();
        for rest in with_optional_folders(rest, start.is_empty() || start.ends_with('/')) {
            let form = Wildcard::with_literal_prefix(start, &rest);
            let (start, rest) = form.split();
            let end = if rest.is_empty() { start.len() } else { start.rfind('/').map_or(0, |slash| slash + 1) };
            let (head, name) = start.split_at(end);
            let under = |folder: &Path| {
                let folder = if rest.is_empty() { folder.into() } else { folder.join("") };
                Wildcard::with_literal_prefix(&format!("{}{name}", folder.display()), rest)
            };
            let folder = base_folders.resolve_link_into_project(absolute(base_folders.project(), head));
            if Path::new(head).has_root() {
                self.absolute_forms.extend([under(&absolute(base_folders.project(), head)), under(&folder)]);
            } else {
                self.relative_forms.push(under(&relative(base_folders.project(), &folder)));
            }
            let starts_at_directory = head.starts_with("./") || options.starts_at_directory;
            if starts_at_directory && !start.is_empty() && base_folders.directory != base_folders.project() {
                let folder = absolute(&base_folders.directory, head);
                self.absolute_forms.push(under(&folder));
                if trusts_links {
                    self.absolute_forms.push(under(&real(&folder)));
                }
            }
            if !head.is_empty() && (trusts_links || !base_folders.is_inside(&folder)) {
                let target = real(&folder);
                if target != folder {
                    self.absolute_forms.push(under(&target));
                }
            }
        }
    }

    pub fn matches(&self, path: &Spellings) -> bool {
        let [written_path, relative_path, absolute_path] =
            if self.ignores_case { &path.lowercase } else { &path.exact };
        self.relative_forms.iter().any(|form| form.matches(written_path) || form.matches(relative_path))
            || self.absolute_forms.iter().any(|form| form.matches(absolute_path))
    }
}

/// `**/` also stands for no folder, where it is a whole part of the path.
fn with_optional_folders(pattern: &str, starts_a_part: bool) -> Vec<String> {
    let mut pieces = pattern.splitn(MAX_OPTIONAL_FOLDERS + 1, "**/");
    let first = vec![pieces.next().unwrap_or_default().to_owned()];
    pieces.fold(first, |forms, piece| {
        let is_whole_part = |form: &&String| form.ends_with('/') || form.is_empty() && starts_a_part;
        let without_folder = forms.iter().filter(is_whole_part).map(|form| format!("{form}{piece}"));
        forms.iter().map(|form| format!("{form}**/{piece}")).chain(without_folder).collect()
    })
}
