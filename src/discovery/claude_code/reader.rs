//! Reads the files of one plugin, and collects what was looked at and what was wrong.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::NAME;
use crate::config::parse_jsonc;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Origin;
use crate::diagnostic::{Diagnostic, typo};
use crate::discovery::dialect::Discovered;
use crate::discovery::{Declared, Plugin, Status};
use crate::document::tree::Node;
use crate::files;
use crate::permission::agents::Limit;

#[derive(Default)]
pub struct Reader {
    pub inputs: Vec<PathBuf>,
    pub warnings: Vec<Diagnostic>,
    /// The first problem that may hide a guard. It makes the plugin fail.
    pub fault: Option<Diagnostic>,
    /// The hook points whose calls are refused if the plugin fails.
    pub guarded: Vec<&'static str>,
    pub limits: Vec<Limit>,
}

impl Reader {
    /// Reads a file that may hold hooks or rules, so an error fails the plugin. Returns `None` if it is absent or
    /// unusable.
    pub fn read_guard_json(&mut self, path: &Path) -> Option<Node> {
        self.json(path).unwrap_or_else(|fault| {
            let text = files::read(path, &mut Vec::new()).ok().flatten();
            if text.is_none_or(|source| source.text.contains("UserPrompt")) {
                self.guarded.push("chat.message");
            }
            self.fail(fault);
            None
        })
    }

    pub fn read_optional_json(&mut self, path: &Path) -> Option<Node> {
        self.json(path).map_err(|problem| self.warnings.push(problem)).ok()?
    }

    fn json(&mut self, path: &Path) -> crate::diagnostic::Result<Option<Node>> {
        self.inputs.push(path.into());
        let Some(source) = files::read(path, &mut self.warnings)? else { return Ok(None) };
        let node = parse_jsonc(&source, &mut self.warnings)?;
        match node.as_map() {
            Some(_) => Ok(Some(node)),
            None => Err(wrong_type(&node, "the file", "an object")),
        }
    }

    pub fn fail(&mut self, fault: Diagnostic) {
        self.guarded.push("tool.execute.before");
        self.fault.get_or_insert(fault);
    }

    pub fn unsupported(&mut self, origin: &Origin, what: &str, outcome: &str) {
        let warning = Diagnostic::warning(Code::Unsupported, format!("{what} is not supported, so {outcome}"));
        self.warnings.push(warning.at(origin).help("The manual's page on Claude Code lists what is supported."));
    }

    pub fn declare(&mut self, name: String, file: &Path, definition: Json) -> Plugin {
        let rules = self.limits.iter().flat_map(|limit| &limit.rules);
        let revision = files::short_hash(rules.fold(definition.to_string(), |text, rule| text + &rule.to_string()));
        let declared = Declared {
            dialect: NAME,
            definition,
            hooks: std::mem::take(&mut self.guarded),
            limits: std::mem::take(&mut self.limits),
        };
        Plugin::declared(name, file.into(), Origin::named(file.to_string_lossy()).cite(), revision, declared)
    }

    pub fn finish(self, mut plugin: Plugin, found: &mut Discovered) {
        if let Some(fault) = &self.fault {
            plugin.mark_not_loaded(Status::Failed, &fault.message);
        }
        let problems = self.fault.into_iter().chain(self.warnings);
        found.diagnostics.extend(problems.map(|problem| problem.in_plugin(&plugin.spec, "resolve")));
        found.inputs.extend(self.inputs);
        found.plugins.push(plugin);
    }
}

pub fn wrong_type(node: &Node, subject: &str, expected: &str) -> Diagnostic {
    Diagnostic::error(Code::ConfigType, format!("{subject} must be {expected}"))
        .at(&node.origin)
        .help("Write it as Claude Code's reference shows.")
}

/// Finds a key that is a misspelling of a `known` one. People switch a key off with a mark, as in `_hooks`.
pub fn misspelt_key(object: &Node, known: &[&str]) -> Option<Diagnostic> {
    let mut unknown = object.entries().filter(|(key, _)| !known.contains(key) && key.chars().all(char::is_alphabetic));
    unknown.find_map(|(key, node)| {
        let meant = typo::closest(key, known.iter().copied(), str::to_lowercase)?;
        let fault = Diagnostic::error(Code::ConfigKey, format!("`{key}` is not a setting, so it has no effect"));
        Some(fault.at(&node.origin).help(format!("Did you mean `{meant}`?")))
    })
}

pub fn text<'a>(node: &'a Node, key: &str) -> Option<&'a str> {
    node.get(key)?.as_str()
}

/// Many keys take one value or a list of them.
pub fn one_or_many(node: Option<&Node>) -> &[Node] {
    match node {
        Some(single) if single.as_str().is_some() || single.as_map().is_some() => std::slice::from_ref(single),
        Some(list) => list.items(),
        None => &[],
    }
}
