//! Describes what a command does with a path, and why that may be uncertain.

use std::rc::Rc;

use super::selection::Selection;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Operation {
    Read,
    Write,
}

/// With neither `reads` nor `writes`, the command only looks the path up, as `ls` and `cd` do.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Access {
    pub reads: bool,
    pub writes: bool,
    /// Which files the command reaches if the path is a folder.
    pub selection: Option<Rc<Selection>>,
    /// The paths that are copied or moved to this path. They decide which files are written.
    pub sources: Vec<String>,
    /// `external_directory` does not apply, since the word may be no path or has been judged already.
    pub may_be_outside: bool,
    /// The word is a git revision, unless a file or folder has that name.
    pub may_be_revision: bool,
    /// Git tracks the selected files from here on.
    pub starts_tracking: bool,
}

impl Access {
    pub fn read() -> Self {
        Self { reads: true, ..Self::default() }
    }

    pub fn write() -> Self {
        Self { writes: true, ..Self::default() }
    }

    pub fn read_write() -> Self {
        Self { reads: true, writes: true, ..Self::default() }
    }

    /// Extends the access to the selected files under the path, if the path is a folder.
    pub fn recursive(self, selection: Selection) -> Self {
        Self { selection: Some(Rc::new(selection)), ..self }
    }

    /// Exempts the path from the `external_directory` check.
    pub fn allowing_external(self) -> Self {
        Self { may_be_outside: true, ..self }
    }

    pub fn does(&self, operation: Operation) -> bool {
        match operation {
            Operation::Read => self.reads,
            Operation::Write => self.writes,
        }
    }

    pub fn operations(&self) -> impl Iterator<Item = Operation> {
        [Operation::Read, Operation::Write].into_iter().filter(|operation| self.does(*operation))
    }
}

/// A reason why a command may read or write a file that the analysis could not name.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Uncertainty {
    /// The file's name is known, and its folder is not.
    UnknownFolder,
    /// Only the end of the file's name is known, and that may be empty.
    UnknownName { ending: String },
    /// It is not known what runs, or how the shell reads its words.
    UnknownProgram,
    /// Git commits, merges or switches branches, so it changes files that only git can list.
    GitChange,
    /// Git throws away uncommitted work, or takes it out of the working tree.
    GitDiscard,
}

impl Uncertainty {
    /// Describes a glob or a text with placeholders, where only the part after the last wildcard is certain.
    pub fn with_ending_of(path: &str) -> Self {
        Self::UnknownName { ending: path.rsplit(['*', '?', '[', ']', '}', '/']).next().unwrap_or_default().into() }
    }

    pub fn any_name() -> Self {
        Self::UnknownName { ending: String::new() }
    }
}
