//! Finds the hooks that a plugin's source names. It reads tokens, not a syntax tree, since the code may not parse.

use std::collections::BTreeSet;
use std::path::Path;

use super::{Strictness, analyse};
use crate::hooks::points::{self, HOOKS, Role};

/// Reported beside `config` when the code also names permission rules.
const SETS_RULES: &str = "config.rules";
/// Reported for an OpenCode 2 tool transform that removes or updates a tool.
const EDITS_TOOLS: &str = "tools.edits";
/// Reported for an OpenCode 2 registration that guards nothing.
const OTHER_VERSION2: &str = "v2.plugin";

const QUOTES: [char; 7] = ['"', '\'', '`', '“', '”', '‘', '’'];
const VERSION2_DOMAINS: [&str; 8] = ["agent", "command", "integration", "mcp", "model", "provider", "skill", "tool"];

/// What has been found in the files of one plugin.
#[derive(Default)]
pub struct HookScan {
    hooks: BTreeSet<&'static str>,
    names_rules: bool,
    transforms_tools: bool,
    edits_entries: bool,
}

/// An identifier or a dotted name, or one punctuation mark. Quotes are not tokens.
#[derive(Clone, Copy, Default)]
struct Token<'a> {
    text: &'a str,
    is_quoted: bool,
}

/// What the innermost open bracket seems to hold.
#[derive(Clone, Copy, PartialEq)]
enum Bracket {
    ReturnedObject,
    ArgumentObject,
    OtherBraces,
    List,
}

impl HookScan {
    pub fn read(&mut self, file: &Path, text: &str) {
        let code = without_comments(file, text);
        let tokens = tokenize(&code);
        let mut brackets = Vec::new();
        for (index, token) in tokens.iter().enumerate() {
            let before = &tokens[..index];
            let after = &tokens[index + 1..];
            match token.text {
                "{" => brackets.push(kind_of_braces(before)),
                "(" | "[" => brackets.push(Bracket::List),
                "}" | ")" | "]" => drop(brackets.pop()),
                _ => {
                    self.hooks.extend(dotted_hook(*token, after));
                    self.hooks.extend(undotted_hook(token.text, before, after, brackets.last().copied()));
                    self.read_version2(token.text, after);
                    self.names_rules |= names_rules(token.text, after);
                }
            }
        }
    }

    /// The hooks, by the host's names.
    pub fn finish(mut self) -> BTreeSet<&'static str> {
        if self.names_rules && self.hooks.contains("config") {
            self.hooks.insert(SETS_RULES);
        }
        // A transform that removes or replaces a tool decides what becomes of its calls.
        if self.transforms_tools && self.edits_entries {
            self.hooks.insert(EDITS_TOOLS);
        }
        self.hooks
    }

    fn read_version2(&mut self, callee: &str, after: &[Token]) {
        if text_at(after, 0) != "(" {
            return;
        }
        let mut members = callee.rsplit('.');
        match (members.next().unwrap_or_default(), members.next().unwrap_or_default()) {
            ("hook", _) if after.get(1).is_some_and(|name| name.is_quoted) => {
                self.hooks.insert(points::meant_in_version2(after[1].text).unwrap_or(OTHER_VERSION2));
            }
            ("transform", domain) if VERSION2_DOMAINS.contains(&domain) => {
                self.hooks.insert(if domain == "agent" { "config" } else { OTHER_VERSION2 });
                self.transforms_tools |= domain == "tool";
            }
            ("subscribe", "event") => drop(self.hooks.insert("event")),
            ("remove" | "update", _) => self.edits_entries = true,
            _ => {}
        }
    }
}

/// Removes the comments. If the code does not parse, only lines that start with `//` are removed.
fn without_comments(file: &Path, text: &str) -> String {
    let parsed = analyse(file, text, Strictness::Lenient, |semantic| {
        let mut code = String::new();
        let mut position = 0;
        for comment in semantic.comments() {
            code.push_str(text.get(position..comment.span.start as usize).unwrap_or_default());
            code.push(' ');
            position = comment.span.end as usize;
        }
        Ok(code + &text[position..])
    });
    parsed.unwrap_or_else(|_| text.split_inclusive('\n').filter(|line| !line.trim_start().starts_with("//")).collect())
}

fn tokenize(code: &str) -> Vec<Token<'_>> {
    let is_in_name = |c: char| c.is_alphanumeric() || matches!(c, '.' | '_' | '$' | '-');
    let mut tokens = Vec::new();
    let mut rest = code;
    let mut is_quoted = false;
    while let Some(first) = rest.chars().next() {
        let length = if is_in_name(first) {
            rest.find(|c| !is_in_name(c)).unwrap_or(rest.len())
        } else if rest.starts_with("=>") {
            2
        } else {
            first.len_utf8()
        };
        if !first.is_whitespace() && !QUOTES.contains(&first) {
            tokens.push(Token { text: rest[..length].trim_matches('.'), is_quoted });
        }
        is_quoted = QUOTES.contains(&first);
        rest = &rest[length..];
    }
    tokens
}

fn text_at<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.get(index).map_or("", |token| token.text)
}

fn text_from_end<'a>(tokens: &[Token<'a>], index: usize) -> &'a str {
    tokens.iter().nth_back(index).map_or("", |token| token.text)
}

fn kind_of_braces(before: &[Token]) -> Bracket {
    match (text_from_end(before, 1), text_from_end(before, 0)) {
        (_, "return") | ("=>" | "return", "(") => Bracket::ReturnedObject,
        (_, "(" | "," | ":" | "[") => Bracket::ArgumentObject,
        _ => Bracket::OtherBraces,
    }
}

/// A name such as `tool.execute.before` counts anywhere, and a near miss of one counts as a string or a key.
fn dotted_hook(token: Token, after: &[Token]) -> Option<&'static str> {
    let is_dotted_hook = |name: &&str| name.contains('.') && points::role(name).is_some();
    let exact_match = HOOKS.iter().map(|(name, _)| *name).find(|name| *name == token.text);
    let may_be_key = token.is_quoted || matches!(text_at(after, 0), ":" | "(");
    if exact_match.is_some() || !may_be_key || !(9..48).contains(&token.text.len()) {
        return exact_match.filter(is_dotted_hook);
    }
    // Computing the edit distance of every name in a large bundle would take seconds, so most names are ruled out
    // first.
    let lowercase = token.text.to_lowercase();
    let has_stem = ["tool", "exec", "chat", "mess", "perm", "ask"].iter().any(|stem| lowercase.contains(stem));
    if !has_stem {
        return None;
    }
    points::meant(token.text).filter(is_dotted_hook)
}

/// Names such as `event` and `config` are ordinary words too, so they count only where a hook would stand.
fn undotted_hook(word: &str, before: &[Token], after: &[Token], bracket: Option<Bracket>) -> Option<&'static str> {
    let member = word.rsplit('.').next()?;
    let &(name, role) = HOOKS.iter().find(|(name, _)| *name == member)?;
    let has_function = matches!(text_at(after, 1), "async" | "function" | "(") || text_at(after, 2) == "=>";
    if member != word {
        return (text_at(after, 0) == "=" && has_function).then_some(name);
    }
    let bracket = bracket.filter(|bracket| *bracket != Bracket::List)?;
    let starts_member = matches!(text_from_end(before, 0), "{" | "}" | "," | ";" | "async");
    let is_hook = match text_at(after, 0) {
        "(" => role != Role::Entry,
        ":" => {
            has_function || (bracket != Bracket::ArgumentObject && after.get(1).is_some_and(|value| !value.is_quoted))
        }
        "," | "}" => bracket == Bracket::ReturnedObject,
        _ => false,
    };
    // `tool: { execute: { before } }` is a common mistake for the hook of that name.
    let is_nested_guard = name == "tool" && text_at(after, 2) == "execute" && text_at(after, 4) == "{";
    if !starts_member || !is_hook {
        return None;
    }
    Some(if is_nested_guard { "tool.execute.before" } else { name })
}

fn names_rules(word: &str, after: &[Token]) -> bool {
    let is_event = matches!(word, "permission.asked" | "permission.replied" | "permission.updated");
    let is_tools_key =
        word.ends_with(".tools") || word.contains(".tools.") || (word == "tools" && text_at(after, 0) == ":");
    is_tools_key || (!is_event && word.split('.').any(|member| matches!(member, "permission" | "permissions")))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn finds_hooks_in_broken_code_and_not_in_ordinary_words() {
        for (code, expected) in [
            (r#"export default () => ({{ "tool.execute.before": f })"#, "tool.execute.before"),
            ("export default () => ({ chat.message: f, “tool.execute.aftr”: f })", "chat.message tool.execute.after"),
            ("/* no tool.execute.before */ export default () => ({ async event() {} })", "event"),
            ("export default () => { return { event, dispose } }", "dispose event"),
            ("hooks.event = async () => {}; this.config = config", "event"),
            (r#"import { tool } from "a"; export default (config) => make({ tool: "bash", config: {} })"#, ""),
            ("export default () => ({ config(c) { c.permission = rules } })", "config config.rules"),
            (r#"export default () => ({ config() {}, event: (e) => e.type === "permission.asked" })"#, "config event"),
            ("export default () => ({ tool: { execute: { before() {} } } })", "tool.execute.before"),
            (r#"ctx.session.hook("promt", f); ctx.session.hook("title", f)"#, "chat.message v2.plugin"),
        ] {
            let mut scan = HookScan::default();
            scan.read("a.ts".as_ref(), code);
            assert_eq!(scan.finish().into_iter().collect::<Vec<_>>().join(" "), expected, "{code}");
        }
    }
}
