//! A bounded queue of hints, from the operating system's watcher to the worker. A hint is a path that may have changed,
//! which the worker then checks on the disk.

use std::path::PathBuf;

use indexmap::IndexMap;
use notify::EventKind;
use notify::event::{ModifyKind, RenameMode};

const CAPACITY: usize = 32_768;

/// The order matters: of several hints for one path, the greatest is kept.
#[derive(Clone, Copy, Debug, Eq, Ord, PartialEq, PartialOrd)]
pub enum Hint {
    /// The path's content or attributes changed.
    Edited,
    /// The path was made or moved here, so what is below it has no watches.
    Created,
    /// The path was removed or moved away, though something else may have its name by now.
    Removed,
}

#[derive(Default)]
pub struct Hints {
    pub paths: IndexMap<PathBuf, Hint>,
    /// This queue or the system's overflowed, so anything may have changed.
    pub lost: bool,
}

impl Hints {
    pub fn is_empty(&self) -> bool {
        self.paths.is_empty() && !self.lost
    }

    pub fn add(&mut self, event: notify::Result<notify::Event>) {
        match event {
            Ok(event) if !event.need_rescan() && self.paths.len() < CAPACITY => {
                let hint = match event.kind {
                    // `Both` repeats a `From` and a `To`.
                    EventKind::Create(_) | EventKind::Modify(ModifyKind::Name(RenameMode::To | RenameMode::Both)) => {
                        Hint::Created
                    }
                    EventKind::Modify(ModifyKind::Name(_)) => Hint::Removed,
                    EventKind::Modify(_) => Hint::Edited,
                    _ => Hint::Removed,
                };
                for path in event.paths {
                    self.paths.entry(path).and_modify(|earlier| *earlier = hint.max(*earlier)).or_insert(hint);
                }
            }
            _ => self.lost = true,
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_full_queue_stops_growing_and_records_the_loss() {
        let mut hints = Hints::default();
        for index in 0..CAPACITY + 10 {
            hints.add(Ok(notify::Event::new(EventKind::Any).add_path(index.to_string().into())));
        }
        assert_eq!((hints.paths.len(), hints.lost), (CAPACITY, true));
    }
}
