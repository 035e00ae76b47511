//! Finds what Claude Code would run: its settings files, the installed plugins that are enabled, and listed folders.
//! Each becomes one plugin of the plan. `js/dialects/claude-code/definition.ts` has the shape of its definition.

mod hooks;
mod package;
mod parts;
mod reader;
pub mod rules;
mod settings;

use std::path::{Path, PathBuf};

use package::Package;
use reader::Reader;
use serde_json::Value as Json;
use settings::Settings;

use super::dialect::{Discovered, Discovery};
use super::{Plan, Plugin, Status};
use crate::config::sources::Trust;
use crate::files::path::real;
use crate::files::{self, MAX_DEPTH};
use crate::process::parallel;
use crate::project::Project;
use crate::project::environment::Environment;

const NAME: &str = "claude-code";
/// About how many paths are looked at in a plugin's folder.
const PATHS_PER_PACKAGE: usize = 12;

pub struct ClaudeCode;

impl Discovery for ClaudeCode {
    fn name(&self) -> &'static str {
        NAME
    }

    fn discover(&self, plan: &Plan, option: &Json) -> Discovered {
        let environment = &plan.environment;
        let mut found = Discovered::default();
        let settings = Settings::read(environment, plan.trust, &mut found);
        let project_root = plan.project.root(environment);
        let mut packages: Vec<_> = listed_folders(environment, option)
            .filter(|folder| plan.trust == Trust::Full || !folder.starts_with(project_root))
            .map(Package::listed)
            .collect();
        let installed = settings.installed_plugins(environment, project_root, &mut found);
        packages.extend(installed.iter().map(|(id, path)| Package::installed(id, path, environment)));

        let read = parallel::map(&packages, parallel::threads_for(packages.len() * PATHS_PER_PACKAGE), |package| {
            let mut reader = Reader::default();
            let plugin = package.read(environment, &settings, &mut reader);
            (plugin, reader)
        });
        for (package, (mut plugin, reader)) in packages.iter().zip(read) {
            // As in Claude Code, a listed folder takes the place of an installed plugin of the same name.
            if found.plugins.iter().any(|earlier| earlier.spec == plugin.spec) {
                found.diagnostics.push(package.duplicate_warning(&plugin.name));
            } else if let Some(same_plugin) = plan.plugins.iter().find(|other| is_same_package(other, &package.root)) {
                plugin.mark_not_loaded(Status::Skipped, format!("it runs as OpenCode's plugin {}", same_plugin.name));
                found.plugins.push(plugin);
            } else {
                reader.finish(plugin, &mut found);
            }
        }
        found
    }

    fn project_files(&self, environment: &Environment, project: &Project, option: &Json) -> Vec<PathBuf> {
        let mut sources = settings::project_files(environment);
        let scripts: Vec<_> = sources.iter().flat_map(|file| settings::scripts_named_in(file, environment)).collect();
        let mut folders: Vec<_> = listed_folders(environment, option).collect();
        // A script may load the files that lie beside it.
        folders.extend((!sources.is_empty()).then(|| environment.directory.join(".claude/hooks")));
        let is_generated =
            |name: &str| matches!(name, "node_modules" | "__pycache__" | ".git") || name.ends_with(".log");
        let root = project.root(environment);
        for folder in folders.iter().filter(|folder| folder.starts_with(root)) {
            sources.extend(files::list(folder, MAX_DEPTH, is_generated, &mut Vec::new()).files);
        }
        sources.extend(scripts.into_iter().filter(|script| script.starts_with(root)));
        sources
    }
}

fn listed_folders<'a>(environment: &'a Environment, option: &'a Json) -> impl Iterator<Item = PathBuf> + 'a {
    let written = option["plugins"].as_array().into_iter().flatten().filter_map(Json::as_str);
    written.map(|folder| environment.expand(&environment.directory, folder))
}

fn config_dir(environment: &Environment) -> PathBuf {
    environment.path_var("CLAUDE_CONFIG_DIR").unwrap_or_else(|| environment.home.join(".claude"))
}

/// A shared name is not enough, because skipping an unrelated plugin could drop a guard.
fn is_same_package(opencode_plugin: &Plugin, root: &Path) -> bool {
    if opencode_plugin.status != Status::Ready {
        return false;
    }
    let name_in = |folder: &Path| Some(files::read_json(&folder.join("package.json"))?["name"].as_str()?.to_owned());
    match &opencode_plugin.folder {
        Some(folder) => real(folder) == real(root) || name_in(root).is_some_and(|name| Some(name) == name_in(folder)),
        None => root.join(".opencode/plugins").join(&opencode_plugin.name).is_file(),
    }
}
