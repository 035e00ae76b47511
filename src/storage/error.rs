//! Turns the errors of a database file into diagnostics.

use std::io;
use std::path::Path;

use rusqlite::ErrorCode;

use super::format::VERSION;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;

#[derive(Debug)]
pub enum StorageError {
    /// The file is not a database of this library.
    Foreign,
    /// The file has this format version, which a later release wrote.
    Newer(usize),
    Deleted,
    Sqlite(rusqlite::Error),
    Io(io::Error),
}

impl From<rusqlite::Error> for StorageError {
    fn from(error: rusqlite::Error) -> Self {
        if error.sqlite_error_code() == Some(ErrorCode::NotADatabase) { Self::Foreign } else { Self::Sqlite(error) }
    }
}

impl From<io::Error> for StorageError {
    fn from(error: io::Error) -> Self {
        Self::Io(error)
    }
}

impl StorageError {
    pub fn into_diagnostic(self, path: &Path) -> Diagnostic {
        let failed = |cause: &dyn std::fmt::Display| format!("the database cannot be used: {cause}");
        let (code, message, help) = match self {
            Self::Foreign => (
                Code::DatabaseInvalid,
                "this is not a database of opencode-plugin-host".into(),
                "It was left as it is. Name another path.",
            ),
            Self::Newer(version) => (
                Code::DatabaseNewer,
                format!("the database has the newer format {version}, and this release reads up to {VERSION}"),
                "It was left as it is. Upgrade opencode-plugin-host, or name another path.",
            ),
            Self::Deleted => (
                Code::DatabaseInvalid,
                "the database or its log was deleted, moved or replaced while it was open".into(),
                "Nothing more can be stored in it. Close the host, and open it again.",
            ),
            Self::Io(error) => {
                (Code::DatabaseFailed, failed(&error), "Check the path, and the permissions of its folder.")
            }
            Self::Sqlite(error) => match error.sqlite_error_code() {
                Some(ErrorCode::DatabaseBusy | ErrorCode::DatabaseLocked) => (
                    Code::DatabaseBusy,
                    "the database is locked by another connection".into(),
                    "End the transaction that another program has open on it.",
                ),
                Some(ErrorCode::DatabaseCorrupt) => (
                    Code::DatabaseInvalid,
                    "the database is damaged".into(),
                    "Restore a backup, or save what is left with `.recover` in the sqlite3 shell.",
                ),
                Some(ErrorCode::DiskFull | ErrorCode::SystemIoFailure) => (
                    Code::DatabaseFailed,
                    failed(&error),
                    "Check that the disk is not full, and that no quota is reached.",
                ),
                _ => (Code::DatabaseFailed, failed(&error), "Check the permissions of the file and its folder."),
            },
        };
        Diagnostic::error(code, message).in_file(path).help(help)
    }
}
