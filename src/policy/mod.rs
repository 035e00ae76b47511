//! Builds the policy, which is what follows from the config once the plugins' `config` hooks have run: skills,
//! instructions, agents, rules and output limits.

mod loosened;
pub mod screening;

use std::path::PathBuf;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::config::contributions::Contributions;
use crate::config::instructions::{Instruction, Search};
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Origin;
use crate::diagnostic::{Diagnostic, Result};
use crate::discovery::Plan;
use crate::document::tree::{Node, Value};
use crate::permission::agents::Agents;
use crate::permission::rule::Action;
use crate::skill::{self, Catalog, Skill};
use crate::tool::output::Limits;

/// What the `config` hooks made of the config.
#[derive(Deserialize, TS)]
pub struct Edits {
    /// As JSON.
    config: String,
    /// What they contributed beside the config, as JSON.
    contributions: String,
    /// In the order of the hooks.
    authors: Vec<Authorship>,
}

#[derive(Clone, Deserialize, TS)]
struct Authorship {
    file: String,
    /// The keys that lead to each value that this plugin set or removed.
    paths: Vec<Vec<String>>,
    /// The same, within the contributions.
    contributed: Vec<Vec<String>>,
}

impl Edits {
    /// The edited config with the contributions beneath it, and the contributions themselves.
    fn read(&self, original: &Node) -> Result<(Node, Contributions)> {
        let mut config = parse(&self.config)?;
        let mut contributions = parse(&self.contributions)?;
        config.inherit_origins(original);
        for Authorship { file, paths, contributed } in &self.authors {
            let origin = Origin::named(file);
            attribute(&mut config, paths, &origin);
            attribute(&mut contributions, contributed, &origin);
        }
        let contributions = Contributions::new(contributions);
        contributions.apply_to(&mut config);
        Ok((config, contributions))
    }
}

fn parse(json: &str) -> Result<Node> {
    let value = serde_json::from_str(json).map_err(|error| {
        Diagnostic::error(
            Code::ConfigHook,
            format!("what the `config` hooks made of the config cannot be read: {error}"),
        )
        .help("Put only plain JSON values into the config.")
    })?;
    Ok(Node::from_json(value, &Origin::named("a `config` hook")))
}

fn attribute(tree: &mut Node, paths: &[Vec<String>], origin: &Origin) {
    for path in paths {
        if let Some(node) = path.iter().try_fold(&mut *tree, |node, key| node.child_mut(key)) {
            node.attribute(origin);
        }
    }
}

#[derive(Serialize, TS)]
#[ts(optional_fields)]
pub struct Setting {
    key: String,
    #[ts(type = "unknown")]
    value: serde_json::Value,
    file: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    line: Option<usize>,
}

pub struct Policy {
    pub plan: Arc<Plan>,
    /// Absent if no hook changed the config.
    edited: Option<Node>,
    authors: Vec<Authorship>,
    pub catalog: Catalog,
    pub agents: Agents,
    pub limits: Limits,
    pub instructions: Vec<Instruction>,
    /// Where instructions were looked for.
    pub instruction_inputs: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
}

impl Policy {
    pub fn new(plan: Arc<Plan>, edits: Option<&Edits>, previous: Option<&Self>) -> Result<Self> {
        let mut diagnostics = Vec::new();
        let (edited, contributions) = edits.map(|edits| edits.read(&plan.config.tree)).transpose()?.unzip();
        let contributions = contributions.unwrap_or_default();
        let tree = edited.as_ref().unwrap_or(&plan.config.tree);
        let roots = skill::roots(&plan.environment, &plan.project, &plan.config, tree, &plan.owners, &mut diagnostics);
        let mut catalog = Catalog::scan(&roots, previous.map(|previous| &previous.catalog), &mut diagnostics);
        catalog.add(contributions.skills());
        let mut agents = Agents::new(
            (tree, &plan.config, &plan.enforce, &contributions),
            &plan.environment,
            &plan.project.worktree,
            &catalog,
            &mut diagnostics,
        );
        agents.limits = plan.limits();
        let limits = Limits::new(tree, &plan.environment);
        let mut search = Search::new(&plan.environment, &plan.project, plan.trust);
        if plan.reads_instructions {
            search.add_user_file();
            search.add_project_files();
            search.add_configured(tree, &plan.owners, &mut diagnostics);
        }
        let instructions = search.read(&mut diagnostics);
        let instruction_inputs = search.inputs;
        diagnostics.iter_mut().for_each(|diagnostic| plan.config.secrets.mask_diagnostic(diagnostic));
        let authors = edits.map(|edits| edits.authors.clone()).unwrap_or_default();
        Ok(Self { plan, edited, authors, catalog, agents, limits, instructions, instruction_inputs, diagnostics })
    }

    /// Returns the policy for commands that the host runs itself. `enforce` and `policies` apply to those, and an
    /// agent's rules do not.
    pub fn only_enforced(&self) -> Self {
        Self {
            plan: Arc::clone(&self.plan),
            edited: None,
            authors: Vec::new(),
            catalog: Catalog::default(),
            agents: self.agents.only_enforced(),
            limits: Limits::new(&self.plan.config.tree, &self.plan.environment),
            instructions: Vec::new(),
            instruction_inputs: Vec::new(),
            diagnostics: Vec::new(),
        }
    }

    pub fn denies_skill(&self, name: &str, agent: Option<&str>) -> bool {
        self.agents.rulesets(agent).iter().any(|rules| rules.decide("skill", name).action == Action::Deny)
    }

    /// The skills that a model is offered under this agent, by name.
    pub fn skills(&self, agent: Option<&str>) -> impl Iterator<Item = &Skill> {
        let deciders: Vec<_> = self.agents.rulesets(agent).iter().map(|rules| rules.decider("skill")).collect();
        let is_allowed = move |skill: &&Skill| {
            skill.is_listed && deciders.iter().all(|decide| decide(&skill.name).action != Action::Deny)
        };
        self.catalog.skills.values().filter(is_allowed)
    }

    /// Returns each value at or under a dotted key, with its file and line, or all values for an empty key. A list's
    /// items are keyed by their index.
    pub fn explain(&self, key: &str) -> Vec<Setting> {
        let mut settings = Vec::new();
        self.collect(self.edited.as_ref().unwrap_or(&self.plan.config.tree), "", key, &mut settings);
        settings
    }

    fn collect(&self, node: &Node, path: &str, key: &str, settings: &mut Vec<Setting>) {
        // Keys may hold dots themselves, so paths are compared as text.
        let is_under = |path: &str, prefix: &str| {
            prefix.is_empty() || path.strip_prefix(prefix).is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
        };
        let items = node.items().iter().enumerate().map(|(index, item)| (index.to_string(), item));
        let children: Vec<_> = node.entries().map(|(name, child)| (name.to_owned(), child)).chain(items).collect();
        if children.is_empty() && is_under(path, key) {
            let secrets = &self.plan.config.secrets;
            let json_value = serde_json::json!(node);
            let unmasked = if let Value::Text(text) = &node.value { text.clone() } else { json_value.to_string() };
            let masked = secrets.mask(&unmasked);
            let citation = node.origin.cite();
            let value = if masked == unmasked { json_value } else { masked.into() };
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
