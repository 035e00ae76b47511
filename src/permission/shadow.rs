//! Finds the rules that can never win, because a later one matches all that they do and gives another answer.

use super::rule::Rule;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;

/// Each rule is compared with at most this many later rules of each kind, so that the work stays linear.
const MAX_COMPARED: usize = 128;

pub fn warnings(rules: &[Rule]) -> Vec<Diagnostic> {
    let mut warnings = Vec::new();
    let mut catch_alls: Vec<&Rule> = Vec::new();
    let mut others: Vec<&Rule> = Vec::new();
    for rule in rules.iter().rev() {
        let covers = |later: &&Rule| later.permission.covers(&rule.permission) && later.pattern.covers(&rule.pattern);
        let covering = || rules_to_compare(&catch_alls).chain(rules_to_compare(&others)).filter(covers);
        let is_covered = covering().next().is_some();
        let winner = covering().find(|later| later.action != rule.action);
        match winner {
            Some(later) => warnings.push(warning(rule, later)),
            None if is_covered => {}
            None if rule.pattern.is_catch_all() => catch_alls.push(rule),
            None if !rule.pattern.is_literal() || !rule.permission.is_literal() => others.push(rule),
            None => {}
        }
    }
    warnings.reverse();
    warnings
}

/// Picks the last rules of the config, and the rules nearest after the one being checked.
fn rules_to_compare<'a>(later_rules: &[&'a Rule]) -> impl Iterator<Item = &'a Rule> {
    let (last, rest) = later_rules.split_at(later_rules.len().min(MAX_COMPARED / 2));
    last.iter().chain(rest.iter().rev().take(MAX_COMPARED / 2)).copied()
}

fn warning(rule: &Rule, later: &Rule) -> Diagnostic {
    let location = later.origin.as_ref().map(|origin| format!(" ({})", origin.cite())).unwrap_or_default();
    let message = format!("the rule {rule} can never win: {later}{location} comes later and matches all that it does");
    let warning = Diagnostic::warning(Code::PermissionShadowed, message).help(
        "The last match wins, so put the wider rule first. A key keeps the place that the first file to set it gave it, and whole numbers come before other keys.",
    );
    match &rule.origin {
        Some(origin) => warning.at(origin),
        None => warning,
    }
}
