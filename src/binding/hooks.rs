//! Exposes hook names, chain compilation and the watchdog with its shared memory.

use std::ops::Deref;
use std::sync::atomic::AtomicU32;

use napi::bindgen_prelude::Uint32Array;
use napi_derive::napi;

use super::Json;
use super::callback::{self, Listener};
use crate::hooks::points::{self, HOOKS, INTERNAL_HOOKS};
use crate::hooks::watchdog::{self, Alarm, Site};
use crate::hooks::{self, Compiled, Registration, Timeouts};

#[napi(catch_unwind)]
pub fn hook_names() -> Json<Vec<&'static str>> {
    Json(HOOKS.iter().map(|(name, _)| *name).collect())
}

#[napi(catch_unwind)]
pub fn internal_hook_names() -> Json<Vec<&'static str>> {
    Json(INTERNAL_HOOKS.to_vec())
}

/// The hook or event that a name is, or is probably meant to be.
#[napi(catch_unwind)]
pub fn meant_name(written: String) -> Option<&'static str> {
    points::meant(&written)
}

/// The host's hook that a name given to one of OpenCode 2's `hook` functions is probably meant to be.
#[napi(catch_unwind)]
pub fn meant_version2_hook(written: String) -> Option<&'static str> {
    points::meant_in_version2(&written)
}

/// A page of the watchdog's slots. JavaScript allocates it, because Electron copies memory that an addon allocates, and
/// the watchdog would then see no calls.
struct SharedPage(Uint32Array);

impl Deref for SharedPage {
    type Target = [AtomicU32];

    fn deref(&self) -> &[AtomicU32] {
        // SAFETY: an atomic has its integer's layout, and the array's reference keeps its buffer in place. The
        // watchdog's finalizer drops the page, and runs before the runtime frees its heap.
        unsafe { std::slice::from_raw_parts(self.0.as_ptr().cast(), self.0.len()) }
    }
}

#[napi]
pub struct Watchdog(watchdog::Watchdog);

#[napi]
impl Watchdog {
    #[napi(constructor, catch_unwind)]
    pub fn new(timeouts: Json<Timeouts>, on_alarm: Listener<Alarm>) -> napi::Result<Self> {
        Ok(Self(watchdog::Watchdog::start(timeouts.0, callback::weak(on_alarm)?)?))
    }

    #[napi(catch_unwind)]
    pub fn compile(&self, registrations: Json<Vec<Registration>>) -> Json<Compiled> {
        Json(hooks::compile(&registrations.0, &self.0))
    }

    #[napi(catch_unwind)]
    pub fn site(&self, site: Json<Site>) -> Json<(u32, bool)> {
        Json(self.0.site(site.0))
    }

    /// In milliseconds.
    #[napi(catch_unwind)]
    pub fn deadline(&self, stage: String) -> Option<f64> {
        self.0.timeouts.deadline(&stage).map(|(deadline, _)| deadline.as_secs_f64() * 1000.0)
    }

    /// In milliseconds.
    #[napi(catch_unwind)]
    pub fn blocking_limit(&self) -> Option<f64> {
        self.0.timeouts.blocking_limit()
    }

    #[napi(catch_unwind)]
    pub fn add_page(&self, page: Uint32Array) {
        self.0.add_page(Box::new(SharedPage(page)));
    }

    #[napi(catch_unwind)]
    pub fn set_awake(&self, awake: bool) {
        self.0.set_awake(awake);
    }

    #[napi(catch_unwind)]
    pub fn sampled_milliseconds(&self, site: u32) -> f64 {
        self.0.sampled(site).as_secs_f64() * 1000.0
    }

    #[napi(catch_unwind)]
    pub fn stop(&mut self) {
        self.0.stop();
    }
}
