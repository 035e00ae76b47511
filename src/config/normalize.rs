//! Rewrites shorthands and legacy fields into one standard form, and fills in defaults.

use super::schema::AGENT_FIELDS;
use crate::diagnostic::source::Origin;
use crate::document::tree::{Node, Value};
use crate::project::environment::Environment;

/// Normalizes one source before it is merged, so that its shorthands merge like their long forms.
pub fn layer(config: &mut Node) {
    if let Some(permission) = config.get_mut("permission") {
        expand_permission_shorthand(permission);
    }
    for section in ["agent", "mode"] {
        config.get_mut(section).and_then(Node::as_map_mut).into_iter().flatten().for_each(|(_, node)| agent(node));
    }
    if let Some(skills) = config.get_mut("skills").filter(|skills| matches!(skills.value, Value::List(_))) {
        let is_url =
            |item: &Node| item.as_str().is_some_and(|text| text.starts_with("http://") || text.starts_with("https://"));
        let (urls, paths) = skills.items().iter().cloned().partition(is_url);
        let list = |items| Node::new(Value::List(items), &skills.origin);
        *skills = Node::map([("paths", list(paths)), ("urls", list(urls))], &skills.origin);
    }
}

pub fn agent(agent: &mut Node) {
    let mut options = agent.get("options").cloned().unwrap_or_else(|| Node::map([], &agent.origin));
    for (key, node) in agent.entries().filter(|(key, _)| !AGENT_FIELDS.iter().any(|(known, _)| known == key)) {
        options.set(key, node.clone());
    }
    agent.set("options", options);
    if let Some(permission) = agent.get_mut("permission") {
        expand_permission_shorthand(permission);
    }
    merge_tools_into_permission(agent);
    if let (None, Some(steps)) = (agent.get("steps"), agent.get("maxSteps")) {
        agent.set("steps", steps.clone());
    }
}

/// Fills in defaults and converts legacy keys, once all sources are merged.
pub fn finish(config: &mut Node, environment: &Environment) {
    let default = Origin::named("the defaults");
    for section in ["agent", "mode", "command"] {
        if config.get(section).is_none() {
            config.set(section, Node::map([], &default));
        }
    }
    for (name, mode) in config.get("mode").cloned().iter().flat_map(Node::entries) {
        let mut agent = mode.clone();
        agent.set("mode", Node::text("primary", &mode.origin));
        config.merge(Node::map([("agent", Node::map([(name, agent)], &mode.origin))], &mode.origin));
    }
    if config.get("tools").is_some() {
        merge_tools_into_permission(config);
    }
    if let (None, Some(autoshare)) = (config.get("share"), config.get("autoshare").filter(|node| node.is_true())) {
        config.set("share", Node::text("auto", &autoshare.origin));
    }
    if config.get("username").is_none_or(|name| name.as_str() == Some("")) {
        config.set(
            "username",
            Node::text(environment.var("USER").or(environment.var("USERNAME")).unwrap_or("unknown"), &default),
        );
    }
}

/// A bare action stands for every permission.
pub fn expand_permission_shorthand(permission: &mut Node) {
    if permission.as_str().is_some() {
        *permission = Node::map([("*", permission.clone())], &permission.origin);
    }
}

fn merge_tools_into_permission(section_node: &mut Node) {
    let switches = section_node.get("tools").into_iter().flat_map(Node::entries).map(|(tool, switch)| {
        let permission = if matches!(tool, "write" | "patch") { "edit" } else { tool };
        (permission, Node::text(if switch.is_true() { "allow" } else { "deny" }, &switch.origin))
    });
    let mut permission =
        Node::map(switches, section_node.get("permission").map_or(&section_node.origin, |node| &node.origin));
    if let Some(written) = section_node.get("permission") {
        permission.merge(written.clone());
    }
    section_node.set("permission", permission);
}
