//! What a project would make the host run, summed up for someone to approve before any of it takes effect.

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

/// `None` if the project brings nothing. Broken config is no error here: nobody has agreed to use it yet.
pub fn review(environment: &Environment, with_instructions: bool) -> Option<Review> {
    let project = Project::without_id(environment);
    let (own, users): (Vec<_>, Vec<_>) =
        sources::in_order(environment, &project).into_iter().partition(|(owner, _)| *owner == Owner::Project);
    let [config, users] = [own, users].map(|sources| Config::load_despite_faults(environment, &sources, None).0);
    let unheard = &mut Vec::new();
    let resolver = Resolver::new(false);
    let plugins = listing::plugins(&config, environment, &mut Vec::new(), unheard);

    let mut sources: BTreeSet<_> = config.inputs.iter().cloned().collect();
    let mut entries: Vec<_> = listing::tool_files(&config, &mut Vec::new(), unheard)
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
            sources.extend(files::list(&directory.join(folder), MAX_DEPTH, generated, unheard).files);
        }
    }
    let mut skill_roots = skill::conventional(environment, &project, &config, &[Owner::Project]);
    skill_roots.extend(skill::configured(environment, &config.tree, &[Owner::Project, Owner::User], unheard));
    // The user's own config may name a folder of whichever project is open.
    skill_roots.extend(skill::configured(environment, &users.tree, &[Owner::Project], unheard));
    sources.extend(skill::find(&skill_roots, unheard).files);
    if with_instructions {
        let mut search = Search::new(environment, &project, Trust::Full);
        search.add_projects();
        search.add_configured(&config.tree, &[Owner::Project, Owner::User], unheard);
        search.add_configured(&users.tree, &[Owner::Project], unheard);
        sources.extend(search.files);
    }
    for (dialect, option) in super::dialects::enabled(environment) {
        sources.extend(dialect.project_files(environment, &project, option));
    }
    sources.retain(|path| path.is_file());

    // The specs are hashed as well as the files, since a variable may decide which plugin is meant.
    let mut hash = Sha256::new();
    plugins.iter().for_each(|plugin| hash.update(format!("{}\0", plugin.text)));
    let (mut digests, mut allowance) = (Digests::new(), MAX_HASHED_MIB << 20);
    for path in &sources {
        let digest = digest_within(&mut allowance, path);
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

/// Code that is not read here matches no digest, and so cannot be imported.
fn digest_within(allowance: &mut u64, path: &Path) -> String {
    let (size, time) = path.metadata().map(|found| (found.len(), found.modified().ok())).unwrap_or_default();
    let content = match size {
        0 => Some(Vec::new()),
        _ if size > *allowance => None,
        _ => files::bytes_within(MAX_CODE_MIB, path).ok().inspect(|_| *allowance -= size),
    };
    content.map_or_else(|| format!("{size} {time:?}"), |content| approved::digest(&content))
}
