//! Reads folders for the index. Each is watched before it is read, so that no change can fall between the two.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs::{self, FileType};
use std::io;
use std::path::Path;
use std::sync::{Mutex, PoisonError};
use std::time::SystemTime;

use super::backend::{BATCH, Backend, RECURSIVE, has_vanished};
use super::ignore::Ignore;
use super::metadata::{Identity, Kind};
use super::warnings;
use crate::diagnostic::Diagnostic;
use crate::files::path::canonical;
use crate::process::parallel;

pub type Entries = HashMap<Box<str>, Kind>;

/// The entries of one folder. A folder that has vanished has none.
pub struct Listing {
    pub identity: Identity,
    pub entries: Entries,
    pub finished: SystemTime,
    pub warnings: Vec<Diagnostic>,
}

/// Watches and lists each folder. While one thread waits for its watches, another lists.
pub fn watch_and_list(folders: &[&Path], ignore: &Ignore, backend: &mut Backend) -> Vec<Result<Listing, Diagnostic>> {
    let backend = Mutex::new(backend);
    let batches: Vec<_> = folders.chunks(BATCH).collect();
    let listings = parallel::map(&batches, parallel::threads_for(folders.len()), |batch| {
        let unwatched = batch.iter().copied().filter(|folder| !RECURSIVE || *folder == ignore.root);
        let failures = backend.lock().unwrap_or_else(PoisonError::into_inner).watch(unwatched);
        let read = |folder: &&Path| match failures.iter().find(|(failed, _)| **failed == **folder) {
            Some((_, warning)) => Err(warning.clone()),
            None => list(folder, ignore).map_err(|cause| warnings::unreadable(folder, cause)),
        };
        batch.iter().map(read).collect::<Vec<_>>()
    });
    listings.into_iter().flatten().collect()
}

fn list(folder: &Path, ignore: &Ignore) -> io::Result<Listing> {
    let mut identity = Identity::default();
    let mut entries = Entries::new();
    let mut warnings = Vec::new();
    let mut read = || {
        let metadata = fs::symlink_metadata(folder)?;
        if !metadata.is_dir() {
            return Ok(());
        }
        identity = Identity::of(&metadata);
        for entry in fs::read_dir(folder)? {
            let entry = entry?;
            let (name, Ok(file_type)) = (entry.file_name(), entry.file_type()) else { continue };
            let indexed = index_entry(folder, &name, file_type, ignore, &mut warnings);
            entries.extend(indexed.map(|(name, kind)| (name.into(), kind)));
        }
        Ok(())
    };
    match read() {
        Err(error) if !has_vanished(&error) => Err(error),
        _ => Ok(Listing { identity, entries, finished: SystemTime::now(), warnings }),
    }
}

/// Returns an entry's name and kind for the index, or `None` if it is left out.
pub fn index_entry<'a>(
    folder: &Path,
    name: &'a OsStr,
    file_type: FileType,
    ignore: &Ignore,
    warnings: &mut Vec<Diagnostic>,
) -> Option<(&'a str, Kind)> {
    let kind = if file_type.is_dir() { Kind::Folder } else { Kind::File };
    if ignore.covers(folder, &name.to_string_lossy(), kind) {
        return None;
    }
    let Some(text) = name.to_str() else {
        warnings.push(warnings::not_unicode(&folder.join(name)));
        return None;
    };
    if file_type.is_symlink() && is_link_loop(&folder.join(name)) {
        warnings.push(warnings::link_loop(&folder.join(name)));
    }
    Some((text, kind))
}

fn is_link_loop(link: &Path) -> bool {
    match fs::metadata(link) {
        Ok(target) => target.is_dir() && canonical(link).is_ok_and(|target| link.starts_with(target)),
        Err(error) => !has_vanished(&error) && error.kind() != io::ErrorKind::PermissionDenied,
    }
}
