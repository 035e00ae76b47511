//! The worker's state for one host: its tree, its branch, the files that it was loaded from, and its queued changes.

use std::path::PathBuf;
use std::sync::Arc;
use std::time::{Duration, Instant, SystemTime};

use super::backend::Backend;
use super::hints::Hints;
use super::ignore::Ignore;
use super::inputs::Inputs;
use super::metadata::Kind;
use super::notifier::Notifier;
use super::outbox::{Head, Outbox, WatchNotice};
use super::tree::{Context, Tree};
use crate::diagnostic::Diagnostic;
use crate::project::Project;

/// A save or a checkout is several changes, and one reload should see them all.
const INPUTS_DEBOUNCE: Duration = Duration::from_millis(50);
const INPUTS_MAX_DELAY: Duration = Duration::from_millis(500);

pub enum Request {
    Watch(Box<Target>),
    Follow { paths: Vec<PathBuf>, since: SystemTime },
    Acknowledge,
}

pub struct Target {
    pub ignore: Ignore,
    pub project: Project,
    pub branch: Option<String>,
    /// The time from which the host expects events, if it does not wait for the scan.
    pub live_from: Option<SystemTime>,
    pub warnings: Vec<Diagnostic>,
}

struct WatchedProject {
    tree: Tree,
    project: Project,
    branch: Option<String>,
    /// Watches git's `HEAD` file.
    head: Inputs,
}

pub struct Subscriber {
    pub notifier: Arc<Notifier>,
    pub outbox: Outbox,
    watched: Option<WatchedProject>,
    inputs: Inputs,
    /// The first and the last change to the inputs that the host has not been told of.
    inputs_changed: Option<(Instant, Instant)>,
    /// Changes before this time are not reported.
    started_at: SystemTime,
}

impl Subscriber {
    pub fn new(notifier: Arc<Notifier>) -> Self {
        Self {
            notifier,
            outbox: Outbox::default(),
            watched: None,
            inputs: Inputs::default(),
            inputs_changed: None,
            started_at: SystemTime::now(),
        }
    }

    pub fn serve(&mut self, request: Request, backend: &mut Backend) {
        let context = &mut Context { backend, outbox: &mut self.outbox, notifier: &self.notifier };
        match request {
            Request::Watch(target) => {
                let Target { ignore, project, branch, live_from, warnings } = *target;
                context.outbox.warn(warnings);
                if let Some(watched) = &mut self.watched {
                    return watched.tree.set_ignore(ignore, context);
                }
                let tree = Tree::new(ignore, live_from, context);
                let mut head = Inputs::default();
                head.replace(
                    project.git_dir.iter().map(|folder| folder.join("HEAD")).collect(),
                    self.started_at,
                    context,
                );
                self.watched.insert(WatchedProject { tree, project, branch, head }).check_branch(context.outbox);
            }
            Request::Follow { paths, since } => {
                if self.inputs.replace(paths, since, context) {
                    self.record_input_change();
                }
            }
            Request::Acknowledge => self.outbox.in_flight = false,
        }
    }

    /// `since` is a time up to which no hint was lost.
    pub fn update(&mut self, hints: &Hints, since: SystemTime, backend: &mut Backend) {
        let since = since.max(self.started_at);
        let context = &mut Context { backend, outbox: &mut self.outbox, notifier: &self.notifier };
        if let Some(watched) = &mut self.watched {
            watched.tree.update(hints, since, context);
            if watched.head.update(hints, since, context) {
                watched.check_branch(context.outbox);
            }
        }
        if self.inputs.update(hints, since, context) {
            self.record_input_change();
        }
    }

    /// When `deliver` must next be called, even if no event arrives.
    pub fn due(&self) -> Option<Instant> {
        self.inputs_changed.map(|(first, last)| (last + INPUTS_DEBOUNCE).min(first + INPUTS_MAX_DELAY))
    }

    pub fn deliver(&mut self) {
        if let Some(batch) = self.outbox.next_batch() {
            self.notifier.notify(batch);
        }
        if self.due().is_some_and(|due| due <= Instant::now()) {
            self.inputs_changed = None;
            self.notifier.notify(WatchNotice::Inputs);
        }
    }

    pub fn close(self, backend: &mut Backend) {
        self.inputs.close(backend);
        if let Some(watched) = self.watched {
            watched.tree.close(backend);
            watched.head.close(backend);
        }
    }

    fn record_input_change(&mut self) {
        let now = Instant::now();
        self.inputs_changed.get_or_insert((now, now)).1 = now;
    }
}

impl WatchedProject {
    fn check_branch(&mut self, outbox: &mut Outbox) {
        let (Some(git_dir), branch) = (&self.project.git_dir, self.project.branch()) else { return };
        let file = git_dir.join("HEAD");
        if branch == self.branch || !file.exists() {
            return;
        }
        // Git renames a new HEAD into place, which OpenCode reports as `add`.
        if !self.tree.ignore().lists(git_dir) {
            outbox.record(file, None, Some(Kind::File));
        }
        self.branch.clone_from(&branch);
        outbox.head = Some(Head { branch });
    }
}

#[cfg(test)]
mod tests {
    use std::{fs, thread};

    use super::*;

    #[test]
    fn a_scan_that_comes_late_catches_up_by_the_files_times() {
        let scratch = tempfile::tempdir().unwrap();
        let root = crate::files::path::canonical(scratch.path()).unwrap().join("root");
        for file in ["untouched", "edited", "../away/inner"] {
            let file = crate::files::path::absolute(&root, file);
            fs::create_dir_all(file.parent().unwrap()).and_then(|()| fs::write(file, "")).unwrap();
        }
        thread::sleep(Duration::from_millis(50));
        let live_from = Some(SystemTime::now());
        ["edited", "new"].iter().for_each(|file| fs::write(root.join(file), "text").unwrap());
        fs::rename(root.join("../away"), root.join("moved")).unwrap();

        let (ignore, mut subscriber) =
            (Ignore::new(&root, &[], &mut Vec::new()), Subscriber::new(Notifier::new(drop).into()));
        let project = Project { id: String::new(), worktree: root.clone(), git_dir: None };
        let target = Target { ignore, project, branch: None, live_from, warnings: Vec::new() };
        subscriber.serve(Request::Watch(target.into()), &mut Backend::new(drop, || {}));

        let Some(WatchNotice::Batch { mut changes, .. }) = subscriber.outbox.next_batch() else { panic!("no batch") };
        changes.sort_by(|a, b| a.file.cmp(&b.file));
        let received: Vec<_> = changes.iter().map(|change| (change.event, PathBuf::from(&change.file))).collect();
        // Without birth times, a new file cannot be told from an edited one.
        let new = if fs::metadata(&root).unwrap().created().is_ok() { "add" } else { "change" };
        let expected = [("change", "edited"), ("add", "moved"), ("add", "moved/inner"), (new, "new")];
        assert_eq!(received, expected.map(|(event, file)| (event, root.join(file))));
    }
}
