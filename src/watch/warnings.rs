//! Builds the watcher's warnings, each with its remedy.

use std::fmt::Display;
use std::path::Path;

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;

pub fn exhausted(folder: &Path) -> Diagnostic {
    let message = "the system's limit on watches is reached, so changes in some folders will be missed";
    let help = "List large folders in `watcher.ignore`. On Linux you can also raise fs.inotify.max_user_watches and \
                fs.inotify.max_user_instances with sysctl, and the limit on open files with ulimit.";
    Diagnostic::warning(Code::WatchLimit, message).in_file(folder).help(help)
}

pub fn unreadable(folder: &Path, cause: impl Display) -> Diagnostic {
    Diagnostic::warning(Code::WatchUnreadable, format!("cannot watch {}: {cause}", folder.display()))
        .in_file(folder)
        .help("Check its permissions, or list it in `watcher.ignore`.")
}

pub fn link_loop(link: &Path) -> Diagnostic {
    Diagnostic::warning(Code::WatchLinkLoop, format!("the link {} forms a loop, and is not followed", link.display()))
        .in_file(link)
        .help("Remove the link, or list it in `watcher.ignore`.")
}

pub fn not_unicode(path: &Path) -> Diagnostic {
    Diagnostic::warning(Code::WatchName, format!("the name of {path:?} is not UTF-8, so its changes are not reported"))
        .in_file(path)
        .help("Rename it, or list its folder in `watcher.ignore`.")
}

pub fn too_broad(root: &Path) -> Diagnostic {
    let message =
        format!("{} is a home or root directory, so only the files directly in it are watched", root.display());
    Diagnostic::warning(Code::WatchRoot, message).in_file(root).help("Open a project's folder, or pass `watch: false`.")
}

pub fn bad_pattern(cause: impl Display) -> Diagnostic {
    Diagnostic::warning(Code::WatchIgnore, format!("this entry of `watcher.ignore` is not a usable pattern: {cause}"))
        .help("Write a path such as \"data\", or a glob such as \"**/*.{bak,tmp}\".")
}
