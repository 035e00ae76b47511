//! Lists the folders that are searched for skills, lowest priority first.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::config::Config;
use crate::config::sources::Owner;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::document::tree::Node;
use crate::files::{self, Listing, MAX_DEPTH};
use crate::project::Project;
use crate::project::environment::Environment;

#[derive(Debug, PartialEq, Eq, Hash)]
pub struct Root {
    pub path: PathBuf,
    /// OpenCode looks into hidden folders only under `.claude` and `.agents`.
    include_hidden: bool,
}

/// `tree` is the config to read `skills` from: the files' own, or what the `config` hooks made of it.
pub fn roots(
    environment: &Environment,
    project: &Project,
    config: &Config,
    tree: &Node,
    owners: &[Owner],
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Root> {
    let mut roots = conventional(environment, project, config, owners);
    roots.extend(configured(environment, tree, owners, warnings));
    roots
}

/// Returns the standard folders: those of other agents, such as `.claude/skills`, and then OpenCode's own.
pub fn conventional(environment: &Environment, project: &Project, config: &Config, owners: &[Owner]) -> Vec<Root> {
    let agent_folders: &[&str] = if environment.flag("OPENCODE_DISABLE_EXTERNAL_SKILLS") {
        &[]
    } else if environment.flag("OPENCODE_DISABLE_CLAUDE_CODE_SKILLS")
        || environment.flag("OPENCODE_DISABLE_CLAUDE_CODE")
    {
        &[".agents"]
    } else {
        &[".claude", ".agents"]
    };
    let project_folders =
        project.folders_above(&environment.directory).into_iter().filter(|folder| *folder != environment.home);
    let folders_by_owner = [(Owner::User, environment.home.as_path())]
        .into_iter()
        .chain(project_folders.map(|folder| (Owner::Project, folder)));
    let folders = folders_by_owner.filter(|(owner, _)| owners.contains(owner)).map(|(_, folder)| folder);
    let external =
        folders.flat_map(|folder| agent_folders.iter().map(|agent_folder| folder.join(agent_folder).join("skills")));
    let directories = config.data_directories.iter().map(PathBuf::as_path).chain(config.directories());
    let opencode_roots = directories.flat_map(|directory| ["skill", "skills"].map(|name| directory.join(name)));

    let mut roots: Vec<_> = external.map(|path| Root { path, include_hidden: true }).collect();
    roots.extend(opencode_roots.map(|path| Root { path, include_hidden: false }));
    roots
}

/// Returns the folders that the config lists under `skills`.
pub fn configured(
    environment: &Environment,
    tree: &Node,
    owners: &[Owner],
    warnings: &mut Vec<Diagnostic>,
) -> Vec<Root> {
    let mut paths = Vec::new();
    // A hook may set `skills` to a plain list. In config files, that form has already been converted.
    let plain = tree.get("skills").map_or(&[][..], Node::items);
    for entry in plain.iter().chain(tree.list_at("skills", "paths")).chain(tree.list_at("skills", "urls")) {
        let Some(written) = entry.as_str() else { continue };
        if written.starts_with("http://") || written.starts_with("https://") {
            let warning = Diagnostic::warning(Code::Unsupported, "skills are not fetched from `skills.urls`");
            warnings.push(warning.at(&entry.origin).help("Download them, and list their folder in `skills.paths`."));
            continue;
        }
        if !owners.contains(&Owner::of_path(written)) {
            continue;
        }
        let path = environment.expand(&environment.directory, written);
        if !path.is_dir() {
            let warning =
                Diagnostic::warning(Code::SkillPath, format!("the skill path {} is not a folder", path.display()));
            warnings.push(
                warning
                    .at(&entry.origin)
                    .help("A relative path starts from the opened directory, not from the config file."),
            );
        }
        paths.push(Root { path, include_hidden: false });
    }
    paths
}

/// Returns each `SKILL.md` and each flat skill file once, in scan order, and every folder that was searched.
pub fn find(roots: &[Root], warnings: &mut Vec<Diagnostic>) -> Listing {
    let mut found = Vec::new();
    let mut folders = Vec::new();
    for root in roots {
        let listing = files::list(
            &root.path,
            MAX_DEPTH,
            |name| name == ".git" || !root.include_hidden && name.starts_with('.'),
            warnings,
        );
        let (skills, others): (Vec<_>, Vec<_>) = listing.files.into_iter().partition(|file| file.ends_with("SKILL.md"));
        let misspelt =
            others.iter().filter(|file| file.file_name().is_some_and(|name| name.eq_ignore_ascii_case("SKILL.md")));
        for file in misspelt
            .filter(|file| !skills.iter().any(|skill| skill.parent().is_some_and(|folder| file.starts_with(folder))))
        {
            let warning =
                Diagnostic::warning(Code::SkillInvalid, format!("{} is not loaded as a skill", files::file_name(file)));
            warnings.push(warning.in_file(file).help("Rename it to SKILL.md, in capitals."));
        }
        // As in OpenCode 2, a Markdown file directly in a root may be a skill, unless the root is itself a skill.
        if !skills.iter().any(|skill| skill.parent() == Some(&root.path)) {
            found.extend(others.into_iter().filter(|file| file.parent() == Some(&root.path) && is_flat(file)));
        }
        found.extend(skills);
        folders.extend(listing.folders);
    }
    let last_occurrences: IndexSet<_> = found.into_iter().rev().collect();
    Listing { files: last_occurrences.into_iter().rev().collect(), folders }
}

/// Whether this is a skill in one file, such as `release.md`, with no folder of its own.
pub fn is_flat(file: &Path) -> bool {
    files::has_extension(file, &["md"]) && !files::file_name(file).eq_ignore_ascii_case("SKILL.md")
}
