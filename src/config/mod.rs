//! Reads every config source in order and merges them as OpenCode does. Users' files are never written.

mod agents;
pub mod contributions;
mod data;
pub mod instructions;
mod jsonc;
mod markdown;
mod mcp_keys;
mod misspelt;
mod normalize;
pub mod permission_names;
mod prices;
mod readings;
mod rule_order;
mod schema;
pub mod sources;
mod substitute;
mod version2;
pub mod wildcard;

use std::collections::HashSet;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use indexmap::IndexMap;
use readings::FileUsage;
pub use schema::Shape;
use sources::{ConfigSource, Owner};
pub use substitute::Secrets;
use substitute::{Expanded, Substitution};

use crate::diagnostic::code::Code;
use crate::diagnostic::source::{Origin, Source};
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::document::tree::{Node, Value};
use crate::files;
use crate::files::path::real;
use crate::project::environment::Environment;

/// A config entry or a config directory that supplies plugins.
#[derive(Debug)]
pub enum PluginSource {
    /// An entry of a `plugin` list, and the folder of the file that lists it. Inline config has none.
    Listed {
        entry: Node,
        folder: Option<PathBuf>,
    },
    Directory(PathBuf),
}

#[derive(Debug)]
pub struct Config {
    /// The merged config. It has no `plugin` key until discovery fills that in.
    pub tree: Node,
    pub plugin_sources: Vec<(Owner, PluginSource)>,
    /// The entries of OpenCode 2's `plugins`, each with the folder of the file that lists it. They follow all others.
    pub version2_plugins: Vec<(Owner, Node, Option<PathBuf>)>,
    /// Each file's `policies`. No other file, and no hook, changes them.
    pub policies: Vec<Node>,
    /// `watcher.ignore` of every file: OpenCode gathers these rather than using the merged value.
    pub watcher_ignores: Vec<Node>,
    pub secrets: Secrets,
    /// Every file and folder that was looked for, found or not. A change to one may change the config.
    pub inputs: Vec<PathBuf>,
    pub diagnostics: Vec<Diagnostic>,
    /// By name, the agents whose settings cannot be read, and why.
    pub unreadable_agents: IndexMap<String, Diagnostic>,
    /// Why rules that were given for all agents are missing from the tree.
    pub unreadable_rules: Option<Diagnostic>,
    /// The rules of a project that is trusted as data, and of its agents. They are kept out of `tree`.
    pub restrictions: Node,
    /// The commands of a project that is trusted as data. Their templates may not run shell commands.
    pub commands_without_shell: HashSet<String>,
    /// The config directories of a project that is trusted as data. Only their skills are used.
    pub data_directories: Vec<PathBuf>,
    /// Set while reading a project that is trusted as data. No link or `{file:}` may lead out of this folder.
    confined_to: Option<PathBuf>,
    /// The `skills.paths` of the last file that set them.
    skill_paths: Vec<Node>,
    file_usage: FileUsage,
}

impl Config {
    pub fn load(environment: &Environment, sources: &[(Owner, ConfigSource)]) -> Result<Self> {
        let (mut config, faults) = Self::load_skipping_errors(environment, sources, None);
        match faults.into_iter().next() {
            Some(mut fault) => {
                config.secrets.mask_diagnostic(&mut fault);
                Err(fault)
            }
            None => {
                config
                    .diagnostics
                    .extend(remote_config(environment).into_iter().chain(managed_preferences(environment)));
                Ok(config)
            }
        }
    }

    /// Loads the usable sources, and also returns the error of each source that was skipped.
    pub fn load_skipping_errors(
        environment: &Environment,
        sources: &[(Owner, ConfigSource)],
        confined_to: Option<&Path>,
    ) -> (Self, Vec<Diagnostic>) {
        let empty = Node::map([], &Origin::named("the defaults"));
        let mut config = Self {
            tree: empty.clone(),
            plugin_sources: Vec::new(),
            version2_plugins: Vec::new(),
            policies: Vec::new(),
            watcher_ignores: Vec::new(),
            secrets: Secrets::default(),
            inputs: Vec::new(),
            diagnostics: Vec::new(),
            unreadable_agents: IndexMap::new(),
            unreadable_rules: None,
            restrictions: empty,
            commands_without_shell: HashSet::new(),
            data_directories: Vec::new(),
            confined_to: confined_to.map(Into::into),
            skill_paths: Vec::new(),
            file_usage: FileUsage::default(),
        };
        let faults =
            sources.iter().filter_map(|(owner, source)| config.add(environment, *owner, source).err()).collect();
        normalize::finish(&mut config.tree, environment);
        (config, faults)
    }

    /// Returns an error if a file that contributed to `previous` is now empty or broken. A reload then keeps
    /// `previous`.
    pub fn regression_since(&self, previous: &Self) -> Option<Diagnostic> {
        let mut fault = self.file_usage.regression_since(&previous.file_usage)?.clone();
        self.secrets.mask_diagnostic(&mut fault);
        Some(fault)
    }

    /// The files that contributed, in no order.
    pub fn files(&self) -> impl Iterator<Item = &str> {
        self.file_usage.used()
    }

    /// The config directories, from the lowest precedence to the highest.
    pub fn directories(&self) -> impl Iterator<Item = &Path> {
        self.plugin_sources.iter().filter_map(|(_, source)| match source {
            PluginSource::Directory(directory) => Some(directory.as_path()),
            PluginSource::Listed { .. } => None,
        })
    }

    fn add(&mut self, environment: &Environment, owner: Owner, source: &ConfigSource) -> Result<()> {
        match source {
            ConfigSource::Files(paths) => {
                self.inputs.extend_from_slice(paths);
                let folder = paths[0].parent().unwrap_or(&environment.directory);
                let mut layer = Node::map([], &self.tree.origin);
                for path in paths {
                    if let Some(source) = self.read(path)? {
                        self.file_usage.read(&source);
                        let parsed = self.parse(environment, &source, folder)?;
                        self.diagnostics.extend(dropped_skill_paths(&layer, &parsed));
                        merge_layer(&mut layer, parsed);
                    }
                }
                self.merge(layer, owner, Some(folder));
            }
            ConfigSource::Directory(directory) if directory.is_dir() => {
                self.plugin_sources.push((owner, PluginSource::Directory(directory.clone())));
                for layer in self.markdown_layers(directory) {
                    merge_layer(&mut self.tree, layer);
                }
            }
            ConfigSource::Directory(absent) => self.inputs.push(absent.clone()),
            ConfigSource::Content(variable) => {
                let layer = self.parse(
                    environment,
                    &Source::new(*variable, environment.var(variable).unwrap_or_default()),
                    &environment.directory,
                )?;
                self.merge(layer, owner, None);
            }
            ConfigSource::Permission(variable) => {
                match environment
                    .var(variable)
                    .map(|text| permission(&Source::new(*variable, text), &mut self.diagnostics))
                {
                    Some(Ok(rules)) => {
                        merge_layer(&mut self.tree, Node::map([("permission", rules.clone())], &rules.origin))
                    }
                    Some(Err(fault)) => {
                        let message = format!("{variable} is ignored, and tool calls are refused: {}", fault.message);
                        self.diagnostics.push(Diagnostic { severity: Severity::Warning, message, ..fault.clone() });
                        self.unreadable_rules = Some(fault);
                    }
                    None => {}
                }
            }
        }
        Ok(())
    }

    fn read(&mut self, path: &Path) -> Result<Option<Arc<Source>>> {
        // Outside a repository, the config files of the folders above count as the project's.
        let leads_out = |root: &PathBuf| path.starts_with(root) && !real(path).starts_with(root);
        if self.confined_to.as_ref().is_some_and(leads_out) {
            let warning = Diagnostic::warning(Code::Untrusted, "the file is left out: it is a link out of the project");
            self.diagnostics.push(warning.in_file(path).help("Approve the project in full to use it."));
            return Ok(None);
        }
        files::read(path, &mut self.diagnostics)
    }

    fn parse(&mut self, environment: &Environment, source: &Arc<Source>, base: &Path) -> Result<Node> {
        let secrets = &mut self.secrets;
        let files_read = &mut self.inputs;
        let warnings = &mut self.diagnostics;
        let confined_to = self.confined_to.as_deref();
        let expanded = Substitution { environment, base, confined_to, secrets, files_read, warnings }.expand(source)?;
        let mut layer = jsonc::parse(source, &expanded, &mut self.diagnostics)?;
        // Ignoring this key would silently drop rules that someone relies on.
        if let Some(plural) = layer.get("permissions").filter(|rules| !matches!(rules.value, Value::List(_))) {
            let fault =
                Diagnostic::error(Code::ConfigKey, "`permissions` is not a list, so these rules would not apply");
            return Err(fault
                .at(&plural.origin)
                .help("Rename it to `permission`, or write OpenCode 2's list of rules."));
        }
        self.check_keys(&layer);
        self.block_malformed_agents(&mut layer, "agents", &version2::AGENT);
        version2::CONFIG.check(&layer, "")?;
        self.diagnostics.extend(version2::drop_invalid_buffer(&mut layer));
        prices::check(&mut layer, &mut self.diagnostics);
        let whole_servers = version2::whole_servers(&layer);
        version2::layer(&mut layer);
        if let (Some(_), Some(keys)) = (&self.confined_to, layer.as_map_mut()) {
            keys.retain(|key, _| data::KEYS.contains(&key.as_str()));
        }
        mcp_keys::check(&mut layer, &mut self.diagnostics);
        for section in ["agent", "mode"] {
            self.block_malformed_agents(&mut layer, section, &schema::AGENT);
        }
        schema::CONFIG.check(&layer, "")?;
        version2::append_skills(&self.skill_paths, &mut layer);
        normalize::layer(&mut layer);
        if let Some(paths) = layer.get("skills").and_then(|skills| skills.get("paths")) {
            self.skill_paths = paths.items().to_vec();
        }
        version2::drop_replaced_servers(&mut self.tree, &layer, &whole_servers);
        let experimental = layer.get("experimental").and_then(|section| section.get("policies"));
        self.policies.extend(layer.get("policies").into_iter().chain(experimental).cloned());
        self.watcher_ignores.extend_from_slice(layer.list_at("watcher", "ignore"));
        Ok(layer)
    }

    /// Merges a layer into the config. Plugins, `instructions` and `permissions` accumulate, and other lists are
    /// replaced.
    fn merge(&mut self, mut layer: Node, owner: Owner, folder: Option<&Path>) {
        if let Some(Node { value: Value::List(entries), .. }) = layer.take("plugin") {
            let listed = |entry| (owner, PluginSource::Listed { entry, folder: folder.map(Into::into) });
            self.plugin_sources.extend(entries.into_iter().map(listed));
        }
        if let Some(Node { value: Value::List(entries), .. }) = layer.take("plugins") {
            self.version2_plugins.extend(entries.into_iter().map(|entry| (owner, entry, folder.map(Into::into))));
        }
        if let (Some(earlier), Some(later)) = (self.tree.get("instructions"), layer.get_mut("instructions")) {
            let mut seen = HashSet::new();
            let all = earlier
                .items()
                .iter()
                .chain(later.items())
                .filter(|item| seen.insert(item.as_str()))
                .cloned()
                .collect();
            later.value = Value::List(all);
        }
        self.diagnostics.extend(dropped_skill_paths(&self.tree, &layer));
        merge_layer(&mut self.tree, layer);
    }
}

/// Warns if `later` drops some of the earlier `skills.paths`. OpenCode replaces this list, but people expect it to
/// accumulate as `instructions` does.
fn dropped_skill_paths(earlier: &Node, later: &Node) -> Option<Diagnostic> {
    let list = later.get("skills")?.get("paths")?;
    let is_dropped = |path: &&Node| list.items().iter().all(|kept| kept.as_str() != path.as_str());
    let dropped: Vec<_> = earlier.list_at("skills", "paths").iter().filter(is_dropped).collect();
    let origin = dropped.first()?.origin.cite();
    let paths = serde_json::json!(dropped);
    let message = format!("this list replaces the `skills.paths` of {origin}, so {paths} is not searched");
    let warning = Diagnostic::warning(Code::ConfigReplaced, message).at(&list.origin);
    Some(warning.help("Repeat those folders in this list."))
}

fn merge_layer(tree: &mut Node, mut layer: Node) {
    version2::append_rules(tree, &mut layer);
    rule_order::keep_restrictions_effective(tree, &layer);
    tree.merge(layer);
}

/// Parses JSONC without expanding `{env:}` or `{file:}`.
pub fn parse_jsonc(source: &Arc<Source>, warnings: &mut Vec<Diagnostic>) -> Result<Node> {
    jsonc::parse(source, &Expanded::verbatim(&source.text), warnings)
}

/// Validates the embedding agent's rules, and wraps them in a config that has only `permission`.
pub fn enforced(mut rules: Node) -> Result<Node> {
    schema::PERMISSION
        .check(&rules, "enforce.permission")
        .map_err(|fault| Diagnostic::error(Code::OptionInvalid, fault.message))?;
    normalize::expand_permission_shorthand(&mut rules);
    let config = Node::map([("permission", rules.clone())], &rules.origin);
    misspelt::check_rule_names(&config).map_err(|fault| {
        let message = format!("in `enforce.permission`, {}", fault.message);
        Diagnostic { help: fault.help, ..Diagnostic::error(Code::OptionInvalid, message) }
    })?;
    Ok(config)
}

fn permission(source: &Arc<Source>, warnings: &mut Vec<Diagnostic>) -> Result<Node> {
    let mut permission = parse_jsonc(source, warnings)?;
    schema::PERMISSION.check(&permission, "permission")?;
    normalize::expand_permission_shorthand(&mut permission);
    Ok(permission)
}

/// Warns if the user has a login for which OpenCode would fetch remote config, since that may hold rules.
fn remote_config(environment: &Environment) -> Option<Diagnostic> {
    let logins = environment.data_dir().join("auth.json");
    let remote = files::read_json(&logins)
        .is_some_and(|all| all.as_object().is_some_and(|all| all.values().any(|login| login["type"] == "wellknown")));
    (remote || environment.var("OPENCODE_CONSOLE_TOKEN").is_some()).then(|| {
        Diagnostic::warning(
            Code::Unsupported,
            "remote and organisation config is not fetched, though you have a login that provides it",
        )
        .in_file(&logins)
        .help("Copy the settings that you need into a config file.")
    })
}

fn managed_preferences(environment: &Environment) -> Option<Diagnostic> {
    let message = "managed preferences are not read, so their settings and rules do not apply";
    let help = "Have them deployed as /Library/Application Support/opencode/opencode.json too.";
    Some(
        Diagnostic::warning(Code::Unsupported, message).in_file(&sources::managed_preferences(environment)?).help(help),
    )
}
