//! Lists the plugins and tool files that a config asks for, in load order and without duplicates.

use std::path::{Path, PathBuf};

use indexmap::IndexMap;

use super::entry;
use super::resolver::Resolver;
use super::version2::{self, Versions};
use crate::config::sources::Owner;
use crate::config::{Config, PluginSource};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::source::Origin;
use crate::document::tree::{Node, Value};
use crate::files::path::RealFolders;
use crate::files::{self, has_extension};
use crate::project::environment::Environment;
use crate::project::plugin_spec::{Spec, file_url};

pub const PLUGIN_FOLDERS: [&str; 2] = ["plugin", "plugins"];
pub const TOOL_FOLDERS: [&str; 2] = ["tool", "tools"];

pub struct Listed {
    /// As `config.plugin` shows it: a file URL, or the text as written.
    pub text: String,
    /// The parsed spec, or the reason why the text is invalid.
    pub spec: Result<Spec, &'static str>,
    pub options: Option<Node>,
    pub origin: Origin,
    pub owner: Owner,
    /// The folder of the config that asks for it.
    pub folder: PathBuf,
    pub versions: Versions,
    /// The entries such as `-name` that follow it, without their minus.
    pub removals: Vec<String>,
    /// The real path of a scanned file. The scan resolves it cheaply, once for each folder.
    pub real: Option<PathBuf>,
    /// Whether it lies in a plugin folder, whatever config lists it too.
    pub is_scanned: bool,
}

impl Listed {
    /// Parses a config entry, which is a spec, `[spec, options]` or `{ package, options }`.
    pub fn written(entry: &Node, owner: Owner, folder: Option<&Path>, environment: &Environment) -> Self {
        let written = entry.items().first().or(entry.get("package")).unwrap_or(entry).as_str().unwrap_or_default();
        let base = folder.unwrap_or(&environment.directory);
        let spec = Spec::parse(written, base, environment);
        let text = match &spec {
            Ok(Spec::Path(path)) if folder.is_some() => file_url(path),
            _ => written.into(),
        };
        let (options, origin) = (entry.items().get(1).or(entry.get("options")).cloned(), entry.origin.clone());
        Self {
            text,
            spec,
            options,
            origin,
            owner,
            folder: base.into(),
            versions: Versions::default(),
            removals: Vec::new(),
            real: None,
            is_scanned: false,
        }
    }

    fn scanned(module: PathBuf, owner: Owner, directory: &Path, real_folders: &mut RealFolders) -> Self {
        let real = real_folders.of_file(&module);
        Self {
            text: file_url(&module),
            options: None,
            origin: Origin::named(module.to_string_lossy()),
            owner,
            folder: directory.into(),
            versions: if real.is_none() && module.is_dir() { Versions::OnlySecond } else { Versions::default() },
            removals: Vec::new(),
            spec: Ok(Spec::Path(module)),
            real,
            is_scanned: true,
        }
    }

    pub fn as_config_entry(&self) -> Node {
        let text = Node::text(&self.text, &self.origin);
        match &self.options {
            Some(options) => Node::new(Value::List(vec![text, options.clone()]), &self.origin),
            None => text,
        }
    }
}

/// Lists the plugins. If one appears twice, the last entry decides its options and, unless that entry is under
/// `plugins`, its position. A folder scan keeps the options of an earlier entry.
///
/// The files and folders that a scan does not load are added to `strays`.
pub fn plugins(
    config: &Config,
    environment: &Environment,
    strays: &mut Vec<PathBuf>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<Listed> {
    let mut latest: IndexMap<String, (usize, Listed)> = IndexMap::new();
    let mut position = 0;
    let mut add = |mut listed: Listed| {
        let identity = match (&listed.real, &listed.spec) {
            (Some(real), _) => file_url(real),
            (None, Ok(spec)) => identity(spec),
            (None, Err(_)) => listed.text.clone(),
        };
        if listed.is_scanned
            && let Some((_, earlier)) = latest.get_mut(&identity)
        {
            if listed.versions == Versions::OnlySecond {
                return;
            }
            listed.options = earlier.options.take();
        }
        if listed.versions == Versions::Second
            && latest.get(&identity).is_some_and(|(_, old)| old.versions.may_be_version1())
        {
            listed.versions = Versions::SecondOrFirst;
        }
        listed.is_scanned |= latest.get(&identity).is_some_and(|(_, earlier)| earlier.is_scanned);
        position += 1;
        let kept = latest.get(&identity).filter(|_| listed.versions.is_listed_as_version2()).map(|(at, _)| *at);
        latest.insert(identity, (kept.unwrap_or(position), listed));
    };
    for (owner, source) in &config.plugin_sources {
        match source {
            PluginSource::Listed { entry, folder } => {
                add(Listed::written(entry, *owner, folder.as_deref(), environment))
            }
            PluginSource::Directory(directory) => {
                let mut others = Vec::new();
                let mut modules = modules_in(directory, PLUGIN_FOLDERS, &mut others, diagnostics);
                modules.extend(others.extract_if(.., |other| other.is_dir() && version2::is_plugin_folder(other)));
                modules.sort();
                strays.append(&mut others);
                let mut real_folders = RealFolders::default();
                for module in modules {
                    add(Listed::scanned(module, *owner, directory, &mut real_folders));
                }
            }
        }
    }
    let entries = &config.version2_plugins;
    let text = |at: usize| entries[at].1.as_str().unwrap_or_default();
    // An id that was removed may be named again, to bring it back.
    let is_removed = |id: &str, before: usize| (0..before).any(|at| text(at).strip_prefix('-') == Some(id));
    let removals_from = |start: usize| -> Vec<String> {
        let lasting =
            |at: usize| text(at).strip_prefix('-').filter(|id| (at..entries.len()).all(|later| text(later) != *id));
        (start..entries.len()).filter_map(lasting).map(Into::into).collect()
    };
    for (at, (owner, entry, folder)) in entries.iter().enumerate() {
        let is_selector = text(at).starts_with('-')
            || text(at).starts_with("opencode.")
            || text(at) == "*"
            || text(at).ends_with(".*");
        if !is_selector && !is_removed(text(at), at) {
            let listed = Listed::written(entry, *owner, folder.as_deref(), environment);
            add(Listed { versions: Versions::Second, removals: removals_from(at), ..listed });
        }
    }
    latest.sort_unstable_by_key(|_, (position, _)| *position);
    let with_removals = |listed: Listed| match listed.versions.is_listed_as_version2() {
        true => listed,
        false => Listed { removals: removals_from(0), ..listed },
    };
    latest.into_values().map(|(_, listed)| with_removals(listed)).collect()
}

/// A folder, or a path without its extension, is the same plugin as the file that it leads to.
fn identity(spec: &Spec) -> String {
    let entry = match spec {
        Spec::Path(folder) if folder.is_dir() => {
            let manifest = files::read_json(&folder.join("package.json")).unwrap_or_default();
            entry::find(folder, &manifest, &Resolver::new(false)).ok()
        }
        Spec::Path(path) if !path.exists() => Resolver::new(false).complete(path),
        _ => None,
    };
    entry.map_or_else(|| spec.identity(), |entry| file_url(&entry))
}

pub fn tool_files(config: &Config, strays: &mut Vec<PathBuf>, diagnostics: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
    config.directories().flat_map(|directory| modules_in(directory, TOOL_FOLDERS, strays, diagnostics)).collect()
}

fn modules_in(
    directory: &Path,
    folders: [&str; 2],
    strays: &mut Vec<PathBuf>,
    diagnostics: &mut Vec<Diagnostic>,
) -> Vec<PathBuf> {
    let mut modules = Vec::new();
    for root in folders.map(|folder| directory.join(folder)) {
        let listing = files::list(&root, 1, |_| false, diagnostics);
        let (loaded, others): (Vec<_>, _) =
            listing.files.into_iter().partition(|file| has_extension(file, &["js", "ts"]));
        modules.extend(loaded);
        strays
            .extend(others.into_iter().filter(|file| has_extension(file, &["mjs", "mts", "tsx", "cjs", "cts", "jsx"])));
        strays.extend(listing.folders.into_iter().filter(|folder| folders == PLUGIN_FOLDERS && *folder != root));
    }
    modules
}
