//! Joins paths, makes them relative, and resolves their links.

use std::collections::HashMap;
use std::path::{Component, Path, PathBuf};

/// Joins and removes `.` and `..` without asking the disk, as Node's `path.resolve` does.
pub fn absolute(base: &Path, path: impl AsRef<Path>) -> PathBuf {
    let mut result = PathBuf::new();
    for component in base.join(path).components() {
        match component {
            Component::CurDir => {}
            Component::ParentDir => _ = result.pop(),
            other => result.push(other),
        }
    }
    result
}

/// As Node's `path.relative`, for two absolute paths.
pub fn relative(base: &Path, path: &Path) -> PathBuf {
    let shared_count = base.components().zip(path.components()).take_while(|(a, b)| a == b).count();
    if shared_count == 0 {
        return path.into();
    }
    base.components()
        .skip(shared_count)
        .map(|_| Component::ParentDir)
        .chain(path.components().skip(shared_count))
        .collect()
}

/// Resolves links, and leaves out the `\\?\` that Windows puts before a resolved path, and that no user or plugin writes.
pub fn canonical(path: impl AsRef<Path>) -> std::io::Result<PathBuf> {
    let path = dunce::canonicalize(path)?;
    let share = path.to_str().and_then(|path| path.strip_prefix(r"\\?\UNC\"));
    Ok(share.map(|share| format!(r"\\{share}").into()).unwrap_or(path))
}

/// Resolves links in a path whose end may not exist yet. Dangling links are followed too, as a write would.
pub fn real(path: &Path) -> PathBuf {
    const MAX_LINKS: usize = 40;
    let mut path = path.to_owned();
    for _ in 0..MAX_LINKS {
        let Some(existing_prefix) = outermost_first(&path).take_while(|start| start.symlink_metadata().is_ok()).last()
        else {
            break;
        };
        let rest = path.strip_prefix(existing_prefix).unwrap_or(&path);
        if let Ok(real) = canonical(existing_prefix) {
            return absolute(&real, rest);
        }
        let (Some(folder), Ok(target)) = (existing_prefix.parent(), existing_prefix.read_link()) else { break };
        path = folder.join(target).components().chain(rest.components()).collect();
    }
    absolute(&path, Component::CurDir)
}

/// Caches each folder's real path, for the many files of a scan.
#[derive(Default)]
pub struct RealFolders(HashMap<PathBuf, Option<PathBuf>>);

impl RealFolders {
    /// Returns the file's real path, or `None` if `path` is not itself a regular file.
    pub fn of_file(&mut self, path: &Path) -> Option<PathBuf> {
        path.symlink_metadata().ok().filter(std::fs::Metadata::is_file)?;
        let folder = self.0.entry(path.parent()?.into()).or_insert_with_key(|folder| canonical(folder).ok());
        Some(folder.as_ref()?.join(path.file_name()?))
    }
}

pub fn outermost_first(path: &Path) -> impl Iterator<Item = &Path> {
    path.ancestors().collect::<Vec<_>>().into_iter().rev()
}
