//! Exposes a SQLite database file. Each call runs on the caller's thread, since `host.sessions` is synchronous.

use napi_derive::napi;

use super::Json;
use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};
use crate::storage::{Database, Range, Reading, SessionRow, Write};

type Outcome<T> = Json<Result<T>>;

#[napi]
#[derive(Default)]
pub struct DatabaseFile(Option<Database>);

#[napi]
impl DatabaseFile {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn open(&mut self, path: String, may_create: bool) -> Outcome<()> {
        Json(Database::open(path.as_ref(), may_create).map(|database| self.0 = Some(database)))
    }

    #[napi(catch_unwind)]
    pub fn close(&mut self) {
        self.0 = None;
    }

    #[napi(catch_unwind)]
    pub fn scopes(&mut self) -> Outcome<Vec<String>> {
        self.with(|database| database.scopes())
    }

    #[napi(catch_unwind)]
    pub fn spaces(&mut self, scope: String) -> Outcome<Vec<String>> {
        self.with(|database| database.spaces(&scope))
    }

    #[napi(catch_unwind)]
    pub fn take(&mut self, scope: String, from: String, ids: Vec<String>) -> Outcome<()> {
        self.with(|database| database.take(&scope, &from, &ids))
    }

    #[napi(catch_unwind)]
    pub fn list(&mut self, scope: String, parent: Option<String>) -> Outcome<Vec<SessionRow>> {
        self.with(|database| database.list(&scope, parent.as_deref()))
    }

    #[napi(catch_unwind)]
    pub fn read(&mut self, scope: String, id: String, known: Option<String>) -> Outcome<Option<Reading>> {
        self.with(|database| database.read(&scope, &id, known.as_deref()))
    }

    #[napi(catch_unwind)]
    pub fn write(&mut self, scope: String, write: Json<Write>) -> Outcome<Option<String>> {
        self.with(|database| database.write(&scope, &write.0))
    }

    #[napi(catch_unwind)]
    pub fn remove(&mut self, scope: String, id: String) -> Outcome<()> {
        self.with(|database| database.remove(&scope, &id))
    }

    #[napi(catch_unwind)]
    pub fn get(&mut self, scope: String, space: String, key: String) -> Outcome<Option<String>> {
        self.with(|database| database.get(&scope, &space, &key))
    }

    #[napi(catch_unwind)]
    pub fn set(&mut self, scope: String, space: String, key: String, value: Option<String>) -> Outcome<()> {
        self.with(|database| database.set(&scope, &space, &key, value.as_deref()))
    }

    #[napi(catch_unwind)]
    pub fn scan(&mut self, scope: String, space: String, range: Json<Range>) -> Outcome<Vec<(String, String)>> {
        self.with(|database| database.scan(&scope, &space, &range.0))
    }

    #[napi(catch_unwind)]
    pub fn lock(&mut self, scope: String, id: String) -> Outcome<bool> {
        self.with(|database| database.lock(&scope, &id))
    }

    #[napi(catch_unwind)]
    pub fn unlock(&mut self, scope: String, id: String) {
        if let Some(database) = &mut self.0 {
            database.unlock(&scope, &id);
        }
    }

    #[napi(catch_unwind)]
    pub fn is_locked(&mut self, scope: String, id: String) -> Outcome<bool> {
        self.with(|database| database.is_locked(&scope, &id))
    }

    fn with<T>(&mut self, work: impl FnOnce(&mut Database) -> Result<T>) -> Outcome<T> {
        Json(self.0.as_mut().ok_or_else(|| Diagnostic::error(Code::Closed, "the database is closed")).and_then(work))
    }
}
