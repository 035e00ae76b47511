//! Exposes the matching of a Claude Code hook's `if` condition, which is written like a permission rule.

use napi_derive::napi;

use crate::discovery::claude_code::rules;

/// Whether the `if` of a Claude Code hook selects a call.
#[napi(catch_unwind)]
pub fn meets_condition(condition: String, tool: String, subject: String, directory: String, home: String) -> bool {
    rules::meets_condition(&condition, &tool, &subject, directory.as_ref(), home.as_ref())
}
