//! Warns of strays: files and folders beside the plugins and tools that are not loaded. Most are helpers or tests, and
//! need no warning.

use std::path::Path;

use super::imports::ImportGraph;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::files;
use crate::files::path::real;
use crate::hooks::points::HOOKS;

/// Returns a warning if a stray looks like a plugin or a tool, and nothing lists or imports it.
pub fn warning(stray: &Path, graph: &ImportGraph) -> Option<Diagnostic> {
    let (name, resolved) = (files::file_name(stray), real(stray));
    if graph.files().any(|file| file.starts_with(&resolved))
        || [".test.", ".spec.", ".d."].iter().any(|part| name.contains(part))
    {
        return None;
    }
    let (message, help) = if looks_loadable(stray) {
        (
            format!("{name} is not loaded: only the .js and .ts files in its folder are"),
            "Rename it to end in .js or .ts.",
        )
    } else if ["index.ts", "index.js"].iter().any(|index| looks_loadable(&stray.join(index))) {
        let help = "If it is a plugin, add its path to `plugin` in the config.";
        (format!("the folder {name} is not loaded: only the files beside it are"), help)
    } else {
        return None;
    };
    Some(Diagnostic::warning(Code::FileNotLoaded, message).in_file(stray).help(help))
}

/// Whether a file in a plugin folder is probably a helper, because other code imports it or it exports only types.
pub fn is_helper(file: &Path, graph: &ImportGraph) -> bool {
    let exports_only_types = |code: &str| {
        let is_type = |rest: &str| ["type ", "interface ", "declare "].iter().any(|word| rest.starts_with(word));
        code.contains("export ") && code.split("export ").skip(1).all(is_type)
    };
    graph.is_imported(file)
        || files::file_name(file).ends_with(".d.ts")
        || files::read_code(file).ok().flatten().is_some_and(|source| exports_only_types(&source.text))
}

/// Whether a file has a default export, or has exports and names the SDK or a hook. TUI plugins do not count.
fn looks_loadable(file: &Path) -> bool {
    let Ok(Some(source)) = files::read_code(file) else { return false };
    let has = |text: &str| source.text.contains(text);
    let names_hook = HOOKS.iter().any(|(hook, _)| hook.contains('.') && has(hook));
    has("export")
        && !has("@opencode-ai/plugin/tui")
        && (names_hook || ["@opencode-ai/plugin", "export default", "({ event }"].into_iter().any(has))
}
