//! Defines the effects that a program can have, such as running a command or opening a file.

use std::rc::Rc;

use crate::shell::access::{Access, Uncertainty};
use crate::shell::selection::Selection;
use crate::shell::tree::word::Word;

pub enum Effect {
    /// The wrapped command, as in `sudo COMMAND`. It counts as another spelling of the same part.
    Wraps(Vec<Word>),
    /// A separate command, as in `find -exec`. It must pass the rules by itself.
    Runs(Vec<Word>),
    /// The word is run as shell code, as by `eval` or `sh -c`.
    Evaluates(Word, Shell),
    /// Takes commands from its standard input.
    ReadsInput(Shell),
    Assigns(Word),
    Opens(Word, Access),
    /// The program opens files that its arguments do not name, as `tar -x` does.
    OpensUnknown(Access),
    /// The program may write files, for this reason.
    MayWrite(Uncertainty),
    CopiesTo {
        destination: Word,
        sources: Vec<Word>,
        access: Access,
    },
    /// The inner effect happens only if nothing is piped or redirected into the program.
    WithoutInput(Box<Effect>),
    /// In the later effects, `{}` stands for one of these files.
    Finds(Listing),
    /// The later effects happen in this folder.
    Enters(Word),
    /// The program may run something that cannot be told from the text.
    Unreadable,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Shell {
    /// The current shell, at once, as with `eval`.
    This,
    /// The current shell, at some later time, as with `trap`.
    Later,
    Bash,
    /// A shell that may lack bash's extensions to `sh`.
    Other,
}

/// The files that a command such as `find` or `git ls-files` may print.
#[derive(Clone)]
pub struct Listing {
    pub roots: Vec<Word>,
    pub selection: Rc<Selection>,
    /// Folders are named too, and not only files.
    pub has_folders: bool,
}

impl Listing {
    /// With no roots, the listing covers the current folder.
    pub fn new(roots: Vec<Word>, selection: Selection) -> Self {
        let roots = if roots.is_empty() { vec![Word::literal(".")] } else { roots };
        Self { roots, selection: Rc::new(selection), has_folders: false }
    }

    pub fn with_folders(self) -> Self {
        Self { has_folders: true, ..self }
    }
}
