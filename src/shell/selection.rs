//! Describes which files under a folder a recursive command reaches. If in doubt, a file counts as reached.

use glob::{MatchOptions, Pattern};

use super::pathspecs::Pathspecs;
use super::tree::word::Word;

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Selection {
    pub filter: Filter,
    /// The filters of a pipeline, as in `find . | grep -v test`, which a file has to pass too.
    pub pipeline_tests: Vec<Test>,
    pub follows_links: bool,
    /// The links that are found are handed to a program, which opens what they lead to.
    pub opens_links: bool,
    pub max_depth: Option<usize>,
    /// Only the files that git tracks are reached.
    pub is_tracked_only: bool,
    pub skips_submodules: bool,
    /// Everything under a selected folder is reached too, as with `find -name dist | xargs rm -r`.
    pub takes_whole_folders: bool,
    /// The option that leaves a file out, with `NAME` for a pattern of its name.
    pub exclude_option: Option<&'static str>,
    /// The option that leaves a folder out, if that is a different one.
    pub exclude_folder_option: Option<&'static str>,
    /// An exclusion applies only to the operands that follow it, as with `tar`.
    pub needs_exclusions_first: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub enum Filter {
    #[default]
    All,
    /// An expression of `find`. The options of `grep`, `tar` and others are translated into one.
    Find(Test),
    Ripgrep(Ripgrep),
    /// The files whose changes git prints. They may lie anywhere in the worktree, and need not be on the disk.
    Changes(Pathspecs),
}

/// The options by which `rg` and `fd` choose files.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct Ripgrep {
    pub shows_hidden: bool,
    pub shows_ignored: bool,
    pub globs: Vec<String>,
    pub globs_ignore_case: bool,
    pub types: Vec<String>,
    pub excluded_types: Vec<String>,
}

/// A test on a directory entry, modelled on the expressions of `find`.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Test {
    Name {
        pattern: Pattern,
        ignores_case: bool,
    },
    Path {
        pattern: Pattern,
        ignores_case: bool,
    },
    IsFolder,
    Not(Box<Test>),
    And(Vec<Test>),
    Or(Vec<Test>),
    /// The command uses the entry. `Select`, `Prune` and `True` always pass.
    Select,
    /// The command stays out of the folder.
    Prune,
    True,
    Unknown,
}

pub struct Entry<'a> {
    /// The path as the command spells it: the folder that it was given, and the way down from there.
    pub path: &'a str,
    pub is_folder: bool,
}

#[derive(Default)]
pub struct Outcome {
    pub may_be_selected: bool,
    pub is_pruned: bool,
}

impl Selection {
    pub fn is_git_diff(&self) -> bool {
        matches!(self.filter, Filter::Changes(_))
    }

    pub fn new(filter: Filter, exclude_option: &'static str) -> Self {
        Self { filter, exclude_option: Some(exclude_option), ..Self::default() }
    }

    /// Everything but the entries, and the contents of the folders, that pass one of the tests.
    pub fn excluding(exclusions: Vec<Test>, exclude_option: &'static str) -> Self {
        let excluded = Test::And(vec![Test::Or(exclusions), Test::Prune]);
        Self::new(Filter::Find(Test::Or(vec![excluded, Test::Select])), exclude_option)
    }
}

impl Test {
    pub fn name(word: &Word) -> Self {
        pattern(word).map_or(Self::Unknown, |pattern| Self::Name { pattern, ignores_case: false })
    }

    pub fn path(word: &Word) -> Self {
        pattern(word).map_or(Self::Unknown, |pattern| Self::Path { pattern, ignores_case: false })
    }

    pub fn ignoring_case(self) -> Self {
        match self {
            Self::Name { pattern, .. } => Self::Name { pattern, ignores_case: true },
            Self::Path { pattern, .. } => Self::Path { pattern, ignores_case: true },
            test => test,
        }
    }

    pub fn negated(self) -> Self {
        Self::Not(Box::new(self))
    }

    /// Whether the test looks at more of an entry's path than its name.
    pub fn needs_path(&self) -> bool {
        match self {
            Self::Path { .. } => true,
            Self::Not(test) => test.needs_path(),
            Self::And(tests) | Self::Or(tests) => tests.iter().any(Self::needs_path),
            _ => false,
        }
    }

    pub fn may_pass(&self, entry: &Entry) -> bool {
        let is_certain = false;
        self.evaluate(entry, is_certain, &mut Outcome::default()) != Some(false)
    }

    pub fn apply(&self, entry: &Entry) -> Outcome {
        let mut outcome = Outcome::default();
        let is_certain = true;
        self.evaluate(entry, is_certain, &mut outcome);
        outcome
    }

    /// Gives `None` if the result is unknown. `is_certain` says whether the command surely gets as far as this test.
    fn evaluate(&self, entry: &Entry, is_certain: bool, outcome: &mut Outcome) -> Option<bool> {
        let options = |ignores_case: &bool| MatchOptions { case_sensitive: !ignores_case, ..MatchOptions::new() };
        match self {
            Self::Name { pattern, ignores_case } => {
                let name = entry.path.trim_end_matches('/').rsplit('/').next().unwrap_or_default();
                Some(pattern.matches_with(name, options(ignores_case)))
            }
            Self::Path { pattern, ignores_case } => Some(pattern.matches_with(entry.path, options(ignores_case))),
            Self::IsFolder => Some(entry.is_folder),
            Self::Not(test) => test.evaluate(entry, is_certain, outcome).map(|result| !result),
            Self::And(tests) | Self::Or(tests) => {
                // One true operand decides an `Or`, and one false operand decides an `And`.
                let deciding_result = matches!(self, Self::Or(_));
                let mut is_known = true;
                for test in tests {
                    match test.evaluate(entry, is_certain && is_known, outcome) {
                        Some(result) if result == deciding_result => return Some(deciding_result),
                        Some(_) => {}
                        None => is_known = false,
                    }
                }
                is_known.then_some(!deciding_result)
            }
            Self::Select => {
                outcome.may_be_selected = true;
                Some(true)
            }
            Self::Prune => {
                outcome.is_pruned |= is_certain;
                Some(true)
            }
            Self::True => Some(true),
            Self::Unknown => None,
        }
    }
}

/// `None` for a pattern that has an expansion, that programs read in different ways, or that would be slow to match.
fn pattern(word: &Word) -> Option<Pattern> {
    const MAX_BYTES: usize = 256;
    let text = word.text();
    let is_portable = !text.contains('\\') && !text.contains("[^") && !text.contains("[:") && !text.contains("**");
    if word.expansions().next().is_some() || !is_portable || text.len() > MAX_BYTES {
        return None;
    }
    Pattern::new(&text).ok()
}
