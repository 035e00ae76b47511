//! Keeps an index of the names in each folder of a watched directory, and reports each difference between that index
//! and the disk.

use std::collections::{HashMap, HashSet};
use std::fs;
use std::path::Path;
use std::sync::Arc;
use std::time::SystemTime;

use notify::RecursiveMode;

use super::backend::{Backend, RECURSIVE};
use super::hints::{Hint, Hints};
use super::ignore::Ignore;
use super::listing::{self, Entries, Listing};
use super::metadata::Kind;
use super::metadata::{self, EntryChange, Identity};
use super::notifier::Notifier;
use super::outbox::Outbox;

/// How many folders are listed between two checks of whether the host has closed.
const FOLDERS_PER_ROUND: usize = 2048;

pub struct Tree {
    ignore: Ignore,
    folders: HashMap<Arc<Path>, Folder>,
    /// The nearest folder above the root, whose watch shows the root's removal and return.
    watched_ancestor: Option<Arc<Path>>,
}

#[derive(Default)]
struct Folder {
    identity: Identity,
    entries: Entries,
    /// The folder could not be watched or read, so the next hint about it starts another attempt.
    failed: bool,
}

/// The dependencies of a tree's operations.
pub struct Context<'a> {
    pub backend: &'a mut Backend,
    pub outbox: &'a mut Outbox,
    pub notifier: &'a Notifier,
}

/// Why a folder is listed, which decides what is reported.
#[derive(Clone, Copy)]
enum ScanMode<'a> {
    /// The first scan. It reports only changes made after `live_from`.
    First { live_from: Option<SystemTime> },
    /// Reports every difference, and every file edited since the index was last known to be complete.
    Compare { since: SystemTime },
    /// Reports every difference, except those caused by the new ignore rules.
    Refilter { previous: &'a Ignore },
}

impl Tree {
    pub fn new(ignore: Ignore, live_from: Option<SystemTime>, context: &mut Context) -> Self {
        let mut tree = Self { ignore, folders: HashMap::new(), watched_ancestor: None };
        tree.scan_all(ScanMode::First { live_from }, context);
        tree
    }

    pub fn set_ignore(&mut self, ignore: Ignore, context: &mut Context) {
        if ignore != self.ignore {
            let previous = std::mem::replace(&mut self.ignore, ignore);
            self.scan_all(ScanMode::Refilter { previous: &previous }, context);
        }
    }

    pub fn ignore(&self) -> &Ignore {
        &self.ignore
    }

    /// `since` is a time up to which no hint was lost.
    pub fn update(&mut self, hints: &Hints, since: SystemTime, context: &mut Context) {
        let mut stale_folders = Vec::new();
        let mut recreated_folders = Vec::new();
        let mut needs_full_scan = hints.lost;
        for (path, &hint) in &hints.paths {
            let was_folder = self.folders.contains_key(&**path);
            if self.ignore.root.starts_with(path) {
                needs_full_scan |= hint != Hint::Edited || self.has_failed(&self.ignore.root);
            } else if self.refresh_entry(path, context) == Some(Kind::Folder) {
                if hint == Hint::Removed && was_folder {
                    recreated_folders.push(&**path);
                }
                if hint != Hint::Edited || self.has_failed(path) {
                    stale_folders.push(&**path);
                }
            }
        }
        if needs_full_scan {
            self.scan_all(ScanMode::Compare { since }, context);
        } else {
            // A scan goes all the way down, and a later hint may have removed a folder's parent.
            let stale_set: HashSet<_> = stale_folders.iter().copied().collect();
            stale_folders.retain(|path| !path.ancestors().skip(1).any(|above| stale_set.contains(above)));
            stale_folders.retain(|path| path.parent().is_some_and(|parent| self.folders.contains_key(parent)));
            self.scan(
                stale_folders.into_iter().map(|path| (path.into(), ScanMode::Compare { since })).collect(),
                context,
            );
        }
        recreated_folders.into_iter().for_each(|folder| self.report_all_as_changed(folder, context.outbox));
    }

    /// Reports everything in a folder that was removed and has come back. In between, a listener may have read other
    /// content under these paths, and a comparison with the index cannot show that.
    fn report_all_as_changed(&self, path: &Path, outbox: &mut Outbox) {
        let mut pending_folders = vec![path.to_owned()];
        while let Some(path) = pending_folders.pop() {
            let Some(folder) = self.folders.get(&*path) else { continue };
            outbox.record(path.clone(), Some(Kind::Folder), Some(Kind::Folder));
            for (name, &kind) in &folder.entries {
                match kind {
                    Kind::Folder => pending_folders.push(path.join(&**name)),
                    Kind::File => outbox.record(path.join(&**name), Some(kind), Some(kind)),
                }
            }
        }
    }

    pub fn close(self, backend: &mut Backend) {
        self.folders
            .keys()
            .filter(|folder| self.has_own_watch(folder))
            .chain(&self.watched_ancestor)
            .for_each(|folder| backend.release(folder));
    }

    fn has_own_watch(&self, folder: &Path) -> bool {
        !RECURSIVE || folder == self.ignore.root
    }

    fn has_failed(&self, folder: &Path) -> bool {
        self.folders.get(folder).is_none_or(|folder| folder.failed)
    }

    /// Brings one entry up to date, and returns what it is now.
    fn refresh_entry(&mut self, path: &Path, context: &mut Context) -> Option<Kind> {
        let parent = path.parent()?;
        let name = path.file_name()?;
        let entries = &mut self.folders.get_mut(parent)?.entries;
        let mut warnings = Vec::new();
        let metadata =
            fs::symlink_metadata(path).ok().filter(|metadata| metadata.is_symlink() || !has_changed_case(path));
        let new_kind = metadata
            .and_then(|metadata| listing::index_entry(parent, name, metadata.file_type(), &self.ignore, &mut warnings));
        context.outbox.warn(warnings);
        let (old_kind, new_kind) = match new_kind {
            Some((name, kind)) => (entries.insert(name.into(), kind), Some(kind)),
            None => (entries.remove(name.to_str()?), None),
        };
        if old_kind == Some(Kind::Folder) && new_kind != old_kind {
            let should_report = true;
            self.remove_subtree(path, should_report, context);
        }
        if old_kind != new_kind || new_kind == Some(Kind::File) {
            context.outbox.record(path.into(), old_kind, new_kind);
        }
        new_kind
    }

    /// Removes everything below `path` from the index.
    fn remove_subtree(&mut self, path: &Path, should_report: bool, context: &mut Context) {
        let mut pending_folders = vec![path.to_owned()];
        let mut removed_entries = Vec::new();
        while let Some(path) = pending_folders.pop() {
            let Some(folder) = self.folders.remove(&*path) else { continue };
            if self.has_own_watch(&path) {
                context.backend.release(&path);
            }
            for (name, kind) in folder.entries {
                if kind == Kind::Folder {
                    pending_folders.push(path.join(&*name));
                }
                if should_report {
                    removed_entries.push((path.join(&*name), kind));
                }
            }
        }
        removed_entries.into_iter().rev().for_each(|(path, kind)| context.outbox.record(path, Some(kind), None));
    }

    fn scan_all(&mut self, mode: ScanMode, context: &mut Context) {
        let nearest_ancestor = || self.ignore.root.ancestors().skip(1).find(|folder| folder.is_dir());
        while let Some(folder) = nearest_ancestor().map(Arc::<Path>::from) {
            context.backend.retain(&folder, RecursiveMode::NonRecursive);
            if let Some(previous) = self.watched_ancestor.replace(Arc::clone(&folder)) {
                context.backend.release(&previous);
            }
            // The tree can be watched without its ancestor, so a failure needs no warning.
            context.backend.watch([&*folder].into_iter());
            if nearest_ancestor() == Some(&folder) {
                break;
            }
        }
        self.scan(vec![(self.ignore.root.as_path().into(), mode)], context);
    }

    /// Scans breadth first, so that only the deepest folders go unwatched if the watches run out.
    fn scan(&mut self, mut queue: Vec<(Arc<Path>, ScanMode)>, context: &mut Context) {
        while !queue.is_empty() && context.notifier.is_open() {
            let level: Vec<_> = queue.drain(..FOLDERS_PER_ROUND.min(queue.len())).collect();
            for (path, _) in &level {
                if !self.folders.contains_key(path) && self.has_own_watch(path) {
                    let recursion = if RECURSIVE { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
                    context.backend.retain(path, recursion);
                }
            }
            let paths: Vec<_> = level.iter().map(|(path, _)| &**path).collect();
            let listings = listing::watch_and_list(&paths, &self.ignore, context.backend);
            for ((path, mode), listing) in level.into_iter().zip(listings) {
                let mut folder = self.folders.remove(&path).unwrap_or_default();
                match listing {
                    Ok(listing) => {
                        self.compare(&path, &folder, &listing, mode, &mut queue, context);
                        context.outbox.warn(listing.warnings);
                        folder = Folder { identity: listing.identity, entries: listing.entries, failed: false };
                    }
                    Err(warning) => {
                        context.outbox.warn([warning]);
                        folder.failed = true;
                    }
                }
                self.folders.insert(path, folder);
            }
        }
    }

    /// Reports the changes in one folder, and queues its subfolders.
    fn compare<'a>(
        &mut self,
        path: &Path,
        known: &Folder,
        listing: &Listing,
        mode: ScanMode<'a>,
        queue: &mut Vec<(Arc<Path>, ScanMode<'a>)>,
        context: &mut Context,
    ) {
        for (name, &kind) in known.entries.iter().filter(|(name, kind)| listing.entries.get(*name) != Some(kind)) {
            let entry = path.join(&**name);
            let should_report = !self.ignore.covers(path, name, kind);
            self.remove_subtree(&entry, should_report, context);
            if should_report {
                context.outbox.record(entry, Some(kind), None);
            }
        }
        for (name, &kind) in &listing.entries {
            let entry = || path.join(&**name);
            let is_known = known.entries.get(name) == Some(&kind);
            let subfolder_mode = match mode {
                ScanMode::First { live_from: Some(since) } if listing.finished > since => {
                    match metadata::change_since(&entry(), since) {
                        EntryChange::None => mode,
                        EntryChange::Changed => {
                            context.outbox.record(entry(), Some(kind), Some(kind));
                            mode
                        }
                        EntryChange::Created => {
                            context.outbox.record(entry(), None, Some(kind));
                            ScanMode::Compare { since }
                        }
                    }
                }
                ScanMode::First { .. } => mode,
                ScanMode::Refilter { previous } if previous.covers(path, name, kind) => {
                    ScanMode::First { live_from: None }
                }
                _ if !is_known => {
                    context.outbox.record(entry(), None, Some(kind));
                    mode
                }
                _ => {
                    let edited =
                        || matches!(mode, ScanMode::Compare { since } if metadata::touched_since(&entry(), since));
                    if kind == Kind::File && (known.identity != listing.identity || edited()) {
                        context.outbox.record(entry(), Some(kind), Some(kind));
                    }
                    mode
                }
            };
            if kind == Kind::Folder {
                queue.push((entry().into(), subfolder_mode));
            }
        }
    }
}

/// Where case is ignored, a name still leads to the file after a rename that changed only its case.
fn has_changed_case(path: &Path) -> bool {
    cfg!(any(target_os = "macos", windows))
        && fs::canonicalize(path).is_ok_and(|real| real.file_name() != path.file_name())
}
