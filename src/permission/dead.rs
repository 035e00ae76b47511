//! Warns of rules that look as if they protect files, but can never match one.

use std::path::Path;

use super::EXTERNAL;
use super::paths::{BaseFolders, takes_paths};
use super::rule::{Action, Rule};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::files::path::absolute;

pub fn warning(rule: &Rule, base_folders: &BaseFolders) -> Option<Diagnostic> {
    let (cause, help) = match rule.permission.as_str() {
        "grep" if looks_like_a_path(rule.pattern.as_str()) => (
            "it is compared with the text that is searched for, not with the files",
            "Put the path under \"read\", whose rules hold for a search of that path too.",
        ),
        permission if takes_paths(permission) => dead_path(rule, base_folders)?,
        _ => return None,
    };
    let message = format!("as it is written, the rule {rule} can match no file: {cause}");
    let warning = Diagnostic::warning(Code::PermissionDead, message);
    Some(match &rule.origin {
        Some(origin) => warning.help(help).at(origin),
        None => warning.help(help),
    })
}

fn looks_like_a_path(pattern: &str) -> bool {
    let extension = pattern.trim_end_matches(['*', '.']).rsplit_once('.').map(|(_, extension)| extension);
    pattern.contains('/') || extension.is_some_and(|text| text.chars().all(|c| c.is_ascii_alphanumeric()))
}

/// Returns the cause and the help text, if a rule on paths can match no file.
fn dead_path(rule: &Rule, base_folders: &BaseFolders) -> Option<(&'static str, &'static str)> {
    const WHOLE_FOLDER: &str = "For all that a folder holds, end the pattern in `/*`.";
    let (start, rest) = rule.pattern.split();
    let text = rule.pattern.as_str();
    let path = absolute(base_folders.project(), start);
    let is_between = |open, inner, close| {
        text.split_once(open).and_then(|(_, rest)| rest.split_once(close)).is_some_and(|(x, _)| x.contains(inner))
    };
    let exists_literally = || !start.is_empty() && path.exists();
    let permission = rule.permission.as_str();
    Some(match () {
        () if text.is_empty() => ("its pattern is empty", "Write \"*\" for every file."),
        () if text.trim() != text => ("its pattern starts or ends with a space", "Remove the space."),
        () if text.ends_with(['/', '\\']) => ("no path ends in a slash", WHOLE_FOLDER),
        () if start.starts_with(['~', '$', '%']) && start.contains('/') && !exists_literally() => {
            ("only `~/` and `$HOME` are filled in", "Write the folder out, or use `{env:NAME}`.")
        }
        () if (text.starts_with('!') || is_between('{', ',', '}') || is_between('[', '-', ']'))
            && !exists_literally() =>
        {
            ("only `*` and `?` are wildcards", "Write one rule for each case. The last that matches wins.")
        }
        () if rest.split('/').any(|part| part == ".." || part == ".") || rest.contains("//") => {
            ("paths are compared without `.`, `..` and doubled slashes", "Remove that part of the pattern.")
        }
        () if permission == EXTERNAL && !text.ends_with(['*', '?']) => (
            "it is compared with a folder, written as `<folder>/*`",
            "End it in `/*`, or put the file under \"read\" and \"edit\".",
        ),
        () if permission == EXTERNAL
            && rule.action != Action::Allow
            && is_folder_in_project(start, &path, base_folders) =>
        {
            ("that folder is inside the project", "Put the path under \"read\" and \"edit\".")
        }
        () if permission != "list"
            && rest.is_empty()
            && path.is_dir()
            && (rule.action, permission) != (Action::Allow, "read") =>
        {
            ("it names a folder, and not what is in it", WHOLE_FOLDER)
        }
        () => return None,
    })
}

/// An absolute rule is often the user's own, and meant for the times when another project is open.
fn is_folder_in_project(start: &str, path: &Path, base_folders: &BaseFolders) -> bool {
    start.contains('/') && !Path::new(start).has_root() && base_folders.is_inside(path)
}
