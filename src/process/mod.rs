//! Threads and processes: background jobs, parallel work, large stacks, panics, and the end of an isolated child.

pub mod job;
#[cfg(windows)]
pub mod job_object;
#[cfg(unix)]
pub mod lifeline;
pub(crate) mod panic;
pub mod parallel;
#[cfg(windows)]
pub mod peer;
pub(crate) mod stack;
