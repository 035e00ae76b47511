//! Reads the expression of `find`, to tell which files its actions may get.

use super::list_contains;
use crate::shell::MAX_DEPTH;
use crate::shell::selection::{Filter, Selection, Test};
use crate::shell::tree::word::Word;

const TESTS_WITHOUT_VALUE: &str = "-empty -readable -writable -executable -nouser -nogroup -false -quit";
const OPTIONS: &str = "-depth -d -xdev -mount -noleaf -daystart -follow -true";
const MAX_WORDS: usize = 256;

pub fn selection(expression: &[Word]) -> Selection {
    let mut reader = Reader { rest: expression, has_action: false, max_depth: None };
    let test = if expression.len() <= MAX_WORDS { reader.alternatives(0) } else { None };
    // With `-depth`, which `-delete` implies, `-prune` does nothing.
    let has = |names| expression.iter().any(|word| list_contains(names, &word.text()));
    let filter = match test.filter(|_| reader.rest.is_empty() && !(has("-prune") && has("-depth -d -delete"))) {
        Some(test) if reader.has_action => Filter::Find(test),
        Some(test) => Filter::Find(Test::And(vec![test, Test::Select])),
        None => Filter::All,
    };
    Selection { max_depth: reader.max_depth, ..Selection::new(filter, "-not -name NAME") }
}

struct Reader<'a> {
    rest: &'a [Word],
    has_action: bool,
    max_depth: Option<usize>,
}

impl Reader<'_> {
    fn next_is(&self, names: &str) -> bool {
        self.rest.first().is_some_and(|word| list_contains(names, &word.text()))
    }

    fn eat(&mut self, names: &str) -> bool {
        let is_present = self.next_is(names);
        if is_present {
            self.rest = &self.rest[1..];
        }
        is_present
    }

    fn alternatives(&mut self, depth: usize) -> Option<Test> {
        let mut alternatives = Vec::new();
        loop {
            let mut tests = Vec::new();
            while !self.rest.is_empty() && !self.next_is("-o -or )") {
                self.eat("-a -and");
                tests.push(self.test(depth)?);
            }
            alternatives.push(Test::And(tests));
            if !self.eat("-o -or") {
                return Some(Test::Or(alternatives));
            }
        }
    }

    fn test(&mut self, depth: usize) -> Option<Test> {
        let name = self.rest.split_off_first().filter(|_| depth < MAX_DEPTH)?.text();
        Some(match &*name {
            "!" | "-not" => self.test(depth + 1)?.negated(),
            "(" => {
                let group = self.alternatives(depth + 1)?;
                if !self.eat(")") {
                    return None;
                }
                group
            }
            "-name" => Test::name(self.rest.split_off_first()?),
            "-iname" => Test::name(self.rest.split_off_first()?).ignoring_case(),
            "-path" | "-wholename" => Test::path(self.rest.split_off_first()?),
            "-ipath" => Test::path(self.rest.split_off_first()?).ignoring_case(),
            "-type" => match &*self.rest.split_off_first()?.text() {
                "d" => Test::IsFolder,
                // A link is no folder, and does not pass this test either.
                "f" => Test::And(vec![Test::IsFolder.negated(), Test::Unknown]),
                _ => Test::Unknown,
            },
            "-maxdepth" => {
                self.max_depth = self.rest.split_off_first()?.text().parse().ok();
                Test::True
            }
            "-prune" => Test::Prune,
            "-print" | "-print0" | "-delete" | "-ls" => {
                self.has_action = true;
                Test::Select
            }
            "-exec" | "-execdir" | "-ok" | "-okdir" => {
                self.has_action = true;
                let end = self.rest.iter().position(|word| list_contains("; +", &word.text()))?;
                self.rest = &self.rest[end + 1..];
                Test::And(vec![Test::Select, Test::Unknown])
            }
            _ if list_contains(OPTIONS, &name) => Test::True,
            _ if list_contains(TESTS_WITHOUT_VALUE, &name) => Test::Unknown,
            _ if name.starts_with('-') => {
                self.rest.split_off_first()?;
                Test::Unknown
            }
            _ => return None,
        })
    }
}
