//! Watches a host's directory, and the files that it was loaded from, without losing a change.
//!
//! An event from the operating system only says where to look. The host's events come from comparing the disk with an
//! index. All hosts in the process share one system watcher and one worker thread, which stop when the last host
//! closes.

mod backend;
mod hints;
mod ignore;
mod inputs;
mod listing;
mod metadata;
mod notifier;
mod outbox;
mod subscriber;
mod tree;
mod warnings;
mod worker;

use std::io;
use std::path::PathBuf;
use std::sync::Arc;
use std::sync::mpsc::{self, Receiver};
use std::time::{Duration, SystemTime};

use ignore::Ignore;
use notifier::Notifier;
pub use outbox::WatchNotice;
use subscriber::{Request, Target};
use worker::Worker;

use crate::diagnostic::Diagnostic;
use crate::discovery::Plan;
use crate::files::path::canonical;

/// How long a synchronous caller is blocked for the first scan.
const FIRST_SCAN_TIMEOUT: Duration = Duration::from_millis(100);

/// `option` is the host's `watch`, and `wanted` says whether anything listens to the events.
pub fn should_watch(plan: &Plan, option: Option<bool>, wanted: bool) -> bool {
    let disabled = plan.environment.flag("OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER");
    option.unwrap_or(wanted && plan.project.git_dir.is_some() && !disabled)
}

/// One host's subscription to the shared watcher. Dropping it drops the listener at once.
pub struct Subscription {
    notifier: Arc<Notifier>,
    worker: Arc<Worker>,
}

/// A request that the worker has yet to carry out.
pub struct Pending(Receiver<Vec<Diagnostic>>);

impl Pending {
    /// Blocks until no change can be missed, and returns the warnings so far.
    pub fn wait(self) -> Vec<Diagnostic> {
        self.0.recv().unwrap_or_default()
    }
}

impl Subscription {
    /// `listener` runs on the worker's thread, and must not block.
    pub fn new(listener: impl Fn(WatchNotice) + Send + 'static) -> io::Result<Self> {
        Ok(Self { notifier: Arc::new(Notifier::new(listener)), worker: Worker::shared()? })
    }

    /// Watches the plan's directory and branch. A later call changes only what is ignored.
    pub fn watch(&self, plan: &Plan) -> Pending {
        self.send(Request::Watch(Target::of(plan, None)))
    }

    /// Like `watch`, but waits briefly for the first scan. In folders that are scanned later, changes are found from
    /// the files' times.
    pub fn watch_now(&self, plan: &Plan) -> Vec<Diagnostic> {
        let pending = self.send(Request::Watch(Target::of(plan, Some(SystemTime::now() + FIRST_SCAN_TIMEOUT))));
        pending.0.recv_timeout(FIRST_SCAN_TIMEOUT).unwrap_or_default()
    }

    /// Sets the paths to watch individually. A change to one of them at or after `since` sends [`WatchNotice::Inputs`].
    pub fn follow(&self, paths: Vec<PathBuf>, since: SystemTime) -> Pending {
        self.send(Request::Follow { paths, since })
    }

    /// Lets the next batch come. Until then, changes to one path are merged.
    pub fn acknowledge(&self) {
        self.send(Request::Acknowledge);
    }

    fn send(&self, request: Request) -> Pending {
        // The channel has no buffer, so if the caller does not wait, the worker keeps the warnings and sends them with
        // the next batch.
        let (reply, pending) = mpsc::sync_channel(0);
        self.worker.send(Arc::clone(&self.notifier), request, reply);
        Pending(pending)
    }
}

impl Drop for Subscription {
    fn drop(&mut self) {
        self.notifier.close();
        self.worker.wake();
    }
}

impl Target {
    fn of(plan: &Plan, live_from: Option<SystemTime>) -> Box<Self> {
        let root = &plan.environment.directory;
        let mut warnings = Vec::new();
        let mut ignore = Ignore::new(root, &plan.config.watcher_ignores, &mut warnings);
        if root.parent().is_none() || canonical(&plan.environment.home).is_ok_and(|home| home == *root) {
            ignore.folders = true;
            warnings.push(warnings::too_broad(root));
        }
        warnings.iter_mut().for_each(|warning| plan.config.secrets.mask_diagnostic(warning));
        Box::new(Self { ignore, project: plan.project.clone(), branch: plan.project.branch(), live_from, warnings })
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::diagnostic::code::Code;

    #[test]
    fn a_panic_is_reported_to_current_hosts_and_later_hosts_still_work() {
        let folder = tempfile::tempdir().unwrap();
        let follow = |panics: bool| {
            let (sender, received) = mpsc::channel();
            let subscription = Subscription::new(move |notice| {
                assert!(!(panics && matches!(notice, WatchNotice::Inputs)), "on purpose");
                _ = sender.send(notice);
            })
            .unwrap();
            subscription.follow(vec![folder.path().into()], SystemTime::now()).wait();
            std::fs::write(folder.path().join(panics.to_string()), "").unwrap();
            (received.recv_timeout(Duration::from_secs(20)).unwrap(), subscription)
        };
        let (notice, _keeps_the_thread) = follow(true);
        assert!(matches!(notice, WatchNotice::Failed { diagnostic } if diagnostic.code == Code::Panic));
        assert!(matches!(follow(false).0, WatchNotice::Inputs));
    }
}
