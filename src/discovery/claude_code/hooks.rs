//! Flattens the `hooks` of a settings file or a plugin into a list of handlers.

use serde_json::{Value as Json, json};

use super::reader::{Reader, misspelt_key, text, wrong_type};
use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, typo};
use crate::document::tree::{Node, Value};

/// The supported events, each with the hook point at which it can refuse something.
const EVENTS: [(&str, Option<&str>); 14] = [
    ("Notification", None),
    ("PermissionRequest", Some("permission.ask")),
    ("PostCompact", None),
    ("PostToolUse", Some("tool.execute.after")),
    ("PostToolUseFailure", None),
    ("PreCompact", None),
    ("PreToolUse", Some("tool.execute.before")),
    ("SessionEnd", None),
    ("SessionStart", None),
    ("Stop", None),
    ("SubagentStart", None),
    ("SubagentStop", None),
    ("UserPromptExpansion", Some("command.execute.before")),
    ("UserPromptSubmit", Some("chat.message")),
];

/// Claude Code has these too. They are no misspellings of the events above.
const SIMILAR_EVENTS: [&str; 3] = ["PermissionDenied", "PostToolBatch", "StopFailure"];

pub fn read(hooks: &Node, reader: &mut Reader) -> Vec<Json> {
    if hooks.as_map().is_none() {
        reader.fail(wrong_type(hooks, "`hooks`", "an object of events"));
    }
    let mut handlers = Vec::new();
    for (written, groups) in hooks.entries() {
        let Some((event, guarded)) = event_named(written) else {
            reader.unsupported(&groups.origin, &format!("the event {written}"), "its hooks never run");
            continue;
        };
        reader.guarded.extend(guarded);
        let is_list = matches!(groups.value, Value::List(_));
        for group in if is_list { groups.items() } else { std::slice::from_ref(groups) } {
            let listed = group.get("hooks").filter(|list| matches!(list.value, Value::List(_)));
            for handler in listed.map_or(std::slice::from_ref(group), Node::items) {
                let problem = if event != written {
                    Some(format!("the event {written}, which may be meant as {event},"))
                } else if !is_list || listed.is_none() {
                    Some(format!("a {event} entry that is not a list of `matcher` and `hooks`"))
                } else {
                    unsupported_part(event, group, handler)
                };
                if let Some(problem) = &problem {
                    if guarded.is_some() && event != "PostToolUse" {
                        let message = format!("{problem} is not supported, so what the hook would check is refused");
                        let error = Diagnostic::error(Code::Unsupported, message).at(&handler.origin);
                        reader.warnings.push(error.help("Correct the hook, or remove it."));
                    } else {
                        reader.unsupported(&handler.origin, problem, "the hook never runs");
                    }
                }
                let cited = handler.origin.cite();
                handlers.push(json!({
                    "event": event,
                    "matcher": text(group, "matcher").unwrap_or_default(),
                    "handler": if handler.as_map().is_some() { json!(handler) } else { json!({}) },
                    "unsupported": problem,
                    "file": cited.file,
                    "line": cited.line,
                }));
            }
        }
    }
    handlers
}

/// Events that are written beside `hooks`, or under a misspelling of it, would silently never run.
pub fn misplaced_hooks(file: &Node) -> Option<Diagnostic> {
    let beside = file.entries().find(|(key, _)| EVENTS.iter().any(|(event, _)| event == key));
    match beside {
        Some((event, node)) => Some(wrong_type(node, &format!("`{event}`"), "inside `hooks`")),
        None => misspelt_key(file, &["hooks"]),
    }
}

fn event_named(written: &str) -> Option<(&'static str, Option<&'static str>)> {
    let find = |name: &str| EVENTS.into_iter().find(|(event, _)| *event == name);
    if SIMILAR_EVENTS.contains(&written) {
        return None;
    }
    find(written).or_else(|| find(typo::closest(written, EVENTS.iter().map(|(event, _)| *event), str::to_lowercase)?))
}

fn unsupported_part(event: &str, group: &Node, handler: &Node) -> Option<String> {
    let required = match text(handler, "type") {
        Some("command") => "command",
        Some("http") => "url",
        Some(other) => return Some(format!("a {event} hook of the type `{other}`")),
        None => "type",
    };
    if text(handler, required).is_none() {
        return Some(format!("a {event} hook with no `{required}`"));
    }
    let is_text = |node: &Node| node.as_str().is_some();
    let is_text_list = |node: &Node| matches!(node.value, Value::List(_)) && node.items().iter().all(is_text);
    let shapes = [
        ("matcher", group.get("matcher").is_none_or(is_text)),
        ("if", handler.get("if").is_none_or(is_text)),
        ("args", handler.get("args").is_none_or(is_text_list)),
    ];
    let (key, _) = shapes.into_iter().find(|(_, is_right)| !is_right)?;
    Some(format!("a {event} hook whose `{key}` has the wrong type"))
}
