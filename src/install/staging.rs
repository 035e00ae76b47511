//! Replaces a folder so that no reader sees half of it, even after a crash.
//!
//! The new content is built in a folder of its own and renamed into place, under a lock that dies with its process.

use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

use tempfile::TempDir;

use crate::files;

pub const POLL_INTERVAL: Duration = Duration::from_millis(10);

/// An exclusive lock on replacing `target`.
pub struct InstallLock {
    target: PathBuf,
    /// A folder on the target's file system, for staging and for the version being replaced.
    work_dir: PathBuf,
    _lock: File,
}

impl InstallLock {
    pub fn acquire(target: &Path, work_dir: &Path, locks: &Path, deadline: Instant) -> io::Result<Self> {
        fs::create_dir_all(locks)?;
        let lock = File::create(locks.join(files::short_hash(target.as_os_str().as_encoded_bytes())))?;
        loop {
            match lock.try_lock() {
                Ok(()) => break,
                Err(TryLockError::WouldBlock) if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
                Err(TryLockError::WouldBlock) => {
                    return Err(io::Error::other("timed out waiting for another process that is installing it"));
                }
                Err(TryLockError::Error(error)) => return Err(error),
            }
        }
        // Whatever is in the work directory now was left by a process that was killed.
        restore(target, work_dir);
        _ = fs::remove_dir_all(work_dir);
        Ok(Self { target: target.into(), work_dir: work_dir.into(), _lock: lock })
    }

    /// Creates a staging folder. Its name is unique, because a killed process's installer may still be writing to an older one.
    pub fn stage(&self) -> io::Result<TempDir> {
        fs::create_dir_all(&self.work_dir)?;
        // What a killed install leaves in a project must not be committed.
        fs::write(self.work_dir.join(".gitignore"), "*\n")?;
        tempfile::Builder::new().prefix("staged-").tempdir_in(&self.work_dir)
    }

    /// Moves `staged` into place. Returns the folder that keeps the replaced version until the lock is dropped.
    pub fn publish(&self, staged: &Path) -> io::Result<PathBuf> {
        let previous = previous(&self.work_dir);
        self.target.parent().map(fs::create_dir_all).transpose()?;
        if self.target.symlink_metadata().is_ok() {
            rename(&self.target, &previous)?;
        }
        rename(staged, &self.target)?;
        Ok(previous)
    }
}

impl Drop for InstallLock {
    fn drop(&mut self) {
        restore(&self.target, &self.work_dir);
        _ = fs::remove_dir_all(&self.work_dir);
    }
}

/// Creates a file that only its owner can read, since an installer's settings and its log may hold tokens.
pub fn create_private(path: &Path) -> io::Result<File> {
    let mut options = File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(true).open(path)
}

pub fn write_private(path: &Path, content: impl AsRef<[u8]>) -> io::Result<()> {
    create_private(path)?.write_all(content.as_ref())
}

/// Whether a replacement is between its two renames, or was interrupted there. Acquiring the lock repairs it.
pub fn is_interrupted(target: &Path, work_dir: &Path) -> bool {
    !target.exists() && previous(work_dir).exists()
}

fn restore(target: &Path, work_dir: &Path) {
    if is_interrupted(target, work_dir) {
        _ = rename(previous(work_dir), target);
    }
}

fn previous(work_dir: &Path) -> PathBuf {
    work_dir.join("previous")
}

/// On Windows a folder cannot be renamed while a file in it is open, and virus scanners open each new one.
fn rename(from: impl AsRef<Path>, to: impl AsRef<Path>) -> io::Result<()> {
    const SHARING_VIOLATION: i32 = 32;
    let deadline = Instant::now() + Duration::from_secs(10);
    let is_held = |error: &io::Error| {
        cfg!(windows)
            && (error.kind() == io::ErrorKind::PermissionDenied || error.raw_os_error() == Some(SHARING_VIOLATION))
    };
    loop {
        match fs::rename(&from, &to) {
            Err(error) if is_held(&error) && Instant::now() < deadline => std::thread::sleep(5 * POLL_INTERVAL),
            result => return result,
        }
    }
}

#[cfg(all(test, windows))]
mod tests {
    use std::os::windows::fs::OpenOptionsExt;

    use super::*;

    #[test]
    fn a_rename_waits_for_whoever_holds_the_file() {
        let folder = tempfile::tempdir().unwrap();
        let [from, to] = ["from", "to"].map(|name| folder.path().join(name));
        let held = File::options().write(true).create_new(true).share_mode(0).open(&from).unwrap();
        assert!(fs::rename(&from, &to).is_err());
        std::thread::spawn(move || (std::thread::sleep(Duration::from_millis(200)), drop(held)));
        rename(&from, &to).unwrap();
    }
}
