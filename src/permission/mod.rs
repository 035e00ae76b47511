//! Decides permissions from layers of wildcard rules, in which the last match wins, and from people's approvals.

pub mod agents;
pub mod approvals;
mod built_in;
mod dead;
pub mod intent;
pub mod limits;
pub mod loosened;
pub mod paths;
mod pending;
pub mod policies;
pub mod rule;
mod shadow;

use std::collections::HashMap;

use crate::config::wildcard::Subject;
use paths::BaseFolders;
use rule::{Action, Author, Match, Rule};
use serde::Deserialize;
use ts_rs::TS;

/// The permission for a path outside the project.
pub const EXTERNAL: &str = "external_directory";

/// A permission that a call needs.
#[derive(Clone, Debug, Default, Deserialize, TS)]
#[ts(optional_fields)]
pub struct Need {
    pub permission: String,
    pub patterns: Vec<String>,
    /// What an `always` reply approves. Without it, exactly the patterns.
    pub always: Option<Vec<String>>,
    /// For the person who is asked.
    #[serde(skip)]
    pub metadata: serde_json::Map<String, serde_json::Value>,
    /// Which of a tool's own declared needs this need comes from.
    #[serde(skip)]
    pub declared: Option<usize>,
    /// Pairs of a pattern and another spelling of it. A spelling can only make the answer stricter.
    #[serde(skip)]
    pub aliases: Vec<(String, String)>,
    /// The call may do more than the patterns show.
    #[serde(skip)]
    pub unreadable: bool,
    /// The need is a side effect, such as a search reading files. A catch-all `ask` does not prompt for it.
    #[serde(skip)]
    pub incidental: bool,
}

#[derive(Clone, Copy, Debug)]
pub struct Decision<'a> {
    pub action: Action,
    pub rule: Option<&'a Rule>,
}

impl<'a> From<Option<&'a Rule>> for Decision<'a> {
    fn from(rule: Option<&'a Rule>) -> Self {
        Self { action: rule.map_or(Action::Ask, |rule| rule.action), rule }
    }
}

/// Layers of rules in which the last match wins. A call must pass each of the rulesets that apply to it.
pub struct Ruleset<'a> {
    /// Ordered from the lowest precedence to the highest.
    layers: Vec<&'a [Rule]>,
    base_folders: &'a BaseFolders,
    /// By a skill's name, the id that OpenCode 2 knows it by, where the two differ.
    skill_ids: &'a HashMap<String, String>,
    /// These rules come from the embedding agent, so only a person can answer their questions.
    pub enforced: bool,
}

impl<'a> Ruleset<'a> {
    fn iter(&self) -> impl DoubleEndedIterator<Item = &'a Rule> {
        self.layers.iter().copied().flatten()
    }

    /// The rules that apply to a permission, from the highest precedence to the lowest.
    fn rules_for(&self, permission: &str) -> impl Iterator<Item = &'a Rule> {
        let subject = Subject::new(permission);
        self.iter().rev().filter(move |rule| rule.permission.matches(&subject) || rule.is_guessed_for(permission))
    }

    pub fn decide(&self, permission: &str, pattern: &str) -> Decision<'a> {
        self.decide_among(self.rules_for(permission), permission, pattern)
    }

    /// Like `decide`, for many patterns. It filters the rules by permission only once.
    pub fn decider<'p>(&self, permission: &'p str) -> impl Fn(&str) -> Decision<'a> + use<'a, 'p> {
        let rules: Vec<_> = self.rules_for(permission).collect();
        let context = Self { layers: Vec::new(), ..*self };
        move |pattern| context.decide_among(rules.iter().copied(), permission, pattern)
    }

    fn decide_among(&self, rules: impl Iterator<Item = &'a Rule>, permission: &str, pattern: &str) -> Decision<'a> {
        let subject = Subject::new(pattern);
        if paths::takes_paths(permission) {
            let path = self.base_folders.spellings(pattern);
            let matches = |rule: &'a Rule| Some((rule, rule.matches_path(&subject, &path, self.base_folders)?));
            return winner(rules.filter_map(matches), permission);
        }
        let other_name = match permission {
            "bash" => intent::with_lowercase_program(pattern),
            "skill" => self.skill_ids.get(pattern).cloned(),
            _ => None,
        };
        let other_name = other_name.as_deref().map(Subject::new);
        let matches = |rule: &'a Rule| {
            let takes_other_name = rule.action != Action::Allow || rule.is_version2 && permission == "skill";
            let by_other_name = || rule.matches_text(other_name.as_ref().filter(|_| takes_other_name)?);
            Some((rule, rule.matches_text(&subject).or_else(by_other_name)?))
        };
        winner(rules.filter_map(matches), permission)
    }

    /// Whether a rule singles this file out, as the defaults do `.env`. The file is then approved by its own name only.
    fn protects(&self, permission: &str, pattern: &str) -> bool {
        if !paths::is_about_files(permission) {
            return false;
        }
        let specific_rules = self.rules_for(permission).filter(|rule| !rule.pattern.is_catch_all());
        self.decide_among(specific_rules, permission, pattern).rule.is_some_and(|rule| rule.action != Action::Allow)
    }

    /// The rule that leaves nothing of a permission allowed. OpenCode hides such a tool from the model.
    pub fn blanket_denial(&self, permission: &str) -> Option<&'a Rule> {
        self.rules_for(permission).next().filter(|rule| rule.action == Action::Deny && rule.pattern.is_catch_all())
    }

    /// Whether someone has written a rule that asks or denies, and names this permission.
    fn has_written_restriction(&self, permission: &str) -> bool {
        let is_written = |rule: &Rule| rule.author != Author::Default && !rule.permission.is_catch_all();
        self.rules_for(permission).any(|rule| rule.action != Action::Allow && is_written(rule))
    }

    /// Decides a call that cannot be analysed. The catch-all applies, but a user's exception turns `allow` into `ask`.
    fn decide_unreadable(&self, permission: &str) -> Decision<'a> {
        let catch_alls = self.rules_for(permission).filter(|rule| rule.pattern.is_catch_all());
        let catch_all = winner(catch_alls.map(|rule| (rule, Match::AsWritten)), permission);
        let mut exceptions = self
            .rules_for(permission)
            .take_while(|rule| !rule.pattern.is_catch_all() || rule.is_guessed_for(permission));
        match exceptions.find(|rule| rule.action != Action::Allow && rule.author != Author::Default) {
            Some(rule) if catch_all.action == Action::Allow => Decision { action: Action::Ask, rule: Some(rule) },
            _ => catch_all,
        }
    }
}

/// Picks the matching rule with the highest precedence. A rule that only matches by a guess cannot loosen the decision.
fn winner<'a>(mut matching: impl Iterator<Item = (&'a Rule, Match)>, permission: &str) -> Decision<'a> {
    let is_guess = |rule: &Rule, how: Match| how == Match::Guessed || rule.is_guessed_for(permission);
    let Some((first, how)) = matching.next() else { return None.into() };
    if first.action == Action::Deny || !is_guess(first, how) {
        return Some(first).into();
    }
    let certain_rule = matching.find(|(rule, how)| !is_guess(rule, *how)).map(|(rule, _)| rule);
    match certain_rule {
        Some(rule) if rule.action > first.action => Some(rule).into(),
        _ => Some(first).into(),
    }
}
