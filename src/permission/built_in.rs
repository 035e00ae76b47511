//! Lists OpenCode's default rules and built-in agents. Rules that name a folder are added in `agents`.

use super::rule::Action::{self, Allow, Ask, Deny};
use super::rule::Rule;
use crate::config::wildcard::Wildcard;

/// Each row is `(permission, pattern, action)`.
pub type Table = &'static [(&'static str, &'static str, Action)];

pub const DEFAULTS: Table = &[
    ("*", "*", Allow),
    ("doom_loop", "*", Ask),
    ("question", "*", Deny),
    ("plan_enter", "*", Deny),
    ("plan_exit", "*", Deny),
    ("read", "*", Allow),
    ("read", "*.env", Ask),
    ("read", "*.env.*", Ask),
    ("read", "*.env.example", Allow),
];
const BUILD: Table = &[("question", "*", Allow), ("plan_enter", "*", Allow)];
const PLAN: Table = &[
    ("question", "*", Allow),
    ("plan_exit", "*", Allow),
    ("task", "general", Deny),
    ("edit", "*", Deny),
    ("edit", ".opencode/plans/*.md", Allow),
];
const EXPLORE: Table = &[
    ("*", "*", Deny),
    ("grep", "*", Allow),
    ("glob", "*", Allow),
    ("list", "*", Allow),
    ("bash", "*", Allow),
    ("webfetch", "*", Allow),
    ("websearch", "*", Allow),
    ("read", "*", Allow),
    ("read", "*.env", Ask),
    ("read", "*.env.*", Ask),
    ("read", "*.env.example", Allow),
];
/// Only an agent's own config can override what these agents deny. Top-level rules cannot.
pub const READ_ONLY_AGENTS: [&str; 2] = ["plan", "explore"];
const NOTHING: Table = &[("*", "*", Deny)];

/// Each row is `(name, mode, description, rules)`. Agents without a description are hidden.
pub const AGENTS: [(&str, &str, Option<&str>, Table); 7] = [
    ("build", "primary", Some("Does the work, with every tool that the rules allow."), BUILD),
    ("plan", "primary", Some("Plans the work, and edits nothing but its plans."), PLAN),
    ("general", "subagent", Some("Takes on research and tasks of several steps."), &[("todowrite", "*", Deny)]),
    ("explore", "subagent", Some("Searches and reads a codebase to answer questions about it."), EXPLORE),
    ("compaction", "primary", None, NOTHING),
    ("title", "primary", None, NOTHING),
    ("summary", "primary", None, NOTHING),
];

/// Returns a built-in agent's own system prompt. Agents without one use the embedding agent's prompt.
pub fn prompt(agent: &str) -> Option<&'static str> {
    Some(match agent {
        "explore" => {
            "You find things in a codebase. Search by name and by content, read what matters, and be as thorough as \
             you are asked to be. Change nothing. Answer with absolute paths and what you found there."
        }
        "compaction" => {
            "You write summaries of conversations between a user and an agent. Reply with the summary alone."
        }
        "title" => {
            "You name conversations. Reply with one line of at most 50 characters, in the user's language, that says \
             what the user wants. Do not answer the request."
        }
        "summary" => {
            "You describe what was done in a conversation, in two or three sentences, as for a pull request. If it \
             ends with a question to the user, keep that question."
        }
        _ => return None,
    })
}

pub fn rules(table: Table) -> Vec<Rule> {
    table
        .iter()
        .map(|&(permission, pattern, action)| Rule::built_in(permission, Wildcard::new(pattern), action))
        .collect()
}
