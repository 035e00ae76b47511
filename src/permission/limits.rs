//! Collects the rules that restrict reading or editing, so that many files can be checked quickly.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use super::Ruleset;
use super::rule::{Action, Author, Rule};
use crate::config::wildcard::Subject;
use crate::files::path::{absolute, real};

/// The rules of one permission that ask or deny, and that no later catch-all has replaced.
pub struct Limits<'a, 'r> {
    rules: &'r Ruleset<'a>,
    permission: &'static str,
    /// Ordered from the highest precedence to the lowest.
    limits: Vec<&'a Rule>,
}

/// `"*": "ask"` has already asked about the tool itself, so it does not ask again for each file.
fn asks_for_everything(rule: &Rule) -> bool {
    rule.action == Action::Ask && rule.permission.is_catch_all() && rule.pattern.is_catch_all()
}

impl<'a, 'r> Limits<'a, 'r> {
    /// Returns `None` if every file is allowed.
    pub fn new(rules: &'r Ruleset<'a>, permission: &'static str) -> Option<Self> {
        let name = Subject::new(permission);
        let mut limits = Vec::new();
        for rule in rules.rules_for(permission).filter(|rule| !asks_for_everything(rule)) {
            if rule.action != Action::Allow {
                limits.push(rule);
            }
            if rule.pattern.is_catch_all() && rule.permission.matches(&name) {
                break;
            }
        }
        (!limits.is_empty()).then_some(Self { rules, permission, limits })
    }

    /// Returns the action for a path, which is written as in [`super::Need::patterns`].
    pub fn action(&self, pattern: &str) -> Action {
        let decision = self.rules.decide(self.permission, pattern);
        if !decision.rule.is_some_and(asks_for_everything) {
            return decision.action;
        }
        let subject = Subject::new(pattern);
        let path = self.rules.base_folders.spellings(pattern);
        let mut other_rules = self.rules.rules_for(self.permission).filter(|rule| !asks_for_everything(rule));
        match other_rules.find(|rule| rule.matches_path(&subject, &path, self.rules.base_folders).is_some()) {
            Some(rule) if rule.action != Action::Allow => Action::Ask,
            _ => Action::Allow,
        }
    }

    /// The strongest limit other than the built-in question about `.env` files.
    pub fn strongest_explicit(&self) -> Option<&'a Rule> {
        self.limits.iter().copied().find(|rule| rule.author != Author::Default || rule.action == Action::Deny)
    }

    /// The rule that denies whatever no narrower rule allows.
    pub fn general_denial(&self) -> Option<&'a Rule> {
        self.limits.last().copied().filter(|rule| rule.action == Action::Deny && rule.pattern.is_catch_all())
    }

    /// Whether the rules are those of a built-in agent that may not edit, such as `plan`.
    pub fn belong_to_read_only_agent(&self) -> bool {
        self.rules.rules_for(self.permission).any(|rule| rule.author == Author::Default && rule.action == Action::Deny)
    }

    pub fn may_deny(&self) -> bool {
        self.limits.iter().any(|rule| rule.action == Action::Deny)
    }

    /// Whether every limit is like `*.env`, which holds in any folder.
    pub fn match_file_names_only(&self) -> bool {
        let is_on_name = |pattern: &str| pattern.strip_prefix('*').is_some_and(|rest| !rest.contains(['/', '\\']));
        self.limits.iter().all(|rule| is_on_name(rule.pattern.as_str().trim_start_matches("**/")))
    }

    /// Builds a quick test that lets most files skip the full match.
    pub fn prefilter(&self) -> Prefilter {
        let base_folders = self.rules.base_folders;
        let mut prefilter = Prefilter::default();
        for pattern in self.limits.iter().flat_map(|rule| rule.path_patterns()) {
            let (start, rest) = pattern.split();
            let head = if rest.is_empty() { start } else { start.rsplit_once('/').map_or("", |(head, _)| head) };
            let folders = [base_folders.project(), &base_folders.directory, &base_folders.worktree]
                .map(|base| absolute(base, head));
            // If the rule's folder or file is a link, the rule also applies to the link's target.
            let targets: Vec<_> = folders.iter().filter(|_| !head.is_empty()).map(|folder| real(folder)).collect();
            let after_wildcard = longest_word(rest);
            if after_wildcard.is_empty() {
                let names = targets.iter().map(|target| &**target).chain([Path::new(start)]);
                let substrings =
                    names.map(|path| longest_word(&path.file_name().unwrap_or_default().to_string_lossy()));
                prefilter.substrings.extend(substrings);
            } else {
                prefilter.substrings.push(after_wildcard);
            }
            prefilter.is_unanchored |= head.is_empty() || !head.is_ascii();
            prefilter.anchors.extend(folders.iter().chain(&targets).map(|folder| lower_case(folder).into()));
        }
        prefilter.substrings.dedup();
        prefilter
    }
}

#[derive(Default)]
pub struct Prefilter {
    /// The absolute path of a limited file holds one of these strings, in some letter case.
    substrings: Vec<String>,
    /// A limited file is at or under one of these paths, unless some rule holds in any folder.
    anchors: Vec<PathBuf>,
    is_unanchored: bool,
}

impl Prefilter {
    pub fn substrings(&self) -> &[String] {
        &self.substrings
    }

    pub fn may_match(&self, path: &Path) -> bool {
        let path = lower_case(path);
        self.substrings.iter().any(|substring| path.contains(substring))
    }

    /// Whether one component of a path could make it match. No substring contains a separator.
    pub fn may_match_name(&self, name: &OsStr) -> bool {
        let name = name.as_encoded_bytes();
        let holds = |substring: &String| {
            substring.is_empty()
                || name.windows(substring.len()).any(|bytes| bytes.eq_ignore_ascii_case(substring.as_bytes()))
        };
        !name.is_ascii() || self.substrings.iter().any(holds)
    }

    pub fn may_match_under(&self, folder: &Path) -> bool {
        let folder = PathBuf::from(lower_case(folder));
        self.is_unanchored
            || self.anchors.iter().any(|anchor| anchor.starts_with(&folder) || folder.starts_with(anchor))
    }
}

fn lower_case(path: &Path) -> String {
    path.to_string_lossy().to_lowercase()
}

/// The longest run of characters that stand for themselves on any disk, in lower case.
fn longest_word(pattern: &str) -> String {
    let words = pattern.split(|c: char| !c.is_ascii_alphanumeric() && !"._-".contains(c));
    words.max_by_key(|word| word.len()).unwrap_or_default().to_ascii_lowercase()
}
