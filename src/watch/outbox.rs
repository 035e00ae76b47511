//! Queues the changes to deliver to a host. One batch is in flight at a time, and meanwhile each path keeps a single entry,
//! so a slow consumer costs memory in proportion to the tree, not to the number of changes.

use std::collections::HashMap;
use std::mem::take;
use std::path::PathBuf;

use indexmap::IndexMap;
use serde::Serialize;
use ts_rs::TS;

use super::metadata::Kind;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;

const MAX_BATCH_SIZE: usize = 512;
const MAX_WARNINGS_PER_CODE: usize = 10;

#[derive(Debug, Serialize, TS)]
#[serde(tag = "type", rename_all = "lowercase")]
pub enum WatchNotice {
    /// The host must acknowledge it before the next one is sent.
    Batch { changes: Vec<Change>, head: Option<Head>, warnings: Vec<Diagnostic> },
    /// Something that the host was loaded from has changed.
    Inputs,
    /// The watcher has stopped, and sees no more changes for this host.
    Failed { diagnostic: Diagnostic },
}

#[derive(Debug, Serialize, TS)]
pub struct Change {
    pub file: String,
    #[ts(type = r#""add" | "change" | "unlink""#)]
    pub event: &'static str,
}

#[derive(Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct Head {
    /// Absent when detached.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub branch: Option<String>,
}

#[derive(Default)]
pub struct Outbox {
    /// For each path, the kind that was last reported and the current one.
    paths: IndexMap<PathBuf, (Option<Kind>, Option<Kind>)>,
    /// Counts paths that came and went unreported. They are removed in bulk, since an ordered removal is slow.
    cancelled_count: usize,
    messages_by_code: HashMap<Code, Vec<String>>,
    pub warnings: Vec<Diagnostic>,
    pub head: Option<Head>,
    pub in_flight: bool,
}

impl Outbox {
    /// Records a change. `None` means that the path does not exist.
    pub fn record(&mut self, path: PathBuf, old_kind: Option<Kind>, new_kind: Option<Kind>) {
        let states = self.paths.entry(path).or_insert((old_kind, new_kind));
        states.1 = new_kind;
        if *states == (None, None) {
            self.cancelled_count += 1;
        }
        if self.cancelled_count > self.paths.len() / 2 {
            self.paths.retain(|_, states| *states != (None, None));
            self.cancelled_count = 0;
        }
    }

    /// Drops repeats, and all but the first few with each code.
    pub fn warn(&mut self, warnings: impl IntoIterator<Item = Diagnostic>) {
        for warning in warnings {
            let messages = self.messages_by_code.entry(warning.code).or_default();
            if messages.len() < MAX_WARNINGS_PER_CODE && !messages.contains(&warning.message) {
                messages.push(warning.message.clone());
                self.warnings.push(warning);
            }
        }
    }

    pub fn next_batch(&mut self) -> Option<WatchNotice> {
        if self.in_flight || self.paths.is_empty() && self.head.is_none() && self.warnings.is_empty() {
            return None;
        }
        self.in_flight = true;
        let mut changes = Vec::new();
        for (path, states) in self.paths.drain(..MAX_BATCH_SIZE.min(self.paths.len())) {
            let events: &[_] = match states {
                (None, None) => &[],
                (None, Some(_)) => &["add"],
                (Some(_), None) => &["unlink"],
                (old_kind, new_kind) if old_kind == new_kind => &["change"],
                _ => &["unlink", "add"],
            };
            changes.extend(events.iter().map(|event| Change { file: path.to_string_lossy().into(), event }));
        }
        if self.paths.is_empty() {
            self.paths.shrink_to(MAX_BATCH_SIZE);
        }
        Some(WatchNotice::Batch { changes, head: self.head.take(), warnings: take(&mut self.warnings) })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const FILE: Option<Kind> = Some(Kind::File);

    #[test]
    fn events_reflect_only_the_first_and_last_state_of_a_path() {
        for (states, expected) in [
            ([None, FILE, FILE], &["add"][..]),
            ([None, FILE, None], &[]),
            ([FILE, None, FILE], &["change"]),
            ([FILE, FILE, None], &["unlink"]),
            ([FILE, None, Some(Kind::Folder)], &["unlink", "add"]),
        ] {
            let mut outbox = Outbox::default();
            states.windows(2).for_each(|step| outbox.record("a".into(), step[0], step[1]));
            let events = match outbox.next_batch() {
                Some(WatchNotice::Batch { changes, .. }) => changes.iter().map(|change| change.event).collect(),
                _ => Vec::new(),
            };
            assert_eq!(events, expected, "{states:?}");
        }
    }

    #[test]
    fn files_that_come_and_go_do_not_pile_up() {
        let mut outbox = Outbox::default();
        outbox.record("kept".into(), None, FILE);
        for index in 0..10_000 {
            outbox.record(index.to_string().into(), None, FILE);
            outbox.record(index.to_string().into(), FILE, None);
        }
        assert!(outbox.paths.len() <= 3);
    }
}
