//! The only code that knows Node-API. It converts values and holds no policy.
//!
//! Every export catches panics, which would otherwise abort the process.
#![expect(unsafe_code, reason = "Node-API's conversions and shared memory are unsafe by signature")]

pub mod dispatch;
pub mod job;
mod json;
pub mod plan;
pub mod policy;
pub mod resolver;
pub mod watch;

pub use json::Json;
use napi::bindgen_prelude::ToNapiValue;
use napi::threadsafe_function::ThreadsafeFunctionCallMode;

/// A callback for any thread, which does not keep the process alive.
pub fn weak_callback<T: ToNapiValue + Send + 'static>(
    function: job::Report,
) -> napi::Result<impl Fn(T) + Send + Sync + use<T>> {
    let callback = function.build_threadsafe_function::<T>().weak::<true>().build_callback(|call| Ok(call.value))?;
    Ok(move |value| _ = callback.call(value, ThreadsafeFunctionCallMode::NonBlocking))
}

/// js/addon.ts refuses a platform package of another version.
#[napi_derive::napi(catch_unwind)]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}
