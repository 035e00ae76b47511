//! Installs the dependencies in a config directory's `package.json`. Only `node_modules` is written there.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};

use super::settings::Settings;
use super::{Installer, Outcome, Progress, folder_revision, staging};
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Source;
use crate::diagnostic::{Diagnostic, Severity};
use crate::files;
use crate::files::path::{absolute, canonical};
use crate::project::plugin_spec::SUPPLIED;
use crate::project::plugin_spec::satisfies;

/// The files of a config directory that decide what gets installed.
pub const INSTALL_INPUTS: [&str; 6] =
    ["package.json", "package-lock.json", "bun.lock", "bun.lockb", "bunfig.toml", ".npmrc"];

const REQUIRED_SECTIONS: [&str; 2] = ["dependencies", "devDependencies"];

/// The file that records the requested specs, since an installed version does not show which tag or address it came
/// from.
const RECEIPT: &str = ".opencode-plugin-host.json";

impl Installer<'_> {
    /// `None` if the directory declares nothing.
    pub(super) fn dependencies(&self, directory: &Path, npmrc: Option<&Path>) -> Option<Outcome> {
        let path = directory.join("package.json");
        let label = path.to_string_lossy();
        let manifest = match files::read(&path, &mut Vec::new()).transpose()?.and_then(|source| parse(&source)) {
            Ok(manifest) => manifest,
            Err(problem) => return Some(Outcome { problem: Some(problem), ..Outcome::new(&label, Progress::Failed) }),
        };
        let wanted: Map<_, _> = REQUIRED_SECTIONS
            .iter()
            .filter_map(|key| manifest[key].as_object())
            .flatten()
            .map(|(k, v)| (k.clone(), v.clone()))
            .collect();
        if wanted.is_empty() {
            return None;
        }
        let target = directory.join("node_modules");
        let work_dir = directory.join(".installing");
        if staging::is_interrupted(&target, &work_dir) {
            _ = self.lock(&target, &work_dir);
        }
        let missing = unmet_dependencies(&target, &wanted);
        let mut failures = Vec::new();
        let install = |progress: &dyn Fn()| {
            let (lock, deadline) = self.lock(&target, &work_dir)?;
            if unmet_dependencies(&target, &wanted).is_empty() {
                return Ok(Progress::Cached);
            }
            progress();
            let settings = Settings::read(self.environment, npmrc).with_bunfig(&directory.join("bunfig.toml"));
            let stage_without = |names: &[&str]| {
                let staged = lock.stage()?;
                for name in INSTALL_INPUTS.iter().filter(|name| directory.join(name).is_file()) {
                    staging::write_private(&staged.path().join(name), fs::read(directory.join(name))?)?;
                }
                fs::write(
                    staged.path().join("package.json"),
                    staging_manifest(&manifest, directory, names)?.to_string(),
                )?;
                self.run(staged.path(), None, &settings, deadline)?;
                let modules = staged.path().join("node_modules");
                let mut receipt = wanted.clone();
                receipt.retain(|name, _| !names.contains(&&**name));
                fs::write(modules.join(RECEIPT), json!(receipt).to_string())?;
                make_links_absolute(&modules).map(|()| staged)
            };
            let staged = install_as_many_as_possible(&missing, &mut failures, stage_without)?;
            keep_undeclared(&lock.publish(&staged.path().join("node_modules"))?, &target);
            Ok(Progress::Installed)
        };
        let mut outcome = if target.is_symlink() && !missing.is_empty() {
            Outcome { problem: Some(link_error(&target)), ..Outcome::new(&label, Progress::Failed) }
        } else {
            self.install_if_needed(&label, missing.is_empty(), false, install)
        };
        let needed: Vec<_> = if outcome.problem.is_some() { missing } else { unmet_dependencies(&target, &wanted) };
        if outcome.problem.is_none() && !failures.is_empty() {
            let message = format!("cannot install all of {label}: {}", failures.join("; "));
            outcome.problem =
                Some(Diagnostic::error(Code::InstallFailed, message).help("Correct or remove that entry."));
        }
        outcome.problem = outcome.problem.map(|problem| Diagnostic {
            // It is only a warning if the host supplies every missing package itself.
            severity: if needed.iter().all(|name| SUPPLIED.contains(name)) {
                Severity::Warning
            } else {
                Severity::Error
            },
            message: format!("{} (needed: {})", problem.message, needed.join(", ")),
            ..problem.in_file(&path)
        });
        outcome.revision = canonical(&target).ok().map(|folder| (folder, folder_revision(&target.join(RECEIPT))));
        Some(outcome)
    }
}

/// Installs as many of `names` as possible, by bisecting each set that fails. `causes` collects the errors.
fn install_as_many_as_possible<Staged>(
    names: &[&str],
    causes: &mut Vec<String>,
    stage_without: impl Fn(&[&str]) -> io::Result<Staged>,
) -> io::Result<Staged> {
    let mut excluded = names.to_vec();
    let mut pending = vec![names];
    let mut best_staged = None;
    while let Some(candidates) = pending.pop() {
        let still_excluded: Vec<_> = excluded.iter().copied().filter(|name| !candidates.contains(name)).collect();
        match stage_without(&still_excluded) {
            Ok(staged) => (excluded, best_staged) = (still_excluded, Some(staged)),
            Err(error) if candidates.len() == 1 || error.kind() == io::ErrorKind::TimedOut => {
                causes.push(error.to_string());
                pending.retain(|_| error.kind() != io::ErrorKind::TimedOut);
            }
            Err(_) => pending.extend(candidates.chunks(candidates.len().div_ceil(2)).rev()),
        }
    }
    causes.dedup();
    best_staged.ok_or_else(|| io::Error::other(causes.join("; ")))
}

fn parse(source: &std::sync::Arc<Source>) -> Result<Json, Diagnostic> {
    serde_json::from_str(&source.text).map_err(|error| {
        Diagnostic::error(Code::InstallFailed, format!("package.json is not valid JSON: {error}"))
            .at(&source.at_line(error.line(), error.column()))
            .help("Correct it. Unlike config, it may not have comments or trailing commas.")
    })
}

/// Other projects may share the folder behind the link, so the installer replaces neither the folder nor the link.
fn link_error(modules: &Path) -> Diagnostic {
    Diagnostic::error(Code::InstallFailed, format!("cannot install into {}: it is a link", modules.display()))
        .help("Install the packages where the link leads, or remove the link.")
}

fn unmet_dependencies<'a>(modules: &Path, wanted: &'a Map<String, Json>) -> Vec<&'a str> {
    let receipt = files::read_json(&modules.join(RECEIPT));
    let is_met = |name: &str, requested: &Json| {
        files::read_json(&modules.join(name).join("package.json")).is_some_and(|manifest| {
            let matches_receipt =
                receipt.as_ref().and_then(|receipt| receipt.get(name)).map(|recorded| recorded == requested);
            let in_range =
                satisfies(manifest["version"].as_str().unwrap_or_default(), requested.as_str().unwrap_or_default());
            matches_receipt == Some(true) || in_range.or(matches_receipt).unwrap_or(true)
        })
    };
    wanted.iter().filter(|(name, requested)| !is_met(name, requested)).map(|(name, _)| name.as_str()).collect()
}

/// The manifest without some packages, and with its relative paths made absolute for the staging folder.
fn staging_manifest(manifest: &Json, directory: &Path, without: &[&str]) -> io::Result<Json> {
    let mut manifest = manifest.clone();
    for key in REQUIRED_SECTIONS.iter().chain(&["optionalDependencies"]) {
        let Some(section) = manifest.get_mut(key).and_then(Json::as_object_mut) else { continue };
        section.retain(|name, _| !without.contains(&&**name));
        for requested in section.values_mut() {
            let relative_path = requested
                .as_str()
                .and_then(|text| text.strip_prefix("file:").or(text.starts_with('.').then_some(text)));
            let Some(path) = relative_path.map(|path| absolute(directory, path)) else { continue };
            // npm would succeed and leave a dangling link.
            if REQUIRED_SECTIONS.contains(key) && !path.exists() {
                return Err(io::Error::other(format!("{} does not exist", path.display())));
            }
            *requested = format!("file:{}", path.display()).into();
        }
    }
    Ok(manifest)
}

/// The packages in a `node_modules`, and the folders where installers keep theirs, relative to it.
fn packages_in(modules: &Path) -> Vec<PathBuf> {
    let names = |folder: PathBuf| {
        fs::read_dir(folder).into_iter().flatten().flatten().map(|entry| PathBuf::from(entry.file_name()))
    };
    let members = |name: PathBuf| match name.to_string_lossy().chars().next() {
        Some('.') if !modules.join(&name).is_dir() => Vec::new(),
        Some('@') if !modules.join(&name).is_symlink() => {
            names(modules.join(&name)).map(|member| name.join(member)).collect()
        }
        _ => vec![name],
    };
    names(modules.into()).flat_map(members).collect()
}

/// npm links a local folder by a relative path, which the move out of staging would break. On Windows it is absolute.
fn make_links_absolute(modules: &Path) -> io::Result<()> {
    for link in
        packages_in(modules).iter().map(|package| modules.join(package)).filter(|path| cfg!(unix) && path.is_symlink())
    {
        let _destination = fs::canonicalize(&link)?;
        fs::remove_file(&link)?;
        #[cfg(unix)]
        std::os::unix::fs::symlink(_destination, &link)?;
    }
    Ok(())
}

/// Moves over the packages that the new install lacks. They may have been added by hand, or by pnpm, whose links lead
/// into `.pnpm`.
fn keep_undeclared(previous: &Path, modules: &Path) {
    for package in packages_in(previous).iter().filter(|package| !modules.join(package).exists()) {
        _ = modules.join(package).parent().map(fs::create_dir_all);
        _ = fs::rename(previous.join(package), modules.join(package));
    }
}
