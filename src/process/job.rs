//! Runs blocking work on its own thread. An install may wait for minutes, and must not block a runtime's small pool.

use std::fmt::Debug;
use std::sync::Arc;

use serde::Serialize;
use tracing::{Event, Metadata, field, span};
use ts_rs::TS;

use crate::diagnostic::{Diagnostic, Result};
use crate::process::{panic, stack};

#[derive(Serialize, TS)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum JobNotice {
    Log { level: String, message: String },
    Failed { diagnostic: Diagnostic },
    Done,
}

/// `send` gets the work's logs, in order, and then its result.
pub fn spawn<T>(
    send: impl Fn(JobNotice, Option<T>) + Send + Sync + 'static,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> std::io::Result<()> {
    let send = Arc::new(send);
    let log = Arc::clone(&send);
    let logger = Logger(move |notice| log(notice, None));
    let run = move || match panic::caught("the core", || tracing::subscriber::with_default(logger, work)).flatten() {
        Ok(value) => send(JobNotice::Done, Some(value)),
        Err(diagnostic) => send(JobNotice::Failed { diagnostic }, None),
    };
    stack::spawn_with_spare("host-job", run)
}

/// Passes on the core's own `tracing` events. Spans are ignored.
struct Logger<F>(F);

impl<F: Fn(JobNotice) + Send + Sync + 'static> tracing::Subscriber for Logger<F> {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn event(&self, event: &Event) {
        let mut message = String::new();
        event.record(&mut |_: &field::Field, value: &dyn Debug| message += &format!("{value:?}"));
        self.0(JobNotice::Log { level: event.metadata().level().as_str().to_lowercase(), message });
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
