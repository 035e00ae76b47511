//! Decides which plugins are called for each hook, in what order and under which deadline. JavaScript makes the calls.

pub mod points;
pub mod watchdog;

use std::time::Duration;

use indexmap::IndexMap;
use points::Role;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use watchdog::{Site, Watchdog};

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;

/// In milliseconds.
#[derive(Clone, Copy, Debug, Default, Deserialize, TS)]
#[ts(optional_fields)]
pub struct Timeouts {
    pub load: Option<f64>,
    pub hook: Option<f64>,
    pub close: Option<f64>,
}

impl Timeouts {
    /// Returns the deadline and the name of the option that sets it. `stage` is a hook, `import` or `factory`. A hook
    /// may be waiting for a person, so by default it has no deadline.
    pub fn deadline(&self, stage: &str) -> Option<(Duration, &'static str)> {
        let (milliseconds, option) = match stage {
            "import" | "factory" | "config" => (self.load.unwrap_or(30_000.0), "timeouts.load"),
            "event" => return None,
            "dispose" | "close" => (self.close.unwrap_or(5_000.0), "timeouts.close"),
            _ => (self.hook?, "timeouts.hook"),
        };
        Some((Duration::try_from_secs_f64(milliseconds / 1000.0).ok()?, option))
    }

    /// How long an isolated child may block its thread, in milliseconds. Every plugin waits meanwhile, so there is a
    /// limit even when hooks have none.
    pub fn blocking_limit(&self) -> Option<f64> {
        let milliseconds = self.hook.unwrap_or(30_000.0);
        Duration::try_from_secs_f64(milliseconds / 1000.0).is_ok().then_some(milliseconds)
    }
}

/// When a plugin's hooks run. Every chain follows this order, and load order within a phase.
#[derive(Clone, Copy, Debug, Deserialize, Eq, Ord, PartialEq, PartialOrd, TS)]
#[serde(rename_all = "lowercase")]
pub enum Phase {
    /// Stand-ins for guards that did not load. They refuse a call before any other hook has run.
    Suspended,
    /// The `plugins` option.
    Agent,
    /// OpenCode's plugins, from the config and the plugin folders.
    Discovered,
    /// Plugins that were written for another program.
    Foreign,
    /// The `enforce.plugins` option, which sees what all others have left.
    Enforce,
}

/// The object that one factory returned.
#[derive(Debug, Deserialize, TS)]
#[ts(optional_fields)]
pub struct Registration {
    pub plugin: String,
    pub name: String,
    pub file: Option<String>,
    pub phase: Phase,
    /// Each key that has a value, with the `typeof` that value.
    pub keys: IndexMap<String, String>,
}

#[derive(Debug, Serialize, TS)]
pub struct Chain {
    pub role: Role,
    pub timed: bool,
    /// In call order: the index of a registration, and the site that the watchdog knows it by.
    pub steps: Vec<(usize, u32)>,
    /// How many of the steps come before those of [`Phase::Enforce`].
    pub unenforced: usize,
}

#[derive(Debug, Default, Serialize, TS)]
pub struct Compiled {
    pub chains: IndexMap<String, Chain>,
    /// For each registration, its keys that belong to the `Hooks` type.
    pub hooks: Vec<Vec<String>>,
    pub diagnostics: Vec<Diagnostic>,
}

/// Builds the chain of each hook. A function under an unknown key gets a chain too, so that the embedding program can
/// trigger hooks of its own.
pub fn compile(registrations: &[Registration], watchdog: &Watchdog) -> Compiled {
    let mut compiled = Compiled { hooks: vec![Vec::new(); registrations.len()], ..Compiled::default() };
    let mut ordered_registrations: Vec<_> = registrations.iter().enumerate().collect();
    ordered_registrations.sort_by_key(|(_, registration)| registration.phase);
    for (index, Registration { plugin, name, file, phase, keys }) in ordered_registrations {
        let mut known_keys = Vec::new();
        for (key, kind) in keys {
            let mut warn = |code, problem: String, help: String| {
                let warning = Diagnostic::warning(code, format!("{name} registers \"{key}\", {problem}")).help(help);
                compiled.diagnostics.push(Diagnostic { file: file.clone(), ..warning.in_plugin(plugin, "factory") });
            };
            let role = points::role(key);
            let expected = if role == Some(Role::Entry) { "object" } else { "function" };
            if role.is_none()
                && let Some(correction) = points::correction(key)
            {
                warn(Code::HookUnknown, "which is not a hook and is never called".into(), correction);
            }
            if kind != expected {
                if role.is_some() {
                    warn(
                        Code::HookInvalid,
                        format!("but its type is {kind}, so it is ignored"),
                        format!("Its type must be {expected}."),
                    );
                }
                continue;
            }
            if role.is_some() {
                known_keys.push(key.clone());
            }
            let (site, timed) = watchdog.site(Site {
                plugin: plugin.clone(),
                name: name.clone(),
                file: file.clone(),
                stage: key.clone(),
            });
            let chain = compiled.chains.entry(key.clone()).or_insert(Chain {
                role: role.unwrap_or(Role::Chain),
                timed,
                steps: Vec::new(),
                unenforced: 0,
            });
            chain.steps.push((index, site));
            if *phase != Phase::Enforce {
                chain.unenforced += 1;
            }
        }
        compiled.hooks[index] = known_keys;
    }
    compiled
}
