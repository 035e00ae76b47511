//! Builds the plan for a directory: the merged config, and the plugins and tool files to import, in order. Nothing here
//! runs plugin code.

pub mod approved;
mod bridge;
pub mod claude_code;
mod departures;
mod description;
pub mod dialect;
pub mod dialects;
pub mod entry;
mod imports;
mod known_hooks;
mod listing;
mod manifests;
mod plugin;
pub mod resolver;
mod strays;
pub mod supplied;
pub mod trust;
mod version2;

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use bridge::BridgeEntry;
pub use departures::Departure;
pub use description::Description;
use imports::ImportGraph;
use indexmap::IndexSet;
use listing::{Listed, PLUGIN_FOLDERS, TOOL_FOLDERS};
pub use plugin::{Declared, Plugin, SkipCause, Status};
use resolver::Resolver;
use serde::{Deserialize, Serialize};
use ts_rs::TS;
use version2::Versions;

use crate::config::sources::{self, Owner, Trust};
use crate::config::{self, Config};
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Origin;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::document::tree::{Node, Value};
use crate::files;
use crate::install::{self, Installed, Installer, Mode, Outcome, Task};
use crate::permission::{agents, policies};
use crate::project::Project;
use crate::project::environment::Environment;
use crate::project::plugin_spec::{Package, Spec};

#[derive(Debug, Deserialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Request {
    pub environment: Environment,
    pub trust: Trust,
    /// The `permission` of the option of that name.
    #[ts(type = "unknown")]
    pub enforce: serde_json::Value,
    pub disable: Vec<String>,
    pub install: install::Options,
    /// Whether to read `AGENTS.md` and its like.
    pub instructions: bool,
    /// Whether OpenCode 2 runs its own plugins, so that they are left alone.
    pub only_version1: bool,
    /// For the bridge, which cannot stop OpenCode from starting. It refuses calls instead.
    pub skip_unusable_config: bool,
}

#[derive(Debug, Serialize, TS)]
pub struct ToolFile {
    /// The file's name without its extension, which its tools are named after.
    pub name: String,
    pub entry: PathBuf,
}

pub struct Plan {
    pub environment: Environment,
    pub project: Project,
    pub owners: Vec<Owner>,
    pub trust: Trust,
    pub reads_instructions: bool,
    pub config: Config,
    pub enforce: Node,
    pub plugins: Vec<Plugin>,
    pub tool_files: Vec<ToolFile>,
    pub installs: Vec<Outcome>,
    /// For each local module, and each folder of installed packages, a value that changes with it.
    pub revisions: BTreeMap<PathBuf, String>,
    pub diagnostics: Vec<Diagnostic>,
    /// Why files were left out under `skip_unusable_config`.
    unusable_config: Vec<Diagnostic>,
    bridge_entries: Vec<BridgeEntry>,
    /// Whether `plugins` lists anything but the bridge, though `only_version1` leaves it out.
    lists_version2: bool,
    /// The config entry of each plugin, at the same index as in `plugins`.
    listed: Vec<Listed>,
}

impl Plan {
    /// Fails only on unusable config. A plugin that cannot load is part of the plan, with its reason.
    /// `track_code` is for a host that will import the plan's modules.
    pub fn make(request: Request, track_code: bool) -> Result<Self> {
        let mut environment = request.environment.canonicalized()?;
        let project = Project::detect(&environment);
        environment.scope = Some(
            environment.scope.clone().unwrap_or_else(|| project.root(&environment).to_string_lossy().into_owned()),
        );
        let enforce = config::enforced(Node::from_json(request.enforce, &Origin::named("the option `enforce`")))?;
        let owners = if request.trust == Trust::None { vec![Owner::User] } else { vec![Owner::User, Owner::Project] };
        let (trusted, others): (Vec<_>, Vec<_>) = sources::in_order(&environment, &project)
            .into_iter()
            .partition(|(owner, _)| *owner == Owner::User || request.trust == Trust::Full);
        let (mut config, unusable_config) = if request.skip_unusable_config {
            bridge::load_usable_config(&environment, trusted)?
        } else {
            (Config::load(&environment, &trusted)?, Vec::new())
        };
        if request.trust == Trust::Data {
            config.add_data(&environment, project.root(&environment), &others, agents::is_built_in)?;
        }
        let mut diagnostics = std::mem::take(&mut config.diagnostics);
        let mut strays = Vec::new();
        let mut listed = listing::plugins(&config, &environment, &mut strays, &mut diagnostics);
        let lists_version2 =
            listed.iter().any(|each| each.versions.is_listed_as_version2() && !bridge::is_bridge(each));
        if request.only_version1 {
            listed.retain(|listed| listed.versions.may_be_version1() && !bridge::is_bridge(listed));
            listed.iter_mut().for_each(|listed| listed.versions = Versions::OnlyFirst);
        }
        let may_load_as_version1 = |listed: &&Listed| listed.versions.may_be_version1();
        let entries = Value::List(listed.iter().filter(may_load_as_version1).map(Listed::as_config_entry).collect());
        config.tree.set("plugin", Node::new(entries, &config.tree.origin));

        if let Some((_, first, _)) = config.version2_plugins.first() {
            let entries = config.version2_plugins.iter().map(|(_, entry, _)| entry.clone()).collect();
            config.tree.set("plugins", Node::new(Value::List(entries), &first.origin));
        }

        let (plugins, tool_files, installs, revisions) = Default::default();
        let mut plan = Self {
            unusable_config,
            lists_version2,
            bridge_entries: bridge::entries(&config, &environment),
            environment,
            project,
            owners,
            trust: request.trust,
            reads_instructions: request.instructions,
            config,
            enforce,
            plugins,
            tool_files,
            installs,
            revisions,
            diagnostics,
            listed: Vec::new(),
        };
        let disabled = Names { names: &request.disable, listed: &listed };
        plan.add_listed_plugins(&listed, &disabled);
        let mut installed = plan.install(&listed, &request.install).into_iter();
        let resolver = Resolver::new(false);
        for (index, listed) in listed.iter().enumerate() {
            plan.locate(index, listed, installed.next().flatten(), &disabled, &resolver);
        }
        for file in listing::tool_files(&plan.config, &mut strays, &mut plan.diagnostics)
            .iter()
            .filter(|file| !disabled.has_path(file))
        {
            let name = file.file_stem().unwrap_or_default().to_string_lossy().into();
            plan.tool_files.extend(resolver.complete(file).map(|entry| ToolFile { name, entry }));
        }
        if track_code || !strays.is_empty() || request.install.mode != Mode::Inspect {
            let graph = plan.read_code(&strays);
            // OpenCode 2 supplies these itself, and loads no other copy.
            if !request.only_version1 {
                plan.install_on_demand(&graph, &request.install);
            }
            plan.record_revisions(&graph);
        }
        plan.add_declared_plugins(&request.disable);
        let left_out = match request.trust {
            Trust::None => Some("the project is not trusted, so its config, plugins, tools and skills are left out"),
            Trust::Data => Some("the project is trusted as data, so its plugins, tools and settings are left out"),
            Trust::Full => None,
        };
        let warn = |message| Diagnostic::warning(Code::Untrusted, message).help("Approve the project to use them.");
        plan.diagnostics.extend(left_out.map(warn));
        plan.diagnostics.iter_mut().for_each(|diagnostic| plan.config.secrets.mask_diagnostic(diagnostic));
        Ok(Self { listed, ..plan })
    }

    /// Adds the plugins of the other formats, after OpenCode's.
    fn add_declared_plugins(&mut self, disabled: &[String]) {
        let found: Vec<_> =
            dialects::enabled(&self.environment).map(|(dialect, option)| dialect.discover(self, option)).collect();
        for dialect::Discovered { plugins, inputs, mut diagnostics, mut unreadable_rules } in found {
            for mut plugin in plugins {
                if disabled.contains(&plugin.name) || disabled.contains(&plugin.spec) {
                    plugin.mark_not_loaded(Status::Skipped, "disabled");
                    // Its problems would go on refusing calls.
                    diagnostics.retain(|problem| problem.plugin.as_deref() != Some(plugin.spec.as_str()));
                    unreadable_rules.retain(|(spec, _)| *spec != plugin.spec);
                }
                self.plugins.push(plugin);
            }
            let unreadable = unreadable_rules.into_iter().next().map(|(_, fault)| fault);
            self.config.unreadable_rules = self.config.unreadable_rules.take().or(unreadable);
            self.config.inputs.extend(inputs);
            self.diagnostics.extend(diagnostics);
        }
    }

    /// The rules of the other formats' plugins, unless those are disabled.
    pub fn limits(&self) -> Vec<agents::Limit> {
        let wanted = self.plugins.iter().filter(|plugin| plugin.status != Status::Skipped);
        wanted.filter_map(|plugin| plugin.declared.as_ref()).flat_map(|declared| declared.limits.clone()).collect()
    }

    /// Reads the local code, to learn what it needs and what it leaves unused.
    fn read_code(&mut self, strays: &[PathBuf]) -> ImportGraph {
        let local =
            self.plugins.iter().filter(|plugin| plugin.revision.is_none()).filter_map(|plugin| plugin.entry.as_deref());
        let resolver = Resolver::new(false);
        let graph = ImportGraph::scan(local.chain(self.tool_files.iter().map(|file| &*file.entry)), &resolver);
        self.diagnostics.extend(resolver.take_warnings());
        // A plugin that is not loaded might import any of these files, so there is no warning in that case.
        if self.plugins.iter().all(|plugin| plugin.status == Status::Ready) && !self.environment.flag("OPENCODE_PURE") {
            self.diagnostics.extend(strays.iter().filter_map(|stray| strays::warning(stray, &graph)));
        }
        graph
    }

    /// Installs the large packages that the host only supplies when a plugin imports them.
    fn install_on_demand(&mut self, graph: &ImportGraph, options: &install::Options) {
        let resolver = Resolver::new(false);
        // A package may bundle its own effects, and count on OpenCode 2 to run them.
        let listed_as_version2 = self.plugins.iter().filter(|plugin| plugin.versions.is_listed_as_version2());
        let entries = listed_as_version2.filter_map(|plugin| plugin.entry.as_deref());
        let runners = entries.filter_map(|entry| supplied::runner_for(entry, &resolver));
        for package in graph.packages_to_install.iter().copied().chain(runners).collect::<IndexSet<_>>() {
            let installer = Installer { environment: &self.environment, options, secrets: &self.config.secrets };
            let mut outcome = installer.supply(&Package::on_demand(package));
            let has_own_copy = || options.own.as_deref().is_some_and(|own| supplied::has_compatible_copy(package, own));
            if outcome.problem.is_some() && has_own_copy() {
                continue;
            }
            // Offline, the agent may have a copy. If it has none, the import says so.
            if outcome.problem.as_ref().is_none_or(|problem| problem.code != Code::NotInstalled) {
                self.revisions.extend(outcome.revision.clone());
                self.diagnostics.extend(outcome.problem.take());
                self.installs.push(outcome);
            }
        }
    }

    /// Records the revisions of the local code, and the paths that hot reload must watch.
    fn record_revisions(&mut self, graph: &ImportGraph) {
        let dependencies: String = self
            .revisions
            .iter()
            .filter(|(folder, _)| folder.ends_with("node_modules"))
            .map(|(_, revision)| &**revision)
            .collect();
        // A module holds on to the dependencies that it imported, so new ones need a new module.
        self.revisions.extend(graph.revisions().into_iter().map(|(file, revision)| (file, revision + &dependencies)));
        for plugin in self.plugins.iter_mut().filter(|plugin| plugin.revision.is_none()) {
            plugin.revision = plugin.entry.as_ref().and_then(|entry| self.revisions.get(entry)).cloned();
            plugin.helper = plugin.entry.as_ref().is_some_and(|entry| strays::is_helper(entry, graph));
        }
        let names = PLUGIN_FOLDERS.iter().chain(&TOOL_FOLDERS).chain(&["package.json"]);
        let folders: Vec<_> =
            self.config.directories().flat_map(|directory| names.clone().map(|name| directory.join(name))).collect();
        self.config.inputs.extend(folders.into_iter().chain(graph.files().chain(&graph.missing).cloned()));
    }

    /// Returns the plugin specs and tool file paths that a name refers to, by the same rules as the option `disable`.
    pub fn named(&self, name: String) -> Vec<String> {
        let names = Names { names: &[name], listed: &self.listed };
        let is_meant = |(listed, plugin): &(&Listed, &Plugin)| {
            names.has(listed) || names.names.contains(&plugin.spec) || plugin.package.as_ref() == Some(&names.names[0])
        };
        let plugins = self.listed.iter().zip(&self.plugins).filter(is_meant).map(|(_, plugin)| plugin.spec.clone());
        let files = self.tool_files.iter().map(|file| &file.entry).filter(|file| names.has_path(file));
        let declared = self.plugins.iter().filter(|plugin| plugin.declared.is_some() && plugin.name == names.names[0]);
        plugins
            .chain(declared.map(|plugin| plugin.spec.clone()))
            .chain(files.map(|file| file.to_string_lossy().into()))
            .collect()
    }

    fn add_listed_plugins(&mut self, listed: &[Listed], disabled: &Names) {
        for listed in listed {
            let shown = if matches!(listed.spec, Ok(Spec::Path(_))) {
                listed.text.clone()
            } else {
                self.config.secrets.mask(&listed.text)
            };
            let mut plugin = Plugin::new(listed, shown);
            if self.environment.flag("OPENCODE_PURE") {
                plugin.mark_not_loaded(Status::Skipped, "OPENCODE_PURE is set");
            } else if disabled.has(listed) {
                plugin.mark_not_loaded(Status::Skipped, "disabled");
            } else if bridge::is_bridge(listed) {
                plugin.mark_not_loaded(Status::Skipped, "it is the bridge, which only OpenCode 2 needs");
                plugin.skip_cause = Some(SkipCause::Bridge);
            } else if plugin.identity.is_some()
                && listed.removals.iter().any(|each| version2::selects(each, &plugin.name))
            {
                plugin.mark_not_loaded(Status::Skipped, "`plugins` removes it");
            } else if [&listed.text, &plugin.name]
                .iter()
                .any(|name| policies::forbids(&self.config.policies, "plugin.use", name))
            {
                plugin.mark_not_loaded(Status::Skipped, "a policy forbids it");
            }
            self.plugins.push(plugin);
        }
    }

    /// Installs the packages. Returns, for each plugin that is an enabled package, its location or its install error.
    fn install(&mut self, listed: &[Listed], options: &install::Options) -> Vec<Option<Result<Installed>>> {
        let packages = listed.iter().zip(&self.plugins).map(|(listed, plugin)| match &listed.spec {
            Ok(Spec::Package(package)) if plugin.status == Status::Ready => {
                Some((Task::Package(package), npmrc(&listed.folder, listed.owner, &self.project)))
            }
            _ => None,
        });
        let directories = self.config.plugin_sources.iter().filter_map(|(owner, source)| match source {
            crate::config::PluginSource::Directory(directory) => {
                Some(Some((Task::Dependencies(directory), npmrc(directory, *owner, &self.project))))
            }
            crate::config::PluginSource::Listed { .. } => None,
        });
        let tasks: Vec<_> = packages.chain(directories).collect();
        let installer = Installer { environment: &self.environment, options, secrets: &self.config.secrets };
        let mut found = Vec::new();
        for (index, outcome) in installer.run_all(&tasks).into_iter().enumerate() {
            let Some(mut outcome) = outcome else {
                found.push(None);
                continue;
            };
            self.revisions.extend(outcome.revision.clone());
            match (outcome.installed.take(), outcome.problem.take()) {
                (None, Some(problem)) if index < listed.len() => found.push(Some(Err(problem))),
                (installed, problem) => {
                    self.diagnostics.extend(problem);
                    found.push(installed.map(Ok));
                }
            }
            self.installs.push(outcome);
        }
        if options.mode == Mode::Inspect {
            self.diagnostics.retain(|diagnostic| diagnostic.code != Code::NotInstalled);
            for (plugin, found) in self.plugins.iter_mut().zip(&mut found) {
                if found.take_if(|found| found.is_err()).is_some() {
                    plugin.mark_not_loaded(Status::Missing, "not installed yet");
                }
            }
        }
        found
    }

    fn locate(
        &mut self,
        index: usize,
        listed: &Listed,
        installed: Option<Result<Installed>>,
        disabled: &Names,
        resolver: &Resolver,
    ) {
        let plugin = &mut self.plugins[index];
        let (stage, located) = match (&listed.spec, installed) {
            _ if plugin.status != Status::Ready => return,
            (_, Some(Ok(installed))) if disabled.names.contains(&installed.name) => {
                return plugin.mark_not_loaded(Status::Skipped, "disabled");
            }
            (_, Some(Ok(installed))) => {
                plugin.package = Some(installed.name.clone());
                ("resolve", plugin.locate_installed(&installed, resolver))
            }
            (_, Some(Err(problem))) => ("install", Err(problem)),
            (Ok(Spec::Path(path)), None) if listed.real.is_some() => {
                plugin.entry.clone_from(&listed.real);
                return self.config.inputs.push(path.clone());
            }
            (Ok(Spec::Path(path)), None) => {
                self.config.inputs.push(if path.is_dir() { path.join("package.json") } else { path.clone() });
                ("resolve", plugin.locate_path(path, resolver))
            }
            (spec, None) => {
                let message = format!(
                    "cannot use \"{}\": {}",
                    plugin.spec,
                    spec.as_ref().err().unwrap_or(&"it was not installed")
                );
                let help = "Write a package such as \"name@1.0.0\", or a path such as \"./plugin.ts\".";
                ("resolve", Err(Diagnostic::error(Code::PluginSpec, message).help(help)))
            }
        };
        if let Err(problem) = located {
            let status = if problem.severity == Severity::Warning { Status::Skipped } else { Status::Failed };
            plugin.mark_not_loaded(status, self.config.secrets.mask(&problem.message));
            self.diagnostics.push(problem.at(&listed.origin).in_plugin(&plugin.spec, stage));
        }
    }
}

/// The `.npmrc` that an installer run by hand in `folder` would use. A user's own plugins never see the project's.
fn npmrc(folder: &Path, owner: Owner, project: &Project) -> Option<PathBuf> {
    let folders = match owner {
        Owner::User => Vec::new(),
        Owner::Project if project.git_dir.is_some() => project.folders_above(folder),
        Owner::Project => folder.parent().filter(|_| folder.ends_with(".opencode")).into_iter().collect(),
    };
    [folder].into_iter().chain(folders).map(|folder| folder.join(".npmrc")).find(|file| file.is_file())
}

/// Matches plugins and tool files against the names in the options `disable` and `required`.
struct Names<'a> {
    names: &'a [String],
    listed: &'a [Listed],
}

impl Names<'_> {
    fn has(&self, listed: &Listed) -> bool {
        self.names.contains(&listed.text)
            || match &listed.spec {
                Ok(Spec::Path(path)) => self.has_path(path),
                Ok(Spec::Package(package)) => self.names.iter().any(|name| name == package.short_name()),
                Err(_) => false,
            }
    }

    /// The extension may be left out, unless that would be the name of a listed package.
    fn has_path(&self, path: &Path) -> bool {
        let is_package = |name| {
            self.listed.iter().any(|listed| matches!(&listed.spec, Ok(Spec::Package(p)) if p.short_name() == name))
        };
        self.names.iter().any(|name| {
            !name.is_empty() && path.ends_with(name.trim_start_matches("./"))
                || files::file_name(&path.with_extension("")) == *name && !is_package(name)
        })
    }
}
