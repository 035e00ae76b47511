//! The table of hook points. `js/hooks/points.ts` has the types of the internal ones.

use serde::Serialize;
use ts_rs::TS;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Role {
    /// Subscribers run in turn on one output. A throw stops the chain and reaches the caller.
    Chain,
    /// Subscribers run in turn. A throw is reported, and the rest still run.
    Lifecycle,
    /// Subscribers are not awaited. A throw is reported.
    Broadcast,
    /// An object for the host or the agent to use, not a function to call.
    Entry,
}

/// Every key of OpenCode's published `Hooks` type.
pub const HOOKS: &[(&str, Role)] = &[
    ("auth", Role::Entry),
    ("chat.headers", Role::Chain),
    ("chat.message", Role::Chain),
    ("chat.params", Role::Chain),
    ("command.execute.before", Role::Chain),
    ("config", Role::Lifecycle),
    ("dispose", Role::Lifecycle),
    ("event", Role::Broadcast),
    ("experimental.chat.messages.transform", Role::Chain),
    ("experimental.chat.system.transform", Role::Chain),
    ("experimental.compaction.autocontinue", Role::Chain),
    ("experimental.provider.small_model", Role::Chain),
    ("experimental.session.compacting", Role::Chain),
    ("experimental.text.complete", Role::Chain),
    ("permission.ask", Role::Chain),
    ("provider", Role::Entry),
    ("shell.env", Role::Chain),
    ("tool", Role::Entry),
    ("tool.definition", Role::Chain),
    ("tool.execute.after", Role::Chain),
    ("tool.execute.before", Role::Chain),
];

/// OpenCode's documentation lists these events beside the hooks, so people use them as keys, where they never fire.
const EVENTS: &str = "command.executed file.edited file.watcher.updated installation.updated lsp.client.diagnostics \
    lsp.updated message.part.removed message.part.updated message.removed message.updated permission.asked \
    permission.replied permission.updated server.connected session.compacted session.created session.deleted \
    session.diff session.error session.idle session.status session.updated todo.updated tui.command.execute \
    tui.prompt.append tui.toast.show vcs.branch.updated";

/// The host's own hook points. Only dialects subscribe to them, and each is a [`Role::Chain`].
pub const INTERNAL_HOOKS: &[&str] = &[
    // A whole compaction request, before it is sent.
    "compaction.transform",
    // The HTTP request of a model's client, and its response.
    "http.request",
    "http.response",
    // The AI SDK's model for a name, before the agent is asked for it.
    "model.create",
    // The model that is to serve one request, before anything is built for it.
    "model.resolve",
    // A permission that the rules allow or ask about, before anybody is asked.
    "permission.evaluate",
    // Whether a model request that failed is sent again.
    "request.retry",
    // A whole model request, after the hooks on its parts.
    "request.transform",
    // A session that has been made as a fork of another.
    "session.fork",
    // The title of a new session, before a model is asked for it.
    "session.title",
    // The command of a `bash` call, before the rules see it.
    "shell.execute.before",
    // The error of a tool call that failed.
    "tool.execute.failed",
    // The list of all tools.
    "tools.transform",
    // A turn whose model has given its answer.
    "turn.ending",
];

pub fn role(key: &str) -> Option<Role> {
    match HOOKS.iter().find(|(name, _)| *name == key) {
        Some((_, role)) => Some(*role),
        None if INTERNAL_HOOKS.contains(&key) => Some(Role::Chain),
        None => None,
    }
}

/// The hook or event that a name is, or is probably meant to be.
pub fn meant(written: &str) -> Option<&'static str> {
    if INTERNAL_HOOKS.contains(&written) {
        return None;
    }
    let names = HOOKS.iter().map(|(name, _)| *name).chain(EVENTS.split_whitespace());
    crate::diagnostic::typo::closest(written, names, letters)
}

/// OpenCode 2's names for the hooks that can guard, with the host's hook that runs each.
const VERSION_2_GUARDS: [(&str, &str); 8] = [
    ("compaction", "compaction.transform"),
    ("context", "request.transform"),
    ("create.before", "shell.execute.before"),
    ("evaluate", "permission.evaluate"),
    ("execute.after", "tool.execute.after"),
    ("execute.before", "tool.execute.before"),
    // It can redact a request's body, so it guards the same calls as the hook on a whole request.
    ("http.request", "request.transform"),
    ("prompt", "chat.message"),
];

/// The host's hook that a name given to one of OpenCode 2's `hook` functions is probably meant to be.
pub fn meant_in_version2(written: &str) -> Option<&'static str> {
    let closest =
        |name| crate::diagnostic::typo::closest(name, VERSION_2_GUARDS.iter().map(|(name, _)| *name), letters);
    // The domain is sometimes repeated in the name, as in `session.hook("session.prompt")`.
    let guard = closest(written).or_else(|| closest(written.split_once('.')?.1));
    let hook = VERSION_2_GUARDS.iter().find(|(name, _)| Some(*name) == guard).map(|(_, hook)| *hook);
    hook.or_else(|| meant(written).filter(|name| role(name).is_some()))
}

fn letters(name: &str) -> String {
    name.to_lowercase().replace("experimental", "").replace(['.', '_', '-', ':'], "")
}

/// What to write instead, if an unknown key looks like a mistake for a hook or an event.
pub fn correction(key: &str) -> Option<String> {
    meant(key).map(|closest| match role(closest) {
        Some(_) => format!("Did you mean \"{closest}\"?"),
        None => {
            format!("\"{closest}\" is an event. Handle it in the `event` hook, where `event.type` is \"{closest}\".")
        }
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn near_misses_are_corrected_and_other_keys_left_alone() {
        for (key, expected) in [
            ("tool.excute.before", Some("mean \"tool.execute.before\"")),
            ("toolExecuteAfter", Some("mean \"tool.execute.after\"")),
            ("session.compacting", Some("mean \"experimental.session.compacting\"")),
            ("tools", Some("mean \"tool\"")),
            ("session.idle", Some("is an event")),
            ("name", None),
            ("agent", None),
            ("my.own.hook", None),
        ] {
            let correction = correction(key);
            assert!(
                expected.map_or(correction.is_none(), |text| correction.as_ref().is_some_and(|c| c.contains(text))),
                "{key}: {correction:?}"
            );
        }
    }
}
