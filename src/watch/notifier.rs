//! Calls a host's listener. The host can disconnect it from its own thread.

use std::sync::{Mutex, MutexGuard, PoisonError};

use super::outbox::WatchNotice;

type Listener = Box<dyn Fn(WatchNotice) + Send>;

pub struct Notifier(Mutex<Option<Listener>>);

impl Notifier {
    pub fn new(listener: impl Fn(WatchNotice) + Send + 'static) -> Self {
        Self(Mutex::new(Some(Box::new(listener))))
    }

    pub fn is_open(&self) -> bool {
        self.listener().is_some()
    }

    pub fn close(&self) {
        self.listener().take();
    }

    pub fn notify(&self, notice: WatchNotice) {
        if let Some(listener) = &*self.listener() {
            listener(notice);
        }
    }

    fn listener(&self) -> MutexGuard<'_, Option<Listener>> {
        self.0.lock().unwrap_or_else(PoisonError::into_inner)
    }
}
