//! Defines a permission rule, and turns a config's `permission` value into a list of rules.

use std::path::Path;
use std::sync::OnceLock;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::paths::{BaseFolders, MatchOptions, PathForms, Spellings};
use super::{EXTERNAL, intent};
use crate::config::Secrets;
use crate::config::wildcard::{Subject, Wildcard};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::{Citation, Origin};
use crate::document::tree::{Node, Value};

/// From the most lenient to the strictest.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Action {
    Allow,
    Ask,
    Deny,
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Author {
    Default,
    Config,
    Plugin,
    Approval,
    Enforce,
    Session,
}

#[derive(Clone, Debug)]
pub struct Rule {
    pub permission: Wildcard,
    pub pattern: Wildcard,
    pub action: Action,
    pub author: Author,
    pub origin: Option<Origin>,
    /// Whether the rule is written in OpenCode 2's form.
    pub is_version2: bool,
    /// The built-in permission that `permission` is another spelling of.
    intended_name: Option<&'static str>,
    /// `permission` in ASCII, if it was typed with full-width characters. It may name any tool, or hold wildcards.
    half_width_permission: Option<Wildcard>,
    /// Guesses at what the author meant, for a pattern that is not a path. See [`intent`].
    variants: Vec<Wildcard>,
    /// The pattern's relative and absolute forms. They are built on the first match, because that reads the disk.
    forms: OnceLock<PathForms>,
    /// Like `forms`, for the guessed variants of a path pattern.
    guessed_forms: OnceLock<PathForms>,
}

/// How a rule's pattern matches.
#[derive(Clone, Copy, PartialEq)]
pub enum Match {
    AsWritten,
    /// Only a guess at what its author meant matches.
    Guessed,
}

/// A rule as users see it.
#[derive(Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct Cited {
    pub permission: String,
    pub pattern: String,
    pub action: Action,
    pub source: Author,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub file: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub line: Option<usize>,
}

/// One of the rules that a session has for itself.
#[derive(Deserialize, TS)]
pub struct SessionRule {
    permission: String,
    pattern: String,
    action: Action,
}

impl SessionRule {
    pub fn rule(&self, home: &Path) -> Rule {
        Rule::new(Wildcard::new(&self.permission), expand_home(&self.pattern, home), self.action, Author::Session, None)
    }
}

impl Rule {
    pub fn built_in(permission: &str, pattern: Wildcard, action: Action) -> Self {
        Self::new(Wildcard::new(permission), pattern, action, Author::Default, None)
    }

    pub fn new(
        permission: Wildcard,
        pattern: Wildcard,
        action: Action,
        author: Author,
        origin: Option<Origin>,
    ) -> Self {
        let is_written = !matches!(author, Author::Default | Author::Approval);
        let intended_name = if is_written { intent::meant_name(permission.as_str()) } else { None };
        let half_width_name = if is_written { intent::half_width(permission.as_str()) } else { None };
        let variants = if is_written && action != Action::Allow {
            intent::text_variants(&pattern, intended_name.unwrap_or(permission.as_str()))
        } else {
            Vec::new()
        };
        Self {
            permission,
            pattern,
            action,
            author,
            origin,
            is_version2: false,
            intended_name,
            half_width_permission: half_width_name.as_deref().map(Wildcard::new),
            variants,
            forms: OnceLock::new(),
            guessed_forms: OnceLock::new(),
        }
    }

    /// Whether the rule is about `permission` only by a guess at its name.
    pub fn is_guessed_for(&self, permission: &str) -> bool {
        let is_named = |name: &Wildcard| name.matches(&Subject::new(permission));
        let is_meant =
            self.intended_name == Some(permission) || self.half_width_permission.as_ref().is_some_and(is_named);
        is_meant && !is_named(&self.permission)
    }

    pub fn matches_text(&self, text: &Subject) -> Option<Match> {
        if self.pattern.matches(text) {
            return Some(Match::AsWritten);
        }
        self.variants.iter().any(|reading| reading.matches(text)).then_some(Match::Guessed)
    }

    pub fn marked_as_version2(self) -> Self {
        Self { is_version2: true, ..self }
    }

    /// Returns the pattern as written and, if the rule asks or denies, its guessed variants as a path.
    pub fn path_patterns(&self) -> Vec<Wildcard> {
        [self.pattern.clone()].into_iter().chain(self.path_variants()).collect()
    }

    fn path_variants(&self) -> Vec<Wildcard> {
        if self.action == Action::Allow || self.author == Author::Default {
            return Vec::new();
        }
        intent::path_variants(&self.pattern, self.intended_name.unwrap_or(self.permission.as_str()) != EXTERNAL)
    }

    pub fn matches_path(&self, written_path: &Subject, path: &Spellings, base_folders: &BaseFolders) -> Option<Match> {
        let forms = |patterns: &[Wildcard]| PathForms::new(patterns, self.match_options(), base_folders);
        let written = || forms(std::slice::from_ref(&self.pattern));
        if self.pattern.matches(written_path) || self.forms.get_or_init(written).matches(path) {
            return Some(Match::AsWritten);
        }
        self.guessed_forms.get_or_init(|| forms(&self.path_variants())).matches(path).then_some(Match::Guessed)
    }

    fn match_options(&self) -> MatchOptions {
        let is_restriction = self.action != Action::Allow;
        MatchOptions {
            ignores_case: is_restriction,
            // Whoever can write in the project can make links there, so an `allow` does not reach through those.
            // A skill's folder is the exception: it is often a link, and is allowed by a built-in rule.
            trusts_links: is_restriction || self.author == Author::Default && self.permission.as_str() == EXTERNAL,
            // OpenCode 2's relative paths start at the opened directory, and the author of a limit may mean either.
            starts_at_directory: is_restriction || self.is_version2,
        }
    }

    pub fn cite(&self, secrets: &Secrets) -> Cited {
        let (file, line) = self.origin.as_ref().map(Origin::cite).map(|Citation { file, line }| (file, line)).unzip();
        let permission = secrets.mask(self.permission.as_str());
        let pattern = secrets.mask(self.pattern.as_str());
        Cited { permission, pattern, action: self.action, source: self.author, file, line: line.flatten() }
    }
}

impl std::fmt::Display for Rule {
    fn fmt(&self, f: &mut std::fmt::Formatter) -> std::fmt::Result {
        let action = format!("{:?}", self.action).to_lowercase();
        write!(f, "\"{}\": {{\"{}\": \"{action}\"}}", self.permission.as_str(), self.pattern.as_str())
    }
}

/// Reads the rules of `owner`, which is the whole config or one agent's entry.
pub fn from_section(section: &Node, home: &Path, warnings: &mut Vec<Diagnostic>) -> Vec<Rule> {
    let mut rules = flatten(section.get("permission"), home, warnings);
    let listed = from_version2_list(section.get("permissions"), home);
    if !listed.is_empty() {
        rules.extend(listed);
        // A `config` hook has the last word in either form.
        rules.sort_by_key(|rule| rule.author == Author::Plugin);
    }
    rules
}

/// Converts OpenCode 2's list of rules. Only a hook can supply an invalid effect, which is treated as `ask`.
pub fn from_version2_list(list: Option<&Node>, home: &Path) -> Vec<Rule> {
    let rule = |node: &Node| {
        let text = |key| node.get(key).and_then(Node::as_str);
        let origin = &node.get("effect").unwrap_or(node).origin;
        let author = if origin.source.text.is_empty() { Author::Plugin } else { Author::Config };
        let action = match text("effect") {
            Some("allow") => Action::Allow,
            Some("deny") => Action::Deny,
            _ => Action::Ask,
        };
        let name = Wildcard::new(to_version1_name(text("action").unwrap_or("*")));
        Rule::new(name, expand_home(text("resource").unwrap_or("*"), home), action, author, Some(origin.clone()))
            .marked_as_version2()
    };
    list.map_or(&[][..], Node::items).iter().map(rule).collect()
}

pub fn to_version1_name(permission: &str) -> &str {
    match permission {
        "shell" => "bash",
        "subagent" => "task",
        same => same,
    }
}

/// Lists the rules in key order. Config files have been validated, but a `config` hook may have put anything here.
fn flatten(permission: Option<&Node>, home: &Path, warnings: &mut Vec<Diagnostic>) -> Vec<Rule> {
    let mut rules = Vec::new();
    for (name, patterns) in permission.map(entries).unwrap_or_default() {
        warnings.extend(misspelt_name_warning(name, patterns));
        let program = intent::half_width(name).unwrap_or_else(|| name.into());
        for (pattern, action) in entries(patterns) {
            // A value without source text was set by a plugin's hook.
            let author = if action.origin.source.text.is_empty() { Author::Plugin } else { Author::Config };
            let origin = Some(action.origin.clone());
            let action = match action.as_str() {
                Some("allow") => Action::Allow,
                Some("ask") => Action::Ask,
                Some("deny") => Action::Deny,
                _ => {
                    let warning = Diagnostic::warning(
                        Code::PermissionAction,
                        format!("a rule for \"{name}\" has no valid action, so it asks"),
                    );
                    warnings.push(warning.at(&action.origin).help("Set it to \"allow\", \"ask\" or \"deny\"."));
                    Action::Ask
                }
            };
            if pattern == "*" && action == Action::Deny && intent::is_program_name(&program) {
                let command = Wildcard::new(&format!("{program} *"));
                rules.push(Rule::new(Wildcard::new("bash"), command, action, author, origin.clone()));
            }
            let mut rule = Rule::new(Wildcard::new(name), expand_home(pattern, home), action, author, origin);
            // Whoever writes both `git push` and `git push *` means the first one exactly.
            if !rule.variants.is_empty() && patterns.get(&format!("{pattern} *")).is_some() {
                rule.variants.clear();
            }
            rules.push(rule);
        }
    }
    rules
}

/// Warns of a misspelt permission name. Version 2's own names, such as `shell`, are not misspellings.
fn misspelt_name_warning(name: &str, node: &Node) -> Option<Diagnostic> {
    let intended_name = intent::meant_name(name).filter(|_| !["shell", "subagent", "patch"].contains(&name))?;
    if Wildcard::new(name).matches(&Subject::new(intended_name)) {
        return None;
    }
    let message = format!("\"{name}\" is taken to mean \"{intended_name}\", where its rules ask or deny");
    Some(
        Diagnostic::warning(Code::PermissionName, message).at(&node.origin).help(format!("Write \"{intended_name}\".")),
    )
}

/// Orders entries as JavaScript does, with integer keys first. A bare action becomes the entry `*`.
fn entries(node: &Node) -> Vec<(&str, &Node)> {
    let mut entries: Vec<_> = match node.value {
        Value::Map(_) => node.entries().collect(),
        Value::Null => Vec::new(),
        _ => vec![("*", node)],
    };
    entries.sort_by_cached_key(|(key, _)| {
        key.parse::<u32>().ok().filter(|index| index.to_string() == *key).unwrap_or(u32::MAX)
    });
    entries
}

pub fn expand_home(pattern: &str, home: &Path) -> Wildcard {
    let after_tilde = pattern.strip_prefix('~').filter(|rest| rest.is_empty() || rest.starts_with(['/', '\\']));
    match after_tilde.or_else(|| pattern.strip_prefix("$HOME")).or_else(|| pattern.strip_prefix("${HOME}")) {
        Some(rest) => Wildcard::with_literal_prefix(&home.to_string_lossy(), rest),
        None => Wildcard::new(pattern),
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;
    use crate::permission::Ruleset;

    /// Decides a call under a section of config, which follows one built-in rule with the action `default`.
    fn decide(default: Action, section: serde_json::Value, permission: &str, subject: &str) -> Action {
        let defaults = [Rule::built_in("*", Wildcard::new("*"), default)];
        let section = Node::from_json(section, &Origin::named("a test"));
        let written = from_section(&section, Path::new("/home"), &mut Vec::new());
        let base_folders =
            BaseFolders { directory: "/project".into(), worktree: "/project".into(), home: "/home".into() };
        let skill_ids = Default::default();
        let rules = Ruleset {
            layers: vec![&defaults, &written],
            base_folders: &base_folders,
            skill_ids: &skill_ids,
            enforced: false,
        };
        rules.decide(permission, subject).action
    }

    #[test]
    fn a_full_width_rule_denies_in_both_versions_and_allows_nothing() {
        // Each row is the rule's name and pattern, the call's permission and subject, and whether the rule covers it.
        for (name, pattern, permission, subject, is_covered) in [
            ("ｂａｓｈ", "rm *", "bash", "rm a", true),
            ("ｂａｓｈ", "rm *", "bash", "ls", false),
            ("ｂａｓｈ", "*", "read", "a", false),
            ("ｓｈｅｌｌ", "git push", "bash", "git push origin", true),
            ("Ｅｄｉｔ", "*", "edit", "a", true),
            ("ｇｉｔｈｕｂ＿＊", "*", "github_merge", "*", true),
            ("ｇｉｔｈｕｂ＿＊", "*", "gitlab_merge", "*", false),
            ("＊", "*", "webfetch", "a", true),
            ("bash", "ｒｍ\u{3000}＊", "bash", "rm a", true),
            ("bash", "cat １", "bash", "cat １ b", true),
            ("read", "＊．ｐｅｍ", "read", "a.pem", true),
        ] {
            let sections = |effect: &str| {
                let version1 = json!({ "permission": { name: { pattern: effect } } });
                let version2 = json!({ "permissions": [{ "action": name, "resource": pattern, "effect": effect }] });
                [version1, version2]
            };
            for section in sections("deny") {
                let expected = if is_covered { Action::Deny } else { Action::Allow };
                assert_eq!(decide(Action::Allow, section.clone(), permission, subject), expected, "{section}");
            }
            for section in sections("allow") {
                assert_eq!(decide(Action::Ask, section.clone(), permission, subject), Action::Ask, "{section}");
            }
        }
    }

    #[test]
    fn a_full_width_program_name_denies_that_command() {
        assert_eq!(decide(Action::Allow, json!({ "permission": { "ｒｍ": "deny" } }), "bash", "rm a"), Action::Deny);
    }
}
