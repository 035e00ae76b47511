//! Parses lists, pipelines, compound commands and simple commands.

use super::{Parser, ends_word};
use crate::shell::programs::list_contains;
use crate::shell::tree::word::{Atom, Value, Word};
use crate::shell::tree::{After, Node, Simple};

const CLOSERS: [&str; 8] = ["}", "then", "elif", "else", "fi", "do", "done", "esac"];
const OPENERS: [&str; 8] = ["{", "[[", "if", "while", "until", "for", "select", "case"];
const EVALUATING_TESTS: &str = "-eq -ne -lt -le -gt -ge -v";

impl Parser<'_> {
    /// Parses commands up to the token that closes the list.
    pub(super) fn list(&mut self) -> Node {
        let mut nodes = Vec::new();
        loop {
            self.skip_blank_lines();
            if self.next_is_closer() {
                break;
            }
            let node = self.chain();
            let is_background = self.eat("&");
            nodes.push(if is_background { Node::Subshell(node.into()) } else { node });
            if !(is_background || self.next_is("\n") || !self.next_is_closer() && self.eat(";")) {
                break;
            }
        }
        Node::Sequence(nodes)
    }

    fn next_is_closer(&mut self) -> bool {
        self.peek().is_none()
            || [")", ";;", ";&"].iter().any(|token| self.next_is(token))
            || CLOSERS.iter().any(|keyword| self.next_is_keyword(keyword))
    }

    fn list_until(&mut self, keyword: &str) -> Node {
        let list = self.list();
        self.expect(keyword);
        list
    }

    fn chain(&mut self) -> Node {
        let first = self.pipeline();
        let mut rest = Vec::new();
        loop {
            let after = match () {
                () if self.eat("&&") => After::Success,
                () if self.eat("||") => After::Failure,
                () if rest.is_empty() => return first,
                () => return Node::Chain(first.into(), rest),
            };
            self.skip_blank_lines();
            rest.push((after, self.pipeline()));
        }
    }

    fn pipeline(&mut self) -> Node {
        let mut is_negated = false;
        loop {
            if self.keyword("!") {
                is_negated = true;
            } else if !self.time() {
                break;
            }
        }
        let mut stages = vec![self.command()];
        while !self.next_is("||") && (self.eat("|&") || self.eat("|")) {
            self.skip_blank_lines();
            stages.push(self.command());
        }
        let node = if stages.len() == 1 { stages.remove(0) } else { Node::Pipeline(stages) };
        if is_negated { Node::Maybe(node.into()) } else { node }
    }

    /// Skips the keyword `time`. With an option other than `-p`, the word names the `time` program instead.
    fn time(&mut self) -> bool {
        let start = self.position;
        if self.keyword("time") {
            self.keyword("-p");
            if self.keyword("--") || !self.next_is("-") {
                return true;
            }
        }
        self.position = start;
        false
    }

    fn command(&mut self) -> Node {
        self.nested(|parser| {
            let Some(node) = parser.compound() else { return parser.simple() };
            let redirects: Vec<_> = std::iter::from_fn(|| {
                parser.skip_blanks();
                parser.redirect()
            })
            .collect();
            if redirects.is_empty() { node } else { Node::Redirected(node.into(), redirects) }
        })
    }

    fn compound(&mut self) -> Option<Node> {
        if let Some(commands) = self.arithmetic() {
            self.facts.needs_bash = true;
            return Some(Node::Subshell(Node::Sequence(commands).into()));
        }
        Some(match () {
            () if self.eat("(") => {
                let list = self.list();
                self.close_parenthesis();
                Node::Subshell(list.into())
            }
            () if self.keyword("{") => self.list_until("}"),
            () if self.keyword("[[") => self.test(),
            () if self.keyword("if") => self.branches(),
            () if self.keyword("case") => self.cases(),
            () if self.keyword("for") || self.keyword("select") => self.for_loop(),
            () if self.keyword("while") || self.keyword("until") => {
                let condition = self.list();
                Node::Loop(Node::Sequence(vec![condition, Node::Maybe(self.loop_body().into())]).into())
            }
            () if self.keyword("function") => {
                let name = self.required_word();
                self.empty_parentheses();
                self.function(&name)
            }
            () if self.keyword("coproc") => self.coprocess(),
            () => return None,
        })
    }

    fn next_is_compound(&mut self) -> bool {
        self.next_is("(") || OPENERS.iter().any(|keyword| self.next_is_keyword(keyword))
    }

    fn branches(&mut self) -> Node {
        let mut nodes = vec![self.list_until("then"), Node::Maybe(self.list().into())];
        while self.keyword("elif") {
            nodes.extend([self.list_until("then"), self.list()].map(|list| Node::Maybe(list.into())));
        }
        if self.keyword("else") {
            nodes.push(Node::Maybe(self.list().into()));
        }
        self.expect("fi");
        Node::Sequence(nodes)
    }

    fn cases(&mut self) -> Node {
        let mut nodes = vec![Node::Words(vec![self.required_word()])];
        self.skip_blank_lines();
        self.expect("in");
        loop {
            self.skip_blank_lines();
            if self.next_is_closer() {
                break;
            }
            self.eat("(");
            let mut patterns = vec![self.required_word()];
            while self.eat("|") {
                patterns.push(self.required_word());
            }
            self.close_parenthesis();
            nodes.extend([Node::Words(patterns), Node::Maybe(self.list().into())]);
            if !(self.eat(";;&") || self.eat(";;") || self.eat(";&")) {
                break;
            }
        }
        self.expect("esac");
        Node::Sequence(nodes)
    }

    fn for_loop(&mut self) -> Node {
        if let Some(mut nodes) = self.arithmetic() {
            nodes.push(self.loop_body());
            return Node::Loop(Node::Sequence(nodes).into());
        }
        let variable = self.required_word().text();
        self.skip_blank_lines();
        let values = if self.keyword("in") {
            std::iter::from_fn(|| self.next_word()).collect()
        } else {
            vec![Word(vec![Atom::many_words(Value::Unknown, "$@")])]
        };
        Node::For { variable, values, body: self.loop_body().into() }
    }

    fn loop_body(&mut self) -> Node {
        self.skip_blanks();
        self.eat(";");
        self.skip_blank_lines();
        if self.keyword("{") {
            return self.list_until("}");
        }
        self.expect("do");
        self.list_until("done")
    }

    /// The inside of `[[ ]]`, where operators neither end a command nor redirect it.
    fn test(&mut self) -> Node {
        self.facts.needs_bash = true;
        let mut words = Vec::new();
        while !self.keyword("]]") {
            // Inside a pattern's parentheses, `#` does not start a comment and a newline does not start a
            // here-document. Those cases are not modelled, so parsing fails.
            if matches!(self.peek(), None | Some('#' | ';')) || self.next_is("\n") && !self.pending_heredocs.is_empty()
            {
                self.fail();
                break;
            }
            match self.word() {
                Some(word) => words.push(word),
                None => self.skip(1),
            }
        }
        if words.iter().any(|word| list_contains(EVALUATING_TESTS, &word.text())) {
            self.facts.evaluates_text = true;
            self.facts.is_ambiguous |= words.iter().any(Word::may_set_path_variable);
            self.facts.assigned_variables.extend(words.iter().flat_map(Word::arithmetic_targets));
        }
        Node::Words(words)
    }

    fn empty_parentheses(&mut self) -> bool {
        let is_present = self.next_is("(") && self.lookahead().skip(1).find(|c| !matches!(c, ' ' | '\t')) == Some(')');
        while is_present && self.take() != Some(')') {}
        is_present
    }

    fn function(&mut self, name: &Word) -> Node {
        self.skip_blank_lines();
        Node::Function { name: name.text(), body: self.command().into() }
    }

    /// Parses what follows `coproc`. Its first word is a name only if a compound command follows.
    fn coprocess(&mut self) -> Node {
        let start = self.position;
        if !self.next_is_compound() {
            let name = self.name();
            let is_whole = self.peek().is_some_and(ends_word);
            self.skip_blanks();
            if is_whole && self.next_is_compound() {
                self.facts.record_assignment(&name);
            } else {
                self.position = start;
            }
        }
        Node::Subshell(self.command().into())
    }

    fn simple(&mut self) -> Node {
        let start = self.position;
        let mut end = self.position;
        let mut simple = Simple::default();
        loop {
            let from = self.position;
            if let Some(redirect) = self.redirect() {
                simple.redirects.push(redirect);
            } else if let Some((word, assigns)) = self.word_or_assignment(simple.words.is_empty()) {
                if assigns && simple.words.is_empty() {
                    simple.assignments.push(word);
                } else {
                    simple.words.push(word);
                    simple.spans.push(from - start..self.position - start);
                }
            } else {
                break;
            }
            end = self.position;
            self.skip_blanks();
        }
        if end == start {
            self.fail();
        }
        if let ([name], [], []) = (&*simple.words, &*simple.assignments, &*simple.redirects)
            && self.empty_parentheses()
        {
            return self.function(name);
        }
        Node::Simple(Simple { text: self.source[start..end].into(), ..simple })
    }
}
