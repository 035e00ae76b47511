//! Reads OpenCode 2's `policies`, an administrator's restrictions. Each list is checked separately.

use std::path::Path;

use indexmap::IndexMap;

use super::rule::{Action, Author, Rule, expand_home, to_version1_name};
use crate::config::wildcard::{Subject, Wildcard};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::document::tree::Node;

const APPLIED: [&str; 5] = ["tool.use", "skill.use", "mcp.use", "plugin.use", "provider.use"];

struct Statement<'a> {
    action: &'a str,
    resource: &'a str,
    denies: bool,
    node: &'a Node,
}

fn statements(list: &Node) -> impl DoubleEndedIterator<Item = Statement<'_>> {
    list.items().iter().map(|node| {
        let text = |key| node.get(key).and_then(Node::as_str).unwrap_or_default();
        let (action, resource) = match (text("action"), text("resource").split_once(':')) {
            // The form that these three had before they were actions of their own.
            ("integration.use", Some(("mcp", name))) => ("mcp.use", name),
            ("integration.use", Some(("skill", name))) => ("skill.use", name),
            ("integration.use", Some(("plugin", name))) => ("plugin.use", name),
            (action, _) => (action, text("resource")),
        };
        Statement { action, resource, denies: text("effect") == "deny", node }
    })
}

/// Whether any policy list denies the use of this plugin, MCP server or provider.
pub fn forbids(lists: &[Node], action: &str, name: &str) -> bool {
    let is_about =
        |each: &Statement| each.action == action && Wildcard::new(each.resource).matches(&Subject::new(name));
    lists.iter().any(|list| statements(list).rfind(is_about).is_some_and(|last| last.denies))
}

/// Converts a list's statements about tools and skills into rules.
pub fn rules(list: &Node, home: &Path, warnings: &mut Vec<Diagnostic>) -> Vec<Rule> {
    let mut rules = Vec::new();
    let mut unapplied = IndexMap::new();
    for Statement { action, resource, denies, node } in statements(list) {
        let (permission, pattern) = match action {
            "tool.use" => resource.split_once(':').unwrap_or((resource, "*")),
            "skill.use" => ("skill", resource),
            _ if APPLIED.contains(&action) || !denies => continue,
            _ => {
                unapplied.entry(action).or_insert(node);
                continue;
            }
        };
        let name = Wildcard::new(to_version1_name(permission));
        let effect = if denies { Action::Deny } else { Action::Allow };
        let rule = Rule::new(name, expand_home(pattern, home), effect, Author::Config, Some(node.origin.clone()));
        rules.push(rule.marked_as_version2());
    }
    if let Some((_, first)) = unapplied.first() {
        let actions = unapplied.keys().copied().collect::<Vec<_>>().join("`, `");
        let warning = Diagnostic::warning(Code::Unsupported, format!("the policy on `{actions}` is not applied"));
        warnings.push(warning.at(&first.origin).help("The agent that embeds this host has to apply it."));
    }
    rules
}
