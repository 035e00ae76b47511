//! A lock for each session, as a file in a folder beside the database. The system frees it when its holder dies.

use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

pub struct Lock {
    file: File,
    path: PathBuf,
}

impl Lock {
    /// Returns `None` if the lock is already held.
    pub fn take(path: PathBuf) -> io::Result<Option<Self>> {
        loop {
            let file = match File::options().write(true).create(true).truncate(false).open(&path) {
                Err(error) if error.kind() == ErrorKind::NotFound => match path.parent().map(fs::create_dir) {
                    Some(Err(error)) if error.kind() != ErrorKind::AlreadyExists => return Err(error),
                    _ if path.parent().is_some_and(|folder| folder.is_symlink() && !folder.exists()) => {
                        return Err(error);
                    }
                    _ => continue,
                },
                opened => opened?,
            };
            if !is_granted(file.try_lock())? {
                return Ok(None);
            }
            if is_same_file(&file, &path)? {
                return Ok(Some(Self { file, path }));
            }
        }
    }

    pub fn is_held(path: &Path) -> io::Result<bool> {
        match File::open(path) {
            Err(error) if error.kind() == ErrorKind::NotFound => Ok(false),
            // A shared lock keeps two concurrent checks from mistaking each other for the holder.
            opened => Ok(!is_granted(opened?.try_lock_shared())?),
        }
    }
}

impl Drop for Lock {
    fn drop(&mut self) {
        if cfg!(unix) {
            _ = fs::remove_file(&self.path);
        }
        // Closing is not enough while a child that is being spawned shares the descriptor.
        _ = self.file.unlock();
    }
}

fn is_granted(attempt: Result<(), TryLockError>) -> io::Result<bool> {
    match attempt {
        Ok(()) => Ok(true),
        Err(TryLockError::WouldBlock) => Ok(false),
        Err(TryLockError::Error(error)) => Err(error),
    }
}

/// The last holder may have removed the file between our opening and locking it.
#[cfg(unix)]
fn is_same_file(file: &File, path: &Path) -> io::Result<bool> {
    use std::os::unix::fs::MetadataExt;
    let locked_inode = file.metadata()?.ino();
    Ok(fs::metadata(path).is_ok_and(|metadata| metadata.ino() == locked_inode))
}

/// Other systems never remove the lock files, so the file is always the same.
#[cfg(not(unix))]
fn is_same_file(_: &File, _: &Path) -> io::Result<bool> {
    Ok(true)
}

#[cfg(test)]
mod tests {
    use std::sync::atomic::{AtomicBool, Ordering::SeqCst};

    use super::*;

    #[test]
    fn only_one_thread_holds_a_contended_lock_at_a_time() {
        let folder = tempfile::tempdir().unwrap();
        let (path, is_inside) = (folder.path().join("locks/one"), AtomicBool::new(false));
        let contend = || {
            for _lock in std::iter::repeat_with(|| Lock::take(path.clone()).unwrap()).flatten().take(300) {
                assert!(!is_inside.swap(true, SeqCst));
                assert!(Lock::is_held(&path).unwrap());
                is_inside.store(false, SeqCst);
            }
        };
        std::thread::scope(|scope| (0..4).for_each(|_| drop(scope.spawn(contend))));
        assert!(!Lock::is_held(&path).unwrap());
    }
}
