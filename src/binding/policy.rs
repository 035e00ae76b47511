//! Exposes the policy (skills, agents, rules and output limits) and a host's approvals.

use std::sync::Arc;

use napi_derive::napi;

use super::Json;
use super::callback::{Report, spawn};
use super::plan::Plan;
use crate::config::instructions::{self, Instruction};
use crate::diagnostic::Diagnostic;
use crate::permission::agents::AgentInfo;
use crate::permission::approvals::{self, Grant, Question, Reply};
use crate::permission::{intent, policies};
use crate::policy::screening::{Answer, Call, Screening};
use crate::policy::{self, Edits, Setting};
use crate::skill::Skill;
use crate::skill::markup::{self, Loaded};
use crate::tool::{self, output::OutputLimits, output::Truncation};

#[napi]
pub struct Policy(pub(super) Arc<policy::Policy>);

#[napi(catch_unwind)]
pub fn load_policy(
    plan: &Plan,
    edits: Option<Json<Edits>>,
    previous: Option<&Policy>,
    report: Report<Policy>,
) -> napi::Result<()> {
    let plan = Arc::clone(&plan.0);
    let previous = previous.map(|previous| Arc::clone(&previous.0));
    let edits = edits.map(|edits| edits.0);
    spawn(report, move || Ok(Policy(Arc::new(policy::Policy::new(plan, edits.as_ref(), previous.as_deref())?))))
}

#[napi(catch_unwind)]
pub fn is_switched_on(tool: String, switches: Json<Vec<(String, bool)>>) -> bool {
    tool::is_switched_on(&tool, &switches.0)
}

/// Whether OpenCode has a tool of this name, whose arguments say what a call needs.
#[napi(catch_unwind)]
pub fn is_mapped(tool: String) -> bool {
    tool::main_argument(&tool).is_some()
}

/// The built-in permission that a name is another spelling of.
#[napi(catch_unwind)]
pub fn meant_permission(name: String) -> Option<String> {
    intent::meant_name(&name).map(String::from)
}

#[napi]
impl Policy {
    #[napi(catch_unwind)]
    pub fn diagnostics(&self) -> Json<Vec<Diagnostic>> {
        Json(self.0.diagnostics.clone())
    }

    #[napi(catch_unwind)]
    pub fn loosened_since(&self, unedited: &Policy) -> Json<Vec<Diagnostic>> {
        Json(self.0.loosened_since(&unedited.0))
    }

    #[napi(catch_unwind)]
    pub fn inputs(&self) -> Vec<String> {
        let inputs = self.0.catalog.inputs.iter().chain(&self.0.instruction_inputs);
        inputs.map(|path| path.to_string_lossy().into()).collect()
    }

    #[napi(catch_unwind)]
    pub fn instructions(&self) -> Json<Vec<Instruction>> {
        Json(self.0.instructions.clone())
    }

    /// The instruction files that apply to a file and are not in the system prompt.
    #[napi(catch_unwind)]
    pub fn instructions_above(&self, file: String) -> Json<Vec<Instruction>> {
        let policy::Policy { plan, instructions: known, .. } = &*self.0;
        if !plan.reads_instructions {
            return Json(Vec::new());
        }
        Json(instructions::Search::new(&plan.environment, &plan.project, plan.trust).above(file.as_ref(), known))
    }

    /// By OpenCode 2's `policies`.
    #[napi(catch_unwind)]
    pub fn forbids(&self, action: String, name: String) -> bool {
        policies::forbids(&self.0.plan.config.policies, &action, &name)
    }

    #[napi(catch_unwind)]
    pub fn revision(&self) -> String {
        self.0.catalog.revision()
    }

    #[napi(catch_unwind)]
    pub fn default_agent(&self) -> String {
        self.0.agents.default.clone()
    }

    #[napi(catch_unwind)]
    pub fn agents(&self) -> Json<Vec<AgentInfo>> {
        Json(self.0.agents.list())
    }

    #[napi(catch_unwind)]
    pub fn misspelt_agent(&self, name: String) -> Option<Json<Diagnostic>> {
        self.0.agents.misspelt_name_warning(&name).map(Json)
    }

    #[napi(catch_unwind)]
    pub fn skills(&self, agent: Option<String>) -> Json<Vec<&Skill>> {
        Json(match agent {
            Some(agent) => self.0.skills(Some(&agent)).collect(),
            None => self.0.catalog.skills.values().collect(),
        })
    }

    #[napi(catch_unwind)]
    pub fn denies_skill(&self, name: String, agent: Option<String>) -> bool {
        self.0.denies_skill(&name, agent.as_deref())
    }

    #[napi(catch_unwind)]
    pub fn only_enforced(&self) -> Policy {
        Policy(Arc::new(self.0.only_enforced()))
    }

    #[napi(catch_unwind)]
    pub fn skills_prompt(&self, agent: Option<String>) -> String {
        markup::available(self.0.skills(agent.as_deref()))
    }

    #[napi(catch_unwind)]
    pub fn can_model_load_skill(&self, name: String) -> bool {
        self.0.catalog.skills.get(&name).is_some_and(|skill| !skill.is_manual)
    }

    /// The name of the skill that has this name or id.
    #[napi(catch_unwind)]
    pub fn skill_name(&self, name_or_id: String) -> Option<&str> {
        self.0.catalog.find(&name_or_id).map(|skill| &*skill.name)
    }

    #[napi(catch_unwind)]
    pub fn skill_body(&self, name: String) -> Option<&str> {
        self.0.catalog.skills.get(&name).map(|skill| &*skill.body)
    }

    #[napi(catch_unwind)]
    pub fn skill_template(&self, name: String) -> Option<String> {
        self.0.catalog.skills.get(&name).map(markup::template)
    }

    #[napi(catch_unwind)]
    pub fn is_command_inert(&self, name: String) -> bool {
        self.0.plan.config.commands_without_shell.contains(&name)
    }

    #[napi(catch_unwind)]
    pub fn load_skill(&self, name: String) -> Option<Json<Loaded>> {
        self.0.catalog.skills.get(&name).map(markup::load).map(Json)
    }

    #[napi(catch_unwind)]
    pub fn is_visible(&self, tool: String, declared: Option<Vec<String>>, agent: String) -> bool {
        self.0.agents.rulesets(Some(&agent)).iter().all(|rules| tool::is_visible(&tool, declared.as_deref(), rules))
    }

    #[napi(catch_unwind)]
    pub fn truncate(&self, text: String) -> Json<Truncation> {
        Json(self.0.limits.truncate(&text))
    }

    #[napi(catch_unwind)]
    pub fn output_limits(&self) -> Json<OutputLimits> {
        Json(self.0.limits.sizes())
    }

    /// An empty file among the saved outputs, for a tool that streams into it.
    #[napi(catch_unwind)]
    pub fn create_output_file(&self) -> napi::Result<String> {
        Ok(self.0.limits.save("")?.to_string_lossy().into())
    }

    #[napi(catch_unwind)]
    pub fn explain(&self, key: String) -> Json<Vec<Setting>> {
        Json(self.0.explain(&key))
    }
}

#[napi]
#[derive(Default)]
pub struct Approvals(pub(super) approvals::Approvals);

#[napi]
impl Approvals {
    #[napi(constructor, catch_unwind)]
    pub fn new() -> Self {
        Self::default()
    }

    #[napi(catch_unwind)]
    pub fn decide(&self, policy: &Policy, permission: String, pattern: String, agent: Option<String>) -> Json<Answer> {
        Json(policy.0.decide(&self.0, agent.as_deref(), &permission, &pattern))
    }

    #[napi(catch_unwind)]
    pub fn screen(&self, policy: &Policy, call: Json<Call>) -> Json<Screening> {
        Json(policy.0.screen(&self.0, &call.0))
    }

    #[napi(catch_unwind)]
    pub fn covers(&self, question: Json<Question>) -> bool {
        self.0.covers(&question.0)
    }

    #[napi(catch_unwind)]
    pub fn open(&mut self, id: String, session: String, question: Json<Question>) {
        self.0.open(id, session, question.0);
    }

    #[napi(catch_unwind)]
    pub fn replace(&mut self, grants: Json<Vec<Grant>>) {
        self.0.replace(&grants.0);
    }

    #[napi(catch_unwind)]
    pub fn withdraw(&mut self, id: String) {
        self.0.withdraw(&id);
    }

    #[napi(catch_unwind)]
    pub fn reply(&mut self, id: String, reply: Json<Reply>) -> Vec<String> {
        self.0.reply(&id, reply.0)
    }
}
