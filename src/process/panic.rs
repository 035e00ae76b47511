//! Turns a panic on one of the core's own threads into a diagnostic, since it would otherwise go unnoticed.

use std::panic::{AssertUnwindSafe, catch_unwind};

use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};

/// Runs `work`, and returns a diagnostic if it panics. `part` names what is running, as in "the watcher".
pub fn caught<T>(part: &str, work: impl FnOnce() -> T) -> Result<T> {
    catch_unwind(AssertUnwindSafe(work)).map_err(|panic| {
        let cause = panic.downcast_ref::<String>().map(String::as_str).or(panic.downcast_ref::<&str>().copied());
        diagnostic(part, cause.unwrap_or("no cause given"))
    })
}

pub fn diagnostic(part: &str, cause: &str) -> Diagnostic {
    Diagnostic::error(Code::Panic, format!("{part} panicked: {cause}"))
        .help("This is a bug in opencode-plugin-host. Please report it, and open a new host.")
}

/// Calls its function if it is dropped during a panic. This detects a panic on a thread that a library owns.
pub struct PanicGuard<F: Fn()>(pub F);

impl<F: Fn()> Drop for PanicGuard<F> {
    fn drop(&mut self) {
        if std::thread::panicking() {
            self.0();
        }
    }
}
