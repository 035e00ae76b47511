//! Finds the entry file of a plugin's package or folder.

use std::path::{Path, PathBuf};

use serde_json::Value as Json;

use super::resolver::{Resolution, Resolver};
use crate::files::path::{absolute, real};
use crate::project::plugin_spec::satisfies;

/// The version of OpenCode that this host stands in for.
pub const OPENCODE_VERSION: &str = "1.19.5";

/// The version that the bridge runs in.
const OPENCODE_2_VERSION: &str = "2.2.5";

const INDEX_FILES: [&str; 5] = ["index.ts", "index.tsx", "index.js", "index.mjs", "index.cjs"];
/// OpenCode 2 tries these files first. They are tried last here, since beside an index file they may be unrelated.
const SERVER_FILES: [&str; 2] = ["server.ts", "server.js"];

/// Tries OpenCode 1's entry, then `./server` under any condition, an index file, the root export and a server file. The
/// error says why there is no entry.
pub fn find(folder: &Path, manifest: &Json, resolver: &Resolver) -> Result<PathBuf, String> {
    let exports = &manifest["exports"];
    let lenient = || target(&exports["./server"]).or(index_in(folder)).or(target(exports.get(".").unwrap_or(exports)));
    let server_file = || first_in(folder, &SERVER_FILES);
    let Some(entry) = in_version1(folder, manifest, true).or_else(lenient).or_else(server_file) else {
        return Err("it has no `./server` export, `main`, index file or root export".into());
    };
    let path = absolute(folder, entry);
    if !path.starts_with(folder) {
        return Err(format!("its entry `{entry}` lies outside the package"));
    }
    resolver.complete(&path).ok_or_else(|| format!("its entry `{entry}` does not exist"))
}

pub fn declared_for_version1(manifest: &Json) -> Option<&str> {
    let server = &manifest["exports"]["./server"];
    let declared = [server, &server["import"], &server["default"], &manifest["main"]];
    declared.into_iter().find_map(|entry| entry.as_str().filter(|path| !path.is_empty()))
}

/// Without a map of `exports`, OpenCode 1 imports the folder itself.
pub fn in_version1<'a>(folder: &Path, manifest: &'a Json, is_package: bool) -> Option<&'a str> {
    declared_for_version1(manifest).or_else(|| match manifest["exports"] {
        Json::Object(_) => index_in(folder).filter(|_| !is_package),
        _ => manifest["module"].as_str().or(index_in(folder)),
    })
}

/// OpenCode 2 imports `name/server`, else `name`, as Bun would.
pub fn in_version2(folder: &Path, manifest: &Json, is_package: bool) -> Option<PathBuf> {
    let specifiers = match manifest["name"].as_str().filter(|_| manifest.get("exports").is_some()) {
        Some(name) => [format!("{name}/server"), name.into()],
        None => ["./server", if is_package { "./" } else { "./index" }].map(Into::into),
    };
    let (resolver, importer) = (Resolver::new(true), folder.join("package.json"));
    specifiers.iter().find_map(|specifier| match resolver.resolve(specifier, &importer, false) {
        Resolution::File(file) => Some(file).filter(|file| file.starts_with(real(folder))),
        _ => None,
    })
}

fn index_in(folder: &Path) -> Option<&'static str> {
    first_in(folder, &INDEX_FILES)
}

fn first_in(folder: &Path, names: &[&'static str]) -> Option<&'static str> {
    names.iter().copied().find(|name| folder.join(name).is_file())
}

/// A package that only extends OpenCode's terminal interface.
pub fn is_tui_only(manifest: &Json) -> bool {
    let exports = &manifest["exports"];
    exports.get("./tui").is_some()
        && [exports.get("./server"), exports.get("."), manifest.get("main")].iter().all(Option::is_none)
}

/// The package's `engines.opencode`, if it rules this host out.
pub fn unmet_engine(manifest: &Json) -> Option<&str> {
    manifest["engines"]["opencode"].as_str().filter(|range| satisfies(OPENCODE_VERSION, range) == Some(false))
}

pub fn suits_version2(range: &str) -> bool {
    satisfies(OPENCODE_2_VERSION, range) == Some(true)
}

fn target(export: &Json) -> Option<&str> {
    match export {
        Json::String(path) => Some(path),
        Json::Array(choices) => choices.iter().find_map(target),
        _ => {
            ["import", "default", "node", "bun", "require"].iter().find_map(|condition| target(export.get(condition)?))
        }
    }
}
