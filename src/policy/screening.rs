//! Checks one tool call against the rules, and returns a refusal, the questions to ask first, or neither.

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::permission::approvals::{Approvals, Question, Verdict};
use crate::permission::paths::is_about_files;
use crate::permission::rule::{Action, Author, Cited, Rule, SessionRule};
use crate::permission::{Decision, EXTERNAL, Need, Ruleset};
use crate::policy::Policy;
use crate::tool::{self, Args, Finding, Mapped, Mapping};

/// A tool call, or a running tool's own request.
#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Call {
    pub agent: Option<String>,
    /// Absent when a running tool asks for more, since the tool's name was checked when the call began.
    pub tool: Option<String>,
    pub args: Args,
    /// The names of the tool's arguments, if it declares any.
    pub takes: Vec<String>,
    pub declared: Option<Vec<Need>>,
    pub granted: Vec<Question>,
    pub session: Vec<SessionRule>,
    /// Whether a plugin's hook also reviews the permissions that the rules allow.
    pub wants_allowed: bool,
}

/// With no refusal and no prompt, the call may run.
#[derive(Serialize, TS)]
pub struct Screening {
    /// The answer for the strictest part of the call.
    pub answer: Answer,
    pub refusal: Option<Diagnostic>,
    pub prompts: Vec<Prompt>,
    /// The allowed permissions, in the form of prompts. Filled only if `Call::wants_allowed` is set.
    pub allowed: Vec<Prompt>,
}

#[derive(Serialize, TS)]
#[ts(optional_fields)]
pub struct Prompt {
    question: Question,
    #[ts(type = "object")]
    metadata: serde_json::Map<String, serde_json::Value>,
    #[serde(skip_serializing_if = "Option::is_none")]
    declared: Option<usize>,
    /// The error for when there is nobody to ask.
    unanswered: Diagnostic,
}

#[derive(Serialize, TS)]
#[ts(optional_fields)]
pub struct Answer {
    action: Action,
    #[serde(skip_serializing_if = "Option::is_none")]
    rule: Option<Cited>,
}

impl Policy {
    /// Decides one pattern literally, without parsing it as a command or resolving it as a path.
    pub fn decide(&self, approvals: &Approvals, agent: Option<&str>, permission: &str, pattern: &str) -> Answer {
        let rulesets = self.agents.rulesets(agent);
        let decisions = rulesets.iter().map(|rules| approvals.decide(rules, permission, pattern));
        let Decision { action, rule } = decisions.max_by_key(|decision| decision.action).unwrap_or(None.into());
        self.answer(action, rule)
    }

    /// Checks every permission that the call needs before anyone is asked, so that nobody approves a call that is then
    /// denied.
    pub fn screen(&self, approvals: &Approvals, call: &Call) -> Screening {
        let agent = call.agent.as_deref();
        if let Some(refusal) = self.unreadable_rules(agent.unwrap_or(&self.agents.default)) {
            return self.refusal(refusal, None);
        }
        let mapping = Mapping { environment: &self.plan.environment, base_folders: &self.agents.base_folders };
        let needs_from_arguments = || match &call.tool {
            Some(tool) => mapping.needs(tool, &call.args, &call.takes),
            None => Mapped::default(),
        };
        let Mapped { needs, shell_files } =
            call.declared.clone().map_or_else(needs_from_arguments, |needs| mapping.declared(needs));
        let mut granted = call.granted.clone();
        let mut prompts = Vec::new();
        let mut asking_rule = None;
        let mut last_allowing_rule = None;
        let session = Vec::from_iter(call.session.iter().map(|rule| rule.rule(&self.plan.environment.home)));
        for rules in self.agents.rulesets_in(&session, agent) {
            let mut extra_needs =
                Vec::from_iter(call.tool.as_ref().and_then(|tool| tool::own_name_need(tool, &needs, &rules)));
            let mut undeclared = Mapped::default();
            // Enforced rules also check the needs that follow from the arguments, so that a plugin's tool cannot avoid
            // them by declaring fewer needs.
            if rules.enforced && call.declared.is_some() && call.tool.as_deref().and_then(tool::main_argument).is_some()
            {
                undeclared = needs_from_arguments();
                let readable = undeclared.needs.drain(..).map(|need| Need { unreadable: false, ..need });
                extra_needs.extend(readable.filter(|need| need.patterns != ["*"]));
            }
            for need in needs.iter().chain(&extra_needs) {
                match approvals.judge(&rules, need, &granted) {
                    Verdict::Allowed => {
                        last_allowing_rule = allowing_rule(approvals, &rules, need).or(last_allowing_rule)
                    }
                    Verdict::Denied { pattern, rule } => return self.denial(need, &pattern, rule, None),
                    Verdict::Ask(question, rule) => {
                        asking_rule.get_or_insert(rule);
                        granted.push(question.clone());
                        prompts.push(self.prompt(need, question, rule, None));
                    }
                }
            }
            let commands = shell_files.iter().chain(&undeclared.shell_files);
            for finding in commands.flat_map(|files| files.findings(&mapping, &rules, approvals)) {
                let Finding { need, hint, .. } = &finding;
                match finding.judge(&rules, approvals, &granted) {
                    Verdict::Allowed => {}
                    Verdict::Denied { pattern, rule } => return self.denial(need, &pattern, rule, hint.as_deref()),
                    Verdict::Ask(question, rule) => {
                        asking_rule.get_or_insert(rule);
                        granted.push(question.clone());
                        prompts.push(self.prompt(need, question, rule, hint.as_deref()));
                    }
                }
            }
        }
        let answer = asking_rule
            .map_or_else(|| self.answer(Action::Allow, last_allowing_rule), |rule| self.answer(Action::Ask, rule));
        let is_allowed = |need: &&Need| {
            let is_asked = |question: &Question| {
                question.permission == need.permission
                    && need.patterns.iter().all(|pattern| question.patterns.contains(pattern))
            };
            let is_guess = need.unreadable && need.permission == EXTERNAL;
            call.wants_allowed && !need.incidental && !is_guess && !granted.iter().any(is_asked)
        };
        let allowed =
            needs.iter().filter(is_allowed).map(|need| self.prompt(need, Question::about(need), None, None)).collect();
        Screening { answer, refusal: None, prompts, allowed }
    }

    /// Returns a refusal if some rules cannot be read, because they might have denied any call.
    fn unreadable_rules(&self, agent: &str) -> Option<Diagnostic> {
        let config = &self.plan.config;
        let (whose, fault) = match config.unreadable_agents.get(agent) {
            Some(fault) => (format!("the rules of the agent \"{agent}\""), fault),
            None => ("some rules".into(), config.unreadable_rules.as_ref()?),
        };
        let message = format!("no tool can be used, because {whose} cannot be read: {}", fault.message);
        let mut refusal = Diagnostic::error(Code::PermissionDenied, message).help("Ask the user to correct them.");
        refusal.file.clone_from(&fault.file);
        refusal.line = fault.line;
        config.secrets.mask_diagnostic(&mut refusal);
        Some(refusal)
    }

    fn denial(&self, need: &Need, pattern: &str, rule: &Rule, hint: Option<&str>) -> Screening {
        let (what, why) = match &rule.origin {
            // OpenCode 2 shows a model neither the call nor the rule.
            Some(origin) if rule.is_version2 => {
                (describe_need(need, "*"), format!(" for this call by {}", origin.cite()))
            }
            _ => (describe_need(need, &self.display_pattern(need, pattern)), self.rule_citation(Some(rule))),
        };
        let message = format!("{what} is denied{why}{}", unreadable_note(need));
        let help = match rule.author {
            Author::Enforce => "Do the task another way. No config can change this rule.",
            _ => "Do the task another way, or ask the user to change the rule.",
        };
        let refusal =
            point_at_rule(Diagnostic::error(Code::PermissionDenied, message).help(hint.unwrap_or(help)), Some(rule));
        self.refusal(refusal, Some(rule))
    }

    fn refusal(&self, refusal: Diagnostic, rule: Option<&Rule>) -> Screening {
        Screening {
            answer: self.answer(Action::Deny, rule),
            refusal: Some(refusal),
            prompts: Vec::new(),
            allowed: Vec::new(),
        }
    }

    fn prompt(&self, need: &Need, question: Question, rule: Option<&Rule>, hint: Option<&str>) -> Prompt {
        let patterns: Vec<_> = question.patterns.iter().map(|pattern| self.display_pattern(need, pattern)).collect();
        let description = describe_need(need, &patterns.join(", "));
        let message = format!(
            "{description} needs approval{}, and there is nobody to ask{}",
            self.rule_citation(rule),
            unreadable_note(need)
        );
        let unanswered = Diagnostic::error(Code::PermissionUnanswered, message)
            .help(hint.unwrap_or("Allow it in the config, or give the host an `onPermission`."));
        let mut metadata = need.metadata.clone();
        metadata.extend(hint.map(|hint| ("hint".into(), hint.into())));
        Prompt { question, metadata, declared: need.declared, unanswered: point_at_rule(unanswered, rule) }
    }

    fn display_pattern(&self, need: &Need, pattern: &str) -> String {
        if is_about_files(&need.permission) {
            self.agents.base_folders.display_pattern(pattern)
        } else {
            pattern.into()
        }
    }

    fn answer(&self, action: Action, rule: Option<&Rule>) -> Answer {
        Answer { action, rule: rule.map(|rule| rule.cite(&self.plan.config.secrets)) }
    }

    fn rule_citation(&self, rule: Option<&Rule>) -> String {
        let Some(rule) = rule else { return String::new() };
        let text = self.plan.config.secrets.mask(&rule.to_string());
        match (&rule.origin, rule.author) {
            (Some(origin), _) => format!(" under the rule {text} in {}", origin.cite()),
            (None, Author::Enforce) => format!(" under the enforced rule {text}"),
            (None, Author::Session) => format!(" under the session's rule {text}"),
            (None, _) => format!(" under the built-in rule {text}"),
        }
    }
}

fn allowing_rule<'a>(approvals: &'a Approvals, rules: &Ruleset<'a>, need: &Need) -> Option<&'a Rule> {
    approvals.decide(rules, &need.permission, need.patterns.first()?).rule.filter(|rule| rule.action == Action::Allow)
}

fn unreadable_note(need: &Need) -> &'static str {
    if need.unreadable { "; the call cannot be read in full, so no narrower rule can allow it" } else { "" }
}

fn describe_need(Need { permission, .. }: &Need, pattern: &str) -> String {
    const MAX_SHOWN_BYTES: usize = 300;
    let shown = &pattern[..pattern.floor_char_boundary(MAX_SHOWN_BYTES)];
    let ellipsis = if shown.len() < pattern.len() { "..." } else { "" };
    if pattern == "*" {
        format!("permission \"{permission}\"")
    } else {
        format!("permission \"{permission}\" for `{shown}{ellipsis}`")
    }
}

/// Points the diagnostic at the rule, without an excerpt: a model reads it, and the line may hold other settings.
fn point_at_rule(diagnostic: Diagnostic, rule: Option<&Rule>) -> Diagnostic {
    let located = match rule.and_then(|rule| rule.origin.as_ref()) {
        Some(origin) => diagnostic.at(origin),
        None => diagnostic,
    };
    Diagnostic { excerpt: None, ..located }
}
