//! Reports misspelt config keys. Unknown keys are allowed, so a typo would otherwise silently drop plugins or rules.

use super::{Config, permission_names};
use crate::diagnostic::code::Code;
use crate::diagnostic::typo;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::tree::{Node, Value};

/// Short keys such as `mode` are left out: OpenCode has other keys that are as close to them as a typo.
const TOP_LEVEL: &[&str] = &["agent", "command", "instructions", "permission", "plugin", "policies", "skills"];
const VERSION_2: &[&str] = &["agents", "commands", "permissions", "plugins"];
/// Where other agents list their MCP servers.
const FOREIGN_MCP_KEYS: &[&str] = &["mcpServers", "mcp_servers", "context_servers"];

impl Config {
    /// Warns of each misspelt key of a config file, and refuses the calls that the rules under it were meant for.
    pub(super) fn check_keys(&mut self, layer: &Node) {
        for (key, node) in layer.entries().filter(|(key, _)| !VERSION_2.contains(key)) {
            let meant = misspelling_of(key, TOP_LEVEL).or_else(|| is_misspelt_tools(key, node).then_some("tools"));
            let Some(meant) = meant else { continue };
            let warning = Diagnostic::warning(Code::ConfigKey, no_effect(key)).at(&node.origin).help(rename(meant));
            match meant {
                "permission" | "policies" | "tools" if has_restriction(node) => {
                    self.unreadable_rules = Some(warning.clone())
                }
                // Any plugin in the list may be a guard.
                "plugin" if !node.items().is_empty() => self.unreadable_rules = Some(warning.clone()),
                "agent" => {
                    let limited = node.entries().filter(|(_, agent)| has_restriction(agent));
                    self.unreadable_agents.extend(limited.map(|(name, _)| (name.to_owned(), warning.clone())));
                }
                _ => {}
            }
            self.diagnostics.push(warning);
        }
        for (key, node) in layer.entries().filter(|(key, _)| FOREIGN_MCP_KEYS.contains(key)) {
            let help = r#"Move its servers to `mcp`, as in "db": { "type": "local", "command": ["node", "db.js"] }."#;
            self.diagnostics.push(Diagnostic::warning(Code::ConfigKey, no_effect(key)).at(&node.origin).help(help));
        }
        for (key, node) in
            layer.entries().filter(|(key, node)| permission_names::is_built_in(key) && has_rule_action(node))
        {
            let fault =
                Diagnostic::error(Code::ConfigKey, no_effect(key)).at(&node.origin).help("Move it under `permission`.");
            self.unreadable_rules = Some(fault.clone());
            self.diagnostics.push(fault);
        }
        if let Err(fault) = check_rule_names(layer) {
            self.unreadable_rules = Some(fault.clone());
            self.diagnostics.push(fault);
        }
    }
}

/// Fails if the agent has rules under a key that is not read.
pub fn check_agent(agent: &Node) -> Result<()> {
    for (key, node) in agent.entries() {
        let is_version2 = key == "permissions" && matches!(node.value, Value::List(_));
        let help = if !is_version2 && misspelling_of(key, &["permission"]).is_some() {
            rename("permission")
        } else if is_misspelt_tools(key, node) {
            rename("tools")
        } else if key == "disallowedTools" {
            "Deny each of these tools under `permission`.".into()
        } else if permission_names::is_built_in(key) && has_rule_action(node) {
            "Indent it under `permission`.".into()
        } else {
            continue;
        };
        return Err(Diagnostic::error(Code::ConfigKey, no_effect(key)).at(&node.origin).help(help));
    }
    check_rule_names(agent)
}

/// A pattern in the place of a tool's name, such as `Bash(rm *)`, `*.pem` or `edit,write`, matches no tool.
pub fn check_rule_names(owner: &Node) -> Result<()> {
    let is_pattern = |name: &str| {
        name.ends_with(')')
            || name.contains(" *")
            || name.contains([',', '|'])
            || name.trim_start_matches(['*', '/']).starts_with('.')
    };
    let mut rules = owner.get("permission").into_iter().flat_map(Node::entries);
    match rules.find(|(name, node)| is_pattern(name) && has_restriction(node)) {
        Some((name, node)) => {
            Err(Diagnostic::error(Code::PermissionName, format!("\"{name}\" is not the name of a tool"))
                .at(&node.origin)
                .help(
                    r#"Give each tool a key of its own, with its patterns under it, as in "bash": { "rm *": "deny" }."#,
                ))
        }
        None => Ok(()),
    }
}

fn misspelling_of(key: &str, known: &[&'static str]) -> Option<&'static str> {
    typo::closest(key, known.iter().copied(), str::to_lowercase).filter(|meant| *meant != key)
}

fn is_misspelt_tools(key: &str, node: &Node) -> bool {
    let switches_off = node.entries().any(|(_, switch)| matches!(switch.value, Value::Bool(false)));
    switches_off && misspelling_of(key, &["tools"]).is_some()
}

fn has_rule_action(node: &Node) -> bool {
    let is_action = |node: &Node| matches!(node.as_str(), Some("ask" | "deny"));
    is_action(node) || node.entries().any(|(_, action)| is_action(action))
}

/// Whether a value holds an `ask`, a `deny` or a `false` at any depth.
fn has_restriction(node: &Node) -> bool {
    match &node.value {
        Value::Text(text) => text == "ask" || text == "deny",
        Value::Bool(is_on) => !is_on,
        Value::List(items) => items.iter().any(has_restriction),
        Value::Map(entries) => entries.values().any(has_restriction),
        _ => false,
    }
}

fn no_effect(key: &str) -> String {
    format!("`{key}` is not a config key, so it has no effect")
}

fn rename(meant: &str) -> String {
    format!("Rename it to `{meant}`.")
}
