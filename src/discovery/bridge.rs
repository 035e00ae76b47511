//! Supports the bridge to OpenCode 2: finds its entries in the config, and loads a config that has broken files.

use std::path::Path;

use serde::Serialize;
use ts_rs::TS;

use super::listing::Listed;
use crate::config::sources::{ConfigSource, Owner};
use crate::config::{Config, PluginSource};
use crate::diagnostic::source::Citation;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::tree::Node;
use crate::files;
use crate::project::environment::Environment;
use crate::project::plugin_spec::Spec;

const BRIDGE: &str = "opencode-plugin-host";

/// One place where a config lists the bridge. OpenCode starts only one of them.
#[derive(Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct BridgeEntry {
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "unknown")]
    options: Option<Node>,
    origin: Citation,
}

pub fn entries(config: &Config, environment: &Environment) -> Vec<BridgeEntry> {
    let under_plugin = config.plugin_sources.iter().filter_map(|(owner, source)| match source {
        PluginSource::Listed { entry, folder } => Some((owner, entry, folder)),
        PluginSource::Directory(_) => None,
    });
    let under_plugins = config.version2_plugins.iter().map(|(owner, entry, folder)| (owner, entry, folder));
    under_plugin
        .chain(under_plugins)
        .map(|(owner, entry, folder)| Listed::written(entry, *owner, folder.as_deref(), environment))
        .filter(is_bridge)
        .map(|listed| BridgeEntry { origin: listed.origin.cite(), options: listed.options })
        .collect()
}

pub fn is_bridge(listed: &Listed) -> bool {
    match &listed.spec {
        Ok(Spec::Package(package)) => package.short_name() == BRIDGE,
        Ok(Spec::Path(path)) => files::read_json(&path.join("package.json")).is_some_and(|json| json["name"] == BRIDGE),
        Err(_) => false,
    }
}

/// Leaves out each file that is unusable, and gives the reasons. The other files of its layer still count.
pub fn load_usable_config(
    environment: &Environment,
    mut sources: Vec<(Owner, ConfigSource)>,
) -> Result<(Config, Vec<Diagnostic>)> {
    let mut faults = Vec::new();
    loop {
        match Config::load(environment, &sources) {
            Ok(config) => return Ok((config, faults)),
            Err(fault) if fault.file.as_ref().is_some_and(|file| remove_file(&mut sources, Path::new(file))) => {
                faults.push(fault);
            }
            Err(fault) => return Err(fault),
        }
    }
}

/// Returns whether the file was among the sources.
fn remove_file(sources: &mut Vec<(Owner, ConfigSource)>, file: &Path) -> bool {
    let mut was_there = false;
    sources.retain_mut(|(_, source)| {
        let ConfigSource::Files(paths) = source else { return true };
        was_there |= paths.iter().any(|path| path == file);
        paths.retain(|path| path != file);
        !paths.is_empty()
    });
    was_there
}
