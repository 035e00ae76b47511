//! The only code that knows Node-API. It converts values and holds no policy.
//!
//! Every export catches panics, which would otherwise abort the process.
#![expect(unsafe_code, reason = "Node-API's conversions and shared memory are unsafe by signature")]

mod callback;
pub mod conditions;
pub mod hooks;
mod json;
pub mod lifeline;
pub mod plan;
pub mod policy;
pub mod resolver;
pub mod search;
pub mod storage;
pub mod syntax;
pub mod watch;

pub use json::Json;

/// js/native/addon.ts refuses a platform package of another version.
#[napi_derive::napi(catch_unwind)]
pub fn version() -> &'static str {
    env!("CARGO_PKG_VERSION")
}

/// The `known` name that `written` is, or is probably meant to be, in any letter case.
#[napi_derive::napi(catch_unwind)]
pub fn closest_name(written: String, known: Vec<String>) -> Option<String> {
    crate::diagnostic::typo::closest(&written, known.iter().map(String::as_str), str::to_lowercase).map(str::to_owned)
}

/// The encoding that a byte order mark at the start of `bytes` names. `TextDecoder` does not go by the mark.
#[napi_derive::napi(catch_unwind)]
pub fn encoding_of_mark(bytes: &[u8]) -> Option<&'static str> {
    encoding_rs::Encoding::for_bom(bytes).map(|(encoding, _)| encoding.name())
}

/// Whether a loopback connection between these ports comes from this user. Answers only on Windows.
#[napi_derive::napi(catch_unwind)]
pub fn is_from_this_user(from: u16, to: u16) -> Option<bool> {
    #[cfg(windows)]
    return crate::process::peer::is_this_user(from, to);
    #[cfg(not(windows))]
    {
        _ = (from, to);
        None
    }
}
