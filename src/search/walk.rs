//! Walks a tree on several threads.
//!
//! ripgrep's own walker tries to open each kind of ignore file in each folder, without asking the rules. This one
//! opens only those that the folder's listing shows and that may be read.

use std::num::NonZero;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use rayon_core::{Scope, ThreadPoolBuilder};

use super::ignores::{GIT, Ignores, MARKERS, MayRead};
use super::pattern::FilePattern;
use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::entries::{self, Kind};

const MAX_THREADS: usize = 8;
/// The files of a large folder are shared among the threads in batches of this size.
const BATCH_SIZE: usize = 128;

pub struct Walk<'a> {
    pub pattern: Option<&'a FilePattern>,
    pub hidden: bool,
    pub may_read: MayRead<'a>,
    /// Gets the regular files that match the pattern, are not ignored and may be read.
    pub visit: &'a (dyn Fn(Vec<PathBuf>) + Sync),
    pub withheld: &'a AtomicUsize,
    pub unreadable: &'a AtomicUsize,
    pub cancelled: &'a AtomicBool,
}

#[derive(Default)]
struct Listing {
    files: Vec<PathBuf>,
    folders: Vec<PathBuf>,
    ignore_markers: Vec<&'static str>,
}

impl Walk<'_> {
    pub fn run(&self, root: &Path, project: &Path) -> Result<()> {
        let threads = std::thread::available_parallelism().map_or(1, NonZero::get).min(MAX_THREADS);
        let pool = ThreadPoolBuilder::new().num_threads(threads).build().map_err(|error| {
            Diagnostic::error(Code::FileUnreadable, format!("the search could not be started: {error}"))
        })?;
        let ignores = Ignores::above(root, project, self.may_read);
        pool.scope(|scope| self.enter(scope, root, &ignores));
        Ok(())
    }

    fn enter<'s>(&'s self, scope: &Scope<'s>, folder: &Path, outer: &Ignores) {
        if self.cancelled.load(Relaxed) {
            return;
        }
        let Ok(Listing { mut files, folders, ignore_markers }) = self.list(folder) else {
            self.unreadable.fetch_add(1, Relaxed);
            return;
        };
        let ignores = outer.enter(folder, &ignore_markers, self.may_read);
        for folder in folders.into_iter().filter(|folder| !ignores.is_ignored(folder, true)) {
            let ignores = ignores.clone();
            scope.spawn(move |scope| self.enter(scope, &folder, &ignores));
        }
        while files.len() > BATCH_SIZE {
            let batch = files.split_off(files.len() - BATCH_SIZE);
            let ignores = ignores.clone();
            scope.spawn(move |_| self.visit_allowed(batch, &ignores));
        }
        self.visit_allowed(files, &ignores);
    }

    /// The entries that the pattern wants. Links, pipes and devices are passed over.
    fn list(&self, folder: &Path) -> std::io::Result<Listing> {
        let mut listing = Listing::default();
        entries::for_each(folder, |name, kind| {
            let is_hidden = name.as_encoded_bytes().starts_with(b".");
            if is_hidden {
                listing.ignore_markers.extend(MARKERS.into_iter().find(|marker| name == *marker));
                if name == GIT {
                    return;
                }
            }
            if kind == Kind::Folder {
                listing.folders.extend(Some(folder.join(name)).filter(|path| self.wants_folder(path, is_hidden)));
            } else if kind == Kind::File && self.pattern.is_none_or(|pattern| pattern.may_match_name(name)) {
                let path = folder.join(name);
                if self.pattern.is_none_or(|pattern| pattern.matches(&path)) {
                    listing.files.push(path);
                }
            }
        })?;
        Ok(listing)
    }

    fn wants_folder(&self, folder: &Path, is_hidden: bool) -> bool {
        let is_shown = !is_hidden || self.hidden || self.pattern.is_some_and(|pattern| pattern.asks_for_hidden(folder));
        is_shown && self.pattern.is_none_or(|pattern| pattern.may_match_below(folder))
    }

    fn visit_allowed(&self, mut files: Vec<PathBuf>, ignores: &Ignores) {
        if self.cancelled.load(Relaxed) {
            return;
        }
        files.retain(|file| !ignores.is_ignored(file, false));
        let candidates = files.len();
        files.retain(|file| (self.may_read)(file));
        self.withheld.fetch_add(candidates - files.len(), Relaxed);
        if !files.is_empty() {
            (self.visit)(files);
        }
    }
}
