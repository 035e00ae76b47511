//! Works out the permissions that a tool call needs, and truncates long output.

mod bash;
mod exclusions;
mod limited_files;
mod mapping;
pub mod output;
mod shell_files;

pub use mapping::{Args, Mapped, Mapping, main_argument};
pub use shell_files::Finding;

use crate::config::wildcard::{Subject, Wildcard};
use crate::permission::{EXTERNAL, Need, Ruleset};

/// The permission that OpenCode checks for a tool of this name.
pub fn permission_of(tool: &str) -> &str {
    match tool {
        "write" | "patch" | "apply_patch" | "multiedit" => "edit",
        "list_mcp_resources" | "list_mcp_resource_templates" | "read_mcp_resource" => "read",
        _ => tool,
    }
}

/// A rule on the tool's own name also applies. The permission `*` is skipped, as it was applied to `needs`.
pub fn own_name_need(tool: &str, needs: &[Need], rules: &Ruleset) -> Option<Need> {
    if needs.iter().any(|need| need.permission == tool) {
        return None;
    }
    let main_need = needs.iter().rfind(|need| need.permission != EXTERNAL && !need.patterns.is_empty());
    let mut need = main_need.cloned().unwrap_or_else(|| Need { patterns: vec!["*".into()], ..Need::default() });
    need.patterns
        .retain(|pattern| rules.decide(tool, pattern).rule.is_some_and(|rule| !rule.permission.is_catch_all()));
    if need.patterns.is_empty() {
        return None;
    }
    Some(Need { permission: tool.into(), ..need })
}

/// Whether a model is told of a tool. `declared` is the permissions that every call needs, if it lists them.
pub fn is_visible(tool: &str, declared: Option<&[String]>, rules: &Ruleset) -> bool {
    let needs_banned_permission = match declared {
        Some(permissions) => permissions.iter().any(|permission| rules.blanket_denial(permission).is_some()),
        None => rules.blanket_denial(permission_of(tool)).is_some(),
    };
    !needs_banned_permission && rules.blanket_denial(tool).is_none_or(|rule| rule.permission.is_catch_all())
}

/// Whether a prompt's switches leave a tool on. The last switch that names the tool, or its permission, decides.
pub fn is_switched_on(tool: &str, switches: &[(String, bool)]) -> bool {
    let names = [tool, permission_of(tool)].map(Subject::new);
    let applies = |key: &str| names.iter().any(|name| Wildcard::new(key).matches(name));
    switches.iter().rfind(|(key, _)| applies(key)).is_none_or(|(_, on)| *on)
}
