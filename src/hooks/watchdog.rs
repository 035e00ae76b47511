//! Enforces deadlines and measures time for plugin calls on the JavaScript thread. That thread only writes two numbers
//! to shared memory for each call.
//!
//! Each call in flight has a slot of two words: a ticket, which is new for each call, and the number of the [`Site`]
//! being called. A tokio task samples the slots, so it also sees a call that never yields. It parks while no call is in
//! flight.

use std::ops::Deref;
use std::sync::atomic::{AtomicBool, AtomicU32, Ordering::Relaxed};
use std::sync::{Arc, Mutex, MutexGuard, PoisonError, Weak};
use std::time::{Duration, Instant};

use indexmap::IndexMap;
use serde::{Deserialize, Serialize};
use tokio::runtime::{Builder, Handle};
use tokio::sync::{Notify, oneshot};
use tokio::task::JoinHandle;
use ts_rs::TS;

use super::Timeouts;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::process::panic;

const TICK: Duration = Duration::from_millis(10);
const SLOW: Duration = Duration::from_secs(2);

/// Slots in memory that the calling thread owns.
pub type Page = Box<dyn Deref<Target = [AtomicU32]> + Send>;

/// One plugin's subscription to one hook, or one stage of its loading.
#[derive(Clone, Debug, Deserialize, PartialEq, Eq, Hash, TS)]
#[ts(optional_fields)]
pub struct Site {
    pub plugin: String,
    pub name: String,
    pub file: Option<String>,
    pub stage: String,
}

#[derive(Debug, Serialize, TS)]
#[serde(tag = "kind", rename_all = "lowercase")]
pub enum Alarm {
    Slow {
        diagnostic: Diagnostic,
    },
    Expired {
        slot: usize,
        ticket: u32,
        /// No call has started since. If this one turns out to have ended, it was the one that held the thread.
        newest: bool,
        diagnostic: Diagnostic,
    },
    /// The watchdog has stopped, so no deadline holds any more.
    Failed {
        diagnostic: Diagnostic,
    },
}

#[derive(Default)]
struct SiteState {
    deadline: Option<(Duration, &'static str)>,
    sampled: Duration,
    is_reported_slow: bool,
}

/// The call that is now in a slot, and when the watchdog first saw it.
#[derive(Clone, Copy)]
struct ObservedCall {
    ticket: u32,
    since: Instant,
    expired: bool,
}

#[derive(Default)]
struct Sampler {
    pages: Vec<Page>,
    observed_calls: Vec<Option<ObservedCall>>,
    sites: IndexMap<Site, SiteState>,
}

#[derive(Default)]
struct Shared {
    sampler: Mutex<Sampler>,
    awake: AtomicBool,
    woken: Notify,
}

impl Shared {
    fn sampler(&self) -> MutexGuard<'_, Sampler> {
        self.sampler.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Watchdog {
    pub timeouts: Timeouts,
    shared: Arc<Shared>,
    running: Option<(JoinHandle<()>, Arc<Runtime>)>,
}

impl Watchdog {
    pub fn start(timeouts: Timeouts, on_alarm: impl Fn(Alarm) + Send + 'static) -> std::io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let runtime = Runtime::shared()?;
        let task_shared = Arc::clone(&shared);
        let task = runtime.handle.spawn(async move {
            loop {
                task_shared.woken.notified().await;
                while task_shared.awake.load(Relaxed) {
                    let before = Instant::now();
                    tokio::time::sleep(TICK).await;
                    let tick = || {
                        let alarms = task_shared.sampler().sample(Instant::now(), before.elapsed());
                        alarms.into_iter().for_each(&on_alarm);
                    };
                    if let Err(diagnostic) = panic::caught("the watchdog", tick) {
                        return on_alarm(Alarm::Failed { diagnostic });
                    }
                }
            }
        });
        Ok(Self { timeouts, shared, running: Some((task, runtime)) })
    }

    /// Registers a site, and returns its number and whether it has a deadline. A site always gets the same number.
    pub fn site(&self, site: Site) -> (u32, bool) {
        let deadline = self.timeouts.deadline(&site.stage);
        let mut sampler = self.shared.sampler();
        let entry = sampler.sites.entry(site);
        let number = entry.index() as u32;
        entry.or_insert(SiteState { deadline, ..SiteState::default() });
        (number, deadline.is_some())
    }

    pub fn add_page(&self, page: Page) {
        let mut sampler = self.shared.sampler();
        sampler.observed_calls.extend(std::iter::repeat_n(None, page.len() / 2));
        sampler.pages.push(page);
    }

    pub fn set_awake(&self, awake: bool) {
        self.shared.awake.store(awake, Relaxed);
        self.shared.woken.notify_one();
    }

    /// How long calls to the site have been seen in flight.
    pub fn sampled(&self, site: u32) -> Duration {
        self.shared.sampler().sites[site as usize].sampled
    }

    /// Stops sampling. Shared memory is not read after this returns, and the timings stay available.
    pub fn stop(&mut self) {
        self.shared.sampler().pages.clear();
        if let Some((task, _runtime)) = self.running.take() {
            task.abort();
        }
    }
}

impl Drop for Watchdog {
    fn drop(&mut self) {
        self.stop();
    }
}

impl Sampler {
    /// Reads every slot once. A call's age counts from the first sample that saw it, so a deadline never fires early.
    fn sample(&mut self, now: Instant, elapsed: Duration) -> Vec<Alarm> {
        let slots = self
            .pages
            .iter()
            .flat_map(|page| page.chunks_exact(2))
            .map(|slot| (slot[0].load(Relaxed), slot[1].load(Relaxed)));
        let mut alarms = Vec::new();
        let mut newest_ticket = 0;
        for (slot, ((ticket, site), observed_call)) in slots.zip(&mut self.observed_calls).enumerate() {
            newest_ticket = newest_ticket.max(ticket);
            let Some((site, record)) = self.sites.get_index_mut(site as usize).filter(|_| ticket != 0) else {
                continue;
            };
            if observed_call.is_some_and(|call| call.ticket != ticket) {
                *observed_call = None;
            }
            let call = observed_call.get_or_insert(ObservedCall { ticket, since: now, expired: false });
            record.sampled += elapsed;
            match record.deadline {
                Some((deadline, option)) if !call.expired && now - call.since >= deadline => {
                    call.expired = true;
                    alarms.push(Alarm::Expired {
                        slot,
                        ticket,
                        newest: false,
                        diagnostic: site.expired(deadline, option),
                    });
                }
                _ if !record.is_reported_slow && now - call.since >= SLOW => {
                    record.is_reported_slow = true;
                    alarms.push(Alarm::Slow { diagnostic: site.slow() });
                }
                _ => {}
            }
        }
        for alarm in &mut alarms {
            if let Alarm::Expired { ticket, newest, .. } = alarm {
                *newest = *ticket == newest_ticket;
            }
        }
        alarms
    }
}

impl Site {
    fn expired(&self, deadline: Duration, option: &str) -> Diagnostic {
        let message = format!("{} timed out after {} ms in {}", self.name, deadline.as_millis(), self.activity());
        self.attribute(
            Diagnostic::error(Code::Timeout, message)
                .help(format!("Find what it waits for, or raise the `createHost` option `{option}`.")),
        )
    }

    fn slow(&self) -> Diagnostic {
        let message = format!("{} is slow: it has spent over {} s in {}", self.name, SLOW.as_secs(), self.activity());
        self.attribute(
            Diagnostic::warning(Code::Slow, message).help("Unless it is waiting for a person, find what holds it up."),
        )
    }

    fn activity(&self) -> String {
        match self.stage.as_str() {
            stage @ ("import" | "factory") => format!("its {stage}"),
            hook => format!("its \"{hook}\" hook"),
        }
    }

    /// Adds this site's plugin, stage and file to a diagnostic.
    fn attribute(&self, diagnostic: Diagnostic) -> Diagnostic {
        Diagnostic { file: self.file.clone(), ..diagnostic.in_plugin(&self.plugin, &self.stage) }
    }
}

/// One thread serves every host in the process, and ends with the last of them.
struct Runtime {
    handle: Handle,
    _stop_on_drop: oneshot::Sender<()>,
}

impl Runtime {
    fn shared() -> std::io::Result<Arc<Self>> {
        static CURRENT: Mutex<Weak<Runtime>> = Mutex::new(Weak::new());
        let mut current = CURRENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(runtime) = current.upgrade() {
            return Ok(runtime);
        }
        let tokio = Builder::new_current_thread().enable_time().build()?;
        let (stop, stopped) = oneshot::channel();
        let runtime = Arc::new(Self { handle: tokio.handle().clone(), _stop_on_drop: stop });
        std::thread::Builder::new().name("host-watchdog".into()).spawn(move || tokio.block_on(stopped))?;
        *current = Arc::downgrade(&runtime);
        Ok(runtime)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn page_of(watchdog: &Watchdog) -> Arc<[AtomicU32]> {
        let page: Arc<[AtomicU32]> = Arc::new([const { AtomicU32::new(0) }; 2]);
        watchdog.add_page(Box::new(Arc::clone(&page)));
        page
    }

    #[test]
    fn a_panic_is_the_last_alarm() {
        let (sender, receiver) = std::sync::mpsc::channel();
        let on_alarm = move |alarm| match alarm {
            Alarm::Failed { diagnostic } => _ = sender.send(diagnostic.message),
            _ => panic!("on purpose"),
        };
        let watchdog = Watchdog::start(Timeouts { hook: Some(1.0), ..Timeouts::default() }, on_alarm).unwrap();
        watchdog.site(Site { plugin: "a".into(), name: "a".into(), file: None, stage: "shell.env".into() });
        page_of(&watchdog)[0].store(1, Relaxed);
        watchdog.set_awake(true);
        assert_eq!(receiver.recv_timeout(Duration::from_secs(20)).unwrap(), "the watchdog panicked: on purpose");
    }

    #[test]
    fn a_call_expires_once_and_only_while_its_ticket_stays() {
        let watchdog = Watchdog::start(Timeouts { hook: Some(100.0), ..Timeouts::default() }, |_| {}).unwrap();
        let page = page_of(&watchdog);
        watchdog.site(Site { plugin: "a".into(), name: "a".into(), file: None, stage: "shell.env".into() });
        let start = Instant::now();
        let alarms = [(1, 0), (1, 99), (2, 150), (2, 249), (2, 250), (2, 400), (0, 900)].map(|(ticket, ms)| {
            page[0].store(ticket, Relaxed);
            watchdog.shared.sampler().sample(start + Duration::from_millis(ms), TICK).len()
        });
        assert_eq!(alarms, [0, 0, 0, 0, 1, 0, 0]);
        assert_eq!(watchdog.sampled(0), 6 * TICK);
    }
}
