//! Loads a project that is trusted as data. Its text reaches the model, but it runs nothing and loosens no rule.

use std::path::Path;

use super::Config;
use super::sources::{ConfigSource, Owner};
use crate::diagnostic::Result;
use crate::document::tree::{Node, Value};
use crate::files::path::real;
use crate::project::environment::Environment;

pub const KEYS: [&str; 9] =
    ["agent", "mode", "command", "instructions", "skills", "permission", "permissions", "policies", "tools"];
/// These keys decide which rules apply to a call, and which agents can be delegated to.
const IDENTITY_KEYS: [&str; 4] = ["name", "mode", "disable", "hidden"];

impl Config {
    /// Merges `sources` into the config, with lower precedence than the user's own settings.
    pub fn add_data(
        &mut self,
        environment: &Environment,
        root: &Path,
        sources: &[(Owner, ConfigSource)],
        is_built_in_agent: impl Fn(&str) -> bool,
    ) -> Result<()> {
        let (mut data, faults) = Self::load_skipping_errors(environment, sources, Some(root));
        if let Some(fault) = faults.into_iter().next() {
            return Err(fault);
        }
        let origin = data.tree.origin.clone();
        let take_rules = |owner: &mut Node| {
            owner.take("tools");
            Node::map(
                ["permission", "permissions"].into_iter().filter_map(|key| Some((key, owner.take(key)?))),
                &origin,
            )
        };
        self.restrictions = take_rules(&mut data.tree);
        let mut agent_rules = Node::map([], &origin);
        for (name, agent) in data.tree.get_mut("agent").and_then(Node::as_map_mut).into_iter().flatten() {
            agent_rules.set(name, take_rules(agent));
            let is_defined_by_user = self.tree.get("agent").is_some_and(|agents| agents.get(name).is_some());
            let ignored_keys =
                if is_defined_by_user || is_built_in_agent(name) { &IDENTITY_KEYS[..] } else { &IDENTITY_KEYS[..1] };
            ignored_keys.iter().for_each(|key| _ = agent.take(key));
        }
        self.restrictions.set("agent", agent_rules);

        let is_defined_by_user =
            |name: &str| self.tree.get("command").and_then(|all| all.get(name)?.get("template")).is_some();
        let commands = data.tree.get("command").into_iter().flat_map(Node::entries);
        self.commands_without_shell
            .extend(commands.filter(|(name, _)| !is_defined_by_user(name)).map(|(name, _)| name.to_owned()));

        let merge_project_paths = |items: &[Node], user_items: &[Node]| {
            let is_in_project = |path: &str| {
                !path.contains("://") && real(&environment.expand(&environment.directory, path)).starts_with(root)
            };
            let kept = items.iter().filter(|item| item.as_str().is_some_and(is_in_project));
            let all: Vec<_> = user_items.iter().chain(kept).cloned().collect();
            (!all.is_empty()).then(|| Node::new(Value::List(all), &origin))
        };
        let [from_project, user_items] =
            [&data.tree, &self.tree].map(|tree| tree.get("instructions").map_or(&[][..], Node::items));
        let instructions = merge_project_paths(from_project, user_items).map(|list| ("instructions", list));
        let paths = merge_project_paths(data.tree.list_at("skills", "paths"), self.tree.list_at("skills", "paths"));
        let skills = paths.map(|list| ("skills", Node::map([("paths", list)], &origin)));
        let sections = ["agent", "command"].map(|key| Some((key, data.tree.take(key)?)));
        let user = std::mem::replace(&mut self.tree, Node::map(sections.into_iter().flatten(), &origin));
        self.tree.merge(user);
        self.tree.merge(Node::map(instructions.into_iter().chain(skills), &origin));

        self.data_directories = data.directories().map(Into::into).collect();
        self.unreadable_agents.extend(data.unreadable_agents);
        self.unreadable_rules = self.unreadable_rules.take().or(data.unreadable_rules);
        self.policies.extend(data.policies);
        self.inputs.extend(data.inputs);
        self.diagnostics.extend(data.diagnostics);
        self.file_usage.extend(data.file_usage);
        Ok(())
    }
}
