//! Finds the keys of an MCP server that are written as in other programs, and that OpenCode does not read.

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::document::tree::{Node, Value};

/// Turns off each server that its author meant to turn off, and warns of the keys to correct.
pub fn check(layer: &mut Node, warnings: &mut Vec<Diagnostic>) {
    let Some(servers) = layer.get_mut("mcp").and_then(Node::as_map_mut) else { return };
    for (name, server) in servers {
        let switch = server.entries().find(|(key, value)| is_miswritten_off_switch(key, value));
        if let Some((key, origin)) = switch.map(|(key, value)| (key.to_owned(), value.origin.clone())) {
            let message = format!("`{key}` is taken to turn the MCP server {name} off");
            warnings.push(Diagnostic::warning(Code::ConfigKey, message).at(&origin).help(r#"Write "enabled": false."#));
            server.set("enabled", Node::new(Value::Bool(false), &origin));
        }
        if let Some(variables) = server.get("env") {
            let message = format!("`env` is not a key of an MCP server, so {name} does not get these variables");
            let warning = Diagnostic::warning(Code::ConfigKey, message).at(&variables.origin);
            warnings.push(warning.help("Rename it to `environment`."));
        }
    }
}

fn is_miswritten_off_switch(key: &str, value: &Node) -> bool {
    let flag = match &value.value {
        Value::Bool(_) if key == "enabled" => return false,
        Value::Bool(flag) => Some(*flag),
        Value::Text(text) => text.to_lowercase().parse().ok(),
        _ => None,
    };
    matches!(
        (key.to_lowercase().as_str(), flag),
        ("enable" | "enabled", Some(false)) | ("disable" | "disabled", Some(true))
    )
}
