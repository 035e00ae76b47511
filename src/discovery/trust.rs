//! Lists and fingerprints the files that a project would make the host use, so that someone can approve them first.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use serde::Serialize;
use sha2::{Digest, Sha256};
use ts_rs::TS;

use super::approved::{self, Digests};
use super::entry;
use super::imports::ImportGraph;
use super::listing::{self, PLUGIN_FOLDERS, TOOL_FOLDERS};
use super::resolver::Resolver;
use crate::config::Config;
use crate::config::instructions::Search;
use crate::config::sources::{self, Owner, Trust};
use crate::diagnostic::Diagnostic;
use crate::files::path::real;
use crate::files::{self, MAX_CODE_MIB, MAX_DEPTH};
use crate::install::INSTALL_INPUTS;
use crate::project::Project;
use crate::project::environment::Environment;
use crate::project::plugin_spec::Spec;
use crate::skill;

/// Once this much has been read, the remaining files count by their size and time.
const MAX_HASHED_MIB: u64 = 512;

#[derive(Debug, Serialize, TS)]
pub struct Review {
    pub directory: PathBuf,
    /// The files that the fingerprint covers.
    pub sources: BTreeSet<PathBuf>,
    pub fingerprint: String,
    #[ts(type = "Record<string, string>")]
    pub digests: Digests,
    pub diagnostics: Vec<Diagnostic>,
}

/// Returns `None` if the project has no such files. Broken config is not an error here, since it is not in use yet.
pub fn review(environment: &Environment, with_instructions: bool) -> Option<Review> {
    let project = Project::without_id(environment);
    let (project_sources, users): (Vec<_>, Vec<_>) =
        sources::in_order(environment, &project).into_iter().partition(|(owner, _)| *owner == Owner::Project);
    let [config, users] =
        [project_sources, users].map(|sources| Config::load_skipping_errors(environment, &sources, None).0);
    let ignored_warnings = &mut Vec::new();
    let resolver = Resolver::new(false);
    let plugins = listing::plugins(&config, environment, &mut Vec::new(), ignored_warnings);

    let mut sources: BTreeSet<_> = config.inputs.iter().cloned().collect();
    let mut entries: Vec<_> = listing::tool_files(&config, &mut Vec::new(), ignored_warnings)
        .iter()
        .filter_map(|file| resolver.complete(file))
        .collect();
    for plugin in &plugins {
        match &plugin.spec {
            Ok(Spec::Path(folder)) if folder.is_dir() => {
                let manifest = folder.join("package.json");
                entries.extend(entry::find(folder, &files::read_json(&manifest).unwrap_or_default(), &resolver));
                sources.insert(manifest);
            }
            Ok(Spec::Path(file)) => entries.extend(resolver.complete(file)),
            Ok(Spec::Package(package)) => {
                sources.extend(super::npmrc(&plugin.folder, plugin.owner, &project));
                sources.extend(package.request.strip_prefix("file:").map(PathBuf::from));
            }
            Err(_) => {}
        }
    }
    // A runtime reads the manifests above a module even if it imports nothing, so a spoilt one is worth a warning.
    entries.iter().for_each(|entry| _ = resolver.resolve(&entry.to_string_lossy(), entry, false));
    sources.extend(ImportGraph::scan(entries.iter().map(PathBuf::as_path), &resolver).files().cloned());
    for directory in config.directories() {
        sources.extend(INSTALL_INPUTS.map(|name| directory.join(name)));
        if directory.join("package.json").is_file() {
            sources.extend(super::npmrc(directory, Owner::Project, &project));
        }
        // Tools run the scripts that lie beside them, by paths that no scan can follow.
        for folder in PLUGIN_FOLDERS.iter().chain(&TOOL_FOLDERS) {
            let generated = |name: &str| {
                matches!(name, "node_modules" | "__pycache__" | ".git" | ".DS_Store") || name.ends_with(".log")
            };
            sources.extend(files::list(&directory.join(folder), MAX_DEPTH, generated, ignored_warnings).files);
        }
    }
    let mut skill_roots = skill::conventional(environment, &project, &config, &[Owner::Project]);
    skill_roots.extend(skill::configured(environment, &config.tree, &[Owner::Project, Owner::User], ignored_warnings));
    // The user's own config may name a folder of whichever project is open.
    skill_roots.extend(skill::configured(environment, &users.tree, &[Owner::Project], ignored_warnings));
    sources.extend(skill::find(&skill_roots, ignored_warnings).files);
    if with_instructions {
        let mut search = Search::new(environment, &project, Trust::Full);
        search.add_project_files();
        search.add_configured(&config.tree, &[Owner::Project, Owner::User], ignored_warnings);
        search.add_configured(&users.tree, &[Owner::Project], ignored_warnings);
        sources.extend(search.files);
    }
    for (dialect, option) in super::dialects::enabled(environment) {
        sources.extend(dialect.project_files(environment, &project, option));
    }
    sources.retain(|path| path.is_file());

    // The specs are hashed as well as the files, since a variable may decide which plugin is meant.
    let mut hash = Sha256::new();
    plugins.iter().for_each(|plugin| hash.update(format!("{}\0", plugin.text)));
    let (mut digests, mut remaining_bytes) = (Digests::new(), MAX_HASHED_MIB << 20);
    for path in &sources {
        let digest = digest_within(&mut remaining_bytes, path);
        hash.update(format!("{}\0{digest}\0", path.display()));
        digests.insert(real(path), digest);
    }
    (!sources.is_empty()).then(|| Review {
        directory: environment.directory.clone(),
        sources,
        fingerprint: format!("{:x}", hash.finalize()),
        digests,
        diagnostics: resolver.take_warnings(),
    })
}

/// Hashes a file. Past the size limits it returns the size and time instead, which match no digest, so the file cannot
/// be imported.
fn digest_within(remaining_bytes: &mut u64, path: &Path) -> String {
    let (size, time) = path.metadata().map(|found| (found.len(), found.modified().ok())).unwrap_or_default();
    let content = match size {
        0 => Some(Vec::new()),
        _ if size > *remaining_bytes => None,
        _ => files::read_bytes(MAX_CODE_MIB, path).ok().inspect(|_| *remaining_bytes -= size),
    };
    content.map_or_else(|| format!("{size} {time:?}"), |content| approved::digest(&content))
}
