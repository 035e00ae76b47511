//! Converts OpenCode 2's config keys into version 1's. Where both set the same thing, version 2 wins.
//!
//! Only `permissions` stays as it is, since the order of a list cannot be kept in a map.

mod providers;

use super::schema::Shape::{self, Any, Bool, Count, Either, Fields, Having, List, Record, Text, Word};
use super::schema::{RULE_KEYS, RULES};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::document::tree::{Node, Value};

const POLICIES: Shape =
    List(&Having(RULE_KEYS, &Fields(&[("action", Text), ("resource", Text), ("effect", Word(&["allow", "deny"]))])));
const MODEL: Shape = Either(&Text, &Fields(&[("providerID", Text), ("model", Text), ("variant", Text)]));
const OAUTH_KEYS: [(&str, &str); 5] = [
    ("client_id", "clientId"),
    ("client_secret", "clientSecret"),
    ("callback_port", "callbackPort"),
    ("redirect_uri", "redirectUri"),
    ("auth_server_metadata_url", "authServerMetadataUrl"),
];
pub const AGENT: Shape =
    Fields(&[("system", Text), ("model", MODEL), ("steps", Count), ("disabled", Bool), ("permissions", RULES)]);

pub const CONFIG: Shape = Fields(&[
    ("plugins", List(&Either(&Text, &Having(&["package"], &Fields(&[("package", Text), ("options", Record(&Any))]))))),
    ("permissions", RULES),
    ("policies", POLICIES),
    ("experimental", Either(&Fields(&[("policies", POLICIES)]), &Any)),
    ("agents", Record(&AGENT)),
    ("commands", Record(&Fields(&[("model", MODEL), ("subagent", Bool)]))),
]);

pub fn layer(config: &mut Node) {
    convert_section(config, "agents", "agent", |node| {
        rename(node, "system", "prompt");
        agent(node);
    });
    convert_section(config, "commands", "command", command);
    convert_section(config, "providers", "provider", providers::convert);
    model(config, false);
    // `buffer` stays too, because `reserved` counts only for a model that has an input limit.
    if let Some(compaction) = config.get_mut("compaction")
        && let Some(tokens) = compaction.get("buffer").filter(|buffer| is_number(buffer))
    {
        compaction.set("reserved", tokens.clone());
    }
    rename(config, "snapshots", "snapshot");
    mcp(config);
}

/// Removes a `compaction.buffer` that is neither a count nor a percentage. OpenCode 2 also goes on without it.
pub fn drop_invalid_buffer(config: &mut Node) -> Option<Diagnostic> {
    let compaction = config.get_mut("compaction")?;
    let buffer = compaction.get("buffer")?;
    let percent = buffer.as_str().and_then(|text| text.strip_suffix('%')?.parse::<f64>().ok());
    if is_number(buffer) || percent.is_some_and(|percent| (1.0..100.0).contains(&percent)) {
        return None;
    }
    let warning = Diagnostic::warning(Code::ConfigType, "`compaction.buffer` is not valid, so it has no effect");
    let help = r#"Write a number of tokens, or a share of the context from "1%" to "99%"."#;
    Some(warning.at(&compaction.take("buffer")?.origin).help(help))
}

fn mcp(config: &mut Node) {
    let Some(mcp) = config.get_mut("mcp") else { return };
    // In version 1, a server may have any name.
    let mut take_section = |key| mcp.get(key).is_some_and(is_section).then(|| mcp.take(key)).flatten();
    let timeouts = take_section("timeout");
    for (name, mut server) in take_section("servers").into_iter().flat_map(into_entries) {
        mcp_server(&mut server, timeouts.as_ref());
        mcp.set(&name, server);
    }
    // The shared timeout also applies to the servers of other config files.
    if let Some(timeout) = timeouts.as_ref().and_then(|timeouts| timeouts.get("execution")) {
        merge_at_key(config, "experimental", Node::map([("mcp_timeout", timeout.clone())], &timeout.origin));
    }
}

/// Version 2's `skills` lists add up, whereas version 1's `skills.paths` replace each other.
pub fn append_skills(earlier: &[Node], layer: &mut Node) {
    let Some(Node { value: Value::List(own), .. }) = layer.get_mut("skills") else { return };
    let is_repeated = |path: &Node| own.iter().any(|each| each.as_str() == path.as_str());
    let inherited: Vec<_> = earlier.iter().filter(|path| !is_repeated(path)).cloned().collect();
    own.splice(0..0, inherited);
}

/// The names of the servers that `layer` defines in full under `mcp.servers`. Call this before converting the layer.
pub fn whole_servers(layer: &Node) -> Vec<String> {
    let servers = layer.get("mcp").and_then(|mcp| mcp.get("servers")).filter(|servers| is_section(servers));
    let whole = servers.into_iter().flat_map(Node::entries).filter(|(_, server)| server.get("type").is_some());
    whole.map(|(name, _)| name.to_owned()).collect()
}

/// Removes the earlier definitions of the named servers. Version 2 replaces a server instead of merging it, so it
/// inherits neither `enabled` nor secret headers.
pub fn drop_replaced_servers(earlier: &mut Node, layer: &Node, names: &[String]) {
    // A project that is not trusted has lost its `mcp` by now, and replaces nothing.
    let (Some(servers), Some(_)) = (earlier.get_mut("mcp"), layer.get("mcp")) else { return };
    for name in names {
        servers.take(name);
    }
}

/// Converts the version 2 keys of an agent. All frontmatter goes through this, since it does not state its version.
pub fn agent(agent: &mut Node) {
    rename(agent, "disabled", "disable");
    model(agent, true);
    for (key, node) in
        agent.take("request").and_then(|mut request| request.take("body")).into_iter().flat_map(into_entries)
    {
        match &*key {
            "temperature" | "top_p" => agent.set(&key, node),
            _ => agent.merge(Node::map([("options", Node::map([(&*key, node)], &agent.origin))], &agent.origin)),
        }
    }
}

pub fn command(command: &mut Node) {
    rename(command, "subagent", "subtask");
    model(command, true);
}

/// Appends `layer`'s rule lists to those of `earlier`. Its version 1 rules are appended too, so that they win.
pub fn append_rules(earlier: &Node, layer: &mut Node) {
    append_rule_list(earlier, layer);
    for (name, agent) in layer.get_mut("agent").and_then(Node::as_map_mut).into_iter().flatten() {
        if let Some(earlier_agent) = earlier.get("agent").and_then(|agents| agents.get(name)) {
            append_rule_list(earlier_agent, agent);
        }
    }
}

fn append_rule_list(earlier: &Node, parent: &mut Node) {
    let Some(list) = earlier.get("permissions") else { return };
    let mut rules = list.items().to_vec();
    for (name, patterns) in parent.get("permission").into_iter().flat_map(Node::entries) {
        for (pattern, effect) in patterns.as_str().map(|_| ("*", patterns)).into_iter().chain(patterns.entries()) {
            let action = Node::text(name, &effect.origin);
            let resource = Node::text(pattern, &effect.origin);
            rules.push(Node::map(
                [("action", action), ("resource", resource), ("effect", effect.clone())],
                &effect.origin,
            ));
        }
    }
    rules.extend_from_slice(parent.get("permissions").map_or(&[], Node::items));
    parent.set("permissions", Node::new(Value::List(rules), &list.origin));
}

fn convert_section(config: &mut Node, version2_key: &str, version1_key: &str, convert: impl Fn(&mut Node)) {
    let Some(mut section) = config.get(version2_key).filter(|node| node.as_map().is_some()).cloned() else { return };
    section.as_map_mut().into_iter().flatten().for_each(|(_, node)| convert(node));
    config.take(version2_key);
    config.merge(Node::map([(version1_key, section)], &config.origin));
}

fn merge_at_key(parent: &mut Node, key: &str, section: Node) {
    let origin = section.origin.clone();
    parent.merge(Node::map([(key, section)], &origin));
}

fn mcp_server(server: &mut Node, shared: Option<&Node>) {
    if let Some(disabled) = server.take("disabled") {
        server.set("enabled", Node::new(Value::Bool(!disabled.is_true()), &disabled.origin));
    }
    let own = server.get("timeout").is_some_and(|node| !is_number(node)).then(|| server.take("timeout")).flatten();
    let timeout = |key| own.iter().chain(shared).find_map(|timeouts| timeouts.get(key));
    // The host has one limit for starting a server and listing its tools.
    if let Some(startup) = timeout("startup").into_iter().chain(timeout("catalog")).max_by_key(|node| node.as_u64()) {
        server.set("startup_timeout", startup.clone());
    }
    if let Some(execution) = timeout("execution") {
        server.set("timeout", execution.clone());
    }
    if let Some(oauth) = server.get_mut("oauth").filter(|oauth| oauth.as_map().is_some()) {
        for (version2_key, version1_key) in OAUTH_KEYS {
            rename(oauth, version2_key, version1_key);
        }
    }
}

/// Converts a `model` that is written as `provider/model#variant`, or as an object with those three fields.
fn model(parent: &mut Node, keeps_variant: bool) {
    let Some(node) = parent.get("model").cloned() else { return };
    let field = |key| node.get(key).and_then(Node::as_str);
    let (name, variant) =
        match (node.as_str().and_then(|text| text.split_once('#')), field("providerID"), field("model")) {
            (Some((name, variant)), ..) => (name.to_owned(), Some(variant)),
            (_, Some(provider), Some(model)) => (format!("{provider}/{model}"), field("variant")),
            _ => return,
        };
    parent.set("model", Node::text(name, &node.origin));
    if keeps_variant && let Some(variant) = variant {
        parent.set("variant", Node::text(variant, &node.origin));
    }
}

fn rename(parent: &mut Node, version2_key: &str, version1_key: &str) {
    if let Some(node) = parent.take(version2_key) {
        parent.set(version1_key, node);
    }
}

fn into_entries(node: Node) -> impl Iterator<Item = (String, Node)> {
    if let Value::Map(map) = node.value { Some(map) } else { None }.into_iter().flatten()
}

fn is_number(node: &Node) -> bool {
    node.as_u64().is_some()
}

/// Tells version 2's `mcp.servers` and `mcp.timeout` from a version 1 server that happens to have such a name.
fn is_section(node: &Node) -> bool {
    node.as_map().is_some()
        && node.get("type").is_none_or(|kind| kind.as_str().is_none())
        && node.get("enabled").is_none()
}
