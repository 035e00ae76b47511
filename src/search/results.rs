//! Keeps the first hits in the order of paths, while threads find them in any order.

use std::collections::BTreeSet;
use std::path::Path;
use std::sync::{PoisonError, RwLock};

use serde::Serialize;
use ts_rs::TS;

/// A matching line, or a listed file with the line 0 and no text.
#[derive(PartialEq, Eq, PartialOrd, Ord, Serialize, TS)]
pub struct Hit {
    pub path: String,
    #[ts(type = "number")]
    pub line: u64,
    /// With its line ending. A very long line is cut.
    pub text: String,
}

impl Hit {
    pub fn file(path: &Path) -> Self {
        Self { path: path.to_string_lossy().into_owned(), line: 0, text: String::new() }
    }
}

pub struct Results {
    limit: usize,
    /// Holds one more than the limit, to tell whether there are more.
    hits: RwLock<BTreeSet<Hit>>,
}

impl Results {
    pub fn new(limit: usize) -> Self {
        Self { limit, hits: RwLock::default() }
    }

    /// A file that sorts after a full set of results need not be opened.
    pub fn has_room_for(&self, file: &Path) -> bool {
        let hits = self.hits.read().unwrap_or_else(PoisonError::into_inner);
        hits.len() <= self.limit || hits.last().is_some_and(|last| *file.to_string_lossy() < *last.path)
    }

    pub fn add(&self, found: Vec<Hit>) {
        if found.is_empty() {
            return;
        }
        let mut hits = self.hits.write().unwrap_or_else(PoisonError::into_inner);
        hits.extend(found);
        while hits.len() > self.limit + 1 {
            hits.pop_last();
        }
    }

    /// The hits, and whether there were more.
    pub fn finish(self) -> (Vec<Hit>, bool) {
        let hits = self.hits.into_inner().unwrap_or_else(PoisonError::into_inner);
        let has_more = hits.len() > self.limit;
        (hits.into_iter().take(self.limit).collect(), has_more)
    }
}
