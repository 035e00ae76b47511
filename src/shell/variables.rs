//! Tracks the values that a command assigns to its variables, in order to resolve paths that use them.
//!
//! A value is valid from an assignment that certainly runs to the end of that block. If the variable may be reassigned,
//! every path that used it becomes unreliable.

use std::collections::HashSet;
use std::path::Path;

use super::Budget;
use super::programs::list_contains;
use super::tree::word::{Atom, Expansion, Value, Word};

const MAX_BOUND: usize = 64;
const MAX_SPELLINGS: usize = 256;
const MAX_VALUE_BYTES: usize = 4 << 10;
/// The shell itself sets or uses these variables.
const SHELL_VARIABLES: &str = "HOME PWD OLDPWD CDPATH IFS RANDOM DIRSTACK REPLY _";

#[derive(Default)]
pub struct Variables {
    /// Each variable that is surely set here, with its possible values. The innermost block comes last.
    pub bound: Vec<(String, Vec<String>)>,
    used_names: HashSet<String>,
    changed_names: HashSet<String>,
    any_changed: bool,
}

impl Variables {
    /// Notes that a variable may get an unknown value at any time, so that none of its values can be trusted.
    pub fn mark_changed(&mut self, name: &str) {
        self.changed_names.insert(name.into());
    }

    /// `is_deferred` is true inside a function or a trap, which may run at any later time.
    pub fn set(&mut self, name: &str, values: Option<Vec<String>>, is_deferred: bool) {
        let is_shell_variable = list_contains(SHELL_VARIABLES, name);
        if is_deferred || is_shell_variable || self.values(name).is_some() {
            self.changed_names.insert(name.into());
        }
        let is_usable = |value: &String| value.len() <= MAX_VALUE_BYTES && !value.is_empty() && !value.starts_with('-');
        let values =
            values.filter(|values| (1..=MAX_SPELLINGS).contains(&values.len()) && values.iter().all(is_usable));
        if let Some(values) = values.filter(|_| !is_shell_variable && self.bound.len() < MAX_BOUND) {
            self.bound.push((name.into(), values));
        }
    }

    /// Marks a variable whose value is tracked elsewhere, such as a list of files. The mark ends with the block.
    pub fn set_opaque(&mut self, name: &str) {
        if !list_contains(SHELL_VARIABLES, name) && self.bound.len() < MAX_BOUND {
            self.bound.push((name.into(), Vec::new()));
        }
    }

    pub fn is_opaque(&self, name: &str) -> bool {
        self.values(name).is_some_and(Vec::is_empty)
    }

    /// Records an assignment to a variable whose name is unknown.
    pub fn mark_all_changed(&mut self) {
        self.any_changed = true;
    }

    /// Records that a path depends on this variable.
    pub fn mark_used(&mut self, name: &str) {
        self.used_names.insert(name.into());
    }

    /// Whether every variable that a path depends on has kept its value.
    pub fn are_used_values_reliable(&self) -> bool {
        self.used_names.iter().all(|name| !self.changed_names.contains(name) && (!self.any_changed || name == "CDPATH"))
    }

    fn values(&self, name: &str) -> Option<&Vec<String>> {
        self.bound.iter().rfind(|(bound, _)| bound == name).map(|(_, values)| values)
    }

    /// Returns a word's possible values, and whether they are complete or only prefixes. `None` if over budget.
    pub fn spell(&mut self, word: &Word, home: &Path, budget: &mut Budget) -> Option<(Vec<String>, bool)> {
        let (start, atoms, is_certain) = self.tilde(&word.0, home);
        let mut texts = vec![start];
        for atom in atoms {
            budget.spend(texts.len())?;
            let Atom::Expansion(expansion) = atom else {
                texts.iter_mut().for_each(|text| text.extend(atom.char()));
                continue;
            };
            let values = self.expand(expansion, texts[0].is_empty(), home);
            budget.spend(size(&values))?;
            let may_split = expansion.splits && values.iter().any(|value| value.contains(char::is_whitespace));
            if may_split || !(1..=MAX_SPELLINGS).contains(&(values.len() * texts.len())) {
                return Some((texts, false));
            }
            budget.spend(size(&texts) * values.len() + size(&values) * texts.len())?;
            texts = texts.iter().flat_map(|text| values.iter().map(move |value| format!("{text}{value}"))).collect();
        }
        Some((texts, is_certain))
    }

    /// The folder that a leading `~` stands for, the atoms after it, and whether that folder is certain.
    fn tilde<'a>(&mut self, atoms: &'a [Atom], home: &Path) -> (String, &'a [Atom], bool) {
        let (prefix, rest) = atoms.split_at(atoms.iter().position(|atom| atom.is_bare('/')).unwrap_or(atoms.len()));
        if !prefix.first().is_some_and(|atom| atom.is_bare('~'))
            || !prefix.iter().all(|prefix_atom| matches!(prefix_atom, Atom::Bare(_)))
        {
            return (String::new(), atoms, true);
        }
        let user = Word(prefix[1..].into()).text();
        self.mark_used(if user == "+" { "PWD" } else { "HOME" });
        match &*user {
            "" => (home.to_string_lossy().into(), rest, true),
            "+" => (".".into(), rest, true),
            _ => (home.with_file_name(user).to_string_lossy().into(), rest, false),
        }
    }

    /// Returns the possible values of an expansion, or none if they are unknown.
    fn expand(&mut self, expansion: &Expansion, is_first: bool, home: &Path) -> Vec<String> {
        let name = match &expansion.value {
            Value::Variable(name) => name,
            Value::Number => return vec!["0".into()],
            Value::Pipe => return vec!["/dev/fd/63".into()],
            // A found file stands in as `.`, which is the worst case for a `..` that follows it.
            Value::Found => return vec![".".into()],
            Value::Unknown => return Vec::new(),
        };
        self.mark_used(name);
        if expansion.splits {
            self.mark_used("IFS");
        }
        match &**name {
            "HOME" => vec![home.to_string_lossy().into()],
            "PWD" if is_first => vec!["./".into()],
            "RANDOM" => vec!["0".into()],
            _ => self.values(name).cloned().unwrap_or_default(),
        }
    }
}

fn size(texts: &[String]) -> usize {
    texts.iter().map(String::len).sum()
}
