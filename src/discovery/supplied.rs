//! The packages that are too large to ship, and are installed for the plugin that imports one undeclared.

use std::path::Path;

use super::resolver::{Resolution, Resolver};
use crate::files;

/// The release that version 1's SDK has.
const EFFECT: &str = "effect@4.0.0-beta.83";
const SECOND_SDK: &str = "@opencode/plugin@2.3.0";

/// `code` is the importer's.
pub fn on_demand(specifier: &str, code: &str) -> Option<&'static str> {
    if specifier.starts_with("effect") {
        return Some(EFFECT);
    }
    (specifier.starts_with("@opencode/") && !is_plain(code)).then_some(SECOND_SDK)
}

/// For a plugin in the Effect form that has no copy of `effect` in reach.
pub fn runner_for(entry: &Path, resolver: &Resolver) -> Option<&'static str> {
    let is_effect = || files::read_code(entry).ok().flatten().is_some_and(|source| source.text.contains("effect:"));
    (matches!(resolver.resolve("effect", entry, false), Resolution::Supplied(_)) && is_effect()).then_some(EFFECT)
}

/// Whether the package is `effect`, and an import from `folder` finds a copy of the same major version.
pub fn is_in_reach(package: &str, folder: &Path) -> bool {
    let manifest = |above: &Path| files::read_json(&above.join("node_modules/effect/package.json"));
    let version = || Some(folder.ancestors().find_map(manifest)?["version"].as_str()?.to_owned());
    package == EFFECT && version().is_some_and(|version| version.starts_with("4."))
}

/// Whether all that the code takes from OpenCode 2's packages is types, and the `Plugin` that the host has itself.
pub fn is_plain(code: &str) -> bool {
    code.match_indices("@opencode/").filter(|(at, _)| code[..*at].ends_with(['"', '\''])).all(|(at, _)| {
        let statement = code[..at].rsplit("import").next().unwrap_or_default().trim_start();
        let names = statement.strip_prefix('{').and_then(|rest| rest.split_once('}')).map(|(names, _)| names);
        let is_ours = |name: &str| matches!(name.split_whitespace().next(), None | Some("type" | "Plugin"));
        statement.starts_with("type ") || names.is_some_and(|names| names.split(',').all(is_ours))
    })
}
