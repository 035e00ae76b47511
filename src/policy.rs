//! What follows from the config once the plugins' `config` hooks have run: skills, agents, rules and output limits.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::diagnostic::Diagnostic;
use crate::discovery::Plan;
use crate::permission::agents::Agents;
use crate::permission::approvals::{Approvals, Question, Verdict};
use crate::permission::rule::{Action, Cited, Rule};
use crate::permission::{Decision, Need};
use crate::skill::{self, Catalog, Skill};
use crate::source::Origin;
use crate::tool::output::Limits;
use crate::tool::{self, Args, Mapping};
use crate::tree::{Node, Value};

/// The whole config, as JSON, after one plugin's hook changed it.
#[derive(Deserialize)]
pub struct Edit {
    pub file: String,
    pub config: String,
}

/// A tool call, or a running tool's own request.
#[derive(Deserialize)]
pub struct Call {
    pub agent: Option<String>,
    /// Absent for a running tool's request, since its name has been checked.
    pub tool: Option<String>,
    #[serde(default)]
    pub args: Args,
    pub declared: Option<Vec<Need>>,
    #[serde(default)]
    pub granted: Vec<Question>,
}

/// Why a call may not run yet. With neither field filled, it may.
#[derive(Default, Serialize)]
pub struct Screening {
    pub refusal: Option<Diagnostic>,
    pub prompts: Vec<Prompt>,
}

#[derive(Serialize)]
pub struct Prompt {
    question: Question,
    metadata: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    declared: Option<usize>,
    /// The error for when there is nobody to ask.
    unanswered: Diagnostic,
}

#[derive(Serialize)]
pub struct Answer {
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<Cited>,
}

#[derive(Serialize)]
pub struct Setting {
    key: String,
    value: serde_json::Value,
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

pub struct Policy {
    plan: Arc<Plan>,
    /// Absent if no hook changed the config.
    edited: Option<Node>,
    pub catalog: Catalog,
    pub agents: Agents,
    pub limits: Limits,
    pub diagnostics: Vec<Diagnostic>,
}

impl Policy {
    pub fn new(plan: Arc<Plan>, edits: &[Edit], previous: Option<&Self>) -> Self {
        let mut diagnostics = Vec::new();
        let mut edited = None;
        for Edit { file, config } in edits {
            let origin = Origin::named(file);
            match serde_json::from_str(config) {
                Ok(json) => {
                    let mut tree = Node::from_json(json, &origin);
                    tree.inherit_origins(edited.as_ref().unwrap_or(&plan.config.tree));
                    edited = Some(tree);
                }
                Err(error) => {
                    let message =
                        format!("what this `config` hook changed does not reach skills and permissions: {error}");
                    diagnostics.push(
                        Diagnostic::error("config-hook", message)
                            .at(&origin)
                            .help("Put only plain JSON values into the config."),
                    );
                }
            }
        }
        let tree = edited.as_ref().unwrap_or(&plan.config.tree);
        let roots = skill::roots(&plan.place, &plan.project, &plan.config, tree, &plan.owners, &mut diagnostics);
        let catalog = Catalog::scan(&roots, previous.map(|previous| &previous.catalog), &mut diagnostics);
        let agents = Agents::new(
            tree,
            &plan.place,
            &plan.project.worktree,
            catalog.skills.values().map(Skill::folder),
            &mut diagnostics,
        );
        let limits = Limits::new(tree, &plan.place);
        diagnostics.iter_mut().for_each(|diagnostic| plan.config.secrets.mask_diagnostic(diagnostic));
        Self { plan, edited, catalog, agents, limits, diagnostics }
    }

    /// Those that the agent is not denied, by name.
    pub fn skills(&self, agent: Option<&str>) -> impl Iterator<Item = &Skill> {
        let decide = self.agents.rules(agent).decider("skill");
        self.catalog.skills.values().filter(move |skill| decide(&skill.name).action != Action::Deny)
    }

    pub fn decide(&self, approvals: &Approvals, agent: Option<&str>, permission: &str, pattern: &str) -> Answer {
        let Decision { action, rule } = approvals.decide(&self.agents.rules(agent), permission, pattern);
        Answer { action, rule: rule.map(|rule| rule.cite(&self.plan.config.secrets)) }
    }

    /// The answer that a call of `tool` on a command or path would get: that of its strictest part.
    pub fn decide_call(&self, approvals: &Approvals, agent: Option<&str>, tool: &str, subject: &str) -> Answer {
        let rules = self.agents.rules(agent);
        let Some(mut needs) = self.mapping().needs_on(tool, subject) else {
            return self.decide(approvals, agent, tool, subject);
        };
        needs.extend(tool::own_name_need(tool, &needs, &rules));
        let cite = |rule: &Rule| rule.cite(&self.plan.config.secrets);
        let mut asking = None;
        for need in &needs {
            match approvals.judge(&rules, need, &[]) {
                Verdict::Allowed => {}
                Verdict::Denied { rule, .. } => return Answer { action: Action::Deny, rule: Some(cite(rule)) },
                Verdict::Ask(_, rule) => asking = asking.or(Some(Answer { action: Action::Ask, rule: rule.map(cite) })),
            }
        }
        asking.unwrap_or_else(|| {
            let last = needs.iter().rev().find_map(|need| Some((&need.permission, need.patterns.first()?)));
            let rule = last.and_then(|(permission, pattern)| approvals.decide(&rules, permission, pattern).rule);
            Answer { action: Action::Allow, rule: rule.map(cite) }
        })
    }

    /// Every need is judged before anyone is asked, so that nobody approves a call that is then denied.
    pub fn screen(&self, approvals: &Approvals, call: Call) -> Screening {
        let rules = self.agents.rules(call.agent.as_deref());
        let mapping = self.mapping();
        let mut needs = match (call.declared, &call.tool) {
            (None, Some(tool)) => mapping.needs(tool, &call.args),
            (declared, _) => mapping.declared(declared.unwrap_or_default()),
        };
        needs.extend(call.tool.and_then(|tool| tool::own_name_need(&tool, &needs, &rules)));
        let mut prompts = Vec::new();
        for need in needs {
            let doubt = if need.unreadable {
                "; the call cannot be read in full, so no narrower rule can allow it"
            } else {
                ""
            };
            match approvals.judge(&rules, &need, &call.granted) {
                Verdict::Allowed => {}
                Verdict::Denied { pattern, rule } => {
                    let message =
                        format!("{} is denied{}{doubt}", subject(&need.permission, &pattern), self.because(Some(rule)));
                    let refusal = Diagnostic::error("permission-denied", message)
                        .help("Do the task another way, or ask the user to change the rule.");
                    return Screening { refusal: Some(cited(refusal, Some(rule))), prompts: Vec::new() };
                }
                Verdict::Ask(question, rule) => {
                    let wanted = subject(&need.permission, &need.patterns.join(", "));
                    let message =
                        format!("{wanted} needs approval{}, and there is nobody to ask{doubt}", self.because(rule));
                    let unanswered = Diagnostic::error("permission-unanswered", message)
                        .help("Allow it in the config, or give the host an `onPermission`.");
                    prompts.push(Prompt {
                        question,
                        metadata: need.metadata,
                        declared: need.declared,
                        unanswered: cited(unanswered, rule),
                    });
                }
            }
        }
        Screening { refusal: None, prompts }
    }

    fn mapping(&self) -> Mapping<'_> {
        Mapping { place: &self.plan.place, worktree: &self.plan.project.worktree }
    }

    fn because(&self, rule: Option<&Rule>) -> String {
        let Some(rule) = rule else { return String::new() };
        let text = self.plan.config.secrets.mask(&rule.to_string());
        rule.origin.as_ref().map_or_else(
            || format!(" under the built-in rule {text}"),
            |origin| format!(" under the rule {text} in {}", origin.cite()),
        )
    }

    /// Each value at or under a dotted key, or all of them for an empty key. A list's items go by their index.
    pub fn explain(&self, key: &str) -> Vec<Setting> {
        let mut settings = Vec::new();
        self.collect(self.edited.as_ref().unwrap_or(&self.plan.config.tree), "", key, &mut settings);
        settings
    }

    fn collect(&self, node: &Node, path: &str, key: &str, settings: &mut Vec<Setting>) {
        // Keys may hold dots themselves, so paths are compared as text.
        let is_under = |path: &str, above: &str| {
            above.is_empty() || path.strip_prefix(above).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let items = node.items().iter().enumerate().map(|(at, item)| (at.to_string(), item));
        let children: Vec<_> = node.entries().map(|(name, child)| (name.to_owned(), child)).chain(items).collect();
        if children.is_empty() && is_under(path, key) {
            let secrets = &self.plan.config.secrets;
            let plain = serde_json::json!(node);
            let written = if let Value::Text(text) = &node.value { text.clone() } else { plain.to_string() };
            let masked = secrets.mask(&written);
            let citation = node.origin.cite();
            let value = if masked == written { plain } else { masked.into() };
            settings.push(Setting { key: secrets.mask(path), value, file: citation.file, line: citation.line });
        }
        for (name, child) in children {
            let path = if path.is_empty() { name } else { format!("{path}.{name}") };
            if is_under(&path, key) || is_under(key, &path) {
                self.collect(child, &path, key, settings);
            }
        }
    }
}

fn subject(permission: &str, pattern: &str) -> String {
    const MAX_SHOWN_BYTES: usize = 300;
    let shown = &pattern[..pattern.floor_char_boundary(MAX_SHOWN_BYTES)];
    let more = if shown.len() < pattern.len() { "..." } else { "" };
    if pattern == "*" {
        format!("permission \"{permission}\"")
    } else {
        format!("permission \"{permission}\" for `{shown}{more}`")
    }
}

/// Without an excerpt: a model reads this, and the line may hold other settings.
fn cited(diagnostic: Diagnostic, rule: Option<&Rule>) -> Diagnostic {
    Diagnostic {
        excerpt: None,
        ..rule.and_then(|rule| rule.origin.as_ref()).into_iter().fold(diagnostic, Diagnostic::at)
    }
}
