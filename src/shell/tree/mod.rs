//! Defines the syntax tree of a command, reduced to what decides which programs run and where.

pub mod word;

use std::cell::OnceCell;
use std::ops::Range;
use std::rc::Rc;

use word::Word;

pub enum Node {
    Simple(Simple),
    Sequence(Vec<Node>),
    /// A command, and those that `&&` and `||` join to it.
    Chain(Box<Node>, Vec<(After, Node)>),
    Pipeline(Vec<Node>),
    Subshell(Box<Node>),
    /// A node that may not run, or whose exit status is not meaningful: a branch, or what follows `!`.
    Maybe(Box<Node>),
    Loop(Box<Node>),
    For {
        variable: String,
        values: Vec<Word>,
        body: Box<Node>,
    },
    Function {
        name: String,
        body: Box<Node>,
    },
    /// Words that are expanded and not run: a test, arithmetic, the patterns of `case`.
    Words(Vec<Word>),
    Redirected(Box<Node>, Vec<Redirect>),
}

pub enum After {
    Success,
    Failure,
}

#[derive(Default)]
pub struct Simple {
    pub text: String,
    pub assignments: Vec<Word>,
    pub words: Vec<Word>,
    /// Where each of `words` is in `text`.
    pub spans: Vec<Range<usize>>,
    pub redirects: Vec<Redirect>,
}

pub struct Redirect {
    pub text: String,
    pub is_stdin: bool,
    /// What happens to the target, if that is a file.
    pub reads: bool,
    pub writes: bool,
    pub target: Target,
}

pub enum Target {
    File(Word),
    Descriptor,
    Text(Word),
    /// Filled in when the parser reaches the end of the line.
    Document(Rc<OnceCell<Document>>),
}

pub struct Document {
    /// The here-document as written, with the line that ends it.
    pub text: String,
    pub body: Word,
}

impl Redirect {
    pub fn document(&self) -> Option<&Document> {
        if let Target::Document(document) = &self.target { document.get() } else { None }
    }

    pub fn word(&self) -> Option<&Word> {
        match &self.target {
            Target::File(word) | Target::Text(word) => Some(word),
            _ => self.document().map(|document| &document.body),
        }
    }
}
