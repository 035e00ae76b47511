//! Decides which files a search may read without asking anyone.

use std::path::{Path, PathBuf};

use aho_corasick::{AhoCorasick, AhoCorasickKind};
use serde::Deserialize;
use ts_rs::TS;

use crate::files::path::{absolute, real, relative};
use crate::permission::approvals::Approvals;
use crate::permission::limits::{Limits, Prefilter};
use crate::permission::paths::BaseFolders;
use crate::permission::rule::{Action, Rule, SessionRule};
use crate::permission::{EXTERNAL, Ruleset};
use crate::policy::Policy;

const READ: &str = "read";

/// An agent, and the rules of its session.
#[derive(Deserialize, TS)]
pub struct Reader {
    agent: String,
    rules: Vec<SessionRule>,
}

pub struct ReaderRules<'a> {
    agent: &'a str,
    session: Vec<Rule>,
}

impl Reader {
    pub fn rules(&self, policy: &Policy) -> ReaderRules<'_> {
        let session = self.rules.iter().map(|rule| rule.rule(&policy.plan.environment.home)).collect();
        ReaderRules { agent: &self.agent, session }
    }
}

impl ReaderRules<'_> {
    pub fn rulesets<'a>(&'a self, policy: &'a Policy) -> Vec<Ruleset<'a>> {
        policy.agents.rulesets_in(&self.session, Some(self.agent))
    }
}

pub struct Access<'a> {
    root: &'a Path,
    /// Where the root is, by its name and through its links. The rules hold for both.
    locations: Vec<PathBuf>,
    /// Whether the root is in the project under its own name, so that only the `read` rules can object to a file.
    is_root_in_project: bool,
    base_folders: &'a BaseFolders,
    checks: Vec<Check<'a>>,
    /// Finds the words of all the prefilters in one pass. Most paths have none, and need no rule matched.
    substrings: Option<AhoCorasick>,
    approvals: &'a Approvals,
}

struct Check<'a> {
    rules: &'a Ruleset<'a>,
    limits: Option<(Limits<'a, 'a>, Prefilter)>,
    /// An ancestor's questions do not bind a subagent.
    only_denials: bool,
}

impl<'a> Access<'a> {
    /// The first of `readers` is the agent that searches, and the others are its ancestors.
    pub fn new(
        root: &'a Path,
        base_folders: &'a BaseFolders,
        readers: &'a [Vec<Ruleset<'a>>],
        approvals: &'a Approvals,
    ) -> Self {
        let mut checks = Vec::new();
        for (index, rulesets) in readers.iter().enumerate() {
            for rules in rulesets {
                let limits = Limits::new(rules, READ).map(|limits| {
                    let prefilter = limits.prefilter();
                    (limits, prefilter)
                });
                checks.push(Check { rules, limits, only_denials: index > 0 });
            }
        }
        let words = checks.iter().flat_map(|check| &check.limits).flat_map(|(_, prefilter)| prefilter.substrings());
        let substrings =
            AhoCorasick::builder().ascii_case_insensitive(true).kind(Some(AhoCorasickKind::DFA)).build(words).ok();
        let mut locations = vec![base_folders.resolve_link_into_project(root.into()), real(root)];
        locations.dedup();
        let is_root_in_project = locations == [root] && base_folders.is_inside(root);
        Self { root, locations, is_root_in_project, base_folders, checks, substrings, approvals }
    }

    pub fn may_read(&self, file: &Path) -> bool {
        let bytes = file.as_os_str().as_encoded_bytes();
        if self.is_root_in_project
            && bytes.is_ascii()
            && self.substrings.as_ref().is_some_and(|substrings| !substrings.is_match(bytes))
        {
            return true;
        }
        let below_root = relative(self.root, file);
        self.locations.iter().all(|location| {
            let file = absolute(location, &below_root);
            self.checks.iter().all(|check| self.allows_file(check, &file) && self.allows_folder(check, location, &file))
        })
    }

    fn allows_file(&self, check: &Check, file: &Path) -> bool {
        let Some((limits, prefilter)) = &check.limits else { return true };
        if self.base_folders.is_inside(file) && !prefilter.may_match(file) {
            return true;
        }
        let path = relative(&self.base_folders.worktree, file);
        let pattern = path.to_string_lossy();
        match limits.action(&pattern) {
            Action::Allow => true,
            Action::Deny => false,
            Action::Ask => check.only_denials || self.is_approved(check, READ, &pattern),
        }
    }

    /// Checks `external_directory` for a file. The search's root is already allowed, but a folder below it may have a
    /// stricter rule.
    fn allows_folder(&self, check: &Check, root: &Path, file: &Path) -> bool {
        if self.base_folders.is_inside(file) {
            return true;
        }
        let folder = file.with_file_name("*");
        let pattern = folder.to_string_lossy();
        let decision = check.rules.decide(EXTERNAL, &pattern);
        let was_answered = || {
            let for_root = check.rules.decide(EXTERNAL, &root.join("*").to_string_lossy());
            for_root.rule.map(std::ptr::from_ref) == decision.rule.map(std::ptr::from_ref)
        };
        match decision.action {
            Action::Allow => true,
            Action::Deny => false,
            Action::Ask => check.only_denials || was_answered() || self.is_approved(check, EXTERNAL, &pattern),
        }
    }

    fn is_approved(&self, check: &Check, permission: &str, pattern: &str) -> bool {
        self.approvals.decide(check.rules, permission, pattern).action == Action::Allow
    }
}
