//! Parses bash's syntax by recursive descent. After a syntax error, the tree holds what came before the error, and the
//! text is marked as ambiguous.

mod commands;
mod escapes;
mod redirects;
mod words;

use std::collections::HashSet;

use super::MAX_DEPTH;
use super::tree::Node;

/// Facts that the parser found and that the syntax tree does not record.
#[derive(Default)]
pub struct ParseFacts {
    /// A real shell might parse the text differently.
    pub is_ambiguous: bool,
    /// Quoted text holds a command substitution. Text such as `a[$(b)]` runs `b` if it is later evaluated as arithmetic
    /// or as a variable's name.
    pub has_quoted_code: bool,
    /// Some construct evaluates text as arithmetic or as a variable's name.
    pub evaluates_text: bool,
    /// The variables that such an evaluation may change.
    pub assigned_variables: HashSet<String>,
    /// The text has syntax that a plain `sh` reads otherwise.
    pub needs_bash: bool,
    /// How often `((` turned out to be two parentheses, and was read again.
    retries: usize,
}

impl ParseFacts {
    /// Records a variable that is set as a side effect, as by `${a:=b}` or `{a}>b`.
    fn record_assignment(&mut self, name: &str) {
        self.evaluates_text = true;
        self.assigned_variables.insert(name.into());
    }
}

pub fn parse(source: &str, depth: usize, facts: &mut ParseFacts) -> Node {
    let mut parser = Parser::new(source, depth, facts);
    let node = parser.list();
    if parser.peek().is_some() || !parser.pending_heredocs.is_empty() {
        parser.fail();
    }
    node
}

struct Parser<'a> {
    source: &'a str,
    position: usize,
    depth: usize,
    facts: &'a mut ParseFacts,
    /// The here-documents that start on the next line.
    pending_heredocs: Vec<redirects::PendingHeredoc>,
    is_substitution: bool,
}

const CONTINUATION: &str = "\\\n";

fn ends_word(c: char) -> bool {
    matches!(c, ' ' | '\t' | '\n' | ';' | '&' | '|' | '(' | ')' | '<' | '>')
}

impl<'a> Parser<'a> {
    fn new(source: &'a str, depth: usize, facts: &'a mut ParseFacts) -> Self {
        Self { source, position: 0, depth, facts, pending_heredocs: Vec::new(), is_substitution: false }
    }

    fn fail(&mut self) {
        self.facts.is_ambiguous = true;
        self.position = self.source.len();
    }

    /// Limits the depth. All recursion in the parser passes through here.
    fn nested<T>(&mut self, read: impl FnOnce(&mut Self) -> T) -> T {
        if self.depth >= MAX_DEPTH {
            self.fail();
        }
        self.depth += 1;
        let result = read(self);
        self.depth -= 1;
        result
    }

    fn rest(&self) -> &'a str {
        &self.source[self.position..]
    }

    /// Iterates over the remaining text without line continuations, which may appear even inside an operator.
    fn lookahead(&self) -> impl Iterator<Item = char> + use<'a> {
        let mut rest = self.rest();
        std::iter::from_fn(move || {
            let mut chars = rest.trim_start_matches(CONTINUATION).chars();
            let next = chars.next();
            rest = chars.as_str();
            next
        })
    }

    fn peek(&mut self) -> Option<char> {
        while self.rest().starts_with(CONTINUATION) {
            self.position += CONTINUATION.len();
        }
        self.rest().chars().next()
    }

    fn take(&mut self) -> Option<char> {
        self.peek()?;
        self.take_raw()
    }

    fn take_raw(&mut self) -> Option<char> {
        self.rest().chars().next().inspect(|c| self.position += c.len_utf8())
    }

    fn next_is(&mut self, token: &str) -> bool {
        self.peek() == token.chars().next() && self.lookahead().take(token.len()).eq(token.chars())
    }

    fn eat(&mut self, token: &str) -> bool {
        let is_present = self.next_is(token);
        if is_present {
            self.skip(token.len());
        }
        is_present
    }

    fn skip(&mut self, count: usize) {
        (0..count).for_each(|_| _ = self.take());
    }

    fn next_is_keyword(&mut self, keyword: &str) -> bool {
        self.next_is(keyword) && self.lookahead().nth(keyword.len()).is_none_or(ends_word)
    }

    /// Consumes the keyword, if it comes next, and the blanks after it.
    fn keyword(&mut self, keyword: &str) -> bool {
        let is_present = self.next_is_keyword(keyword) && self.eat(keyword);
        if is_present {
            self.skip_blanks();
        }
        is_present
    }

    fn expect(&mut self, keyword: &str) {
        if !self.keyword(keyword) {
            self.fail();
        }
    }

    fn close_parenthesis(&mut self) {
        if !self.eat(")") {
            self.fail();
        }
    }

    /// Skips spaces, tabs and a comment.
    fn skip_blanks(&mut self) {
        while self.eat(" ") || self.eat("\t") {}
        if self.next_is("#") {
            self.position += self.rest().find('\n').unwrap_or(self.rest().len());
        }
    }

    fn skip_blank_lines(&mut self) {
        self.skip_blanks();
        while self.eat("\n") {
            self.read_heredocs();
            self.skip_blanks();
        }
    }
}
