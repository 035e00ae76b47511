//! Runs the watcher's worker thread, which serves every host in the process. It sleeps without a timer while nothing
//! changes.

use std::io;
use std::mem::take;
use std::sync::mpsc::{self, Receiver, Sender, SyncSender};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::thread::{self, JoinHandle};
use std::time::{Duration, Instant, SystemTime};

use super::backend::Backend;
use super::hints::Hints;
use super::notifier::Notifier;
use super::outbox::WatchNotice;
use super::subscriber::{Request, Subscriber};
use crate::diagnostic::{Diagnostic, Result};
use crate::process::panic;

/// How long hints are collected before they are handled, so that a file's creation and its first write become one
/// event.
const COALESCE_DELAY: Duration = Duration::from_micros(1500);
/// How long after a change the worker makes sure that no hint was lost.
const CHECKPOINT_DELAY: Duration = Duration::from_millis(100);

type Reply = SyncSender<Vec<Diagnostic>>;

enum Message {
    Request(Arc<Notifier>, Request, Reply),
    Wake,
    /// The system watcher's own thread has panicked.
    BackendPanicked,
    Stop,
}

pub struct Worker {
    messages: Sender<Message>,
    thread: Option<JoinHandle<()>>,
}

impl Worker {
    pub fn shared() -> io::Result<Arc<Self>> {
        static SHARED: Mutex<Weak<Worker>> = Mutex::new(Weak::new());
        let mut shared = lock(&SHARED);
        if let Some(worker) = shared.upgrade() {
            return Ok(worker);
        }
        let (messages, inbox) = mpsc::channel();
        let worker_sender = messages.clone();
        let thread = thread::Builder::new().name("host-watcher".into()).spawn(move || work(&worker_sender, &inbox))?;
        let worker = Arc::new(Self { messages, thread: Some(thread) });
        *shared = Arc::downgrade(&worker);
        Ok(worker)
    }

    pub fn send(&self, notifier: Arc<Notifier>, request: Request, reply: Reply) {
        _ = self.messages.send(Message::Request(notifier, request, reply));
    }

    pub fn wake(&self) {
        _ = self.messages.send(Message::Wake);
    }
}

impl Drop for Worker {
    fn drop(&mut self) {
        _ = self.messages.send(Message::Stop);
        if let Some(thread) = self.thread.take() {
            _ = thread.join();
        }
    }
}

/// After a panic the state cannot be trusted. The current hosts are notified, and later ones get a fresh start.
fn work(messages: &Sender<Message>, inbox: &Receiver<Message>) {
    loop {
        let mut state = State::new(messages.clone());
        let Err(diagnostic) = panic::caught("the watcher", || state.run(inbox)).flatten() else { return };
        for Subscriber { notifier, .. } in &state.subscribers {
            notifier.notify(WatchNotice::Failed { diagnostic: diagnostic.clone() });
            notifier.close();
        }
    }
}

struct State {
    backend: Backend,
    hints: Arc<Mutex<Hints>>,
    subscribers: Vec<Subscriber>,
    /// Every change before this time has been seen. After an overflow, files that are newer count as edited.
    complete_until: SystemTime,
    checkpoint: Option<Instant>,
}

impl State {
    fn new(messages: Sender<Message>) -> Self {
        let hints = Arc::new(Mutex::new(Hints::default()));
        let queue = Arc::clone(&hints);
        let on_failure = messages.clone();
        let on_event = move |event| {
            let mut queue = lock(&queue);
            if queue.is_empty() {
                _ = messages.send(Message::Wake);
            }
            queue.add(event);
        };
        let backend = Backend::new(on_event, move || _ = on_failure.send(Message::BackendPanicked));
        Self { backend, hints, subscribers: Vec::new(), complete_until: SystemTime::now(), checkpoint: None }
    }

    fn run(&mut self, inbox: &Receiver<Message>) -> Result<()> {
        loop {
            let first = match self.subscribers.iter().filter_map(Subscriber::due).chain(self.checkpoint).min() {
                Some(due) => inbox.recv_timeout(due.saturating_duration_since(Instant::now())).ok(),
                None => inbox.recv().ok(),
            };
            for message in first.into_iter().chain(inbox.try_iter()) {
                match message {
                    Message::Request(notifier, request, reply) => self.serve(notifier, request, &reply),
                    Message::Wake => {}
                    Message::BackendPanicked => {
                        return Err(panic::diagnostic("the watcher", "the system's events have stopped"));
                    }
                    Message::Stop => return Ok(()),
                }
            }
            self.process_hints();
            self.subscribers.iter_mut().for_each(Subscriber::deliver);
            for closed in self.subscribers.extract_if(.., |subscriber| !subscriber.notifier.is_open()) {
                closed.close(&mut self.backend);
            }
            // With the last host gone, closing the system's watcher removes every watch at once.
            if !self.subscribers.is_empty() {
                self.backend.remove_unused();
            }
        }
    }

    fn serve(&mut self, notifier: Arc<Notifier>, request: Request, reply: &Reply) {
        let known_index = self.subscribers.iter().position(|subscriber| Arc::ptr_eq(&subscriber.notifier, &notifier));
        let index = known_index.unwrap_or_else(|| {
            // Earlier events are handled first, so that the new host does not get them.
            self.backend.flush();
            self.process_hints();
            self.subscribers.push(Subscriber::new(notifier));
            self.subscribers.len() - 1
        });
        let subscriber = &mut self.subscribers[index];
        subscriber.serve(request, &mut self.backend);
        if let Err(unsent) = reply.send(take(&mut subscriber.outbox.warnings)) {
            subscriber.outbox.warnings = unsent.0;
        }
    }

    fn process_hints(&mut self) {
        let is_checkpoint = self.checkpoint.take_if(|due| *due <= Instant::now()).is_some();
        let mut flushed_until = None;
        if is_checkpoint {
            let now = SystemTime::now();
            let max_event_age = self.backend.flush();
            flushed_until = Some(now - max_event_age);
        }
        if !lock(&self.hints).is_empty() {
            thread::sleep(COALESCE_DELAY);
            let hints = take(&mut *lock(&self.hints));
            for subscriber in &mut self.subscribers {
                subscriber.update(&hints, self.complete_until, &mut self.backend);
            }
            self.checkpoint.get_or_insert_with(|| Instant::now() + CHECKPOINT_DELAY);
        }
        if let Some(time) = flushed_until {
            self.complete_until = time;
        }
    }
}

fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
