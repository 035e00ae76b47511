//! Defines the serialized form of a plan, which JavaScript receives.

use std::collections::BTreeMap;
use std::path::PathBuf;

use serde::Serialize;
use ts_rs::TS;

use super::{BridgeEntry, Plan, Plugin, ToolFile};
use crate::diagnostic::Diagnostic;
use crate::document::tree::Node;
use crate::install::Outcome;

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct Description<'a> {
    layout: Layout,
    #[ts(type = "Config")]
    config: &'a Node,
    plugins: &'a [Plugin],
    tool_files: &'a [ToolFile],
    installs: &'a [Outcome],
    revisions: &'a BTreeMap<PathBuf, String>,
    inputs: Vec<String>,
    config_files: Vec<&'a str>,
    diagnostics: &'a [Diagnostic],
    unusable_config: &'a [Diagnostic],
    bridge_entries: &'a [BridgeEntry],
    lists_version2: bool,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
struct Layout {
    directory: PathBuf,
    worktree: PathBuf,
    /// The worktree, or the directory outside a repository.
    root: PathBuf,
    home: PathBuf,
    project_id: String,
    git_dir: Option<PathBuf>,
    branch: Option<String>,
    config_dir: PathBuf,
    state_dir: PathBuf,
    own_cache_dir: PathBuf,
}

impl Plan {
    pub fn describe(&self) -> Description<'_> {
        let Self { environment, project, config, .. } = self;
        Description {
            layout: Layout {
                directory: environment.directory.clone(),
                // As in OpenCode, on Windows too.
                worktree: if project.git_dir.is_some() { project.worktree.clone() } else { "/".into() },
                root: project.root(environment).into(),
                home: environment.home.clone(),
                project_id: project.id.clone(),
                git_dir: project.git_dir.clone(),
                branch: project.branch(),
                config_dir: environment.config_dir(),
                state_dir: environment.state_dir(),
                own_cache_dir: environment.own_cache_dir(),
            },
            config: &config.tree,
            plugins: &self.plugins,
            tool_files: &self.tool_files,
            installs: &self.installs,
            revisions: &self.revisions,
            inputs: config.inputs.iter().map(|path| path.to_string_lossy().into()).collect(),
            config_files: config.files().collect(),
            diagnostics: &self.diagnostics,
            unusable_config: &self.unusable_config,
            bridge_entries: &self.bridge_entries,
            lists_version2: self.lists_version2,
        }
    }
}
