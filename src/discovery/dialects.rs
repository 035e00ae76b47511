//! The discovery modules of plugin formats that keep their own files. OpenCode's two formats share one config, so
//! `listing` finds both.

use serde_json::Value as Json;

use super::dialect::Discovery;
use crate::project::environment::Environment;

/// In load order. A format is registered here and in `js/dialects/index.ts`, under the same name.
const DIALECTS: &[&dyn Discovery] = &[&super::claude_code::ClaudeCode];

/// The dialects whose host option is set, each with that option's value.
pub fn enabled(environment: &Environment) -> impl Iterator<Item = (&'static dyn Discovery, &Json)> {
    DIALECTS.iter().filter_map(move |dialect| Some((*dialect, environment.dialects.as_ref()?.get(dialect.name())?)))
}
