//! Blocking work, off the JavaScript thread. Its logs and then its result arrive, in order, through one callback.
//!
//! A job has a thread of its own: an install may wait for minutes, and must not hold up the runtime's small pool.

use std::fmt::Debug;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::Arc;

use napi::bindgen_prelude::{FnArgs, Function, ToNapiValue};
use napi::threadsafe_function::ThreadsafeFunctionCallMode;
use serde::Serialize;
use tracing::{Event, Metadata, field, span};

use super::Json;
use crate::diagnostic::{Diagnostic, Result};

pub type Report<'a> = Function<'a, (), ()>;

#[derive(Serialize)]
#[serde(tag = "kind", rename_all = "lowercase")]
enum Notice {
    Log { level: String, message: String },
    Failed { diagnostic: Diagnostic },
    Done,
}

pub fn spawn<T: ToNapiValue + Send + 'static>(
    report: Report,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> napi::Result<()> {
    let callback = report
        .build_threadsafe_function::<(Json<Notice>, Option<T>)>()
        .build_callback(|call| Ok(FnArgs::from(call.value)))?;
    let send = Arc::new(move |notice, value| {
        _ = callback.call((Json(notice), value), ThreadsafeFunctionCallMode::NonBlocking)
    });
    let log = Arc::clone(&send);
    let logger = Logger(move |notice| log(notice, None));
    let run = move || match catch_unwind(AssertUnwindSafe(|| tracing::subscriber::with_default(logger, work))) {
        Ok(Ok(value)) => send(Notice::Done, Some(value)),
        Ok(Err(diagnostic)) => send(Notice::Failed { diagnostic }, None),
        Err(panic) => {
            let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
            let diagnostic =
                Diagnostic::error("panic", format!("the core panicked: {}", cause.unwrap_or("no cause given")));
            send(
                Notice::Failed {
                    diagnostic: diagnostic.help("This is a bug in opencode-plugin-host. Please report it."),
                },
                None,
            );
        }
    };
    std::thread::Builder::new().name("host-job".into()).spawn(run)?;
    Ok(())
}

/// Passes on the core's own `tracing` events. It has no use for spans.
struct Logger<F>(F);

impl<F: Fn(Notice) + Send + Sync + 'static> tracing::Subscriber for Logger<F> {
    fn enabled(&self, metadata: &Metadata) -> bool {
        metadata.is_event() && metadata.target().starts_with(env!("CARGO_CRATE_NAME"))
    }

    fn event(&self, event: &Event) {
        let mut message = String::new();
        event.record(&mut |_: &field::Field, value: &dyn Debug| message += &format!("{value:?}"));
        self.0(Notice::Log { level: event.metadata().level().as_str().to_lowercase(), message });
    }

    fn new_span(&self, _: &span::Attributes) -> span::Id {
        span::Id::from_u64(1)
    }

    fn record(&self, _: &span::Id, _: &span::Record) {}

    fn record_follows_from(&self, _: &span::Id, _: &span::Id) {}

    fn enter(&self, _: &span::Id) {}

    fn exit(&self, _: &span::Id) {}
}
