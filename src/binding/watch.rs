//! Exposes a host's subscription to the watcher.

use std::cell::RefCell;
use std::rc::Rc;
use std::time::{Duration, SystemTime};

use napi::Env;
use napi_derive::napi;

use super::Json;
use super::callback::{self, Listener, Report};
use super::plan::Plan;
use crate::diagnostic::Diagnostic;
use crate::watch::{self, Pending, Subscription, WatchNotice};

#[napi(catch_unwind)]
pub fn should_watch(plan: &Plan, option: Option<bool>, wanted: bool) -> bool {
    watch::should_watch(&plan.0, option, wanted)
}

/// Holds no subscription once it is closed.
#[napi]
pub struct Watcher(Rc<RefCell<Option<Subscription>>>);

#[napi]
impl Watcher {
    #[napi(constructor, catch_unwind)]
    pub fn new(env: Env, listener: Listener<WatchNotice>) -> napi::Result<Self> {
        let subscription = Subscription::new(callback::weak(listener)?)?;
        let shared = Rc::new(RefCell::new(Some(subscription)));
        // A terminated worker thread never calls `close`, so a cleanup hook ends the subscription. Cleanup hooks run
        // last to first, so the listener is still alive when this one runs.
        env.add_env_cleanup_hook(Rc::downgrade(&shared), |shared| drop(shared.upgrade().map(|shared| shared.take())))?;
        Ok(Self(shared))
    }

    #[napi(catch_unwind)]
    pub fn watch(&self, plan: &Plan, report: Report<Json<Vec<Diagnostic>>>) -> napi::Result<()> {
        self.request(report, |subscription| subscription.watch(&plan.0))
    }

    #[napi(catch_unwind)]
    pub fn watch_now(&self, plan: &Plan) -> Json<Vec<Diagnostic>> {
        Json(self.0.borrow().as_ref().map(|subscription| subscription.watch_now(&plan.0)).unwrap_or_default())
    }

    #[napi(catch_unwind)]
    pub fn follow(&self, paths: Vec<String>, since: f64, report: Report<Json<Vec<Diagnostic>>>) -> napi::Result<()> {
        let since = SystemTime::UNIX_EPOCH + Duration::try_from_secs_f64(since / 1000.0).unwrap_or_default();
        self.request(report, |subscription| subscription.follow(paths.into_iter().map(Into::into).collect(), since))
    }

    #[napi(catch_unwind)]
    pub fn acknowledge(&self) {
        self.0.borrow().iter().for_each(Subscription::acknowledge);
    }

    #[napi(catch_unwind)]
    pub fn close(&self) {
        self.0.take();
    }

    fn request(
        &self,
        report: Report<Json<Vec<Diagnostic>>>,
        send: impl FnOnce(&Subscription) -> Pending,
    ) -> napi::Result<()> {
        let pending = self.0.borrow().as_ref().map(send);
        callback::spawn(report, move || Ok(Json(pending.map(Pending::wait).unwrap_or_default())))
    }
}
