//! Parses words, with their quotes and the expansions and commands inside them.

use std::mem::{replace, take};
use std::rc::Rc;

use super::{Parser, ends_word, escapes, parse};
use crate::shell::tree::Node;
use crate::shell::tree::word::{Atom, Expansion, Value, Word, is_name, is_name_char};

const MAX_RETRIES: usize = 8;

#[derive(Clone, Copy, PartialEq)]
enum Quoting {
    Unquoted,
    DoubleQuotes,
    Document,
}

/// What a backslash means inside a quotation.
#[derive(Clone, Copy, PartialEq)]
enum Backslash {
    Literal,
    Escapes,
}

impl Parser<'_> {
    pub(super) fn word(&mut self) -> Option<Word> {
        self.rest_of_word(Vec::new())
    }

    /// Reads a word, and skips the blanks around it.
    pub(super) fn next_word(&mut self) -> Option<Word> {
        self.skip_blanks();
        self.word().inspect(|_| self.skip_blanks())
    }

    pub(super) fn required_word(&mut self) -> Word {
        self.next_word().unwrap_or_else(|| {
            self.fail();
            Word::default()
        })
    }

    /// A word, and whether it has the form of an assignment. Only a leading word may have blanks in its subscript.
    pub(super) fn word_or_assignment(&mut self, is_leading: bool) -> Option<(Word, bool)> {
        let name = self.name();
        let mut atoms: Vec<_> = name.chars().map(Atom::Bare).collect();
        let start = self.position;
        if is_leading && is_name(&name) && self.eat("[") {
            self.facts.needs_bash = true;
            let commands = self.enclosed(Some('['), ']');
            let splits = true;
            atoms.push(self.expansion_since(start, Value::Unknown, splits, commands));
        }
        let operator = ["=", "+="].into_iter().find(|operator| is_name(&name) && self.eat(operator));
        atoms.extend(operator.unwrap_or_default().chars().map(Atom::Bare));
        if operator.is_some() && self.next_is("(") {
            atoms.push(self.array());
        }
        Some((self.rest_of_word(atoms)?, operator.is_some()))
    }

    pub(super) fn name(&mut self) -> String {
        std::iter::from_fn(|| self.peek().filter(|c| is_name_char(*c)).inspect(|_| self.position += 1)).collect()
    }

    fn array(&mut self) -> Atom {
        let start = self.position;
        let mut words = Vec::new();
        self.facts.evaluates_text = true;
        self.facts.is_ambiguous |= !self.pending_heredocs.is_empty();
        self.skip(1);
        self.skip_blank_lines();
        while let Some(word) = self.word() {
            // A subscript goes on past blanks, and may be expanded twice.
            let is_open = word.0[0].is_bare('[') && !word.0.iter().any(|atom| atom.is_bare(']'));
            self.facts.is_ambiguous |= is_open;
            self.facts.assigned_variables.extend(word.arithmetic_targets());
            words.push(word);
            self.skip_blank_lines();
        }
        self.close_parenthesis();
        let splits = false;
        self.expansion_since(start, Value::Unknown, splits, vec![Node::Words(words)])
    }

    fn rest_of_word(&mut self, mut atoms: Vec<Atom>) -> Option<Word> {
        while self.peek().is_some_and(|c| !ends_word(c) || self.next_is_process_substitution()) {
            self.unquoted(&mut atoms);
        }
        let word = Word(atoms);
        self.facts.has_quoted_code |= word.has_quoted_code("");
        (!word.0.is_empty()).then_some(word)
    }

    pub(super) fn next_is_process_substitution(&mut self) -> bool {
        self.next_is("<(") || self.next_is(">(")
    }

    /// Parses one character, quoted string or expansion.
    fn unquoted(&mut self, atoms: &mut Vec<Atom>) {
        let start = self.position;
        if self.eat("'") {
            let text = self.raw_until('\'', Backslash::Literal);
            atoms.extend([Atom::Quotes].into_iter().chain(text.chars().map(Atom::Quoted)));
        } else if self.eat("$'") {
            let written = self.raw_until('\'', Backslash::Escapes);
            self.facts.needs_bash = true;
            let text = escapes::decode(&written);
            self.facts.is_ambiguous |= text.is_none();
            atoms.extend([Atom::Quotes].into_iter().chain(text.unwrap_or(written).chars().map(Atom::Quoted)));
        } else if self.eat("\"") || self.eat("$\"") {
            self.facts.needs_bash |= self.source[start..self.position].contains('$');
            atoms.push(Atom::Quotes);
            self.quoted(Quoting::DoubleQuotes, atoms);
        } else if self.eat("<(") || self.eat(">(") {
            let commands = self.substitution();
            let splits = false;
            atoms.push(self.expansion_since(start, Value::Pipe, splits, commands));
        } else if self.eat("\\") {
            atoms.push(self.take_raw().map_or(Atom::Quoted('\\'), Atom::Escaped));
        } else {
            atoms.extend(self.expansion(Quoting::Unquoted).or_else(|| self.take().map(Atom::Bare)));
        }
    }

    fn raw_until(&mut self, end: char, backslash: Backslash) -> String {
        let mut text = String::new();
        while let Some(c) = self.take_raw() {
            if c == end {
                return text;
            }
            text.push(c);
            if backslash == Backslash::Escapes && c == '\\' {
                text.extend(self.take_raw());
            }
        }
        self.fail();
        text
    }

    pub(super) fn heredoc_body(&mut self) -> Word {
        let mut atoms = Vec::new();
        self.quoted(Quoting::Document, &mut atoms);
        Word(atoms)
    }

    fn quoted(&mut self, quoting: Quoting, atoms: &mut Vec<Atom>) {
        loop {
            let atom = match self.expansion(quoting) {
                Some(expansion) => expansion,
                None => match (self.take(), quoting) {
                    (None, Quoting::Document) | (Some('"'), Quoting::DoubleQuotes) => return,
                    (None, _) => return self.fail(),
                    (Some('\\'), _) if self.rest().starts_with(|c| is_escapable(c, quoting)) => {
                        Atom::Quoted(self.take_raw().unwrap_or_default())
                    }
                    (Some(c), _) => Atom::Quoted(c),
                },
            };
            atoms.push(atom);
        }
    }

    fn expansion(&mut self, quoting: Quoting) -> Option<Atom> {
        let first = self.peek()?;
        let start = self.position;
        let (value, commands) = match first {
            '`' => (Value::Unknown, self.backticks(quoting)),
            '$' if self.lookahead().nth(1).is_some_and(|c| is_name_char(c) || "({[$?!#@*-".contains(c)) => {
                self.skip(1);
                self.nested(Self::after_dollar)
            }
            _ => return None,
        };
        let written = &self.source[start..self.position];
        let value = if matches!(written, "$(pwd)" | "`pwd`") { Value::Variable("PWD".into()) } else { value };
        let is_list = written == "$@" || written.starts_with("${") && written.contains('@');
        let is_one_word = match &value {
            Value::Variable(name) => name == "HOME" || name == "PWD",
            value => *value == Value::Number,
        };
        let splits = is_list || quoting == Quoting::Unquoted && !is_one_word;
        Some(self.expansion_since(start, value, splits, commands))
    }

    fn expansion_since(&self, start: usize, value: Value, splits: bool, commands: Vec<Node>) -> Atom {
        Atom::Expansion(Rc::new(Expansion {
            written: self.source[start..self.position].into(),
            value,
            splits,
            commands,
        }))
    }

    fn after_dollar(&mut self) -> (Value, Vec<Node>) {
        if let Some(commands) = self.arithmetic() {
            return (Value::Number, commands);
        }
        if self.peek().is_some_and(|c| is_name_char(c) && !c.is_ascii_digit()) {
            return (Value::Variable(self.name()), Vec::new());
        }
        match self.take() {
            Some('(') => (Value::Unknown, self.substitution()),
            Some('{') => self.parameter(),
            Some('[') => {
                self.facts.needs_bash = true;
                (Value::Number, self.enclosed(Some('['), ']'))
            }
            Some('$' | '?' | '#') => (Value::Number, Vec::new()),
            _ => (Value::Unknown, Vec::new()),
        }
    }

    /// The inside of `${ }`.
    fn parameter(&mut self) -> (Value, Vec<Node>) {
        // Newer shells run `${ command; }`, and zsh has flags that evaluate.
        self.facts.is_ambiguous |= self.peek().is_some_and(ends_word);
        let start = self.position;
        let name = self.name();
        if is_name(&name) && self.eat("}") {
            return (Value::Variable(name), Vec::new());
        }
        // Unlike a default or a pattern, a subscript, an offset and an indirection are evaluated.
        let operator: String = self.lookahead().take(2).collect();
        self.facts.evaluates_text |= name.is_empty()
            || operator.starts_with(':') && !operator.ends_with(['-', '=', '+', '?'])
            || operator.starts_with('[');
        if operator.starts_with('=') || operator == ":=" {
            self.facts.record_assignment(&name);
        }
        let commands = self.enclosed(None, '}');
        // `@P` expands a value as a prompt, commands included.
        self.facts.is_ambiguous |= self.source[start..self.position].replace("\\\n", "").ends_with("@P}");
        (Value::Unknown, commands)
    }

    /// The commands in `(( ))`. `None`, with nothing read, if that is not what follows.
    pub(super) fn arithmetic(&mut self) -> Option<Vec<Node>> {
        let start = self.position;
        if !self.eat("((") {
            return None;
        }
        let commands = self.enclosed(Some('('), ')');
        if self.eat(")") {
            return Some(commands);
        }
        // This is a nested subshell and not arithmetic. Bash parses that case inconsistently, so it counts as
        // ambiguous.
        self.fail();
        self.facts.retries += 1;
        if self.facts.retries <= MAX_RETRIES {
            self.position = start;
        }
        None
    }

    /// The commands in arithmetic, a subscript or `${ }`, up to the bracket that closes it.
    fn enclosed(&mut self, open: Option<char>, close: char) -> Vec<Node> {
        self.facts.evaluates_text |= open.is_some();
        let mut atoms = Vec::new();
        let mut level = 1;
        while level > 0 {
            let before = atoms.len();
            let next = self.peek();
            let is_single_quoted = self.next_is("'") || self.next_is("$'");
            match next {
                None => return self.unclosed(atoms),
                Some(c) if c == close => level -= 1,
                _ if next == open => level += 1,
                _ => {}
            }
            // In arithmetic, `<(` is a comparison and not a process substitution.
            if open.is_some() && self.next_is_process_substitution() {
                self.skip(1);
                continue;
            }
            self.facts.is_ambiguous |= self.next_is_process_substitution();
            self.unquoted(&mut atoms);
            // Whether single quotes protect anything here depends on what is around them.
            let mut text = atoms[before..].iter().filter_map(Atom::char);
            self.facts.is_ambiguous |= is_single_quoted && text.any(|c| c == close || "$`\"".contains(c));
        }
        let word = Word(atoms);
        self.facts.is_ambiguous |= word.has_quoted_code("") || word.may_set_path_variable();
        self.facts.assigned_variables.extend(word.arithmetic_targets());
        vec![Node::Words(vec![word])]
    }

    fn unclosed(&mut self, atoms: Vec<Atom>) -> Vec<Node> {
        self.fail();
        vec![Node::Words(vec![Word(atoms)])]
    }

    /// The inside of `$( )` or `<( )`, which has here-documents of its own.
    fn substitution(&mut self) -> Vec<Node> {
        let outer_heredocs = take(&mut self.pending_heredocs);
        let was_substitution = replace(&mut self.is_substitution, true);
        let list = self.list();
        self.close_parenthesis();
        self.facts.is_ambiguous |= !self.pending_heredocs.is_empty();
        self.pending_heredocs = outer_heredocs;
        self.is_substitution = was_substitution;
        vec![list]
    }

    fn backticks(&mut self, quoting: Quoting) -> Vec<Node> {
        self.skip(1);
        let written = self.raw_until('`', Backslash::Escapes);
        let mut chars = written.chars().peekable();
        let mut text = String::new();
        while let Some(c) = chars.next() {
            match chars.next_if(|next| c == '\\' && (is_escapable(*next, quoting) || *next == '\n')) {
                Some('\n') => {}
                escaped => text.push(escaped.unwrap_or(c)),
            }
        }
        vec![parse(&text, self.depth + 1, self.facts)]
    }
}

fn is_escapable(c: char, quoting: Quoting) -> bool {
    matches!(c, '$' | '`' | '\\') || c == '"' && quoting == Quoting::DoubleQuotes
}
