//! Reads Claude Code's settings files, and its list of installed plugins.

use std::path::{Path, PathBuf};

use serde_json::json;

use super::reader::{Reader, text};
use super::{config_dir, hooks, rules};
use crate::config::sources::Trust;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Origin;
use crate::discovery::dialect::Discovered;
use crate::document::tree::Node;
use crate::files::{self, path::real};
use crate::project::environment::Environment;

/// The trusted files, merged. The project's outrank the user's.
pub struct Settings(Node);

impl Settings {
    /// Adds a plugin for each file that has hooks or rules.
    pub fn read(environment: &Environment, trust: Trust, found: &mut Discovered) -> Self {
        let mut sources = vec![("user-settings", config_dir(environment).join("settings.json"), true)];
        if trust != Trust::None {
            let named = ["project-settings", "local-settings"].into_iter().zip(project_files(environment));
            sources.extend(named.map(|(name, file)| (name, file, trust == Trust::Full)));
        }
        let mut merged = Self(Node::map([], &Origin::named("Claude Code's settings")));
        let mut read = Vec::new();
        for (name, file, may_run) in sources {
            let mut reader = Reader::default();
            let tree = reader.read_guard_json(&file);
            if let Some(tree) = tree.as_ref().filter(|_| may_run) {
                merged.0.merge(tree.clone());
            }
            read.push((name, file, may_run, tree, reader));
        }
        for (name, file, may_run, tree, mut reader) in read {
            let mut handlers = Vec::new();
            if let Some(tree) = &tree {
                // A path that starts with one slash is relative to the project, or to the user's own settings.
                let base =
                    if name == "user-settings" { config_dir(environment) } else { environment.directory.clone() };
                rules::read_permissions(tree, &base, environment, &mut reader);
                if may_run && merged.runs_hooks() {
                    hooks::misplaced_hooks(tree).into_iter().for_each(|fault| reader.fail(fault));
                    handlers.extend(tree.get("hooks").map(|node| hooks::read(node, &mut reader)).unwrap_or_default());
                }
            }
            if name != "user-settings" && !handlers.is_empty() {
                reader.inputs.extend(scripts_named_in(&file, environment));
            }
            if handlers.is_empty() && reader.limits.is_empty() && reader.fault.is_none() {
                found.inputs.extend(reader.inputs);
                found.diagnostics.extend(reader.warnings);
                continue;
            }
            let plugin =
                reader.declare(name.into(), &file, json!({ "name": name, "hooks": handlers, "env": merged.env() }));
            found.unreadable_rules.extend(reader.fault.clone().map(|fault| (plugin.spec.clone(), fault)));
            reader.finish(plugin, found);
        }
        merged
    }

    pub fn runs_hooks(&self) -> bool {
        !self.0.get("disableAllHooks").is_some_and(Node::is_true)
    }

    pub fn env(&self) -> Option<&Node> {
        self.0.get("env").filter(|env| env.as_map().is_some())
    }

    pub fn options_of(&self, id: &str) -> Option<&Node> {
        self.0.get("pluginConfigs")?.get(id)?.get("options")
    }

    /// Returns the id and the install path of each enabled plugin.
    pub fn installed_plugins(
        &self,
        environment: &Environment,
        root: &Path,
        found: &mut Discovered,
    ) -> Vec<(String, Node)> {
        let switches = self.0.get("enabledPlugins").into_iter().flat_map(Node::entries);
        let enabled: Vec<_> = switches.filter(|(_, switch)| switch.is_true() || !switch.items().is_empty()).collect();
        if enabled.is_empty() {
            return Vec::new();
        }
        let file = config_dir(environment).join("plugins/installed_plugins.json");
        let mut reader = Reader::default();
        let list = reader.read_guard_json(&file);
        if reader.fault.is_some() {
            let plugin = reader.declare("installed-plugins".into(), &file, json!({}));
            reader.finish(plugin, found);
            return Vec::new();
        }
        found.inputs.push(file);
        let mut packages = Vec::new();
        for (id, switch) in enabled {
            let installs = super::reader::one_or_many(list.as_ref().and_then(|list| list.get("plugins")?.get(id)));
            let is_for_here = |install: &&Node| {
                text(install, "projectPath")
                    .is_some_and(|path| [&*environment.directory, root].contains(&&*real(path.as_ref())))
            };
            let for_user = || installs.iter().find(|install| install.get("projectPath").is_none());
            let install = installs.iter().find(is_for_here).or_else(for_user).or(installs.first());
            match install.and_then(|install| install.get("installPath")) {
                Some(path) => packages.push((id.to_owned(), path.clone())),
                None => found.diagnostics.push(
                    Diagnostic::warning(Code::PluginNotFound, format!("the plugin {id} is enabled, and not installed"))
                        .at(&switch.origin)
                        .help("Install it with Claude Code."),
                ),
            }
        }
        packages
    }
}

/// Returns the project's settings files. There are none in the home folder, where `.claude` is the user's own.
pub fn project_files(environment: &Environment) -> Vec<PathBuf> {
    let folder = environment.directory.join(".claude");
    if real(&folder) == real(&config_dir(environment)) {
        return Vec::new();
    }
    vec![folder.join("settings.json"), folder.join("settings.local.json")]
}

/// The existing files that the hooks' commands and arguments mention.
pub fn scripts_named_in(file: &Path, environment: &Environment) -> Vec<PathBuf> {
    let Some(tree) = Reader::default().read_optional_json(file) else { return Vec::new() };
    let groups = tree.get("hooks").into_iter().flat_map(Node::entries).flat_map(|(_, groups)| groups.items());
    let handlers = groups.filter_map(|group| group.get("hooks")).flat_map(Node::items);
    let texts = handlers.flat_map(|handler| {
        let args = handler.get("args").map_or(&[][..], Node::items);
        handler.get("command").into_iter().chain(args).filter_map(Node::as_str)
    });
    let mut scripts = Vec::new();
    for written in texts {
        let command = ["${CLAUDE_PROJECT_DIR:-.}", "${CLAUDE_PROJECT_DIR}", "$CLAUDE_PROJECT_DIR", "$PWD"]
            .iter()
            .fold(written.to_owned(), |command, variable| command.replace(variable, "."));
        let unquoted = command.replace(['"', '\''], "");
        let words = unquoted.split(|letter: char| letter.is_whitespace() || ";&|()<=".contains(letter));
        // What follows `>` is written to, and a log that grows must not call for a new approval.
        let mut is_target = false;
        let read_words = words
            .filter(|word| !word.is_empty())
            .filter(|word| !std::mem::replace(&mut is_target, word.ends_with('>')) && !word.contains('>'));
        let quoted_with_spaces = command.split(['"', '\'']).filter(|piece| piece.contains(' '));
        let paths = read_words.chain(quoted_with_spaces).map(|word| word.trim_start_matches('/'));
        scripts.extend(paths.map(|word| files::path::absolute(&environment.directory, word)));
        scripts.extend(
            unquoted.split_whitespace().map(PathBuf::from).filter(|path| path.starts_with(&environment.directory)),
        );
    }
    scripts.retain(|path| path.is_file());
    scripts
}
