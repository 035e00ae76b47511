//! Parses redirections, and the here-documents that follow their line.

use std::cell::OnceCell;
use std::rc::Rc;

use super::Parser;
use crate::shell::tree::word::{Atom, Word, is_name_char, is_number};
use crate::shell::tree::{Document, Redirect, Target};

/// The longest operators come first, so that `<<` is not read as `<`.
const OPERATORS: [&str; 12] = ["<<<", "<<-", "&>>", "<<", ">>", "<>", ">|", "<&", ">&", "&>", "<", ">"];

pub struct PendingHeredoc {
    marker: String,
    is_quoted: bool,
    strips_tabs: bool,
    document: Rc<OnceCell<Document>>,
}

impl Parser<'_> {
    pub(super) fn redirect(&mut self) -> Option<Redirect> {
        let start = self.position;
        let descriptor = self.descriptor();
        let operator = if self.next_is_process_substitution() {
            None
        } else {
            OPERATORS.into_iter().find(|token| self.eat(token))
        };
        let Some(operator) = operator else {
            self.position = start;
            return None;
        };
        self.facts.needs_bash |= operator.starts_with('&') || descriptor.len() > 1;
        if descriptor.starts_with('{') {
            self.facts.record_assignment(descriptor.trim_matches(['{', '}']));
        }
        self.skip_blanks();
        let target = self.target(operator);
        let is_stdin = operator.starts_with('<') && descriptor.is_empty() || descriptor.parse() == Ok(0);
        let text = self.source[start..self.position].into();
        Some(Redirect { text, is_stdin, reads: operator.starts_with('<'), writes: operator.contains('>'), target })
    }

    /// The `2` of `2>`, or the `{name}` of `{name}>`.
    fn descriptor(&mut self) -> String {
        let length = match self.peek() {
            Some('{') => match self.lookahead().skip(1).take_while(|c| is_name_char(*c)).count() {
                name if name > 0 && self.lookahead().nth(name + 1) == Some('}') => name + 2,
                _ => 0,
            },
            _ => self.lookahead().take_while(char::is_ascii_digit).count(),
        };
        let is_descriptor = matches!(self.lookahead().nth(length), Some('<' | '>'));
        if !is_descriptor {
            return String::new();
        }
        (0..length).filter_map(|_| self.take()).collect()
    }

    fn target(&mut self, operator: &str) -> Target {
        let duplicates = operator.ends_with('&');
        // The dash is a token of its own: `>&-ls` runs `ls`.
        if duplicates && self.eat("-") {
            return Target::Descriptor;
        }
        let word = self.word().unwrap_or_else(|| {
            self.fail();
            Word::default()
        });
        match operator {
            "<<<" => Target::Text(word),
            "<<" | "<<-" => {
                self.facts.is_ambiguous |= word.expansions().next().is_some();
                let is_quoted =
                    word.0.iter().any(|atom| matches!(atom, Atom::Quoted(_) | Atom::Escaped(_) | Atom::Quotes));
                let marker = word.text();
                let strips_tabs = operator == "<<-";
                let document = Rc::default();
                self.pending_heredocs.push(PendingHeredoc {
                    marker,
                    is_quoted,
                    strips_tabs,
                    document: Rc::clone(&document),
                });
                Target::Document(document)
            }
            _ if operator == "<&" || duplicates && is_number(word.text().trim_end_matches('-')) => {
                self.facts.is_ambiguous |= word.expansions().any(|expansion| !expansion.commands.is_empty());
                Target::Descriptor
            }
            _ => {
                // Bash expands the name after `>&` twice.
                self.facts.is_ambiguous |= duplicates && word.0.iter().filter_map(Atom::char).any(is_special);
                Target::File(word)
            }
        }
    }

    pub(super) fn read_heredocs(&mut self) {
        for pending in std::mem::take(&mut self.pending_heredocs) {
            let start = self.position;
            let lines = self.lines_until(&pending);
            let body = match pending.is_quoted {
                true => Word::literal(&lines),
                false => Parser::new(&lines, self.depth, self.facts).heredoc_body(),
            };
            self.facts.has_quoted_code |= body.has_quoted_code("[");
            let text = self.source[start..self.position].trim_end_matches('\n').into();
            pending.document.get_or_init(|| Document { text, body });
        }
    }

    fn lines_until(&mut self, PendingHeredoc { marker, is_quoted, strips_tabs, .. }: &PendingHeredoc) -> String {
        let mut lines = String::new();
        while !self.rest().is_empty() {
            let full_line = self.line(!is_quoted);
            let line = if *strips_tabs { full_line.trim_start_matches('\t') } else { &full_line };
            if line == marker || full_line == *marker {
                return lines;
            }
            // Within `$( )`, bash also ends a document at such a line.
            let may_end = self.is_substitution && line.strip_prefix(&**marker).is_some_and(|rest| rest.contains(')'));
            self.facts.is_ambiguous |= may_end;
            lines.extend([line, "\n"]);
        }
        self.fail();
        lines
    }

    fn line(&mut self, can_continue: bool) -> String {
        let mut line = String::new();
        while let Some(c) = if can_continue { self.take() } else { self.take_raw() }.filter(|c| *c != '\n') {
            line.push(c);
            if can_continue && c == '\\' {
                line.extend(self.take_raw());
            }
        }
        line
    }
}

fn is_special(c: char) -> bool {
    "$`'\"\\(~".contains(c)
}
