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
        let (mut data, faults) = Self::load_despite_faults(environment, sources, Some(root));
        faults.into_iter().next().map_or(Ok(()), Err)?;
        let origin = data.tree.origin.clone();
        let rules_of = |owner: &mut Node| {
            owner.take("tools");
            Node::map(
                ["permission", "permissions"].into_iter().filter_map(|key| Some((key, owner.take(key)?))),
                &origin,
            )
        };
        self.tightening = rules_of(&mut data.tree);
        let mut own_rules = Node::map([], &origin);
        for (name, agent) in data.tree.get_mut("agent").and_then(Node::as_map_mut).into_iter().flatten() {
            own_rules.set(name, rules_of(agent));
            let is_users = self.tree.get("agent").is_some_and(|agents| agents.get(name).is_some());
            let taken = if is_users || is_built_in_agent(name) { &IDENTITY_KEYS[..] } else { &IDENTITY_KEYS[..1] };
            taken.iter().for_each(|key| _ = agent.take(key));
        }
        self.tightening.set("agent", own_rules);

        let is_users = |name: &str| self.tree.get("command").and_then(|all| all.get(name)?.get("template")).is_some();
        let commands = data.tree.get("command").into_iter().flat_map(Node::entries);
        self.inert_commands.extend(commands.filter(|(name, _)| !is_users(name)).map(|(name, _)| name.to_owned()));

        let inside = |items: &[Node], users: &[Node]| {
            let stays = |path: &str| {
                !path.contains("://") && real(&environment.expand(&environment.directory, path)).starts_with(root)
            };
            let kept = items.iter().filter(|item| item.as_str().is_some_and(stays));
            let all: Vec<_> = users.iter().chain(kept).cloned().collect();
            (!all.is_empty()).then(|| Node::new(Value::List(all), &origin))
        };
        let [from_project, users] =
            [&data.tree, &self.tree].map(|tree| tree.get("instructions").map_or(&[][..], Node::items));
        let instructions = inside(from_project, users).map(|list| ("instructions", list));
        let paths = inside(data.tree.list_at("skills", "paths"), self.tree.list_at("skills", "paths"));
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
        self.readings.extend(data.readings);
        Ok(())
    }
}
