//! Opens a database file, and refuses one that is not ours before anything is written to it.

use std::fs::{self, OpenOptions};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use rusqlite::config::DbConfig::SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE;
use rusqlite::{Connection, MAIN_DB, OpenFlags};

use super::error::StorageError;
use super::format::{self, Format, VERSION};
use super::{READ_TIMEOUT, with_suffix};

/// SQLite takes some files shorter than its smallest page for empty, and would write over them.
const MIN_PAGE_BYTES: u64 = 512;

/// Returns the connection and the file's real path, with links resolved. Without `may_create` the file is not migrated,
/// so that inspecting it changes nothing.
pub fn open(path: &Path, may_create: bool) -> Result<(Connection, PathBuf), StorageError> {
    if may_create {
        create(path)?;
    }
    let path = dunce::canonicalize(path)?;
    let metadata = fs::metadata(&path)?;
    if !metadata.is_file() || (1..MIN_PAGE_BYTES).contains(&metadata.len()) {
        return Err(StorageError::Foreign);
    }

    let had_log = with_suffix(&path, "-wal").exists();
    let flags = OpenFlags::SQLITE_OPEN_READ_WRITE | OpenFlags::SQLITE_OPEN_NO_MUTEX;
    let mut connection = Connection::open_with_flags(&path, flags)?;
    // This comes before the first read, which would leave read-only files beside the database.
    if may_create && connection.is_readonly(MAIN_DB)? {
        return Err(io::Error::new(ErrorKind::PermissionDenied, "the file is read-only").into());
    }
    connection.busy_timeout(READ_TIMEOUT)?;
    // If the file turns out to be another program's, closing it must not checkpoint that program's write-ahead log.
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, had_log)?;
    let version = supported_version(format::identify(&connection)?)?;
    if version == 0 && !may_create {
        return Err(StorageError::Foreign);
    }
    connection.set_db_config(SQLITE_DBCONFIG_NO_CKPT_ON_CLOSE, false)?;

    // FULL makes a commit wait for the disk. On macOS, only `fullfsync` gets it past the drive's own cache.
    connection.execute_batch(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA fullfsync = ON; PRAGMA secure_delete = ON;
         PRAGMA journal_size_limit = 16777216",
    )?;
    if may_create && version < VERSION {
        supported_version(format::migrate(&mut connection)?)?;
    }
    // A read makes the log if there is none yet, so that `identity` finds it.
    format::identify(&connection)?;
    Ok((connection, path))
}

/// Identifies the file and its log, so that a later change shows that a path leads to another file, or to none.
#[cfg(unix)]
pub fn identity(path: &Path) -> [Option<u64>; 2] {
    use std::os::unix::fs::MetadataExt;
    [path, &with_suffix(path, "-wal")].map(|file| fs::metadata(file).ok().map(|metadata| metadata.ino()))
}

/// Windows does not let an open database be deleted or replaced.
#[cfg(not(unix))]
pub fn identity(_: &Path) -> [Option<u64>; 2] {
    [None, None]
}

fn supported_version(format: Format) -> Result<usize, StorageError> {
    match format {
        Format::Known(version) => Ok(version),
        Format::Newer(version) => Err(StorageError::Newer(version)),
        Format::Foreign => Err(StorageError::Foreign),
    }
}

/// Conversations are private, so only the owner can read the file. An existing file is not opened: closing it again would
/// drop the locks of this process's other connections.
fn create(path: &Path) -> io::Result<()> {
    if path.exists() {
        return Ok(());
    }
    if let Some(folder) = path.parent() {
        fs::create_dir_all(folder)?;
    }
    let mut options = OpenOptions::new();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::mode(&mut options, 0o600);
    options.write(true).create(true).truncate(false).open(path).map(drop)
}
