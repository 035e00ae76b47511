//! The core of opencode-plugin-host. It decides; JavaScript runs plugin code.
//!
//! The core takes its directory, home and variables as arguments ([`project::environment::Environment`]), never prints, and needs no Node.
//! A start goes through [`config`], [`discovery`] and [`install`] to a plan. JavaScript imports what the plan names,
//! and [`hooks`] orders the hooks that come of it.

#[cfg(feature = "binding")]
pub mod binding;
pub mod config;
pub mod diagnostic;
pub mod discovery;
pub mod document;
pub mod files;
#[cfg(test)]
mod generate;
pub mod hooks;
pub mod install;
pub mod permission;
pub mod policy;
pub mod process;
pub mod project;
pub mod search;
mod shell;
pub mod skill;
pub mod storage;
pub mod syntax;
pub mod tool;
pub mod watch;

/// Property tests repeat exactly. `PROPTEST_CASES` and `PROPTEST_RNG_SEED` turn them into a long search.
#[cfg(test)]
fn seeded() -> proptest::test_runner::Config {
    use proptest::test_runner::{Config, RngSeed};
    let config = Config::default();
    let rng_seed = if config.rng_seed == RngSeed::Random { RngSeed::Fixed(1) } else { config.rng_seed };
    Config { rng_seed, failure_persistence: None, ..config }
}
