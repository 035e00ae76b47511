//! Defines a shell word with its quotes resolved, and what is known about it before expansion.

use std::rc::Rc;

use super::Node;

#[derive(Clone, Default)]
pub struct Word(pub Vec<Atom>);

#[derive(Clone)]
pub enum Atom {
    /// An unquoted character, which may be part of a glob, of braces or of a tilde.
    Bare(char),
    Quoted(char),
    /// A character after a backslash, which on Windows may be a separator.
    Escaped(char),
    /// Quotes open here. They make a word even if they are empty.
    Quotes,
    Expansion(Rc<Expansion>),
}

pub struct Expansion {
    pub written: String,
    pub value: Value,
    /// The expansion may become any number of words.
    pub splits: bool,
    pub commands: Vec<Node>,
}

#[derive(PartialEq)]
pub enum Value {
    Variable(String),
    Number,
    /// The `/dev/fd/N` of a process substitution.
    Pipe,
    /// A file that `find` or a similar program has listed.
    Found,
    Unknown,
}

impl Atom {
    /// An expansion that stays one word, as `"$a"` does.
    pub fn one_word(value: Value, written: &str) -> Self {
        Self::Expansion(Rc::new(Expansion { written: written.into(), value, splits: false, commands: Vec::new() }))
    }

    /// An expansion that may become any number of words, as `$@` does.
    pub fn many_words(value: Value, written: &str) -> Self {
        Self::Expansion(Rc::new(Expansion { written: written.into(), value, splits: true, commands: Vec::new() }))
    }

    pub fn is_bare(&self, wanted: char) -> bool {
        matches!(self, Self::Bare(c) if *c == wanted)
    }

    pub fn char(&self) -> Option<char> {
        if let Self::Bare(c) | Self::Quoted(c) | Self::Escaped(c) = self { Some(*c) } else { None }
    }
}

impl Word {
    pub fn literal(text: &str) -> Self {
        Self(text.chars().map(Atom::Quoted).collect())
    }

    pub fn joined(words: &[Self]) -> Self {
        Self(words.iter().map(|word| &*word.0).collect::<Vec<_>>().join(&Atom::Quoted(' ')))
    }

    /// The text that the program receives, except that expansions stay as written.
    pub fn text(&self) -> String {
        let mut text = String::new();
        for atom in &self.0 {
            match atom {
                Atom::Expansion(expansion) => text.push_str(&expansion.written),
                _ => text.extend(atom.char()),
            }
        }
        text
    }

    /// The text before the first expansion.
    pub fn literal_prefix(&self) -> String {
        self.0.iter().take_while(|atom| !matches!(atom, Atom::Expansion(_))).filter_map(Atom::char).collect()
    }

    /// The rest of the word after its first `count` characters.
    pub fn after(&self, count: usize) -> Self {
        let mut ends = self.0.iter().enumerate().filter(|(_, atom)| atom.char().is_some()).map(|(at, _)| at + 1);
        Self(self.0[count.checked_sub(1).and_then(|last| ends.nth(last)).unwrap_or(0)..].into())
    }

    /// The name and the value in `name=value`.
    pub fn assignment(&self) -> Option<(String, Self)> {
        let name = self.literal_prefix().split_once('=')?.0.to_owned();
        let value = self.after(name.chars().count() + 1);
        Some((name, value))
    }

    pub fn file_name(&self) -> Self {
        Self(self.0.rsplit(|atom| atom.char() == Some('/')).next().unwrap_or_default().into())
    }

    /// Returns a copy in which `atom` replaces each `placeholder`.
    pub fn replacing(&self, placeholder: &str, atom: &Atom) -> Self {
        if placeholder.is_empty() || !self.text().contains(placeholder) {
            return self.clone();
        }
        let mut atoms = Vec::new();
        let is_text = |atom: &Atom| !matches!(atom, Atom::Expansion(_));
        for run in self.0.chunk_by(|a, b| is_text(a) && is_text(b)) {
            if is_text(&run[0]) {
                let pieces: Vec<_> = Self(run.into()).text().split(placeholder).map(|s| Self::literal(s).0).collect();
                atoms.extend(pieces.join(atom));
            } else {
                atoms.extend_from_slice(run);
            }
        }
        Self(atoms)
    }

    pub fn expansions(&self) -> impl Iterator<Item = &Expansion> {
        self.0.iter().filter_map(|atom| if let Atom::Expansion(expansion) = atom { Some(&**expansion) } else { None })
    }

    /// Whether the word has no expansion and no glob.
    pub fn is_literal(&self) -> bool {
        self.expansions().next().is_none() && !self.is_glob()
    }

    pub fn is(&self, value: &Value) -> bool {
        matches!(&*self.0, [Atom::Expansion(only)] if only.value == *value)
    }

    /// Whether the character occurs outside the word's expansions.
    pub fn has_char(&self, wanted: char) -> bool {
        self.0.iter().any(|atom| atom.char() == Some(wanted))
    }

    pub fn splits(&self) -> bool {
        self.expansions().any(|expansion| expansion.splits)
    }

    pub fn is_glob(&self) -> bool {
        self.0.iter().any(|atom| atom.is_bare('*') || atom.is_bare('?'))
            || self.0.iter().skip_while(|atom| !atom.is_bare('[')).any(|atom| atom.is_bare(']'))
    }

    /// Whether, evaluated as arithmetic, the word could set `PATH` and so change which programs later commands run.
    pub fn may_set_path_variable(&self) -> bool {
        let text: String = self.0.iter().filter_map(Atom::char).collect();
        text.split(|c| !is_name_char(c)).any(|name| name == "PATH")
    }

    /// The variables that the word could change if it were evaluated as arithmetic.
    pub fn arithmetic_targets(&self) -> Vec<String> {
        let text: String = self.0.iter().filter_map(Atom::char).collect();
        let without_comparisons =
            ["==", "!=", "<=", ">="].iter().fold(text.clone(), |rest, operator| rest.replace(operator, " "));
        let assigns = without_comparisons.contains('=')
            || ["++", "--", "<<=", ">>="].iter().any(|operator| text.contains(operator));
        text.split(|c| !is_name_char(c)).filter(|name| assigns && is_name(name)).map(Into::into).collect()
    }

    /// Whether quoted text from the first `marker` on would run a command if it were expanded again.
    pub fn has_quoted_code(&self, marker: &str) -> bool {
        let text: String = self.0.iter().filter_map(Atom::char).collect();
        text.split_once(marker).is_some_and(|(_, rest)| rest.contains("$(") || rest.contains('`'))
    }
}

pub fn is_name(text: &str) -> bool {
    text.starts_with(|c: char| !c.is_ascii_digit()) && text.chars().all(is_name_char)
}

pub fn is_name_char(c: char) -> bool {
    c.is_ascii_alphanumeric() || c == '_'
}

pub fn is_number(text: &str) -> bool {
    !text.is_empty() && text.bytes().all(|byte| byte.is_ascii_digit())
}
