//! Splits a shell command into the commands that it runs and the paths that it opens, so that rules can check each.
//!
//! [`parse`] turns bash's syntax into a [`tree`], and [`walk`] follows the tree using the tables in [`programs`].
//! Nothing is executed. Anything that the text does not reveal is reported as unknown. The work is linear in the text's
//! length.

pub mod access;
mod braces;
#[cfg(all(test, target_os = "linux"))]
mod differential;
mod folders;
pub mod git_index;
mod globs;
mod harmless;
mod known_values;
mod parse;
mod pathspecs;
mod powershell;
mod programs;
pub mod scan;
pub mod selection;
#[cfg(test)]
mod tests;
mod tree;
mod variables;
mod walk;
mod windows;

use std::path::{Path, PathBuf};

use access::{Access, Operation, Uncertainty};
pub use globs::Globs;
use indexmap::IndexSet;
pub use windows::with_drive;

const MAX_COMMAND_BYTES: usize = 256 << 10;
/// Limits the text that nested commands, braces and `eval` generate beyond what was written.
const MAX_DERIVED_BYTES: usize = 8 * MAX_COMMAND_BYTES;
const MAX_DEPTH: usize = 32;

/// The environment in which a command starts.
pub struct StartContext<'a> {
    pub directory: &'a Path,
    pub home: &'a Path,
    pub is_windows: bool,
    pub has_variable: &'a dyn Fn(&str) -> bool,
    /// Tells whether a path is a folder. A `cd` to a folder is assumed to succeed.
    pub is_folder: &'a dyn Fn(&Path) -> bool,
}

/// The result of analysing one command line.
#[derive(Debug, Default)]
pub struct Script {
    pub parts: Vec<Part>,
    pub paths: IndexSet<PathAccess>,
    /// A shell might run more than the parts say. The last part is then the whole command.
    pub unreadable: bool,
    /// A redirection or a file command might open more than the paths say.
    pub has_unknown_paths: bool,
    /// A shell option makes `*` match names that start with a dot.
    pub globs_match_hidden: bool,
    /// The reasons for which the command may read or write other files than the paths say.
    pub uncertainties: IndexSet<(Operation, Uncertainty)>,
}

/// A command with its redirections, an assignment, a declaration, or a redirection that belongs to no one command.
#[derive(Debug, Default)]
pub struct Part {
    /// The text as written, without any harmless variable assignments in front.
    pub text: String,
    /// Other spellings: unquoted, without the program's folder, and with each wrapper removed.
    pub aliases: Vec<String>,
    /// The pattern that an "always" reply approves, if a safe one exists.
    pub always: Option<String>,
    /// True for a plain `cd`, a test or a harmless variable. Only a rule that names it can stop it.
    pub is_exempt: bool,
}

/// A path that a command opens, and what the command does with it.
#[derive(Debug, PartialEq, Eq, Hash)]
pub struct PathAccess {
    /// The working directory that a relative `path` starts from.
    pub from: PathBuf,
    pub path: String,
    pub is_glob: bool,
    pub access: Access,
}

pub fn read(source: &str, context: &StartContext) -> Script {
    let mut script = match source.len() <= MAX_COMMAND_BYTES {
        true => walk::walk(source, context),
        false => Script { unreadable: true, has_unknown_paths: true, ..Script::default() },
    };
    if context.is_windows && source.len() <= MAX_COMMAND_BYTES {
        script.unreadable |= powershell::has_here_string(source);
        if let Some(text) = powershell::as_bash(source) {
            script.merge(walk::walk(&text, context));
        }
    }
    // A shell drops a NUL or stops at it, and one on Windows may take a carriage return for a line's end.
    script.unreadable |= source.contains(['\0', '\r']);
    if script.unreadable {
        script.parts.push(Part::plain(source.trim()));
        script
            .uncertainties
            .extend([Operation::Read, Operation::Write].map(|operation| (operation, Uncertainty::UnknownProgram)));
    }
    script
}

impl Script {
    /// Adds the analysis of the same text as another shell would parse it.
    fn merge(&mut self, other: Self) {
        self.parts.extend(other.parts);
        self.paths.extend(other.paths);
        self.uncertainties.extend(other.uncertainties);
        self.globs_match_hidden |= other.globs_match_hidden;
        self.unreadable |= other.unreadable;
        self.has_unknown_paths |= other.has_unknown_paths;
    }
}

impl Part {
    fn plain(text: &str) -> Self {
        Self { text: text.into(), always: (!text.contains(['*', '?'])).then(|| text.into()), ..Self::default() }
    }

    fn named(text: &str, name: &str) -> Self {
        Self { text: text.into(), always: Self::plain(name).always.map(|name| name + " *"), ..Self::default() }
    }
}

/// Counts the bytes of text that the analysis has generated, in order to bound its work.
#[derive(Default)]
struct Budget(usize);

impl Budget {
    fn spend(&mut self, bytes: usize) -> Option<()> {
        self.0 = self.0.saturating_add(bytes);
        (!self.is_exhausted()).then_some(())
    }

    fn is_exhausted(&self) -> bool {
        self.0 > MAX_DERIVED_BYTES
    }
}
