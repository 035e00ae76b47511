//! Checks the files that a shell command reads and writes against the `read` and `edit` rules.
//!
//! Only the files that a rule asks about or denies become a need, so ordinary commands raise no second question. The
//! disk is left alone if the rules limit nothing that the command does.

use indexmap::IndexSet;

use super::Mapping;
use super::limited_files::{Search, Target};
use crate::permission::approvals::{Approvals, Question, Verdict};
use crate::permission::limits::Limits;
use crate::permission::rule::{Action, Rule};
use crate::permission::{Need, Ruleset};
use crate::shell::access::{Operation, Uncertainty};

const TOO_MANY_FILES: &str = "The command reaches too many files to check. Give it smaller folders.";
const CHANGES_REPOSITORY: &str = "This git command changes the repository. Use one that only reads it.";
const UNKNOWN_FILES: &str = "The command does not say which files it opens. Write out its programs and paths.";

/// What one command opens.
pub struct ShellFiles {
    pub command: String,
    pub targets: Vec<Target>,
    /// The reasons why the command may read or write files that are not among `targets`.
    pub uncertainties: IndexSet<(Operation, Uncertainty)>,
}

/// A reason to ask or to refuse.
pub struct Finding<'a> {
    pub need: Need,
    /// Tells a model how to change the command so that it runs.
    pub hint: Option<String>,
    kind: Kind<'a>,
}

enum Kind<'a> {
    /// The need lists the files.
    Listed,
    /// The command may open a limited file.
    Possible(Option<&'a Rule>),
    /// The command opens an unknown file, and this rule denies nearly every file.
    Denied(&'a Rule),
}

impl<'a> Finding<'a> {
    /// `granted` is what this same call was allowed once.
    pub fn judge(&self, rules: &Ruleset<'a>, approvals: &Approvals, granted: &[Question]) -> Verdict<'a> {
        let is_same = |earlier: &Question| {
            earlier.permission == self.need.permission
                && earlier.patterns == self.need.patterns
                && (earlier.enforced || !rules.enforced)
        };
        match self.kind {
            Kind::Listed => approvals.judge(rules, &self.need, granted),
            Kind::Denied(rule) => Verdict::Denied { pattern: "*".into(), rule },
            Kind::Possible(_) if granted.iter().any(is_same) => Verdict::Allowed,
            Kind::Possible(rule) => {
                let mut question = Question::about(&self.need);
                question.enforced = rules.enforced;
                Verdict::Ask(question, rule)
            }
        }
    }
}

impl ShellFiles {
    pub fn findings<'a>(&self, mapping: &Mapping, rules: &Ruleset<'a>, approvals: &Approvals) -> Vec<Finding<'a>> {
        let mut findings = Vec::new();
        for (operation, permission) in [(Operation::Read, "read"), (Operation::Write, "edit")] {
            let targets = || self.targets.iter().filter(move |target| target.path_access.access.does(operation));
            let uncertainties = || {
                self.uncertainties
                    .iter()
                    .filter(move |(uncertain_operation, _)| *uncertain_operation == operation)
                    .map(|(_, uncertainty)| uncertainty)
            };
            if targets().next().is_none() && uncertainties().next().is_none() {
                continue;
            }
            let Some(limits) = Limits::new(rules, permission) else { continue };
            let is_approved = |pattern: &str| approvals.decide(rules, permission, pattern).action == Action::Allow;
            let mut search = Search::new(mapping, &limits, &is_approved);
            for (index, target) in self.targets.iter().enumerate() {
                if target.path_access.access.does(operation) {
                    search.add_target(target);
                } else if target.path_access.access.starts_tracking
                    && self.targets[index..].iter().any(|later| opens_tracked_files(later, operation))
                {
                    search.start_tracking(target);
                }
            }
            let mut metadata = serde_json::Map::new();
            metadata.insert("command".into(), self.command.clone().into());
            let need = Need { permission: permission.into(), metadata, ..Need::default() };
            let is_incomplete = search.is_incomplete();
            let patterns = search.patterns();
            if !patterns.is_empty() {
                findings.push(Finding {
                    need: Need { patterns, ..need.clone() },
                    hint: search.hint(),
                    kind: Kind::Listed,
                });
            }

            let is_denied_to_git = |uncertainty: &Uncertainty| match uncertainty {
                Uncertainty::GitDiscard => true,
                // Other agents that may not edit are often there to commit.
                Uncertainty::GitChange => limits.belong_to_read_only_agent(),
                _ => false,
            };
            if let Some(rule) = limits.general_denial().filter(|_| uncertainties().any(is_denied_to_git)) {
                let need = Need { patterns: vec!["*".into()], ..need };
                findings.push(Finding { need, hint: Some(CHANGES_REPOSITORY.into()), kind: Kind::Denied(rule) });
            } else if is_incomplete || uncertainties().any(|uncertainty| search.is_reason_to_ask(uncertainty)) {
                let names_a_file =
                    uncertainties().any(|uncertainty| matches!(uncertainty, Uncertainty::UnknownName { .. }));
                let denial = limits.general_denial().filter(|_| names_a_file);
                let hint = if is_incomplete { TOO_MANY_FILES } else { UNKNOWN_FILES };
                findings.push(Finding {
                    need: Need { patterns: vec!["*".into()], unreadable: true, ..need },
                    hint: Some(hint.into()),
                    kind: denial.map_or(Kind::Possible(limits.strongest_explicit()), Kind::Denied),
                });
            }
        }
        findings
    }
}

fn opens_tracked_files(Target { path_access, .. }: &Target, operation: Operation) -> bool {
    path_access.access.does(operation)
        && path_access.access.selection.as_ref().is_some_and(|selected| selected.is_tracked_only)
}
