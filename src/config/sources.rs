//! Lists the sources of config, from the lowest precedence to the highest. No other code knows this order.

use std::path::{Path, PathBuf};

use serde::Deserialize;
use ts_rs::TS;

use crate::project::Project;
use crate::project::environment::Environment;

/// Whose files these are. A project's take effect only once it is trusted.
#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Owner {
    User,
    Project,
}

impl Owner {
    /// A relative path belongs to the project, even if the user's config lists it.
    pub fn of_path(written: &str) -> Self {
        if written.starts_with("~/") || Path::new(written).has_root() { Self::User } else { Self::Project }
    }
}

/// How much of the project's config is used.
#[derive(Clone, Copy, Debug, PartialEq, Deserialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Trust {
    None,
    Data,
    Full,
}

#[derive(Debug)]
pub enum ConfigSource {
    /// Files that merge into one layer first, so that their lists replace one another.
    Files(Vec<PathBuf>),
    /// A config directory's agents, commands, modes, plugins, tools and skills.
    Directory(PathBuf),
    /// A variable that holds a whole config.
    Content(&'static str),
    /// A variable that holds the `permission` key.
    Permission(&'static str),
}

const NAMES: [&str; 2] = ["opencode.json", "opencode.jsonc"];

pub fn in_order(environment: &Environment, project: &Project) -> Vec<(Owner, ConfigSource)> {
    let files_in = |folder: &Path, owner| NAMES.map(|name| (owner, ConfigSource::Files(vec![folder.join(name)])));
    let global = environment.config_dir();
    let user_directories: Vec<_> =
        [Some(environment.home.join(".opencode")), environment.path_var("OPENCODE_CONFIG_DIR")]
            .into_iter()
            .flatten()
            .collect();
    let project_folders = if environment.flag("OPENCODE_DISABLE_PROJECT_CONFIG") {
        Vec::new()
    } else {
        project.folders_above(&environment.directory)
    };

    let mut sources = vec![(
        Owner::User,
        ConfigSource::Files(["config.json"].iter().chain(&NAMES).map(|name| global.join(name)).collect()),
    )];
    sources.extend(environment.path_var("OPENCODE_CONFIG").map(|file| (Owner::User, ConfigSource::Files(vec![file]))));
    // Among `opencode.json` files the innermost wins, but among `.opencode` directories the outermost wins.
    sources.extend(project_folders.iter().rev().flat_map(|folder| files_in(folder, Owner::Project)));
    sources.push((Owner::User, ConfigSource::Directory(global.clone())));
    let directories: indexmap::IndexSet<_> =
        project_folders.iter().map(|folder| folder.join(".opencode")).chain(user_directories.clone()).collect();
    for directory in directories {
        let owner = if user_directories.contains(&directory) { Owner::User } else { Owner::Project };
        sources.extend(files_in(&directory, owner));
        sources.extend((directory != global).then_some((owner, ConfigSource::Directory(directory))));
    }
    sources.push((Owner::User, ConfigSource::Content("OPENCODE_CONFIG_CONTENT")));
    sources.extend(files_in(&managed_dir(environment), Owner::User));
    sources.push((Owner::User, ConfigSource::Permission("OPENCODE_PERMISSION")));
    sources
}

/// Where macOS keeps the settings that an organisation pushes. The first that exists counts.
pub fn managed_preferences(environment: &Environment) -> Option<PathBuf> {
    let system = || cfg!(target_os = "macos").then(|| "/Library/Managed Preferences".into());
    let folder = environment.path_var("OPENCODE_TEST_MANAGED_CONFIG_DIR").or_else(system)?;
    let folders = environment.var("USER").map(|user| folder.join(user)).into_iter().chain([folder]);
    folders.map(|folder| folder.join("ai.opencode.managed.plist")).find(|file| file.is_file())
}

fn managed_dir(environment: &Environment) -> PathBuf {
    environment.path_var("OPENCODE_TEST_MANAGED_CONFIG_DIR").unwrap_or_else(|| match std::env::consts::OS {
        "macos" => "/Library/Application Support/opencode".into(),
        "windows" => Path::new(environment.var("ProgramData").unwrap_or("C:\\ProgramData")).join("opencode"),
        _ => "/etc/opencode".into(),
    })
}
