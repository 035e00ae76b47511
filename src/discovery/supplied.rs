//! Decides which packages to install on demand. They are too large to ship, and plugins import them without declaring
//! them.

use std::path::Path;

use super::resolver::{Resolution, Resolver};
use crate::files;

/// The release of `effect` that version 1's SDK depends on.
const EFFECT: &str = "effect@4.0.0-beta.83";
const VERSION_2_SDK: &str = "@opencode/plugin@2.3.0";

/// Returns the package to install for an import. `code` is the text of the importing file.
pub fn on_demand(specifier: &str, code: &str) -> Option<&'static str> {
    if specifier.starts_with("effect") {
        return Some(EFFECT);
    }
    (specifier.starts_with("@opencode/") && !imports_only_types_and_plugin(code)).then_some(VERSION_2_SDK)
}

/// Returns the `effect` package if a plugin is written as an Effect and cannot resolve a copy.
pub fn runner_for(entry: &Path, resolver: &Resolver) -> Option<&'static str> {
    let is_effect = || files::read_code(entry).ok().flatten().is_some_and(|source| source.text.contains("effect:"));
    (matches!(resolver.resolve("effect", entry, false), Resolution::Supplied(_)) && is_effect()).then_some(EFFECT)
}

/// Whether the package is `effect`, and an import from `folder` finds a copy of the same major version.
pub fn has_compatible_copy(package: &str, folder: &Path) -> bool {
    let manifest = |above: &Path| files::read_json(&above.join("node_modules/effect/package.json"));
    let version = || Some(folder.ancestors().find_map(manifest)?["version"].as_str()?.to_owned());
    package == EFFECT && version().is_some_and(|version| version.starts_with("4."))
}

/// Whether the code imports only types and `Plugin` from OpenCode 2's packages. The host has its own `Plugin`.
pub fn imports_only_types_and_plugin(code: &str) -> bool {
    code.match_indices("@opencode/").filter(|(at, _)| code[..*at].ends_with(['"', '\''])).all(|(at, _)| {
        let statement = code[..at].rsplit("import").next().unwrap_or_default().trim_start();
        let names = statement.strip_prefix('{').and_then(|rest| rest.split_once('}')).map(|(names, _)| names);
        let is_ours = |name: &str| matches!(name.split_whitespace().next(), None | Some("type" | "Plugin"));
        statement.starts_with("type ") || names.is_some_and(|names| names.split(',').all(is_ours))
    })
}
