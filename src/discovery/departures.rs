//! Finds what works in this host but would fail or differ in OpenCode, without running any plugin or tool.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde::Serialize;
use ts_rs::TS;

use super::listing::Listed;
use super::resolver::{Resolution, Resolver};
use super::{Plan, Plugin, Status, entry};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::files::path::{real, relative};
use crate::files::{self, file_name};
use crate::syntax::incompatibilities;

/// OpenCode 1 has these plugins built in, and drops any listed plugin that has one of their names.
const BUILT_IN_PLUGINS: [&str; 2] = ["opencode-openai-codex-auth", "opencode-copilot-auth"];

/// It holds if the module turns out to be written for that version of OpenCode.
#[derive(Serialize, TS)]
pub struct Departure {
    version: u8,
    /// Its stage is "resolve" if the same module would be sound in a plugin folder.
    diagnostic: Diagnostic,
}

impl Plan {
    pub fn departures(&self) -> Vec<Departure> {
        let resolver = Resolver::new(true);
        let mut found = Vec::new();
        let mut add = |plugin: &str, findings: Vec<(u8, Diagnostic)>| {
            let named = |diagnostic| Diagnostic { plugin: Some(plugin.into()), ..diagnostic };
            found.extend(findings.into_iter().map(|(version, each)| Departure { version, diagnostic: named(each) }));
        };
        for (listed, plugin) in self.listed.iter().zip(&self.plugins) {
            let (Status::Ready, Some(entry)) = (plugin.status, &plugin.entry) else { continue };
            if plugin.versions.may_be_version1() {
                let all = in_version1(plugin, entry, &resolver).into_iter().chain(dropped_options_warning(listed));
                add(&plugin.spec, all.map(|each| (1, each)).collect());
            }
            if plugin.versions.is_listed_as_version2() {
                add(&plugin.spec, in_version2(plugin).into_iter().map(|each| (2, each)).collect());
            }
            add(&plugin.spec, self.code_differences(entry, &resolver));
        }
        for file in &self.tool_files {
            add(&file.entry.to_string_lossy(), self.code_differences(&file.entry, &resolver));
        }
        found
    }

    fn code_differences(&self, entry: &Path, resolver: &Resolver) -> Vec<(u8, Diagnostic)> {
        let (mut found, mut modules) = (Vec::new(), IndexSet::from([entry.to_owned()]));
        for index in 0.. {
            let Some(file) = modules.get_index(index).cloned() else { break };
            let Ok(Some(source)) = files::read_code(&file) else { continue };
            let reading = incompatibilities::read(&file, &source.text).unwrap_or_default();
            found.extend(
                reading
                    .incompatibilities
                    .iter()
                    .filter_map(|(at, incompatibility)| Some((1, incompatibility.warning()?.at(&source.at(*at))))),
            );
            for (at, specifier) in reading.needs {
                if specifier.starts_with("effect/unstable/") {
                    found.push((2, missing_from_effect(&specifier).at(&source.at(at))));
                }
                match resolver.resolve(&specifier, &file, false) {
                    Resolution::File(path) if specifier.starts_with('.') || !files::is_dependency(&path) => {
                        modules.insert(path);
                    }
                    Resolution::Supplied(name) => {
                        found.extend(
                            self.undeclared_import_warnings(&name, &file)
                                .map(|(version, each)| (version, each.at(&source.at(at)))),
                        );
                    }
                    _ => {}
                }
            }
        }
        found
    }

    /// OpenCode 1 installs its SDK, with what that depends on, into each config directory. OpenCode 2 has its own built in.
    fn undeclared_import_warnings(&self, name: &str, importer: &Path) -> impl Iterator<Item = (u8, Diagnostic)> {
        let is_config =
            |folder: &Path| folder.ends_with(".opencode") || self.config.directories().any(|each| real(each) == folder);
        let is_version1_package = !name.starts_with("@opencode/");
        let is_supplied = [
            (1, is_version1_package && importer.ancestors().any(is_config)),
            (2, name.starts_with("@opencode/plugin") || name.starts_with("effect")),
        ];
        is_supplied.into_iter().filter(|(_, is_supplied)| !is_supplied).map(move |(version, _)| {
            let message = format!("OpenCode {version} cannot import \"{name}\" here: only this host supplies it");
            let warning = refusal(message, "Add its package to `dependencies` in package.json, or use `import type`.");
            let stage = if version == 1 && is_version1_package { "resolve" } else { "import" };
            (version, Diagnostic { stage: Some(stage.into()), ..warning })
        })
    }
}

fn in_version1(plugin: &Plugin, loaded: &Path, resolver: &Resolver) -> Option<Diagnostic> {
    if let Some(name) = BUILT_IN_PLUGINS.iter().find(|name| plugin.spec.contains(**name)) {
        let message = format!("OpenCode 1 drops every plugin with \"{name}\" in its name");
        return Some(refusal(message, "Give it another name.").in_file(loaded));
    }
    let folder = plugin.folder.as_deref().or(loaded.parent())?;
    let (path, manifest) = manifest_in(folder);
    let version1_entry = match plugin.folder {
        Some(_) => entry::in_version1(folder, &manifest, plugin.identity.is_some()),
        None => Some(entry::declared_for_version1(&manifest)?),
    };
    let loaded_entry = relative(&real(folder), loaded).to_string_lossy().replace('\\', "/");
    let warning = match version1_entry {
        Some(version1_entry) if resolver.complete(&folder.join(version1_entry)).as_deref() == Some(loaded) => {
            return None;
        }
        Some(version1_entry) => {
            let message =
                format!("OpenCode 1 loads `{version1_entry}`, which package.json names, in place of {loaded_entry}");
            let help = "List the package's folder, or move the file away from that package.json.";
            Diagnostic { code: Code::OpencodeDiffers, ..refusal(message, help) }
        }
        None => {
            let cause = match manifest["exports"].get("./server") {
                Some(_) => "of the `./server` export's conditions it reads only a plain `import` or `default`",
                None => "it takes `./server` or `main`, and never the root export",
            };
            let help = format!("Add \"main\": \"./{loaded_entry}\" to package.json.");
            refusal(format!("OpenCode 1 finds no entry in {}: {cause}", plugin.name), help)
        }
    };
    Some(warning.in_file(&path))
}

fn in_version2(plugin: &Plugin) -> Option<Diagnostic> {
    let loaded = plugin.entry.as_deref()?;
    let Some(folder) = &plugin.folder else {
        let message = format!("OpenCode 2 takes no file under `plugins`, and {} is one", file_name(loaded));
        return Some(refusal(message, "Move it into .opencode/plugins/, which needs no entry.").in_file(loaded));
    };
    let (path, manifest) = manifest_in(folder);
    entry::in_version2(folder, &manifest, plugin.identity.is_some()).is_none().then(|| {
        let message = format!("OpenCode 2 finds no entry in {}: its `exports` have no `./server` or `.`", plugin.name);
        refusal(message, "Give package.json a `name`, and a `./server` under `exports`.").in_file(&path)
    })
}

/// OpenCode 2 answers every import of `effect` with its own copy, whatever the plugin depends on.
fn missing_from_effect(specifier: &str) -> Diagnostic {
    let message =
        format!("OpenCode 2 cannot import \"{specifier}\": it supplies its own `effect`, which lacks that path");
    let help = "Its copy has such modules without `unstable/`, as in \"effect/http\".";
    Diagnostic { stage: Some("import".into()), ..refusal(message, help) }
}

/// Warns of options on a file that a folder scan also found. Such a plugin has no line in its origin.
fn dropped_options_warning(listed: &Listed) -> Option<Diagnostic> {
    let options = listed.options.as_ref().filter(|_| listed.origin.line().is_none())?;
    let message = "OpenCode 1 drops these options, because it finds the same file in a plugin folder";
    let warning = refusal(message.into(), "Move the file out of the plugin folder, and list it by its new path.");
    Some(Diagnostic { code: Code::OpencodeDiffers, ..warning.at(&options.origin) })
}

fn manifest_in(folder: &Path) -> (PathBuf, serde_json::Value) {
    let path = folder.join("package.json");
    let manifest = files::read_json(&path).unwrap_or_default();
    (path, manifest)
}

fn refusal(message: String, help: impl Into<String>) -> Diagnostic {
    Diagnostic { stage: Some("resolve".into()), ..Diagnostic::warning(Code::OpencodeRefuses, message).help(help) }
}
