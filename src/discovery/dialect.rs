//! Defines the trait that each plugin format implements for discovery. `dialects` lists the implementations.

use std::path::PathBuf;

use serde_json::Value as Json;

use super::{Plan, Plugin};
use crate::diagnostic::Diagnostic;
use crate::project::Project;
use crate::project::environment::Environment;

pub trait Discovery {
    fn name(&self) -> &'static str;

    /// Reads the format's files. The project's own count only if `plan.trust` allows them.
    fn discover(&self, plan: &Plan, option: &Json) -> Discovered;

    /// The project's files that decide what would run. `trust` is asked again when one changes.
    fn project_files(&self, environment: &Environment, project: &Project, option: &Json) -> Vec<PathBuf>;
}

#[derive(Default)]
pub struct Discovered {
    pub plugins: Vec<Plugin>,
    /// The paths that were read or looked for, which hot reload watches.
    pub inputs: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
    /// By the plugin's spec, why a file that may hold rules cannot be read. Every tool call is then refused.
    pub unreadable_rules: Vec<(String, Diagnostic)>,
}
