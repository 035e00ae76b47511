//! Installs plugin packages, each in a folder of its own in OpenCode's cache.

use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::settings::Settings;
use super::staging::{self, InstallLock};
use super::{Installer, Mode, Outcome, Progress, folder_revision};
use crate::files;
use crate::files::path::canonical;
use crate::project::plugin_spec::{Package, is_package_name, satisfies};

#[derive(Debug)]
pub struct Installed {
    /// The folder that holds `node_modules`.
    root: PathBuf,
    pub name: String,
    pub version: Option<String>,
}

impl Installed {
    fn at(root: &Path, package: &Package) -> Option<Self> {
        let only_dependency =
            || Some(files::read_json(&root.join("package.json"))?["dependencies"].as_object()?.keys().next()?.clone());
        let name = package.name.clone().or_else(only_dependency).filter(|name| is_package_name(name))?;
        let manifest = files::read_json(&root.join("node_modules").join(&name).join("package.json"))?;
        Some(Self { root: root.into(), name, version: manifest["version"].as_str().map(Into::into) })
    }

    pub fn folder(&self) -> PathBuf {
        self.root.join("node_modules").join(&self.name)
    }

    pub fn revision(&self) -> String {
        folder_revision(&self.folder())
    }
}

impl Installer<'_> {
    pub(super) fn package(&self, package: &Package, npmrc: Option<&Path>) -> Outcome {
        let settings = Settings::read(self.environment, npmrc);
        let cache = self.custom_registry_cache(&settings).unwrap_or_else(|| self.environment.cache_dir());
        self.package_in(&cache, &cache.join("packages").join(package.cache_folder()), package, &settings)
    }

    /// Installs a package that plugins may import without declaring it. It comes from the user's registry.
    pub fn supply(&self, package: &Package) -> Outcome {
        let target = self.environment.own_cache_dir().join("supplied").join(package.short_name());
        // The user did not ask for this install, so a start without a network must not wait through npm's retries.
        let mut environment = self.environment.clone();
        environment.env.entry("npm_config_fetch_retries".into()).or_insert_with(|| "0".into());
        let settings = Settings::read(self.environment, None);
        Installer { environment: &environment, ..*self }.package_in(&target, &target, package, &settings)
    }

    fn package_in(&self, cache: &Path, target: &Path, package: &Package, settings: &Settings) -> Outcome {
        let name = files::short_hash(target.as_os_str().as_encoded_bytes());
        let work_dir = self.environment.own_cache_dir().join("staging").join(name);
        if staging::is_interrupted(target, &work_dir) {
            _ = self.lock(target, &work_dir);
        }
        let cached = Installed::at(target, package).or_else(|| in_flat_cache(cache, package));
        let should_update = self.options.mode == Mode::Update && package.is_unpinned();
        let previous = cached.as_ref().map(|cached| cached.version.clone());
        let mut outcome = self.install_if_needed(&package.request, cached.is_some(), should_update, |announce_start| {
            let (lock, deadline) = self.lock(target, &work_dir)?;
            // Another process may have done the work while this one waited.
            if !should_update && Installed::at(target, package).is_some() {
                return Ok(Progress::Cached);
            }
            announce_start();
            let staged = lock.stage()?;
            fs::write(staged.path().join("package.json"), "{ \"private\": true }\n")?;
            self.run(staged.path(), Some(&package.request), settings, deadline)?;
            publish(&lock, staged.path(), package, cached.as_ref())
        });
        outcome.installed = Installed::at(target, package).or(cached);
        outcome.version = outcome.installed.as_ref().and_then(|installed| installed.version.clone());
        outcome.previous = previous.flatten().filter(|_| outcome.status == Progress::Updated);
        outcome.revision = outcome
            .installed
            .as_ref()
            .and_then(|installed| Some((canonical(installed.root.join("node_modules")).ok()?, installed.revision())));
        outcome
    }
}

/// Looks directly in the cache's `node_modules`, where OpenCode's documentation says that packages are.
fn in_flat_cache(cache: &Path, package: &Package) -> Option<Installed> {
    let selector = package.selector.as_deref()?;
    let installed = Installed::at(cache, package)?;
    satisfies(installed.version.as_deref()?, selector).unwrap_or(selector == "latest").then_some(installed)
}

fn publish(lock: &InstallLock, staged: &Path, package: &Package, cached: Option<&Installed>) -> io::Result<Progress> {
    let staged_package =
        Installed::at(staged, package).ok_or_else(|| io::Error::other("the installer finished without the package"))?;
    // A branch or a tarball can change under one version number.
    if package.selector.is_some() && cached.is_some_and(|cached| cached.version == staged_package.version) {
        return Ok(Progress::Cached);
    }
    lock.publish(staged)?;
    Ok(if cached.is_some() { Progress::Updated } else { Progress::Installed })
}
