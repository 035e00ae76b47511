//! Recognises a database file's format, and migrates earlier versions.

use rusqlite::{Connection, TransactionBehavior};

/// "OCPH", in the file's header.
const APPLICATION_ID: i32 = 0x4f43_5048;

/// Migration `n` takes a file from version `n` to the next. Never change a released migration: add another.
const MIGRATIONS: &[&str] = &[include_str!("version-1.sql"), include_str!("version-2.sql")];

pub const VERSION: usize = MIGRATIONS.len();

#[derive(Debug, PartialEq)]
pub enum Format {
    /// 0 is a database with nothing in it.
    Known(usize),
    Newer(usize),
    Foreign,
}

/// Reads the format without writing to the file.
pub fn identify(connection: &Connection) -> rusqlite::Result<Format> {
    identify_with(MIGRATIONS, connection)
}

/// Runs the pending migrations in one transaction, and returns the resulting format.
pub fn migrate(connection: &mut Connection) -> rusqlite::Result<Format> {
    migrate_with(MIGRATIONS, connection)
}

fn identify_with(migrations: &[&str], connection: &Connection) -> rusqlite::Result<Format> {
    let header = "SELECT application_id, user_version, EXISTS (SELECT 1 FROM sqlite_schema)
                  FROM pragma_application_id, pragma_user_version";
    let (application, version, has_tables): (i32, i32, bool) =
        connection.query_row(header, [], |row| row.try_into())?;
    Ok(match (application, usize::try_from(version)) {
        (0, Ok(0)) if !has_tables => Format::Known(0),
        (APPLICATION_ID, Ok(version)) if version > migrations.len() => Format::Newer(version),
        (APPLICATION_ID, Ok(version @ 1..)) => Format::Known(version),
        _ => Format::Foreign,
    })
}

fn migrate_with(migrations: &[&str], connection: &mut Connection) -> rusqlite::Result<Format> {
    let transaction = connection.transaction_with_behavior(TransactionBehavior::Immediate)?;
    // Read under the write lock: another process may have got here first.
    let format = identify_with(migrations, &transaction)?;
    let Format::Known(version) = format else { return Ok(format) };
    for migration in &migrations[version..] {
        transaction.execute_batch(migration)?;
    }
    transaction.pragma_update(None, "application_id", APPLICATION_ID)?;
    transaction.pragma_update(None, "user_version", migrations.len() as i64)?;
    transaction.commit()?;
    Ok(Format::Known(migrations.len()))
}

#[cfg(test)]
mod tests {
    use super::*;

    fn version_1() -> (tempfile::TempDir, Connection) {
        let folder = tempfile::tempdir().unwrap();
        let path = folder.path().join("copy.db");
        std::fs::copy("__test__/fixtures/storage/version-1.db", &path).unwrap();
        (folder, Connection::open(path).unwrap())
    }

    fn column(connection: &Connection, query: &str) -> Vec<String> {
        connection.prepare(query).unwrap().query_map([], |row| row.get(0)).unwrap().map(Result::unwrap).collect()
    }

    fn schema(connection: &Connection) -> Vec<String> {
        column(connection, "SELECT replace(sql, char(13), '') FROM sqlite_schema WHERE sql NOT NULL ORDER BY name")
    }

    #[test]
    fn the_file_of_version_1_ends_up_like_a_new_one_and_keeps_its_rows() {
        let ((_folder, mut old), mut new) = (version_1(), Connection::open_in_memory().unwrap());
        assert_eq!(identify(&old).unwrap(), Format::Known(1));
        for connection in [&mut old, &mut new] {
            assert_eq!(migrate(connection).unwrap(), Format::Known(VERSION));
        }
        assert_eq!(schema(&old), schema(&new));
        assert_eq!(column(&old, "SELECT id FROM sessions ORDER BY id"), ["ses_child", "ses_cut", "ses_whole"]);
    }

    #[test]
    fn only_the_steps_that_are_due_are_taken_and_a_failure_undoes_them() {
        let (_folder, mut file) = version_1();
        let (before, added) = (schema(&file), "ALTER TABLE sessions ADD COLUMN added TEXT");
        assert!(migrate_with(&[MIGRATIONS[0], added, "not SQL"], &mut file).is_err());
        assert_eq!((identify(&file).unwrap(), schema(&file)), (Format::Known(1), before));

        assert_eq!(migrate_with(&[MIGRATIONS[0], added], &mut file).unwrap(), Format::Known(2));
        assert_eq!(column(&file, "SELECT id FROM sessions WHERE added IS NULL").len(), 3);
        assert_eq!(migrate_with(&MIGRATIONS[..1], &mut file).unwrap(), Format::Newer(2));
    }

    #[test]
    fn other_programs_files_are_not_taken_for_ours() {
        for statement in ["CREATE TABLE sessions (id)", "PRAGMA user_version = 1", "PRAGMA application_id = 7"] {
            let mut connection = Connection::open_in_memory().unwrap();
            connection.execute_batch(statement).unwrap();
            assert_eq!(migrate(&mut connection).unwrap(), Format::Foreign, "{statement}");
        }
    }
}
