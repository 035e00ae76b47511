//! Finds the user's rules that a `config` hook has weakened or overridden.

use super::agents::Agents;
use super::rule::{Action, Author, Rule};

pub struct Loosened<'a> {
    pub rule: &'a Rule,
    /// The answer that is given now. `grant` is the rule that gives it, if a plugin wrote that rule.
    pub action: Action,
    pub grant: Option<&'a Rule>,
    pub agent: &'a str,
}

/// Compares decisions before and after the hooks. It tries the user's pattern, each plugin's pattern, and combinations
/// of the two.
pub fn find<'a>(before: &'a Agents, after: &'a Agents) -> Vec<Loosened<'a>> {
    let mut loosened_rules = Vec::new();
    for agent in after.names() {
        let old_rules = before.rules(Some(agent));
        let new_rules = after.rules(Some(agent));
        let grants: Vec<_> = new_rules.iter().filter(|rule| rule.author == Author::Plugin).collect();
        for rule in old_rules.iter().filter(|rule| rule.author == Author::Config && rule.action != Action::Allow) {
            let permission = rule.permission.as_str();
            let pattern = rule.pattern.as_str();
            let probes = grants.iter().filter(|grant| grant.action < rule.action).flat_map(|grant| {
                let name = if rule.permission.is_literal() { permission } else { grant.permission.as_str() };
                let granted_pattern = grant.pattern.as_str();
                [
                    granted_pattern.into(),
                    pattern.replacen('*', granted_pattern, 1),
                    granted_pattern.replacen('*', pattern, 1),
                ]
                .map(|subject| (name, subject))
            });
            let loosened = [(permission, pattern.into())].into_iter().chain(probes).find_map(|(name, subject)| {
                let was_decided_by_rule =
                    old_rules.decide(name, &subject).rule.is_some_and(|decider| std::ptr::eq(decider, rule));
                let decision = new_rules.decide(name, &subject);
                if was_decided_by_rule && decision.action < rule.action { Some(decision) } else { None }
            });
            let Some(new_decision) = loosened else { continue };
            let grant = new_decision.rule.filter(|winner| winner.author == Author::Plugin);
            loosened_rules.push(Loosened { rule, action: new_decision.action, grant, agent });
        }
    }
    loosened_rules
}
