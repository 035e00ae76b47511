//! Tracks what people have approved and what they are being asked. Each host has one set, which survives reloads.
//!
//! An approval only ever answers an `ask`, so no reply can get past a `deny`.

use std::collections::{BTreeSet, HashMap};

use indexmap::IndexSet;
use serde::{Deserialize, Serialize};
use ts_rs::TS;

use super::paths::is_about_files;
use super::pending::Pending;
use super::rule::{Action, Author, Rule};
use super::{Decision, EXTERNAL, Need, Ruleset};
use crate::config::wildcard::{Subject, Wildcard};

#[derive(Clone, Copy, Debug, PartialEq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Reply {
    Once,
    Always,
    Reject,
}

/// A permission request that someone has to approve.
#[derive(Clone, Debug, Serialize, Deserialize, TS)]
pub struct Question {
    pub permission: String,
    pub patterns: Vec<String>,
    pub always: Vec<String>,
    /// Raised by the embedding agent's rules. No plugin may answer it, nor an approval that a plugin could have given.
    pub enforced: bool,
    /// Whether `always` is taken literally.
    exact: bool,
    /// The patterns that neither a rule nor an approval allows.
    unsettled: Vec<String>,
    /// The unsettled patterns that are protected files. An approval of `*` does not cover them.
    protected: Vec<String>,
    /// No approval can cover it.
    unreadable: bool,
}

impl Question {
    /// Builds a question for a need, even one that the rules allow, since a plugin may want it asked anyway.
    pub fn about(need: &Need) -> Self {
        Self {
            permission: need.permission.clone(),
            patterns: need.patterns.clone(),
            always: if need.unreadable { Vec::new() } else { need.always.as_ref().unwrap_or(&need.patterns).clone() },
            enforced: false,
            exact: need.always.is_none(),
            unsettled: need.patterns.clone(),
            protected: Vec::new(),
            unreadable: need.unreadable,
        }
    }
}

/// What an "always" approves. It is the part of a [`Question`] that a database keeps.
#[derive(Deserialize, TS)]
pub struct Grant {
    permission: String,
    always: Vec<String>,
    enforced: bool,
    exact: bool,
}

pub enum Verdict<'a> {
    Allowed,
    Denied { pattern: String, rule: &'a Rule },
    Ask(Question, Option<&'a Rule>),
}

#[derive(Default)]
pub struct Approvals {
    /// By permission, the approvals that answer only the project's rules.
    project_approvals: HashMap<String, ApprovalIndex>,
    /// By permission, the approvals that answer the enforced rules as well.
    enforced_approvals: HashMap<String, ApprovalIndex>,
    pending: Pending<Question>,
}

/// Rules indexed by the literal prefix of their pattern, so that a lookup skips those that cannot match.
#[derive(Clone, Default)]
struct ApprovalIndex {
    by_prefix: HashMap<String, Vec<Rule>>,
    prefix_lengths: BTreeSet<usize>,
}

impl ApprovalIndex {
    fn add(&mut self, rule: Rule) {
        let prefix = rule.pattern.literal_prefix();
        self.prefix_lengths.insert(prefix.len());
        let same_prefix_rules = self.by_prefix.entry(prefix.into()).or_default();
        if !same_prefix_rules.iter().any(|other| other.pattern == rule.pattern) {
            same_prefix_rules.push(rule);
        }
    }

    fn find(&self, subject: &Subject, is_protected: bool) -> Option<&Rule> {
        let text = subject.as_str();
        let prefixes = self.prefix_lengths.range(..=text.len()).filter_map(|length| text.get(..*length));
        let covers = |rule: &&Rule| rule.pattern.matches(subject) && (!is_protected || rule.pattern.is_literal());
        prefixes.filter_map(|prefix| self.by_prefix.get(prefix)).flatten().rfind(covers)
    }
}

impl Approvals {
    /// What has been approved so far, for work on another thread.
    pub fn snapshot(&self) -> Self {
        Self {
            project_approvals: self.project_approvals.clone(),
            enforced_approvals: self.enforced_approvals.clone(),
            ..Self::default()
        }
    }

    /// Makes these grants the only approvals, so that a grant which was revoked in the database stops counting.
    pub fn replace(&mut self, grants: &[Grant]) {
        self.project_approvals.clear();
        self.enforced_approvals.clear();
        for grant in grants {
            self.approve(grant);
        }
    }

    pub fn decide<'a>(&'a self, rules: &Ruleset<'a>, permission: &str, pattern: &str) -> Decision<'a> {
        let decision = rules.decide(permission, pattern);
        if decision.action != Action::Ask {
            return decision;
        }
        let approval = self.approval(rules.enforced, permission, pattern, rules.protects(permission, pattern));
        approval.map_or(decision, |rule| Some(rule).into())
    }

    /// Any `deny` refuses; otherwise any `ask` makes one question. `granted` is what this same call was allowed once.
    pub fn judge<'a>(&self, rules: &Ruleset<'a>, need: &Need, granted: &[Question]) -> Verdict<'a> {
        let permission = &*need.permission;
        // An unknown path, as in `cat "$file"`, is usually in the project, so only a rule that someone wrote stops it.
        if need.unreadable && permission == EXTERNAL && !rules.has_written_restriction(permission) {
            return Verdict::Allowed;
        }
        let pattern_decisions = need.patterns.iter().map(|pattern| (&**pattern, rules.decide(permission, pattern)));
        let aliases = need.aliases.iter().map(|(pattern, alias)| (&**pattern, rules.decide(permission, alias)));
        let pattern_decisions = pattern_decisions.filter(|(pattern, Decision { action, rule })| {
            !need.incidental
                || *action == Action::Deny
                || rule.is_some_and(|rule| !rule.pattern.is_catch_all())
                || *action == Action::Ask && rules.protects(permission, pattern)
        });
        // The catch-all has already been applied to the pattern as written.
        let aliases = aliases.filter(|(_, decision)| decision.rule.is_some_and(|rule| !rule.pattern.is_catch_all()));
        let last_pattern = need.patterns.last().map_or("*", |pattern| pattern);
        let unreadable = need.unreadable.then(|| (last_pattern, rules.decide_unreadable(permission)));
        let blanket_denial =
            rules.blanket_denial(permission).filter(|_| !need.incidental).map(|rule| (last_pattern, Some(rule).into()));

        let granted: IndexSet<_> = granted
            .iter()
            .filter(|earlier| earlier.permission == permission && (earlier.enforced || !rules.enforced))
            .flat_map(|earlier| &earlier.patterns)
            .map(String::as_str)
            .collect();
        let mut unsettled = IndexSet::new();
        let mut asking_rule = None;
        let mut protected = IndexSet::new();
        for (pattern, Decision { action, rule }) in
            pattern_decisions.chain(aliases).chain(unreadable).chain(blanket_denial)
        {
            let is_granted = || {
                granted.contains(pattern)
                    || granted.contains("*") && rule.is_some_and(|rule| rule.pattern.is_catch_all())
            };
            match (action, rule) {
                (Action::Allow, _) => {}
                (Action::Deny, Some(rule)) => return Verdict::Denied { pattern: pattern.into(), rule },
                _ if is_granted() => {}
                _ => {
                    // The rule may have matched another spelling of the path.
                    let is_protected = rules.protects(permission, pattern)
                        || is_about_files(permission) && rule.is_some_and(|rule| !rule.pattern.is_catch_all());
                    if need.unreadable || self.approval(rules.enforced, permission, pattern, is_protected).is_none() {
                        unsettled.insert(pattern);
                        if is_protected {
                            protected.insert(pattern);
                        }
                        if asking_rule.is_none() {
                            asking_rule = rule;
                        }
                    }
                }
            }
        }
        if unsettled.is_empty() {
            return Verdict::Allowed;
        }
        // An exempt part of a command, such as `cd`, only appears among the aliases, so it is added to the patterns
        // here.
        let patterns: IndexSet<_> = need.patterns.iter().map(String::as_str).chain(unsettled.iter().copied()).collect();
        let mut question = Question {
            patterns: patterns.into_iter().map(Into::into).collect(),
            enforced: rules.enforced,
            unsettled: unsettled.into_iter().map(Into::into).collect(),
            protected: protected.into_iter().map(Into::into).collect(),
            ..Question::about(need)
        };
        if !question.protected.is_empty() && !need.unreadable {
            question.always = question.unsettled.clone();
            question.exact = true;
        }
        Verdict::Ask(question, asking_rule)
    }

    /// Whether the current approvals answer a question.
    pub fn covers(&self, question: &Question) -> bool {
        let protected: IndexSet<_> = question.protected.iter().collect();
        let is_approved = |pattern: &String| {
            self.approval(question.enforced, &question.permission, pattern, protected.contains(pattern)).is_some()
        };
        !question.unreadable && question.unsettled.iter().all(is_approved)
    }

    pub fn open(&mut self, id: String, session: String, question: Question) {
        let subjects = question.unsettled.iter().map(|pattern| Subject::new(pattern).as_str().into()).collect();
        self.pending.add(id, session, subjects, question);
    }

    /// Removes one request without affecting the others.
    pub fn withdraw(&mut self, id: &str) {
        self.pending.remove(id);
    }

    /// Applies a reply, and returns the ids of the requests that it settles, starting with `id`. `reject` settles all
    /// of the session's requests, and `always` settles those that the new approval covers.
    pub fn reply(&mut self, id: &str, reply: Reply) -> Vec<String> {
        let Some((session, question)) = self.pending.remove(id) else { return Vec::new() };
        let other_ids = match reply {
            Reply::Once => Vec::new(),
            Reply::Reject => self.pending.of_session(&session),
            Reply::Always => {
                let Question { permission, always, enforced, exact, .. } = question;
                let prefixes = self.approve(&Grant { permission, always, enforced, exact });
                self.pending.starting_with(&session, &prefixes, |other| self.covers(other))
            }
        };
        other_ids.iter().for_each(|id| self.withdraw(id));
        [id.to_owned()].into_iter().chain(other_ids).collect()
    }

    /// Records a grant, and returns the literal prefixes of its patterns.
    pub fn approve(&mut self, grant: &Grant) -> Vec<String> {
        let approvals = if grant.enforced { &mut self.enforced_approvals } else { &mut self.project_approvals };
        let approved = approvals.entry(grant.permission.clone()).or_default();
        let add = |pattern: &String| {
            let pattern = if grant.exact { Wildcard::with_literal_prefix(pattern, "") } else { Wildcard::new(pattern) };
            let prefix = pattern.literal_prefix().to_owned();
            let permission = Wildcard::with_literal_prefix(&grant.permission, "");
            approved.add(Rule::new(permission, pattern, Action::Allow, Author::Approval, None));
            prefix
        };
        grant.always.iter().map(add).collect()
    }

    fn approval<'a>(&'a self, enforced: bool, permission: &str, pattern: &str, is_protected: bool) -> Option<&'a Rule> {
        let find_in = |approvals: &'a HashMap<String, ApprovalIndex>| {
            approvals.get(permission)?.find(&Subject::new(pattern), is_protected)
        };
        if enforced {
            return find_in(&self.enforced_approvals);
        }
        find_in(&self.project_approvals).or_else(|| find_in(&self.enforced_approvals))
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;
    use proptest::sample::{Index, select};

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_order_of_replies_gets_past_a_deny(
            written in prop::collection::vec(("[ab*?]{1,3}", select(&[Action::Allow, Action::Ask, Action::Deny][..])), 1..6),
            calls in prop::collection::vec((prop::collection::vec("[ab]{1,3}", 1..3), "[ab*]{1,2}", "[st]"), 1..12),
            replies in prop::collection::vec((any::<Index>(), select(&[Reply::Once, Reply::Always, Reply::Always, Reply::Reject][..])), 24),
        ) {
            let layer: Vec<_> = written.iter().map(|(pattern, action)| Rule::built_in("p", Wildcard::new(pattern), *action)).collect();
            let rules = Ruleset { layers: vec![&layer], base_folders: &Default::default(), skill_ids: &Default::default(), enforced: false };
            let mut approvals = Approvals::default();
            let mut granted = Vec::new();
            for (round, (which, reply)) in replies.iter().enumerate() {
                for (at, (patterns, always, session)) in calls.iter().enumerate() {
                    let need = Need { permission: "p".into(), patterns: patterns.clone(), always: Some(vec![always.clone()]), ..Need::default() };
                    let denied = patterns.iter().any(|pattern| rules.decide("p", pattern).action == Action::Deny);
                    prop_assert_eq!(patterns.iter().any(|pattern| approvals.decide(&rules, "p", pattern).action == Action::Deny), denied);
                    prop_assert_eq!(matches!(approvals.judge(&rules, &need, &granted), Verdict::Denied { .. }), denied);
                    if let Verdict::Ask(question, _) = approvals.judge(&rules, &need, &[]) {
                        granted.extend((round == 0).then(|| question.clone()));
                        approvals.open(at.to_string(), session.clone(), question);
                    }
                }
                approvals.reply(&which.index(calls.len()).to_string(), *reply);
            }
        }
    }
}
