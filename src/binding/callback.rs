//! Lets the core's threads call JavaScript functions. `header.txt` gives these aliases their TypeScript types.

use napi::bindgen_prelude::{FnArgs, Function, ToNapiValue};
use napi::threadsafe_function::ThreadsafeFunctionCallMode::NonBlocking;
use serde::Serialize;

use super::Json;
use crate::diagnostic::Result;
use crate::process::job::{self, JobNotice};

/// Gets a job's logs, and then its result.
pub type Report<'a, T> = Function<'a, FnArgs<(Json<JobNotice>, Option<T>)>, ()>;
pub type Listener<'a, T> = Function<'a, Json<T>, ()>;

pub fn spawn<T: ToNapiValue + Send + 'static>(
    report: Report<T>,
    work: impl FnOnce() -> Result<T> + Send + 'static,
) -> napi::Result<()> {
    let callback = report
        .build_threadsafe_function::<(Json<JobNotice>, Option<T>)>()
        .build_callback(|call| Ok(FnArgs::from(call.value)))?;
    Ok(job::spawn(move |notice, value| _ = callback.call((Json(notice), value), NonBlocking), work)?)
}

/// Wraps a listener so that any thread can call it. It does not keep the process alive.
pub fn weak<T: Serialize + Send + 'static>(listener: Listener<T>) -> napi::Result<impl Fn(T) + Send + Sync + use<T>> {
    let callback =
        listener.build_threadsafe_function::<T>().weak::<true>().build_callback(|call| Ok(Json(call.value)))?;
    Ok(move |value| _ = callback.call(value, NonBlocking))
}
