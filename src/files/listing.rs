//! Lists a directory tree one level at a time, so that each level's folders can be read in parallel.

use std::collections::HashSet;
use std::fs::{self, FileType};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::process::parallel;

pub const MAX_DEPTH: usize = 32;
const MAX_ENTRIES: usize = 500_000;
const ACCESS_HELP: &str = "Check its permissions, or where the link points.";

#[derive(Default)]
pub struct Listing {
    /// Everything that is not a folder, sorted by path.
    pub files: Vec<PathBuf>,
    pub folders: Vec<PathBuf>,
}

/// Lists `root` down to `depth`, following links. `skip` prunes by name. A missing root is empty.
pub fn list(root: &Path, depth: usize, skip: impl Fn(&str) -> bool, warnings: &mut Vec<Diagnostic>) -> Listing {
    let mut warn = |path: &Path, cause: String, help| {
        let message = format!("cannot scan {}: {cause}", path.display());
        warnings.push(Diagnostic::warning(Code::ScanIncomplete, message).in_file(path).help(help));
    };
    let mut listing = Listing::default();
    match root.metadata() {
        Ok(metadata) if metadata.is_dir() => listing.folders.push(root.into()),
        Ok(_) => listing.files.push(root.into()),
        Err(error) if error.kind() == ErrorKind::PermissionDenied => warn(root, error.to_string(), ACCESS_HELP),
        Err(_) => {}
    }
    // Each link target is entered once: links that fork and rejoin would otherwise multiply the work.
    let mut entered_targets = HashSet::new();
    let entry_count = AtomicUsize::new(0);
    let mut level = listing.folders.clone();
    for current_depth in 1..=depth {
        if level.is_empty() {
            break;
        }
        let level_entries =
            parallel::map(&level, parallel::threads_for(level.len()), |folder| sorted_entries(folder, &entry_count));
        let mut next_level = Vec::new();
        for (folder, entries) in level.iter().zip(level_entries) {
            let entries = entries.inspect_err(|error| warn(folder, error.to_string(), ACCESS_HELP)).unwrap_or_default();
            for (path, kind) in entries.into_iter().filter(|(path, _)| !skip(&super::file_name(path))) {
                let is_folder =
                    if kind.is_symlink() { path.metadata().map(|target| target.is_dir()) } else { Ok(kind.is_dir()) };
                match is_folder {
                    Err(error) => warn(&path, error.to_string(), ACCESS_HELP),
                    Ok(false) => listing.files.push(path),
                    Ok(true)
                        if kind.is_symlink()
                            && !target_unless_ancestor(&path).is_some_and(|to| entered_targets.insert(to)) => {}
                    Ok(true) if current_depth == MAX_DEPTH => {
                        warn(
                            &path,
                            format!("it is nested past the limit of {MAX_DEPTH} folders"),
                            "Move it higher up.",
                        );
                    }
                    Ok(true) => next_level.push(path),
                }
            }
        }
        listing.folders.extend_from_slice(&next_level);
        if entry_count.load(Ordering::Relaxed) > MAX_ENTRIES {
            warn(root, format!("it holds over {MAX_ENTRIES} entries"), "Name a narrower folder.");
            break;
        }
        level = next_level;
    }
    // Each level is in order already, which a stable sort makes use of.
    listing.files.sort();
    listing
}

/// Lists one folder, sorted by name.
fn sorted_entries(folder: &Path, entry_count: &AtomicUsize) -> io::Result<Vec<(PathBuf, FileType)>> {
    let within_limit = fs::read_dir(folder)?.take_while(|_| entry_count.fetch_add(1, Ordering::Relaxed) < MAX_ENTRIES);
    let mut entries = within_limit
        .map(|entry| entry.and_then(|entry| Ok((entry.path(), entry.file_type()?))))
        .collect::<io::Result<Vec<_>>>()?;
    entries.sort_unstable_by(|(one, _), (other, _)| one.as_os_str().cmp(other.as_os_str()));
    Ok(entries)
}

/// Returns `None` for a link to one of its own ancestors, which would drag that folder's whole tree into the scan.
fn target_unless_ancestor(link: &Path) -> Option<PathBuf> {
    let target = fs::canonicalize(link).ok()?;
    let mut ancestors = link.ancestors().skip(1).filter_map(|folder| fs::canonicalize(folder).ok());
    (!ancestors.any(|folder| folder.starts_with(&target))).then_some(target)
}
