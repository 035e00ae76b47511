//! Warns when a plugin's `config` hook has loosened one of the user's rules, and names that plugin.

use std::path::Path;

use indexmap::IndexMap;

use super::Policy;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::permission::loosened::{self, Loosened};
use crate::permission::rule::Rule;

impl Policy {
    /// Returns one warning for each pair of a loosened rule and a plugin.
    pub fn loosened_since(&self, unedited: &Self) -> Vec<Diagnostic> {
        let mut groups: IndexMap<(*const Rule, &str), Vec<Loosened>> = IndexMap::new();
        for loosened_rule in loosened::find(&unedited.agents, &self.agents) {
            groups.entry((loosened_rule.rule, self.author_of(&loosened_rule))).or_default().push(loosened_rule);
        }
        groups.iter().map(|((_, author), group)| self.warning(author, group)).collect()
    }

    fn warning(&self, author: &str, group: &[Loosened]) -> Diagnostic {
        let Loosened { rule, action, grant, .. } = group[0];
        let plugin = self.plan.plugins.iter().find(|plugin| plugin.entry.as_deref() == Some(Path::new(author)));
        let (name, spec) = plugin.map_or((author, author), |plugin| (&plugin.name, &plugin.spec));
        let how = match grant {
            Some(grant) => format!("outranks it with {grant}"),
            None => format!("takes it out of force, which leaves {}", serde_json::json!(action)),
        };
        let agents = group.iter().map(|loosened_rule| loosened_rule.agent).collect::<Vec<_>>().join(", ");
        let message = format!("{name} loosens the rule {rule} for {agents}: its `config` hook {how}");
        let mut warning = Diagnostic::warning(Code::PermissionLoosened, message)
            .at(rule.origin.as_ref().unwrap_or(&self.plan.config.tree.origin))
            .in_plugin(spec, "config")
            .help("If that is not meant, remove the plugin, or have its hook put the user's rules after its own.");
        self.plan.config.secrets.mask_diagnostic(&mut warning);
        warning
    }

    /// The plugin that wrote the winning rule or, failing that, the last plugin to edit the old rule's key.
    fn author_of<'a>(&'a self, Loosened { rule, grant, agent, .. }: &Loosened<'a>) -> &'a str {
        let last_editor_of = |keys: &[&str]| {
            let is_on_path = |path: &Vec<String>| {
                let in_agent = ["agent", agent].into_iter().chain(keys.iter().copied());
                path.iter().zip(keys).all(|(a, b)| a == b) || path.iter().zip(in_agent).all(|(a, b)| a == b)
            };
            self.authors.iter().rfind(|author| author.paths.iter().any(is_on_path)).map(|author| &*author.file)
        };
        let key_path = ["permission", rule.permission.as_str(), rule.pattern.as_str()];
        let remover = || [&key_path[..], &key_path[..2], &["permissions"]].into_iter().find_map(last_editor_of);
        let granter = grant.and_then(|grant| grant.origin.as_ref()).map(|origin| &*origin.source.name);
        granter.or_else(remover).unwrap_or("a plugin")
    }
}
