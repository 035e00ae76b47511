//! A SQLite file behind the `Connection` interface of `types/database.d.ts`, which states what each operation promises.
//!
//! A scope is the name that keeps one project's rows apart from another's. Its column is `project`.
//!
//! The database keeps text and does not look inside. A write that finds the file locked fails at once, so that the
//! caller can wait without blocking its thread.

mod error;
mod format;
mod lock;
mod open;

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::time::Duration;

use rusqlite::{Connection, OptionalExtension, Params, Row, Transaction, TransactionBehavior};
use serde::{Deserialize, Serialize};
use sha2::{Digest, Sha256};
use ts_rs::TS;

use crate::diagnostic::Result;
use error::StorageError;
use lock::Lock;

/// A reader waits only while another process recovers or checkpoints the write-ahead log.
const READ_TIMEOUT: Duration = Duration::from_secs(1);
/// SQLite takes a negative `LIMIT` to mean all rows.
const NO_LIMIT: i64 = -1;

#[derive(Serialize, Deserialize, TS)]
pub struct SessionRow {
    id: String,
    parent: Option<String>,
    revision: String,
    #[ts(type = "number")]
    updated: i64,
    info: String,
}

#[derive(Serialize, TS)]
pub struct Reading {
    session: SessionRow,
    entries: Option<Vec<(String, String, String)>>,
}

#[derive(Deserialize, TS)]
pub struct Write {
    session: SessionRow,
    expected: Option<String>,
    #[serde(default)]
    #[ts(as = "Option<bool>", optional)]
    provisional: bool,
    create: bool,
    replace: bool,
    removals: Vec<(String, Option<String>)>,
    entries: Vec<(String, String, String)>,
}

#[derive(Deserialize, TS)]
pub struct Range {
    prefix: String,
    #[ts(optional)]
    after: Option<String>,
    #[ts(optional, type = "number")]
    limit: Option<i64>,
}

pub struct Database {
    connection: Connection,
    path: PathBuf,
    real_path: PathBuf,
    /// The inodes of the file and of its write-ahead log when they were opened.
    identity: [Option<u64>; 2],
    lock_folder: PathBuf,
    locks: HashMap<PathBuf, Lock>,
}

impl Database {
    pub fn open(path: &Path, may_create: bool) -> Result<Self> {
        let (connection, real) = open::open(path, may_create).map_err(|error| error.into_diagnostic(path))?;
        Ok(Self {
            connection,
            path: path.into(),
            identity: open::identity(&real),
            lock_folder: with_suffix(&real, "-locks"),
            real_path: real,
            locks: HashMap::new(),
        })
    }

    /// Lists the scopes. Every host calls this at its start, so the query skips from scope to scope in the indexes and
    /// reads no other row.
    pub fn scopes(&self) -> Result<Vec<String>> {
        let query = "WITH RECURSIVE
              a(name) AS (SELECT min(project) FROM sessions
                UNION ALL SELECT (SELECT min(project) FROM sessions WHERE project > name) FROM a WHERE name NOT NULL),
              b(name) AS (SELECT min(project) FROM items
                UNION ALL SELECT (SELECT min(project) FROM items WHERE project > name) FROM b WHERE name NOT NULL)
            SELECT name FROM a WHERE name NOT NULL UNION SELECT name FROM b WHERE name NOT NULL";
        self.rows(query, [], |row| row.get(0))
    }

    pub fn spaces(&self, scope: &str) -> Result<Vec<String>> {
        self.rows("SELECT DISTINCT space FROM items WHERE project = ?", [scope], |row| row.get(0))
    }

    /// Moves sessions into `scope`, except those whose ids that scope has already.
    pub fn take(&self, scope: &str, from: &str, ids: &[String]) -> Result<()> {
        let update = "UPDATE OR IGNORE sessions SET project = ? WHERE project = ? AND id = ?";
        self.transaction(|file| ids.iter().try_for_each(|id| run(file, update, [scope, from, id])))
    }

    pub fn list(&self, scope: &str, parent: Option<&str>) -> Result<Vec<SessionRow>> {
        let query = "SELECT id, parent, revision, updated, info FROM sessions WHERE project = ?";
        match parent {
            Some(parent) => self.rows(&format!("{query} AND parent = ?"), [scope, parent], session_row),
            None => self.rows(query, [scope], session_row),
        }
    }

    pub fn read(&self, scope: &str, id: &str, known_revision: Option<&str>) -> Result<Option<Reading>> {
        self.with_diagnostic(|| {
            let query = "SELECT id, parent, revision, updated, info, number FROM sessions WHERE project = ? AND id = ?";
            let mut sessions = self.connection.prepare_cached(query)?;
            // While these rows are open, the entries are read from the same state of the file.
            let mut found = sessions.query([scope, id])?;
            let Some(row) = found.next()? else { return Ok(None) };
            let session = session_row(row)?;
            if known_revision == Some(&session.revision) {
                return Ok(Some(Reading { session, entries: None }));
            }
            let query = "SELECT section, key, value FROM entries WHERE session = ? ORDER BY position";
            let mut entries = self.connection.prepare_cached(query)?;
            let session_number: i64 = row.get("number")?;
            let entries = entries.query_map([session_number], |row| row.try_into())?;
            Ok(Some(Reading { session, entries: Some(entries.collect::<rusqlite::Result<_>>()?) }))
        })
    }

    /// Returns the revision that the session had. Nothing is written unless that is the expected one.
    pub fn write(&self, scope: &str, write: &Write) -> Result<Option<String>> {
        if !write.provisional {
            return self.write_session(scope, write);
        }
        // NORMAL does not wait for the disk. The next commit that does wait makes this one durable too.
        let synchronous =
            |level| self.with_diagnostic(|| Ok(self.connection.pragma_update(None, "synchronous", level)?));
        synchronous("NORMAL")?;
        let result = self.write_session(scope, write);
        synchronous("FULL")?;
        result
    }

    fn write_session(&self, scope: &str, write: &Write) -> Result<Option<String>> {
        let SessionRow { id, parent, revision, updated, info } = &write.session;
        self.transaction(|file| {
            let found: Option<(i64, String)> = file
                .prepare_cached("SELECT number, revision FROM sessions WHERE project = ? AND id = ?")?
                .query_row([scope, id], |row| row.try_into())
                .optional()?;
            if found.as_ref().map(|(_, stored_revision)| stored_revision) != write.expected.as_ref() {
                return Ok(found.map(|(_, stored_revision)| stored_revision));
            }
            let number = match found {
                Some((number, _)) if write.replace => {
                    let update = "UPDATE sessions SET parent = ?, revision = ?, updated = ?, info = ? WHERE number = ?";
                    run(file, update, (parent, revision, updated, info, number)).map(|()| number)?
                }
                Some((number, _)) => {
                    let touch = "UPDATE sessions SET revision = ?, updated = max(updated, ?) WHERE number = ?";
                    run(file, touch, (revision, updated, number)).map(|()| number)?
                }
                None if write.create => file
                    .prepare_cached("INSERT INTO sessions VALUES (NULL, ?, ?, ?, ?, ?, ?)")?
                    .insert((scope, id, parent, revision, updated, info))?,
                None => return Ok(None),
            };
            let delete = "DELETE FROM entries WHERE session = ? AND section = ?";
            for (section, key) in &write.removals {
                match key {
                    Some(key) => run(file, &format!("{delete} AND key = ?"), (number, section, key))?,
                    None => run(file, delete, (number, section))?,
                }
            }
            let mut put = file.prepare_cached(
                "INSERT INTO entries VALUES (NULL, ?, ?, ?, ?) ON CONFLICT DO UPDATE SET value = excluded.value",
            )?;
            for (section, key, value) in &write.entries {
                put.execute((number, section, key, value))?;
            }
            Ok(found.map(|(_, revision)| revision))
        })
    }

    pub fn remove(&self, scope: &str, id: &str) -> Result<()> {
        self.transaction(|file| {
            let entries =
                "DELETE FROM entries WHERE session = (SELECT number FROM sessions WHERE project = ? AND id = ?)";
            run(file, entries, [scope, id])?;
            run(file, "DELETE FROM sessions WHERE project = ? AND id = ?", [scope, id])
        })
    }

    pub fn get(&self, scope: &str, space: &str, key: &str) -> Result<Option<String>> {
        let query = "SELECT value FROM items WHERE project = ? AND space = ? AND key = ?";
        Ok(self.rows(query, [scope, space, key], |row| row.get(0))?.pop())
    }

    pub fn set(&self, scope: &str, space: &str, key: &str, value: Option<&str>) -> Result<()> {
        self.transaction(|file| match value {
            Some(value) => run(file, "REPLACE INTO items VALUES (?, ?, ?, ?)", [scope, space, key, value]),
            None => run(file, "DELETE FROM items WHERE project = ? AND space = ? AND key = ?", [scope, space, key]),
        })
    }

    pub fn scan(&self, scope: &str, space: &str, range: &Range) -> Result<Vec<(String, String)>> {
        // No name has a NUL, so this is the smallest key after `after`.
        let from = range.after.as_ref().map(|after| format!("{after}\u{1}")).unwrap_or_default();
        // No UTF-8 text has the byte FF, so that bound ends the keys that start with the prefix.
        let query = "SELECT key, value FROM items
                     WHERE project = ? AND space = ? AND key >= ? AND key < ? || CAST(x'ff' AS TEXT)
                     ORDER BY key LIMIT ?";
        let values = (scope, space, (&from).max(&range.prefix), &range.prefix, range.limit.unwrap_or(NO_LIMIT));
        self.rows(query, values, |row| row.try_into())
    }

    /// Returns false if this or another process holds the lock.
    pub fn lock(&mut self, scope: &str, id: &str) -> Result<bool> {
        let path = self.lock_path(scope, id);
        let Some(lock) = self.with_diagnostic(|| Ok(Lock::take(path.clone())?))? else { return Ok(false) };
        self.locks.insert(path, lock);
        Ok(true)
    }

    pub fn unlock(&mut self, scope: &str, id: &str) {
        self.locks.remove(&self.lock_path(scope, id));
    }

    pub fn is_locked(&self, scope: &str, id: &str) -> Result<bool> {
        self.with_diagnostic(|| Ok(Lock::is_held(&self.lock_path(scope, id))?))
    }

    fn lock_path(&self, scope: &str, id: &str) -> PathBuf {
        self.lock_folder.join(format!("{:.32x}", Sha256::digest(format!("{scope}\0{id}"))))
    }

    fn with_diagnostic<T>(&self, work: impl FnOnce() -> std::result::Result<T, StorageError>) -> Result<T> {
        work().map_err(|error| error.into_diagnostic(&self.path))
    }

    fn rows<T>(&self, query: &str, values: impl Params, read: fn(&Row) -> rusqlite::Result<T>) -> Result<Vec<T>> {
        self.with_diagnostic(|| {
            Ok(self.connection.prepare_cached(query)?.query_map(values, read)?.collect::<rusqlite::Result<_>>()?)
        })
    }

    /// Runs `work` in a write transaction.
    fn transaction<T>(&self, work: impl FnOnce(&Connection) -> rusqlite::Result<T>) -> Result<T> {
        self.with_diagnostic(|| {
            self.connection.busy_timeout(Duration::ZERO)?;
            let begin_result = Transaction::new_unchecked(&self.connection, TransactionBehavior::Immediate);
            self.connection.busy_timeout(READ_TIMEOUT)?;
            let transaction = begin_result?;
            // A later release may have migrated the file since it was opened.
            let version: u32 = transaction.prepare_cached("PRAGMA user_version")?.query_row([], |row| row.get(0))?;
            if version as usize > format::VERSION {
                return Err(StorageError::Newer(version as usize));
            }
            if open::identity(&self.real_path) != self.identity {
                return Err(StorageError::Deleted);
            }
            let result = work(&transaction)?;
            transaction.commit()?;
            Ok(result)
        })
    }
}

impl Drop for Database {
    fn drop(&mut self) {
        self.locks.clear();
        // The folder stays if another process still has a lock file in it.
        _ = std::fs::remove_dir(&self.lock_folder);
    }
}

fn run(connection: &Connection, statement: &str, values: impl Params) -> rusqlite::Result<()> {
    connection.prepare_cached(statement)?.execute(values).map(drop)
}

fn session_row(row: &Row) -> rusqlite::Result<SessionRow> {
    Ok(SessionRow {
        id: row.get(0)?,
        parent: row.get(1)?,
        revision: row.get(2)?,
        updated: row.get(3)?,
        info: row.get(4)?,
    })
}

fn with_suffix(path: &Path, suffix: &str) -> PathBuf {
    let mut name = path.as_os_str().to_owned();
    name.push(suffix);
    name.into()
}
