//! Installs the packages that a plan needs and that are missing. An installed package costs no process and no network
//! request.

mod command;
mod dependencies;
mod package;
mod settings;
mod staging;

use std::io;
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

pub use dependencies::INSTALL_INPUTS;
pub use package::Installed;
use serde::{Deserialize, Serialize};
use settings::Settings;
use staging::InstallLock;
use ts_rs::TS;

use crate::config::Secrets;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::files;
use crate::process::parallel;
use crate::project::environment::Environment;
use crate::project::plugin_spec::Package;

const DEFAULT_TIMEOUT_MS: f64 = 120_000.0;
const MAX_PARALLEL_INSTALLS: usize = 4;

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, TS)]
#[serde(rename_all = "lowercase")]
pub enum Mode {
    /// Only check what is installed. A missing package is not an error.
    Inspect,
    Offline,
    Missing,
    /// Also resolve tags, ranges and addresses again.
    Update,
}

#[derive(Debug, Deserialize, TS)]
#[ts(optional_fields)]
pub struct Options {
    pub mode: Mode,
    /// The running Bun, which is then the installer.
    pub bun: Option<PathBuf>,
    /// For each install, in milliseconds.
    pub timeout: Option<f64>,
    /// A folder of this package, from which the agent's own dependencies are in reach.
    pub own: Option<PathBuf>,
}

pub enum Task<'a> {
    Package(&'a Package),
    Dependencies(&'a Path),
}

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Progress {
    Cached,
    Installed,
    Updated,
    Failed,
}

#[derive(Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct Outcome {
    /// The package, or the path of the `package.json`.
    pub spec: String,
    pub status: Progress,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub previous: Option<String>,
    /// What can be loaded, which after a failed update is the older version.
    #[serde(skip)]
    pub installed: Option<Installed>,
    /// The folder of modules, and a value that changes when it is replaced.
    #[serde(skip)]
    pub revision: Option<(PathBuf, String)>,
    #[serde(skip)]
    pub problem: Option<Diagnostic>,
}

impl Outcome {
    fn new(spec: &str, status: Progress) -> Self {
        Self {
            spec: spec.into(),
            status,
            version: None,
            previous: None,
            installed: None,
            revision: None,
            problem: None,
        }
    }
}

pub struct Installer<'a> {
    pub environment: &'a Environment,
    pub options: &'a Options,
    pub secrets: &'a Secrets,
}

impl Installer<'_> {
    /// Each task comes with the `.npmrc` that applies to it, and its outcome has the same position.
    pub fn run_all(&self, tasks: &[Option<(Task, Option<PathBuf>)>]) -> Vec<Option<Outcome>> {
        let packages = tasks.iter().flatten().filter(|(task, _)| matches!(task, Task::Package(_))).count();
        let threads = if self.may_install() { MAX_PARALLEL_INSTALLS.min(packages + 1) } else { 1 };
        parallel::map(tasks, threads, |task| match task.as_ref()? {
            (Task::Package(package), npmrc) => Some(self.package(package, npmrc.as_deref())),
            (Task::Dependencies(directory), npmrc) => self.dependencies(directory, npmrc.as_deref()),
        })
    }

    /// The separate cache for packages from registries other than the user's usual ones.
    fn custom_registry_cache(&self, settings: &Settings) -> Option<PathBuf> {
        Some(self.environment.own_cache_dir().join("registries").join(settings.registries.as_ref()?))
    }

    fn may_install(&self) -> bool {
        matches!(self.options.mode, Mode::Missing | Mode::Update)
    }

    /// Runs `install` if it is needed and allowed. It is given a function that announces the start of real work.
    fn install_if_needed(
        &self,
        spec: &str,
        is_installed: bool,
        should_update: bool,
        install: impl FnOnce(&dyn Fn()) -> io::Result<Progress>,
    ) -> Outcome {
        let spec = self.secrets.mask(spec);
        let failed = |problem| Outcome { problem: Some(problem), ..Outcome::new(&spec, Progress::Failed) };
        if is_installed && !should_update {
            return Outcome::new(&spec, Progress::Cached);
        }
        if !self.may_install() {
            return failed(
                Diagnostic::error(Code::NotInstalled, format!("{spec} is not installed, and the host is offline"))
                    .help("Run `opencode-plugin-host install`, or start once without `offline`."),
            );
        }
        let started = Instant::now();
        match install(&|| tracing::info!("installing {spec}")) {
            Ok(status) => {
                let done = if status == Progress::Cached { "up to date" } else { "installed" };
                tracing::info!("{spec} is {done} ({:.1} s)", started.elapsed().as_secs_f64());
                Outcome::new(&spec, status)
            }
            Err(cause) => {
                let consequence = if is_installed { ", so the installed version stays" } else { "" };
                failed(Diagnostic::error(Code::InstallFailed, format!("cannot install {spec}{consequence}: {cause}")).help(format!(
                    "Check the name and version, the registry and token in .npmrc, and that {} is writable and has room.",
                    self.environment.cache_dir().display()
                )))
            }
        }
    }

    /// The deadline covers the wait for the lock and the install together.
    fn lock(&self, target: &Path, work_dir: &Path) -> io::Result<(InstallLock, Instant)> {
        const A_YEAR_MS: f64 = 365.0 * 86_400_000.0;
        let timeout = self.options.timeout.unwrap_or(DEFAULT_TIMEOUT_MS).clamp(0.0, A_YEAR_MS);
        let deadline = Instant::now() + Duration::from_secs_f64(timeout / 1000.0);
        Ok((
            InstallLock::acquire(target, work_dir, &self.environment.own_cache_dir().join("locks"), deadline)?,
            deadline,
        ))
    }
}

fn folder_revision(path: &Path) -> String {
    files::short_hash(format!("{:?}", std::fs::metadata(path).and_then(|metadata| metadata.modified()).ok()))
}
