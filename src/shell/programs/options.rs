//! Tells options from operands, as `getopt_long` does.
//!
//! A program's syntax is an option table. It lists the options that take a value, each with a mark after its name:
//!
//! | Mark | The option's value                    | Example     |
//! |------|---------------------------------------|-------------|
//! | `=`  | Text                                  | `-e=`       |
//! | `<`  | A file that is read                   | `--file<`   |
//! | `>`  | A file that is written                | `--output>` |
//! | `/`  | Any other path                        | `-C/`       |
//! | `?`  | Optional, and only in the same word   | `-i?`       |
//!
//! Any other option is a flag. A flag is listed, without a mark, if it may be abbreviated or is the start of another
//! option's name. The mark stays part of the name, so a lookup includes it too: `parsed.has("-e=")`.

use super::effect::Effect;
use super::list_contains;
use crate::shell::access::Access;
use crate::shell::tree::word::Word;

const MARKS: [char; 5] = ['=', '<', '>', '/', '?'];

pub enum Argument {
    Flag(String),
    /// An option's name as the option table has it, with its mark, and the option's value.
    Valued(&'static str, Word),
    Operand(Word),
}

pub struct Arguments<'a> {
    option_table: &'static str,
    /// The words that have not been looked at.
    pub rest: &'a [Word],
    /// The remaining options of a cluster such as `-abc`, in reverse order.
    cluster: Vec<Argument>,
    are_operands: bool,
}

impl<'a> Arguments<'a> {
    pub fn new(option_table: &'static str, words: &'a [Word]) -> Self {
        Self { option_table, rest: words, cluster: Vec::new(), are_operands: false }
    }

    /// Whether the next argument starts a word, and is not a later letter of a cluster such as `-abc`.
    pub fn is_between_words(&self) -> bool {
        self.cluster.is_empty()
    }

    /// Finds an option in the table. A long option may be abbreviated.
    fn find_option(&self, name: &str) -> Option<&'static str> {
        let candidates = self.option_table.split(' ').filter(|option| option.starts_with(name));
        candidates.min_by_key(|option| option.trim_end_matches(MARKS).len())
    }

    fn valued(&mut self, option: &'static str, attached: Option<Word>) -> Argument {
        let next_word = || if option.ends_with('?') { None } else { self.rest.split_off_first().cloned() };
        Argument::Valued(option, attached.or_else(next_word).unwrap_or_default())
    }

    fn long(&mut self, word: &Word) -> Argument {
        let (name, value) = word.assignment().map_or((word.text(), None), |(name, value)| (name, Some(value)));
        match self.find_option(&name) {
            Some(option) if option.ends_with(MARKS) => self.valued(option, value),
            Some(flag) => Argument::Flag(flag.into()),
            None => Argument::Flag(name),
        }
    }

    fn short(&mut self, word: &Word, letters: &str) {
        for (at, letter) in letters.chars().enumerate() {
            let name = format!("-{letter}");
            let Some(option) = self.find_option(&name).filter(|option| letter != '-' && option.ends_with(MARKS)) else {
                self.cluster.push(Argument::Flag(name));
                continue;
            };
            let valued = self.valued(option, Some(word.after(at + 2)).filter(|value| !value.text().is_empty()));
            self.cluster.push(valued);
            break;
        }
        self.cluster.reverse();
    }
}

impl Iterator for Arguments<'_> {
    type Item = Argument;

    fn next(&mut self) -> Option<Argument> {
        while self.cluster.is_empty() {
            let word = self.rest.split_off_first()?;
            match word.literal_prefix().strip_prefix('-').filter(|letters| !letters.is_empty() && !self.are_operands) {
                None => return Some(Argument::Operand(word.clone())),
                Some("-") if word.is_literal() => self.are_operands = true,
                Some(letters) if letters.starts_with('-') => return Some(self.long(word)),
                Some(letters) => self.short(word, letters),
            }
        }
        self.cluster.pop()
    }
}

/// What a program does with the value of an option, if that is a path.
pub fn access_of(option: &str) -> Option<Access> {
    match option.chars().next_back().filter(|_| option.len() > 2)? {
        '<' => Some(Access::read()),
        '>' => Some(Access::write()),
        '/' => Some(Access::default()),
        _ => None,
    }
}

/// All the arguments of a program that takes options anywhere among its operands.
#[derive(Default)]
pub struct Parsed {
    /// Names have their marks, and the value of a flag is empty.
    pub options: Vec<(String, Word)>,
    pub operands: Vec<Word>,
    /// For each operand, how many options come before it.
    pub options_before: Vec<usize>,
}

impl Parsed {
    pub fn new(option_table: &'static str, words: &[Word]) -> Self {
        let mut parsed = Self::default();
        let mut arguments = Arguments::new(option_table, words);
        while let Some(argument) = arguments.next() {
            match argument {
                Argument::Flag(name) => parsed.options.push((name, Word::default())),
                // These options of `jq` take a variable's name, and then the value.
                Argument::Valued(name @ ("--arg=" | "--argjson=" | "--slurpfile=" | "--rawfile="), _) => {
                    parsed.options.push((name.into(), arguments.rest.split_off_first().cloned().unwrap_or_default()));
                }
                Argument::Valued(name, value) => parsed.options.push((name.into(), value)),
                Argument::Operand(word) => {
                    parsed.operands.push(word);
                    parsed.options_before.push(parsed.options.len());
                }
            }
        }
        parsed
    }

    pub fn has(&self, names: &str) -> bool {
        self.values(names).next().is_some()
    }

    pub fn values(&self, names: &str) -> impl Iterator<Item = &Word> {
        self.options.iter().filter(move |(name, _)| list_contains(names, name)).map(|(_, value)| value)
    }

    pub fn option_paths(&self) -> Vec<Effect> {
        self.options.iter().filter_map(|(name, path)| Some(Effect::Opens(path.clone(), access_of(name)?))).collect()
    }
}
