//! Claude Code's rule syntax, `Tool` or `Tool(specifier)`: in settings, in an agent's tool lists and in a hook's `if`.

use std::path::{Path, PathBuf};

use globset::GlobBuilder;

use super::reader::{Reader, misspelt_key, one_or_many, wrong_type};
use crate::config::wildcard::{Subject, Wildcard};
use crate::diagnostic::Diagnostic;
use crate::document::tree::{Node, Value};
use crate::files::path::{absolute, real};
use crate::permission::EXTERNAL;
use crate::permission::agents::Limit;
use crate::permission::rule::{Action, Author, Rule};
use crate::project::environment::Environment;
use crate::shell::{self, StartContext};

/// Adds the `ask` and `deny` rules of a settings file. Its `allow` rules lift nothing.
pub fn read_permissions(settings: &Node, base: &Path, environment: &Environment, reader: &mut Reader) {
    misplaced_rules(settings).into_iter().for_each(|fault| reader.fail(fault));
    let Some(permissions) = settings.get("permissions") else { return };
    if permissions.as_map().is_none() {
        reader.fail(wrong_type(permissions, "`permissions`", "an object"));
    }
    let mut rules = Vec::new();
    for (key, action) in [("ask", Action::Ask), ("deny", Action::Deny)] {
        for node in one_or_many(permissions.get(key)) {
            match node.as_str().and_then(split) {
                Some(rule) => rules.extend(translate(rule, action, node, base, environment)),
                None => reader.fail(wrong_type(node, "a rule", "`Tool` or `Tool(specifier)`")),
            }
        }
    }
    if !rules.is_empty() {
        reader.limits.push(Limit { agent: None, rules });
    }
}

/// Rules that are written beside `permissions`, or under a misspelt key, would silently never apply.
fn misplaced_rules(settings: &Node) -> Option<Diagnostic> {
    const LISTS: [&str; 2] = ["ask", "deny"];
    let beside = settings.entries().find(|(key, _)| LISTS.contains(&key.to_lowercase().as_str()));
    match beside {
        Some((key, node)) => Some(wrong_type(node, &format!("`{key}`"), "inside `permissions`")),
        None => misspelt_key(settings, &["permissions"]).or_else(|| misspelt_key(settings.get("permissions")?, &LISTS)),
    }
}

/// Limits an agent to its `tools`, less its `disallowedTools`.
pub fn read_tool_lists(agent: &str, fields: &Node, environment: &Environment, reader: &mut Reader) {
    let mut rules = Vec::new();
    for (key, action) in [("tools", Action::Allow), ("disallowedTools", Action::Deny)] {
        let Some(list) = fields.get(key).filter(|list| !matches!(list.value, Value::Null)) else { continue };
        if action == Action::Allow {
            // The last two are permissions that belong to no tool.
            for (permission, action) in [("*", Action::Deny), (EXTERNAL, action), ("doom_loop", action)] {
                rules.push(new_rule(permission, Wildcard::new("*"), action, list));
            }
        }
        for written in one_or_many(Some(list)).iter().filter_map(Node::as_str).flat_map(entries_of) {
            // Claude Code drops a whole tool that is disallowed with a specifier.
            let rule = split(written).map(|(tool, specifier)| (tool, specifier.filter(|_| action == Action::Allow)));
            rules.extend(
                rule.into_iter().flat_map(|rule| translate(rule, action, list, &environment.directory, environment)),
            );
        }
    }
    if !rules.is_empty() {
        reader.limits.push(Limit { agent: Some(agent.into()), rules });
    }
}

/// Whether a hook's `if` selects a call. `subject` is the call's command, path, address or name. When in doubt, it does.
pub fn meets_condition(condition: &str, tool: &str, subject: &str, directory: &Path, home: &Path) -> bool {
    let Some((wanted, specifier)) = split(condition) else { return true };
    let wanted = if wanted == "Task" { "Agent" } else { wanted };
    let is_of_server = wanted.starts_with("mcp__") && tool.starts_with(&format!("{wanted}__"));
    if !is_of_server && !Wildcard::new(wanted).matches(&Subject::new(tool)) {
        return false;
    }
    let Some(specifier) = specifier else { return true };
    let matches = |text: &str| {
        text_patterns(tool, specifier).iter().any(|pattern| Wildcard::new(pattern).matches(&Subject::new(text)))
    };
    match tool {
        "Bash" => {
            let is_windows = cfg!(windows);
            let context =
                StartContext { directory, home, is_windows, has_variable: &|_| true, is_folder: &Path::is_dir };
            let script = shell::read(subject, &context);
            let mut spellings = script.parts.iter().flat_map(|part| part.aliases.iter().chain([&part.text]));
            script.unreadable || matches(subject) || spellings.any(|text| matches(text))
        }
        "Read" | "Edit" | "Write" | "Grep" | "Glob" => {
            let path = absolute(directory, subject);
            // Brackets and braces in the names of these folders are not part of the pattern.
            let [directory, home] = [directory, home].map(|it| PathBuf::from(globset::escape(&it.to_string_lossy())));
            path_globs(specifier, &directory, &directory, &home).iter().any(|glob| {
                let built = GlobBuilder::new(glob).literal_separator(true).case_insensitive(cfg!(windows)).build();
                let compiled = built.map(|glob| glob.compile_matcher());
                compiled.ok().is_none_or(|matcher| matcher.is_match(&path) || matcher.is_match(real(&path)))
            })
        }
        _ => subject.is_empty() || matches(subject),
    }
}

fn split(rule: &str) -> Option<(&str, Option<&str>)> {
    let rule = rule.trim();
    let Some((tool, rest)) = rule.split_once('(') else { return Some((rule, None)) };
    Some((tool.trim(), Some(rest.strip_suffix(')')?).filter(|specifier| !["", "*"].contains(specifier))))
}

/// Splits at the commas and spaces that are outside brackets.
fn entries_of(list: &str) -> impl Iterator<Item = &str> {
    let mut depth = 0;
    let is_separator = move |letter: char| {
        depth += i32::from(letter == '(') - i32::from(letter == ')');
        depth == 0 && (letter == ',' || letter == ' ')
    };
    list.split(is_separator).filter(|entry| !entry.is_empty())
}

fn translate(
    (tool, specifier): (&str, Option<&str>),
    action: Action,
    node: &Node,
    base: &Path,
    environment: &Environment,
) -> Vec<Rule> {
    let permission = permission_for(tool);
    let patterns = match specifier {
        None => vec!["*".into()],
        Some(path) if ["read", "edit"].contains(&&*permission) => {
            let globs = path_globs(path, base, &environment.directory, &environment.home);
            // Our `*` crosses folders, so `**/` is either nothing or `*/`.
            let both = |glob: &String| [glob.replace("**/", ""), glob.replace("**/", "*/")];
            globs.iter().flat_map(both).map(|pattern| pattern.replace("**", "*")).collect()
        }
        Some(text) => text_patterns(tool, text),
    };
    patterns.iter().map(|pattern| new_rule(&permission, Wildcard::new(pattern), action, node)).collect()
}

fn new_rule(permission: &str, pattern: Wildcard, action: Action, node: &Node) -> Rule {
    Rule::new(Wildcard::new(permission), pattern, action, Author::Plugin, Some(node.origin.clone()))
}

fn permission_for(tool: &str) -> String {
    match (tool, tool.strip_prefix("mcp__")) {
        (_, Some(name)) if name.contains("__") || name.ends_with('*') => name.replacen("__", "_", 1),
        (_, Some(server)) => format!("{server}_*"),
        ("Write" | "MultiEdit", _) => "edit".into(),
        ("Agent", _) => "task".into(),
        ("LS", _) => "list".into(),
        ("AskUserQuestion", _) => "question".into(),
        ("Bash" | "Read" | "Edit" | "Grep" | "Glob" | "Task" | "Skill" | "WebFetch" | "WebSearch" | "TodoWrite", _) => {
            tool.to_lowercase()
        }
        _ => tool.into(),
    }
}

fn text_patterns(tool: &str, specifier: &str) -> Vec<String> {
    if let Some(domain) = specifier.strip_prefix("domain:").filter(|_| tool == "WebFetch") {
        let endings = ["", "/*", ":*", "#*"].into_iter();
        return endings.flat_map(|ending| ["://", "@"].map(|start| format!("*{start}{domain}{ending}"))).collect();
    }
    match (tool, specifier.strip_suffix(":*")) {
        ("Bash", Some(prefix)) => vec![format!("{prefix} *")],
        ("Agent" | "Task", _) => {
            specifier.split(',').map(str::trim).flat_map(|name| [name.into(), name.to_lowercase()]).collect()
        }
        _ => vec![specifier.into()],
    }
}

/// Absolute globs for a path in the syntax of `.gitignore`. `//` starts at the root, and `/` at `base`.
fn path_globs(specifier: &str, base: &Path, directory: &Path, home: &Path) -> [String; 2] {
    let specifier = specifier.trim_end_matches('/');
    let under = |folder: &Path, rest: &str| absolute(folder, rest).to_string_lossy().replace('\\', "/");
    let glob = if let Some(rest) = specifier.strip_prefix("//") {
        // On Windows, Claude Code writes `C:\Users` as `//c/Users`.
        let path = format!("/{rest}");
        if cfg!(windows) { under(directory, &shell::with_drive(&path)) } else { path }
    } else if let Some(rest) = specifier.strip_prefix("~/") {
        under(home, rest)
    } else if let Some(rest) = specifier.strip_prefix('/') {
        under(base, rest)
    } else if specifier.contains('/') {
        under(directory, specifier)
    } else {
        under(directory, &format!("**/{specifier}"))
    };
    [format!("{glob}/**"), glob]
}
