//! Detects changes from a file's times and identity, for when events were missed.

use std::fs::{self, Metadata};
use std::path::Path;
use std::time::{Duration, SystemTime};

/// A link is a file, whatever it points at.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Kind {
    File,
    Folder,
}

/// Distinguishes a folder from another that has taken its name.
/// The numbers are the device and the inode on Unix, and the creation time's seconds and nanoseconds elsewhere.
#[derive(Clone, Copy, Default, PartialEq)]
pub struct Identity(u64, u64);

#[cfg(unix)]
impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        use std::os::unix::fs::MetadataExt;
        Self(metadata.dev(), metadata.ino())
    }
}

#[cfg(not(unix))]
impl Identity {
    pub fn of(metadata: &Metadata) -> Self {
        let created_at = metadata.created().ok().and_then(|time| time.duration_since(SystemTime::UNIX_EPOCH).ok());
        created_at.map_or_else(Self::default, |created_at| Self(created_at.as_secs(), created_at.subsec_nanos().into()))
    }
}

/// Uses the ctime, since any program can set the mtime back.
#[cfg(unix)]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    use std::os::unix::fs::MetadataExt;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(metadata.ctime().try_into().ok()?, metadata.ctime_nsec() as u32))
}

#[cfg(not(unix))]
fn last_change(metadata: &Metadata) -> Option<SystemTime> {
    metadata.modified().ok().max(metadata.created().ok())
}

/// Absent where the disk keeps no such time.
#[cfg(not(target_env = "musl"))]
pub fn created_at(_path: &Path, metadata: &Metadata) -> Option<SystemTime> {
    metadata.created().ok()
}

/// On musl the standard library never asks the kernel for this time.
#[cfg(target_env = "musl")]
pub fn created_at(path: &Path, _metadata: &Metadata) -> Option<SystemTime> {
    use rustix::fs::{AtFlags, CWD, StatxFlags, statx};
    let status = statx(CWD, path, AtFlags::SYMLINK_NOFOLLOW, StatxFlags::BTIME).ok()?;
    let time = (status.stx_mask & StatxFlags::BTIME.bits() != 0).then_some(status.stx_btime)?;
    SystemTime::UNIX_EPOCH.checked_add(Duration::new(time.tv_sec.try_into().ok()?, time.tv_nsec))
}

/// Allows some slack, because files are stamped from a clock that lags by a tick, and some disks keep only even seconds.
fn is_since(timestamp: Option<SystemTime>, since: SystemTime) -> bool {
    let Some(timestamp) = timestamp else { return false };
    let is_coarse = timestamp.duration_since(SystemTime::UNIX_EPOCH).is_ok_and(|time| time.subsec_nanos() == 0);
    let slack = Duration::from_millis(if is_coarse { 2000 } else { 16 });
    !since.duration_since(timestamp).is_ok_and(|gap| gap > slack)
}

/// For a link, this checks the link itself and not its target.
pub fn touched_since(path: &Path, since: SystemTime) -> bool {
    fs::symlink_metadata(path).is_ok_and(|metadata| is_since(last_change(&metadata), since))
}

pub enum EntryChange {
    None,
    Changed,
    Created,
}

/// Infers what has happened since `since` to an entry that was not yet indexed.
pub fn change_since(path: &Path, since: SystemTime) -> EntryChange {
    match fs::symlink_metadata(path).ok().filter(|metadata| is_since(last_change(metadata), since)) {
        None => EntryChange::None,
        // A file that was moved here has a new ctime but its old mtime.
        Some(metadata)
            if is_since(created_at(path, &metadata), since) || !is_since(metadata.modified().ok(), since) =>
        {
            EntryChange::Created
        }
        Some(_) => EntryChange::Changed,
    }
}
