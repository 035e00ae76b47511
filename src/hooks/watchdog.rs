//! Deadlines and timings for calls that run on the JavaScript thread, at no cost to that thread but two stores.
//!
//! Each call in flight has a slot of two words in shared memory: a ticket that changes with every call, and the site
//! being called. A tokio task samples the slots, so it also sees a call that never yields. It parks while none is busy.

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
struct Record {
    deadline: Option<(Duration, &'static str)>,
    sampled: Duration,
    called_slow: bool,
}

/// When the watchdog first saw the call that is now in a slot.
#[derive(Clone, Copy)]
struct Sighting {
    ticket: u32,
    since: Instant,
    expired: bool,
}

#[derive(Default)]
struct Board {
    pages: Vec<Page>,
    sightings: Vec<Option<Sighting>>,
    sites: IndexMap<Site, Record>,
}

#[derive(Default)]
struct Shared {
    board: Mutex<Board>,
    awake: AtomicBool,
    woken: Notify,
}

impl Shared {
    fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

pub struct Watchdog {
    pub timeouts: Timeouts,
    shared: Arc<Shared>,
    running: Option<(JoinHandle<()>, Arc<Runtime>)>,
}

impl Watchdog {
    pub fn start(timeouts: Timeouts, raise: impl Fn(Alarm) + Send + 'static) -> std::io::Result<Self> {
        let shared = Arc::<Shared>::default();
        let runtime = Runtime::shared()?;
        let watched = Arc::clone(&shared);
        let task = runtime.handle.spawn(async move {
            loop {
                watched.woken.notified().await;
                while watched.awake.load(Relaxed) {
                    let before = Instant::now();
                    tokio::time::sleep(TICK).await;
                    let tick = || {
                        let alarms = watched.board().sample(Instant::now(), before.elapsed());
                        alarms.into_iter().for_each(&raise);
                    };
                    if let Err(diagnostic) = panic::caught("the watchdog", tick) {
                        return raise(Alarm::Failed { diagnostic });
                    }
                }
            }
        });
        Ok(Self { timeouts, shared, running: Some((task, runtime)) })
    }

    /// The site's number, the same each time, and whether it has a deadline.
    pub fn site(&self, site: Site) -> (u32, bool) {
        let deadline = self.timeouts.deadline(&site.stage);
        let mut board = self.shared.board();
        let entry = board.sites.entry(site);
        let number = entry.index() as u32;
        entry.or_insert(Record { deadline, ..Record::default() });
        (number, deadline.is_some())
    }

    pub fn add_page(&self, page: Page) {
        let mut board = self.shared.board();
        board.sightings.extend(std::iter::repeat_n(None, page.len() / 2));
        board.pages.push(page);
    }

    pub fn set_awake(&self, awake: bool) {
        self.shared.awake.store(awake, Relaxed);
        self.shared.woken.notify_one();
    }

    /// How long calls to the site have been seen in flight.
    pub fn sampled(&self, site: u32) -> Duration {
        self.shared.board().sites[site as usize].sampled
    }

    /// No page is read once this returns. Timings stay readable.
    pub fn stop(&mut self) {
        self.shared.board().pages.clear();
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

impl Board {
    /// A call's age counts from its first sighting, so a deadline never fires early.
    fn sample(&mut self, now: Instant, elapsed: Duration) -> Vec<Alarm> {
        let slots = self
            .pages
            .iter()
            .flat_map(|page| page.chunks_exact(2))
            .map(|slot| (slot[0].load(Relaxed), slot[1].load(Relaxed)));
        let mut alarms = Vec::new();
        let mut newest_ticket = 0;
        for (slot, ((ticket, site), sighting)) in slots.zip(&mut self.sightings).enumerate() {
            newest_ticket = newest_ticket.max(ticket);
            let Some((site, record)) = self.sites.get_index_mut(site as usize).filter(|_| ticket != 0) else {
                continue;
            };
            if sighting.is_some_and(|seen| seen.ticket != ticket) {
                *sighting = None;
            }
            let seen = sighting.get_or_insert(Sighting { ticket, since: now, expired: false });
            record.sampled += elapsed;
            match record.deadline {
                Some((deadline, option)) if !seen.expired && now - seen.since >= deadline => {
                    seen.expired = true;
                    alarms.push(Alarm::Expired {
                        slot,
                        ticket,
                        newest: false,
                        diagnostic: site.expired(deadline, option),
                    });
                }
                _ if !record.called_slow && now - seen.since >= SLOW => {
                    record.called_slow = true;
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
        self.sign(
            Diagnostic::error(Code::Timeout, message)
                .help(format!("Find what it waits for, or raise the `createHost` option `{option}`.")),
        )
    }

    fn slow(&self) -> Diagnostic {
        let message = format!("{} is slow: it has spent over {} s in {}", self.name, SLOW.as_secs(), self.activity());
        self.sign(
            Diagnostic::warning(Code::Slow, message).help("Unless it is waiting for a person, find what holds it up."),
        )
    }

    fn activity(&self) -> String {
        match self.stage.as_str() {
            stage @ ("import" | "factory") => format!("its {stage}"),
            hook => format!("its \"{hook}\" hook"),
        }
    }

    fn sign(&self, diagnostic: Diagnostic) -> Diagnostic {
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
        let (tell, told) = std::sync::mpsc::channel();
        let raise = move |alarm| match alarm {
            Alarm::Failed { diagnostic } => _ = tell.send(diagnostic.message),
            _ => panic!("on purpose"),
        };
        let watchdog = Watchdog::start(Timeouts { hook: Some(1.0), ..Timeouts::default() }, raise).unwrap();
        watchdog.site(Site { plugin: "a".into(), name: "a".into(), file: None, stage: "shell.env".into() });
        page_of(&watchdog)[0].store(1, Relaxed);
        watchdog.set_awake(true);
        assert_eq!(told.recv_timeout(Duration::from_secs(20)).unwrap(), "the watchdog panicked: on purpose");
    }

    #[test]
    fn a_call_expires_once_and_only_while_its_ticket_stays() {
        let watchdog = Watchdog::start(Timeouts { hook: Some(100.0), ..Timeouts::default() }, |_| {}).unwrap();
        let page = page_of(&watchdog);
        watchdog.site(Site { plugin: "a".into(), name: "a".into(), file: None, stage: "shell.env".into() });
        let start = Instant::now();
        let alarms = [(1, 0), (1, 99), (2, 150), (2, 249), (2, 250), (2, 400), (0, 900)].map(|(ticket, ms)| {
            page[0].store(ticket, Relaxed);
            watchdog.shared.board().sample(start + Duration::from_millis(ms), TICK).len()
        });
        assert_eq!(alarms, [0, 0, 0, 0, 1, 0, 0]);
        assert_eq!(watchdog.sampled(0), 6 * TICK);
    }
}
