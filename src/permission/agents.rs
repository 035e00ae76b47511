//! Builds the built-in and configured agents, and the layers of rules that apply to each.

use std::collections::HashMap;
use std::path::Path;

use indexmap::IndexMap;
use serde::Serialize;
use ts_rs::TS;

use super::paths::BaseFolders;
use super::rule::Action::{Allow, Ask, Deny};
use super::rule::{self, Author, Cited, Rule};
use super::{EXTERNAL, Ruleset, built_in, dead, policies, shadow};
use crate::config::contributions::Contributions;
use crate::config::wildcard::Wildcard;
use crate::config::{Config, Secrets};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Origin;
use crate::diagnostic::typo;
use crate::document::tree::{Node, Value};
use crate::files::path::relative;
use crate::project::environment::Environment;
use crate::skill::Catalog;

#[derive(Clone, Debug, Default, Serialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct Settings {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[ts(type = r#""subagent" | "primary" | "all""#)]
    mode: String,
    native: bool,
    #[serde(skip_serializing_if = "Option::is_none")]
    hidden: Option<bool>,
    #[serde(skip_serializing_if = "Option::is_none")]
    prompt: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    color: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<Model>,
    #[serde(skip_serializing_if = "Option::is_none")]
    variant: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    steps: Option<f64>,
    options: IndexMap<String, Node>,
    #[serde(skip)]
    disabled: bool,
}

#[derive(Clone, Debug, Serialize, TS)]
struct Model {
    #[serde(rename = "providerID")]
    provider: String,
    #[serde(rename = "modelID")]
    model: String,
}

#[derive(Serialize, TS)]
pub struct AgentInfo {
    #[serde(flatten)]
    settings: Settings,
    permission: Vec<Cited>,
}

#[derive(Default)]
struct Agent {
    settings: Settings,
    built_in: Vec<Rule>,
    configured: Vec<Rule>,
    /// For a read-only agent, `built_in` with each `ask` turned into `allow`. Top-level rules cannot override it.
    denials: Vec<Rule>,
    /// Rules that can only make an answer stricter, such as those of a project that is trusted as data.
    restrictions: Vec<Rule>,
}

/// Rules from another program, such as Claude Code. They are checked separately, so they can only restrict, and no
/// config overrides them.
#[derive(Clone, Debug)]
pub struct Limit {
    /// Without it, the rules bind every agent.
    pub agent: Option<String>,
    pub rules: Vec<Rule>,
}

#[derive(Default)]
pub struct Agents {
    pub limits: Vec<Limit>,
    pub base_folders: BaseFolders,
    skill_ids: HashMap<String, String>,
    /// The base layer of each separately checked ruleset, so that it allows whatever it does not mention.
    allow_all: Vec<Rule>,
    enforced: Vec<Rule>,
    policies: Vec<Vec<Rule>>,
    restrictions: Vec<Rule>,
    defaults: Vec<Rule>,
    top_level: Vec<Rule>,
    /// These rules come last, so that a model can read the output that was cut for it.
    saved_output: Vec<Rule>,
    agents: IndexMap<String, Agent>,
    pub default: String,
}

impl Agents {
    /// `config` is what the `config` hooks made of `files`. `enforce` is the option of that name.
    pub fn new(
        (config, files, enforce, contributions): (&Node, &Config, &Node, &Contributions),
        environment: &Environment,
        worktree: &Path,
        catalog: &Catalog,
        warnings: &mut Vec<Diagnostic>,
    ) -> Self {
        let base_folders = BaseFolders {
            directory: environment.directory.clone(),
            worktree: worktree.into(),
            home: environment.home.clone(),
        };
        let allow_inside = |permission, folder: &Path, pattern| {
            Rule::built_in(permission, Wildcard::with_literal_prefix(&format!("{}/", folder.display()), pattern), Allow)
        };
        let saved_output = allow_inside(EXTERNAL, &environment.tool_output_dir(), "*");
        let mut external_rules = vec![
            Rule::built_in(EXTERNAL, Wildcard::new("*"), Ask),
            saved_output.clone(),
            allow_inside(EXTERNAL, &environment.temp.join("opencode"), "*"),
        ];
        let skill_folders = catalog.skills.values().map(|skill| skill.folder()).filter(|path| path.parent().is_some());
        external_rules.extend(skill_folders.map(|folder| allow_inside(EXTERNAL, folder, "*")));

        let mut agents = IndexMap::new();
        for (name, mode, description, table) in built_in::AGENTS {
            let mut built_in = built_in::rules(table);
            let plans = environment.data_dir().join("plans");
            match name {
                "plan" => built_in.extend([
                    allow_inside(EXTERNAL, &plans, "*"),
                    allow_inside("edit", &relative(worktree, &plans), "*.md"),
                ]),
                "explore" => built_in.extend_from_slice(&external_rules),
                _ => {}
            }
            let settings = Settings {
                description: description.map(Into::into),
                native: true,
                prompt: built_in::prompt(name).map(Into::into),
                hidden: description.is_none().then_some(true),
                temperature: (name == "title").then_some(0.5),
                ..Settings::new(name, mode)
            };
            agents.insert(name.to_owned(), Agent { settings, built_in, ..Agent::default() });
        }

        let mut rules_of = |section: &Node| {
            let rules = rule::from_section(section, &environment.home, warnings);
            warnings.extend(shadow::warnings(&rules));
            warnings.extend(rules.iter().filter_map(|rule| dead::warning(rule, &base_folders)));
            rules
        };
        let top_level = rules_of(config);
        for (name, node) in
            config.get("agent").into_iter().flat_map(Node::entries).filter(|(_, node)| node.as_map().is_some())
        {
            let agent = agents
                .entry(name.into())
                .or_insert_with(|| Agent { settings: Settings::new(name, "all"), ..Agent::default() });
            agent.settings.configure(node);
            agent.configured = rules_of(node);
            // The config's rules override those that a version 2 plugin gives an agent.
            let contributed_rules = contributions.agent_rules(name);
            agent.built_in.extend(rule::from_version2_list(contributed_rules, &environment.home));
        }
        for name in built_in::READ_ONLY_AGENTS {
            let agent = &mut agents[name];
            agent.denials = agent.built_in.clone();
            agent.denials.iter_mut().filter(|rule| rule.action == Ask).for_each(|rule| rule.action = Allow);
        }
        let restrictions = rules_of(&files.restrictions);
        for (name, node) in files.restrictions.get("agent").into_iter().flat_map(Node::entries) {
            agents.entry(name.into()).and_modify(|agent| agent.restrictions = rules_of(node));
        }
        for (name, node) in config.get("agent").into_iter().flat_map(Node::entries) {
            add_implied_restrictions(&mut agents, name, node, warnings);
        }
        let mut enforced = rule::from_section(enforce, &environment.home, warnings);
        // A closing `"*": "allow"` is meant for the remaining calls, and must not cancel the restrictions before it.
        for rules in enforced.chunk_by_mut(|a, b| a.permission == b.permission) {
            rules.sort_by_key(|rule| !(rule.action == Allow && rule.pattern.is_catch_all()));
        }
        warnings.extend(shadow::warnings(&enforced));
        warnings.extend(enforced.iter().filter_map(|rule| dead::warning(rule, &base_folders)));
        for rule in &mut enforced {
            rule.author = Author::Enforce;
            rule.origin = None;
        }
        for (name, fault) in &files.unreadable_agents {
            let agent = agents.entry(name.into());
            let agent = agent.or_insert_with(|| Agent { settings: Settings::new(name, "all"), ..Agent::default() });
            let match_all = Wildcard::new("*");
            let origin = fault.file.as_ref().map(Origin::named);
            agent.restrictions.push(Rule::new(match_all.clone(), match_all, Deny, Author::Config, origin));
        }
        let default = default_agent(config, &agents, warnings);
        Self {
            base_folders,
            limits: Vec::new(),
            skill_ids: catalog.version2_ids(),
            allow_all: vec![Rule::built_in("*", Wildcard::new("*"), Allow)],
            enforced,
            policies: files.policies.iter().map(|list| policies::rules(list, &environment.home, warnings)).collect(),
            restrictions,
            defaults: built_in::rules(built_in::DEFAULTS).into_iter().chain(external_rules).collect(),
            top_level,
            saved_output: vec![saved_output],
            agents,
            default,
        }
    }

    /// Returns a copy that has only the rules of `enforce` and `policies`.
    pub fn only_enforced(&self) -> Self {
        Self {
            base_folders: self.base_folders.clone(),
            allow_all: self.allow_all.clone(),
            defaults: self.allow_all.clone(),
            enforced: self.enforced.clone(),
            policies: self.policies.clone(),
            ..Self::default()
        }
    }

    /// Returns the rulesets for an agent, its own last. Each is checked separately, and the strictest answer wins.
    pub fn rulesets(&self, agent: Option<&str>) -> Vec<Ruleset<'_>> {
        self.rulesets_in(&[], agent)
    }

    /// Like `rulesets`, with a session's rules added. A session's rules can only make an answer stricter.
    pub fn rulesets_in<'a>(&'a self, session: &'a [Rule], agent: Option<&str>) -> Vec<Ruleset<'a>> {
        let name = agent.unwrap_or(&self.default);
        // A misspelt name gets no more than the agent that was meant.
        let intended_name = self.closest_agent_name(name);
        let named_agent = self.named(intended_name.unwrap_or(name));
        let mut rulesets = Vec::new();
        let separate_ruleset = |first: &'a [Rule], second: &'a [Rule]| {
            if first.is_empty() && second.is_empty() {
                return None;
            }
            let saved_output_rules = self.saved_output_rules_unless_denied(first.iter().chain(second));
            Some(self.ruleset(vec![&self.allow_all, first, second, saved_output_rules]))
        };
        for rules in self.policies.iter().chain([&self.enforced]) {
            if let Some(ruleset) = separate_ruleset(rules, &[]) {
                rulesets.push(Ruleset { enforced: true, ..ruleset });
            }
        }
        rulesets.extend(separate_ruleset(&self.restrictions, named_agent.map_or(&[], |agent| &agent.restrictions)));
        for limit in &self.limits {
            if limit.agent.as_deref().is_none_or(|agent| agent == intended_name.unwrap_or(name)) {
                rulesets.extend(separate_ruleset(&limit.rules, &[]));
            }
        }
        rulesets.extend(separate_ruleset(session, &[]));
        if let Some(read_only) = named_agent.filter(|agent| !agent.denials.is_empty()) {
            rulesets.extend(separate_ruleset(&read_only.denials, &read_only.configured));
        }
        rulesets.extend(intended_name.map(|intended_name| self.rules(Some(intended_name))));
        rulesets.push(self.rules(agent));
        rulesets
    }

    fn ruleset<'a>(&'a self, layers: Vec<&'a [Rule]>) -> Ruleset<'a> {
        Ruleset { layers, base_folders: &self.base_folders, skill_ids: &self.skill_ids, enforced: false }
    }

    /// A name that no agent has gets the defaults and the top-level rules, as a new agent would.
    pub(super) fn rules(&self, agent: Option<&str>) -> Ruleset<'_> {
        let agent = self.named(agent.unwrap_or(&self.default));
        let (built_in, configured) = agent.map_or((&[][..], &[][..]), |agent| (&agent.built_in, &agent.configured));
        let saved_output_rules = self.saved_output_rules_unless_denied(self.top_level.iter().chain(configured));
        self.ruleset(vec![&self.defaults, built_in, &self.top_level, configured, saved_output_rules])
    }

    /// Returns the rules that allow reading saved tool output, unless a written rule denies exactly that folder.
    fn saved_output_rules_unless_denied<'a>(&self, mut written: impl Iterator<Item = &'a Rule>) -> &[Rule] {
        let is_withheld = written.any(|rule| {
            rule.action == Deny
                && rule.permission.as_str() == EXTERNAL
                && self.saved_output.iter().any(|saved| saved.pattern.as_str() == rule.pattern.as_str())
        });
        if is_withheld { &[] } else { &self.saved_output }
    }

    /// The agent that a name is close to, if no agent has that name.
    fn closest_agent_name(&self, name: &str) -> Option<&str> {
        if self.named(name).is_some() {
            return None;
        }
        let known = self.agents.iter().flat_map(|(key, agent)| [&**key, &agent.settings.name]);
        typo::closest(name, known, str::to_lowercase)
    }

    pub fn misspelt_name_warning(&self, name: &str) -> Option<Diagnostic> {
        let intended_name = self.closest_agent_name(name)?;
        let message = format!(
            "there is no agent named \"{name}\", so its calls must pass the top-level rules and {intended_name}'s"
        );
        Some(Diagnostic::warning(Code::AgentUnknown, message).help(format!("Did you mean \"{intended_name}\"?")))
    }

    fn named(&self, name: &str) -> Option<&Agent> {
        self.agents.get(name).or_else(|| self.agents.values().find(|agent| agent.settings.name == name))
    }

    pub fn names(&self) -> impl Iterator<Item = &str> {
        self.agents.iter().filter(|(_, agent)| !agent.settings.disabled).map(|(key, _)| key.as_str())
    }

    /// The default agent, then the rest by name.
    pub fn list(&self) -> Vec<AgentInfo> {
        let mut enabled: Vec<_> = self.agents.iter().filter(|(_, agent)| !agent.settings.disabled).collect();
        enabled.sort_by_key(|(key, agent)| (**key != self.default, &agent.settings.name));
        let rules = |key| self.rules(Some(key)).iter().map(|rule| rule.cite(&Secrets::default())).collect();
        enabled
            .into_iter()
            .map(|(key, agent)| AgentInfo { settings: agent.settings.clone(), permission: rules(key) })
            .collect()
    }
}

/// Applies the restrictions that an agent's entry implies, and that OpenCode would ignore.
fn add_implied_restrictions(
    agents: &mut IndexMap<String, Agent>,
    name: &str,
    node: &Node,
    warnings: &mut Vec<Diagnostic>,
) {
    let Some(agent) = agents.get_mut(name) else { return };
    if let Some(flag) = agent.settings.options.get("readonly").filter(|flag| flag.is_true()) {
        let origin = Some(flag.origin.clone());
        agent.restrictions.push(Rule::new(Wildcard::new("edit"), Wildcard::new("*"), Deny, Author::Config, origin));
    }
    // An entry such as `Build` or `biuld` that only has rules is meant for the built-in agent.
    let built_in_names = built_in::AGENTS.iter().map(|agent| agent.0);
    let Some(intended_name) = typo::closest(name, built_in_names, str::to_lowercase) else { return };
    let is_own_agent = agent.settings.prompt.is_some() || agent.settings.description.is_some();
    if intended_name == name || is_own_agent || agent.configured.is_empty() {
        return;
    }
    let rules = agent.configured.clone();
    agents[intended_name].restrictions.extend(rules);
    let message = format!("the agent \"{name}\" is taken to mean \"{intended_name}\", where its rules ask or deny");
    warnings.push(
        Diagnostic::warning(Code::AgentUnknown, message).at(&node.origin).help(format!("Write \"{intended_name}\".")),
    );
}

pub fn is_built_in(name: &str) -> bool {
    built_in::AGENTS.iter().any(|agent| agent.0 == name)
}

impl Settings {
    fn new(name: &str, mode: &str) -> Self {
        Self { name: name.into(), mode: mode.into(), ..Self::default() }
    }

    fn configure(&mut self, node: &Node) {
        let text = |key| node.get(key).and_then(Node::as_str).map(String::from);
        let number = |key| if let Value::Number(number) = &node.get(key)?.value { number.as_f64() } else { None };
        let model = |written: String| {
            let (provider, model) = written.split_once('/').unwrap_or((&written, ""));
            Model { provider: provider.into(), model: model.into() }
        };
        *self = Self {
            name: text("name").unwrap_or_else(|| self.name.clone()),
            description: text("description").or(self.description.take()),
            mode: text("mode").unwrap_or_else(|| self.mode.clone()),
            native: self.native,
            hidden: node.get("hidden").map(Node::is_true).or(self.hidden),
            prompt: text("prompt").or(self.prompt.take()),
            color: text("color"),
            model: text("model").filter(|written| !written.is_empty()).map(model),
            variant: text("variant"),
            temperature: number("temperature").or(self.temperature),
            top_p: number("top_p"),
            steps: number("steps"),
            options: node.get("options").and_then(Node::as_map).cloned().unwrap_or_default(),
            disabled: node.get("disable").is_some_and(Node::is_true),
        };
    }

    fn can_be_default(&self) -> bool {
        !self.disabled && self.mode != "subagent" && self.hidden != Some(true)
    }
}

fn default_agent(config: &Node, agents: &IndexMap<String, Agent>, warnings: &mut Vec<Diagnostic>) -> String {
    let mut candidates = agents.iter().filter(|(_, agent)| agent.settings.can_be_default());
    let first = candidates.clone().next().map_or("build", |(key, _)| key);
    let Some((name, node)) =
        config.get("default_agent").and_then(|node| Some((node.as_str().filter(|name| !name.is_empty())?, node)))
    else {
        return first.into();
    };
    candidates
        .find(|(key, agent)| *key == name || agent.settings.name == name)
        .map(|(key, _)| key.clone())
        .unwrap_or_else(|| {
            let message =
                format!("\"{name}\" is missing, disabled, hidden or a subagent, so \"{first}\" is the default agent");
            warnings.push(
                Diagnostic::warning(Code::DefaultAgent, message).at(&node.origin).help("Name a visible primary agent."),
            );
            first.into()
        })
}
