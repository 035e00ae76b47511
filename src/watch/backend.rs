//! Wraps the operating system's watcher. Watches are reference-counted, so that hosts share them.

use std::collections::HashMap;
use std::path::Path;
use std::sync::{Arc, mpsc};
use std::time::{Duration, SystemTime};
use std::{fs, io};

use notify::{Config, ErrorKind, EventKindMask, PathOp, RecommendedWatcher, RecursiveMode, WatchPathConfig, Watcher};

use super::metadata::{Identity, created_at};
use super::warnings;
use crate::diagnostic::Diagnostic;
use crate::process::panic::PanicGuard;

/// Whether the operating system can watch a whole tree with one watch. Linux needs one for each folder.
pub const RECURSIVE: bool = cfg!(any(target_os = "macos", windows));
/// How many watches are changed at once. After a failure the rest of the batch is submitted again, so a large batch of
/// failures would take quadratic time.
pub const BATCH: usize = 64;

type Handler = Arc<dyn Fn(notify::Result<notify::Event>) + Send + Sync>;

pub struct Backend {
    handler: Handler,
    on_panic: Arc<dyn Fn() + Send + Sync>,
    /// The watcher, and a channel that closes when the watcher's own thread ends.
    os_watcher: Option<(RecommendedWatcher, mpsc::Receiver<()>)>,
    refs: HashMap<Arc<Path>, WatchRef>,
    released_folders: Vec<Arc<Path>>,
}

#[derive(Default)]
struct WatchRef {
    count: u32,
    recursive: bool,
    /// The folder that the system was last asked to watch under this name. Kept only where watches are recursive.
    watched_identity: Option<(Identity, Option<SystemTime>)>,
}

impl Backend {
    pub fn new(
        handler: impl Fn(notify::Result<notify::Event>) + Send + Sync + 'static,
        on_panic: impl Fn() + Send + Sync + 'static,
    ) -> Self {
        Self {
            handler: Arc::new(handler),
            on_panic: Arc::new(on_panic),
            os_watcher: None,
            refs: HashMap::new(),
            released_folders: Vec::new(),
        }
    }

    /// Keeps a watch on `folder` from being removed, until a matching `release`.
    pub fn retain(&mut self, folder: &Arc<Path>, mode: RecursiveMode) {
        let watch_ref = self.refs.entry(Arc::clone(folder)).or_default();
        watch_ref.count += 1;
        if mode == RecursiveMode::Recursive && !watch_ref.recursive {
            watch_ref.recursive = true;
            watch_ref.watched_identity = None;
        }
    }

    pub fn release(&mut self, folder: &Path) {
        let Some(watch_ref) = self.refs.get_mut(folder) else { return };
        watch_ref.count -= 1;
        if watch_ref.count == 0 {
            self.released_folders.extend(self.refs.remove_entry(folder).map(|(folder, _)| folder));
        }
    }

    /// Watches the folder that is now at each retained path, and returns those that cannot be watched.
    /// A folder that has vanished is not among them, because its parent's watch reports that.
    pub fn watch<'a>(&mut self, folders: impl Iterator<Item = &'a Path>) -> Vec<(Box<Path>, Diagnostic)> {
        let folders: Vec<_> = folders.filter(|folder| !RECURSIVE || self.needs_watch(folder)).collect();
        let operation = |folder: &Path| {
            let recursive = RECURSIVE && self.refs.get(folder).is_some_and(|watch_ref| watch_ref.recursive);
            let mode = if recursive { RecursiveMode::Recursive } else { RecursiveMode::NonRecursive };
            PathOp::Watch(folder.into(), WatchPathConfig::new(mode).with_dereference_symlinks(false))
        };
        let operations = folders.into_iter().map(operation).collect();
        let failures = self.apply(operations);
        for (folder, _) in &failures {
            if let Some(watch_ref) = self.refs.get_mut(&**folder) {
                watch_ref.watched_identity = None;
            }
        }
        failures
    }

    /// Whether `folder` needs a new watch of its own. A needless watch does harm: on macOS it restarts the stream of
    /// events, and on Windows its handle stops the folders above from being renamed.
    fn needs_watch(&mut self, folder: &Path) -> bool {
        let covers = |ancestor| {
            self.refs.get(ancestor).is_some_and(|watch_ref| watch_ref.recursive && watch_ref.watched_identity.is_some())
        };
        if folder.ancestors().skip(1).any(covers) {
            return false;
        }
        // A folder that is made again may get the same inode.
        let identity =
            fs::symlink_metadata(folder).ok().map(|metadata| (Identity::of(&metadata), created_at(folder, &metadata)));
        let Some(watch_ref) = self.refs.get_mut(folder) else { return false };
        let has_changed = watch_ref.watched_identity != identity;
        watch_ref.watched_identity = identity;
        has_changed
    }

    /// Removes the watches that are no longer retained.
    pub fn remove_unused(&mut self) {
        let mut released_folders = std::mem::take(&mut self.released_folders);
        released_folders.retain(|folder| !self.refs.contains_key(folder));
        if RECURSIVE {
            // The folders below may have relied on a watch that is about to go.
            let is_below = |folder: &&Arc<Path>| released_folders.iter().any(|ancestor| folder.starts_with(ancestor));
            let mut uncovered_folders: Vec<_> = self.refs.keys().filter(is_below).cloned().collect();
            uncovered_folders.sort_unstable();
            self.watch(uncovered_folders.iter().map(|folder| &**folder));
        }
        for batch in released_folders.chunks(BATCH) {
            self.apply(batch.iter().map(|folder| PathOp::unwatch(&**folder)).collect());
        }
    }

    /// Waits until the handler has received the system's queued events. Returns how old an undelivered event may be.
    pub fn flush(&mut self) -> Duration {
        if RECURSIVE {
            return Duration::from_secs(5);
        }
        if let Some((os_watcher, _)) = &mut self.os_watcher {
            // The `notify` crate empties the kernel's queue during one update, and delivers those events before it
            // starts the next update.
            _ = os_watcher.update_paths(Vec::new());
            _ = os_watcher.update_paths(Vec::new());
        }
        Duration::ZERO
    }

    fn apply(&mut self, mut operations: Vec<PathOp>) -> Vec<(Box<Path>, Diagnostic)> {
        let mut failures = Vec::new();
        let mut fail = |operation: &PathOp, error: &notify::Error| {
            failures
                .extend(to_warning(operation.as_path(), error).map(|warning| (operation.as_path().into(), warning)));
        };
        while !operations.is_empty() {
            match self.start_if_needed().map(|os_watcher| os_watcher.update_paths(std::mem::take(&mut operations))) {
                Ok(Ok(())) => {}
                Ok(Err(error)) => match &error.origin {
                    Some(origin) => {
                        fail(origin, &error.source);
                        operations = error.remaining;
                    }
                    None => error.remaining.iter().for_each(|operation| fail(operation, &error.source)),
                },
                Err(error) => operations.drain(..).for_each(|operation| fail(&operation, &error)),
            }
        }
        failures
    }

    fn start_if_needed(&mut self) -> notify::Result<&mut RecommendedWatcher> {
        let os_watcher = match self.os_watcher.take() {
            Some(os_watcher) => os_watcher,
            None => {
                let handler = Arc::clone(&self.handler);
                let (alive, ended) = mpsc::channel();
                let on_panic = Arc::clone(&self.on_panic);
                let panic_guard = PanicGuard(move || on_panic());
                let handle = move |event| {
                    let _dropped_with_the_thread = (&alive, &panic_guard);
                    handler(event);
                };
                let config = Config::default().with_follow_symlinks(false).with_event_kinds(EventKindMask::CORE);
                (RecommendedWatcher::new(handle, config)?, ended)
            }
        };
        Ok(&mut self.os_watcher.insert(os_watcher).0)
    }
}

impl Drop for Backend {
    fn drop(&mut self) {
        if let Some((os_watcher, ended)) = self.os_watcher.take() {
            drop(os_watcher);
            _ = ended.recv_timeout(Duration::from_secs(2));
        }
    }
}

pub fn has_vanished(error: &io::Error) -> bool {
    matches!(error.kind(), io::ErrorKind::NotFound | io::ErrorKind::NotADirectory)
}

fn to_warning(folder: &Path, error: &notify::Error) -> Option<Diagnostic> {
    /// The error number for a user who has no inotify instance left.
    const EMFILE: i32 = 24;
    match &error.kind {
        ErrorKind::PathNotFound | ErrorKind::WatchNotFound => None,
        ErrorKind::MaxFilesWatch => Some(warnings::exhausted(folder)),
        ErrorKind::Io(cause) if has_vanished(cause) => None,
        ErrorKind::Io(cause) if cause.raw_os_error() == Some(EMFILE) => Some(warnings::exhausted(folder)),
        ErrorKind::Io(cause) => Some(warnings::unreadable(folder, cause)),
        _ => Some(warnings::unreadable(folder, error)),
    }
}
