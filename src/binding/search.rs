//! Exposes the file searches of the standard tools, which run on other threads.

use std::sync::Arc;
use std::sync::atomic::{AtomicBool, Ordering};

use napi_derive::napi;

use super::Json;
use super::callback::{Report, spawn};
use super::policy::{Approvals, Policy};
use crate::search::{self, SearchRequest, SearchResult};

/// A search that is running on other threads.
#[napi]
pub struct RunningSearch(Arc<AtomicBool>);

#[napi]
impl RunningSearch {
    #[napi(catch_unwind)]
    pub fn cancel(&self) {
        self.0.store(true, Ordering::Relaxed);
    }
}

#[napi(catch_unwind)]
pub fn start_search(
    policy: &Policy,
    approvals: &Approvals,
    request: Json<SearchRequest>,
    report: Report<Json<SearchResult>>,
) -> napi::Result<RunningSearch> {
    let policy = Arc::clone(&policy.0);
    let approvals = approvals.0.snapshot();
    let cancelled = Arc::new(AtomicBool::new(false));
    let running = RunningSearch(Arc::clone(&cancelled));
    spawn(report, move || search::search(&request.0, &policy, &approvals, &cancelled).map(Json))?;
    Ok(running)
}
