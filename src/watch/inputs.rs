//! Watches individual files and folders, such as those that a host was loaded from. They are tracked by path, so they
//! may be anywhere, lie behind links, or not exist yet.

use std::collections::HashSet;
use std::fs;
use std::path::{Component, Path, PathBuf};
use std::sync::Arc;
use std::time::SystemTime;

use notify::RecursiveMode;

use super::hints::{Hint, Hints};
use super::tree::Context;
use super::{backend::Backend, ignore, metadata};
use crate::files;

const MAX_LINKS: usize = 40;
const MODULE_EXTENSIONS: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx", "json"];

#[derive(Default)]
pub struct Inputs {
    paths: HashSet<PathBuf>,
    /// Each link on the way to a path, and each final target.
    links_and_targets: HashSet<PathBuf>,
    /// The folders above those links and targets.
    ancestors: HashSet<PathBuf>,
    /// The final targets that are folders.
    folders: HashSet<PathBuf>,
    /// The missing targets, without their extensions, since an import may resolve to any of several.
    missing_stems: HashSet<PathBuf>,
    watched_folders: HashSet<Arc<Path>>,
}

impl Inputs {
    /// Replaces the followed paths. Returns whether a newly added path has changed since `since`.
    pub fn replace(&mut self, paths: Vec<PathBuf>, since: SystemTime, context: &mut Context) -> bool {
        let earlier_paths = std::mem::replace(&mut self.paths, paths.into_iter().collect());
        self.rewatch(context);
        self.paths.difference(&earlier_paths).any(|path| ResolvedPath::new(path).changed_since(since))
    }

    /// Returns whether anything changed. `since` is a time up to which no hint was lost.
    pub fn update(&mut self, hints: &Hints, since: SystemTime, context: &mut Context) -> bool {
        let relevant_hints = hints.paths.iter().filter(|(path, hint)| self.is_relevant(path, **hint));
        let strongest_hint = relevant_hints.map(|(_, hint)| *hint).max();
        if hints.lost || strongest_hint > Some(Hint::Edited) {
            self.rewatch(context);
        }
        strongest_hint.is_some()
            || hints.lost && self.paths.iter().any(|path| ResolvedPath::new(path).changed_since(since))
    }

    pub fn close(self, backend: &mut Backend) {
        self.watched_folders.iter().for_each(|folder| backend.release(folder));
    }

    fn is_relevant(&self, path: &Path, hint: Hint) -> bool {
        self.links_and_targets.contains(path)
            || hint != Hint::Edited && self.ancestors.contains(path)
            || path.parent().is_some_and(|parent| self.folders.contains(parent)) && !is_junk_file(path)
            || files::has_extension(path, MODULE_EXTENSIONS) && self.missing_stems.contains(&path.with_extension(""))
    }

    /// Watches what the paths lead to, and looks again, in case a folder appeared before its parent was watched.
    fn rewatch(&mut self, context: &mut Context) {
        const ATTEMPTS: usize = 16;
        let mut needed_folders = self.resolve_paths();
        for _ in 0..ATTEMPTS {
            needed_folders
                .difference(&self.watched_folders)
                .for_each(|folder| context.backend.retain(folder, RecursiveMode::NonRecursive));
            self.watched_folders.difference(&needed_folders).for_each(|folder| context.backend.release(folder));
            let failures = context.backend.watch(needed_folders.iter().map(|folder| &**folder));
            context.outbox.warn(failures.into_iter().map(|(_, warning)| warning));
            self.watched_folders = std::mem::replace(&mut needed_folders, self.resolve_paths());
            if needed_folders == self.watched_folders {
                break;
            }
        }
    }

    /// Resolves each path again, and returns the folders that must be watched to see a change to one.
    fn resolve_paths(&mut self) -> HashSet<Arc<Path>> {
        (self.links_and_targets, self.folders, self.missing_stems) = Default::default();
        for ResolvedPath { links, end, target_kind } in self.paths.iter().map(|path| ResolvedPath::new(path)) {
            match target_kind {
                TargetKind::Folder => _ = self.folders.insert(end.clone()),
                TargetKind::File => {}
                // An import of "./a.js" may also resolve to a.ts.
                TargetKind::Missing if files::has_extension(&end, &["js", "mjs", "cjs", "jsx"]) => {
                    self.missing_stems.insert(end.with_extension(""));
                }
                TargetKind::Missing => _ = self.missing_stems.insert(end.clone()),
            }
            self.links_and_targets.extend(links.into_iter().chain([end]));
        }
        let parents: HashSet<_> = self.links_and_targets.iter().filter_map(|path| path.parent()).collect();
        self.ancestors = parents.iter().flat_map(|parent| parent.ancestors()).map(Into::into).collect();
        parents.into_iter().chain(self.folders.iter().map(|folder| &**folder)).map(Into::into).collect()
    }
}

fn is_junk_file(path: &Path) -> bool {
    ignore::is_junk_file(&files::file_name(path))
}

#[derive(PartialEq)]
enum TargetKind {
    File,
    Folder,
    Missing,
}

/// A path resolved as far as it exists, with the links on the way. No folder above `end` or above a link is itself a link.
struct ResolvedPath {
    links: Vec<PathBuf>,
    end: PathBuf,
    target_kind: TargetKind,
}

impl ResolvedPath {
    fn new(path: &Path) -> Self {
        let mut resolved = Self { links: Vec::new(), end: PathBuf::new(), target_kind: TargetKind::Folder };
        resolved.walk(path);
        resolved
    }

    fn walk(&mut self, path: &Path) {
        for component in path.components() {
            match component {
                _ if self.target_kind != TargetKind::Folder => return,
                Component::CurDir => {}
                Component::ParentDir => _ = self.end.pop(),
                Component::Prefix(_) | Component::RootDir => self.end.push(component),
                Component::Normal(name) => {
                    self.end.push(name);
                    self.enter();
                }
            }
        }
    }

    /// Looks at the last component of `end`, and follows it if it is a link.
    fn enter(&mut self) {
        match fs::symlink_metadata(&self.end) {
            Ok(metadata) if metadata.is_dir() => {}
            Ok(metadata) if !metadata.is_symlink() => self.target_kind = TargetKind::File,
            _ => match fs::read_link(&self.end) {
                Ok(target) if self.links.len() < MAX_LINKS => {
                    self.links.push(self.end.clone());
                    self.end.pop();
                    self.walk(&target);
                }
                _ => self.target_kind = TargetKind::Missing,
            },
        }
    }

    fn changed_since(&self, since: SystemTime) -> bool {
        let touched = |path: &Path| metadata::touched_since(path, since);
        let children = || fs::read_dir(&self.end).into_iter().flatten().flatten().map(|entry| entry.path());
        self.links.iter().any(|link| touched(link))
            || match self.target_kind {
                TargetKind::File => touched(&self.end),
                TargetKind::Folder => {
                    touched(&self.end) || children().any(|child| !is_junk_file(&child) && touched(&child))
                }
                // A removal shows only in the parent folder's time.
                TargetKind::Missing => self.end.parent().is_some_and(touched),
            }
    }
}
