//! Holds the agents and skills that plugins contribute. Config files override them.

use crate::document::tree::Node;

/// The value that `js/hooks/contributions.ts` describes, with the plugin that set each part as its origin.
#[derive(Default)]
pub struct Contributions(Option<Node>);

impl Contributions {
    pub fn new(tree: Node) -> Self {
        Self(Some(tree))
    }

    pub fn skills(&self) -> Option<&Node> {
        self.get("skills")
    }

    /// The rules that come before the config's own for this agent.
    pub fn agent_rules(&self, agent: &str) -> Option<&Node> {
        self.get("agents")?.get(agent)?.get("rules")
    }

    /// Adds the contributed agents and default agent to a config. The config's own values win.
    pub fn apply_to(&self, config: &mut Node) {
        if let Some(agents) = self.get("agents").filter(|agents| agents.entries().next().is_some()) {
            let settings = agents.entries().filter_map(|(name, agent)| Some((name, agent.get("settings")?.clone())));
            set_default(config, "agent", Node::map(settings, &agents.origin));
        }
        if let Some(name) = self.get("defaultAgent") {
            set_default(config, "default_agent", name.clone());
        }
    }

    fn get(&self, key: &str) -> Option<&Node> {
        self.0.as_ref()?.get(key)
    }
}

fn set_default(config: &mut Node, key: &str, mut value: Node) {
    if let Some(configured) = config.take(key) {
        value.merge(configured);
    }
    config.set(key, value);
}
