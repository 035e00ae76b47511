//! Defines a plugin of the plan, and resolves its spec to the file to import.

use std::path::{Path, PathBuf};

use serde::Serialize;
use ts_rs::TS;

use super::entry::{self, OPENCODE_VERSION};
use super::listing::Listed;
use super::resolver::Resolver;
use super::version2::Versions;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Citation;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::tree::Node;
use crate::files;
use crate::files::path::real;
use crate::install::Installed;
use crate::permission::agents::Limit;
use crate::project::plugin_spec::Spec;

#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Status {
    Ready,
    /// A package that is not installed yet.
    Missing,
    Skipped,
    Failed,
}

/// A reason for skipping a plugin that other code acts on. `reason` says it to people.
#[derive(Clone, Copy, Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum SkipCause {
    /// It is this package, listed so that OpenCode 2 loads it.
    Bridge,
}

/// A plugin that has no module to import. Its dialect's discovery module has read all there is to know.
#[derive(Debug, Serialize, TS)]
pub struct Declared {
    /// The name that the dialect has in `js/dialects/index.ts`.
    pub dialect: &'static str,
    /// Passed to the dialect's `declared` function as it is.
    #[ts(type = "unknown")]
    pub definition: serde_json::Value,
    /// The hook points that it would subscribe to. They decide which calls are refused if it fails.
    #[serde(skip)]
    pub hooks: Vec<&'static str>,
    #[serde(skip)]
    pub limits: Vec<Limit>,
}

#[derive(Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct Plugin {
    pub spec: String,
    /// The package's or the file's name, for messages.
    pub name: String,
    /// Of a package: the same at every version.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub identity: Option<String>,
    /// What an installed package calls itself.
    #[serde(skip)]
    pub package: Option<String>,
    /// Unless a single file is listed.
    #[serde(skip)]
    pub folder: Option<PathBuf>,
    pub origin: Citation,
    pub status: Status,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub reason: Option<String>,
    #[serde(rename = "skipCause", skip_serializing_if = "Option::is_none")]
    pub skip_cause: Option<SkipCause>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub declared: Option<Declared>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub entry: Option<PathBuf>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "Record<string, unknown>")]
    pub options: Option<Node>,
    pub versions: Versions,
    /// The selectors of `plugins` that remove it, if its id turns out to be one of theirs.
    pub removals: Vec<String>,
    /// Changes when the plugin's code does.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub revision: Option<String>,
    /// It may well be no plugin, so that is worth no warning.
    pub helper: bool,
    /// Whether OpenCode 2 finds it too. That passes over a listed file, and a folder that has only `main`.
    #[serde(rename = "foundByVersion2")]
    pub found_by_version2: bool,
}

impl Plugin {
    pub fn new(listed: &Listed, shown_spec: String) -> Self {
        let name = match &listed.spec {
            Ok(Spec::Path(path)) => files::file_name(path),
            Ok(Spec::Package(package)) => package.short_name().into(),
            Err(_) => shown_spec.clone(),
        };
        let (origin, options) = (listed.origin.cite(), listed.options.clone());
        Self {
            spec: shown_spec,
            name,
            identity: listed.spec.as_ref().ok().filter(|spec| matches!(spec, Spec::Package(_))).map(Spec::identity),
            package: None,
            folder: None,
            origin,
            status: Status::Ready,
            reason: None,
            skip_cause: None,
            declared: None,
            entry: None,
            version: None,
            options,
            versions: listed.versions,
            removals: listed.removals.clone(),
            revision: None,
            helper: false,
            found_by_version2: listed.is_scanned,
        }
    }

    /// `file` is where it is defined, and `revision` changes whenever it has to be loaded again.
    pub fn declared(name: String, file: PathBuf, origin: Citation, revision: String, declared: Declared) -> Self {
        Self {
            spec: format!("{}:{name}", declared.dialect),
            name,
            identity: None,
            package: None,
            folder: None,
            origin,
            status: Status::Ready,
            reason: None,
            skip_cause: None,
            declared: Some(declared),
            entry: Some(file),
            version: None,
            options: None,
            versions: Versions::default(),
            removals: Vec::new(),
            revision: Some(revision),
            helper: false,
            found_by_version2: false,
        }
    }

    pub fn mark_not_loaded(&mut self, status: Status, reason: impl Into<String>) {
        self.status = status;
        self.reason = Some(reason.into());
    }

    /// A listed file is the file that loads, whatever `package.json` lies beside it.
    pub fn locate_path(&mut self, path: &Path, resolver: &Resolver) -> Result<()> {
        if path.is_dir() {
            return self.locate_in(path, false, resolver);
        }
        self.entry = Some(resolver.complete(path).ok_or_else(|| {
            let cause = if path.exists() { "is not a regular file" } else { "does not exist" };
            Diagnostic::error(Code::PluginNotFound, format!("{} {cause}", path.display()))
                .help("Correct the path. It is relative to the config file that lists it.")
        })?);
        Ok(())
    }

    pub fn locate_installed(&mut self, installed: &Installed, resolver: &Resolver) -> Result<()> {
        self.name.clone_from(&installed.name);
        self.revision = Some(installed.revision());
        self.locate_in(&installed.folder(), true, resolver)
    }

    /// A warning means that the plugin is sound but not meant for this host.
    fn locate_in(&mut self, folder: &Path, is_package: bool, resolver: &Resolver) -> Result<()> {
        let path = folder.join("package.json");
        let manifest = match files::read(&path, &mut Vec::new())?.map(|source| serde_json::from_str(&source.text)) {
            Some(Ok(manifest)) => manifest,
            Some(Err(error)) => {
                let message = format!("{} is not valid JSON: {error}", path.display());
                return Err(Diagnostic::error(Code::PluginNoEntry, message).help("Correct that file."));
            }
            None => serde_json::Value::Null,
        };
        self.version = manifest["version"].as_str().map(Into::into);
        let is_in_bridge = self.versions == Versions::OnlyFirst;
        self.found_by_version2 |= is_in_bridge && entry::in_version2(folder, &manifest, is_package).is_some();
        if let Some(range) =
            entry::unmet_engine(&manifest).filter(|_| is_package && !self.versions.is_listed_as_version2())
            && !(is_in_bridge && entry::suits_version2(range))
        {
            // It is not imported, but its code shows whether a guard is being left out.
            self.entry = entry::find(folder, &manifest, resolver).ok();
            let message =
                format!("{} needs OpenCode {range}, and this host stands in for {OPENCODE_VERSION}", self.name);
            return Err(Diagnostic::warning(Code::PluginEngine, message)
                .help("List a version of the plugin that supports it. One for OpenCode 2 goes under `plugins`."));
        }
        if entry::is_tui_only(&manifest) {
            let message = format!("{} is a TUI plugin, and this host has no terminal interface", self.name);
            return Err(Diagnostic::warning(Code::Unsupported, message).help("Remove it from `plugin`, or disable it."));
        }
        self.folder = Some(folder.into());
        let prefers_version2 = self.versions.is_listed_as_version2() || self.versions == Versions::OnlySecond;
        let version2_entry = prefers_version2.then(|| entry::in_version2(folder, &manifest, is_package)).flatten();
        let found = version2_entry.map_or_else(|| entry::find(folder, &manifest, resolver), Ok).and_then(|file| {
            if is_package && !file.starts_with(real(folder)) {
                return Err("its entry is a link that leads outside the package".into());
            }
            Ok(file)
        });
        self.entry = Some(found.map_err(|cause| {
            Diagnostic::error(Code::PluginNoEntry, format!("{} cannot be loaded: {cause}", self.name))
                .help("Point `main` in its package.json at the plugin's file, and build the package if it needs that.")
        })?);
        Ok(())
    }
}
