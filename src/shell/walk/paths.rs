//! Records the paths that a command opens, and the folders that it changes to.

use std::mem::replace;
use std::path::Path;

use super::Walker;
use crate::config::wildcard::Subject;
use crate::files::path::absolute;
use crate::shell::access::Access;
use crate::shell::folders::Folders;
use crate::shell::globs::{GLOB, glob_to_wildcard};
use crate::shell::programs::files::is_stream;
use crate::shell::tree::word::{Atom, Value, Word};
use crate::shell::tree::{Redirect, Target};
use crate::shell::{PathAccess, windows};

impl Walker<'_> {
    /// Records a redirection, and returns whether it opens a file. `2>&1` and `>/dev/null` do not.
    pub(super) fn redirect(&mut self, redirect: &Redirect) -> bool {
        let Target::File(word) = &redirect.target else { return false };
        let access = Access { reads: redirect.reads, writes: redirect.writes, ..Access::default() };
        let mut opens_a_file = false;
        for path in self.expand_braces(std::slice::from_ref(word)) {
            if self.record_word(&path, &access) {
                opens_a_file = true;
            }
        }
        opens_a_file
    }

    /// Records a path, and returns whether it may be a real file rather than a stream.
    pub(super) fn record_word(&mut self, word: &Word, access: &Access) -> bool {
        // The file lies under a folder that `find` was given.
        if word.is(&Value::Found) {
            self.record_unresolved_path(word, access);
            return true;
        }
        let (paths, are_complete) = self.spellings(word);
        self.has_unresolved_path |= !are_complete && !access.may_be_outside;
        // In the text that `find` or `xargs` gives to a shell, `{}` has been replaced.
        let has_placeholder = word.expansions().any(|expansion| expansion.value == Value::Found)
            || self.script.unreadable && word.text().contains("{}");
        let mut access = access.clone();
        if !are_complete || has_placeholder {
            self.record_unresolved_path(word, &access);
            // Only the start of the path is known, so that start counts as looked up, and not as read or written.
            access = Access { may_be_outside: access.may_be_outside, ..Access::default() };
        } else if word.expansions().next().is_some() {
            self.variable_path_operations.extend(access.operations());
        }
        let mut files = paths.iter().filter(|path| !(are_complete && is_stream(path))).peekable();
        let is_file = files.peek().is_some();
        for path in files.filter(|path| !path.is_empty()) {
            self.record_path(path, word.is_glob() || !word.is_literal(), &access);
        }
        is_file
    }

    /// Records a resolved path once for each possible working directory.
    pub(super) fn record_path(&mut self, path: &str, may_be_glob: bool, access: &Access) {
        let is_glob = may_be_glob && path.contains(GLOB);
        // In some shells a glob such as `.*` matches `..`.
        let may_match_parent = |name: &str| {
            name.starts_with('.') && name.contains(GLOB) && glob_to_wildcard(name).matches(&Subject::new(".."))
        };
        self.script.has_unknown_paths |= is_glob && path.rsplit('/').skip(1).any(may_match_parent);
        let is_absolute = Path::new(path).has_root();
        if !is_absolute {
            self.script.has_unknown_paths |= self.working_dirs.may_be_elsewhere;
            self.has_deferred_paths |= self.is_deferred;
        }
        let start = [self.context.directory.into()];
        for from in
            if is_absolute || self.working_dirs.known.is_empty() { &start } else { &self.working_dirs.known[..] }
        {
            let cost = path.len() + from.as_os_str().len() / 8 + access.sources.iter().map(String::len).sum::<usize>();
            if self.budget.spend(cost).is_some() {
                let path_access =
                    PathAccess { from: from.to_path_buf(), path: path.into(), is_glob, access: access.clone() };
                self.script.paths.insert(path_access);
            }
        }
    }

    /// Returns the paths that a word may stand for, and whether they are complete or only prefixes.
    fn spellings(&mut self, word: &Word) -> (Vec<String>, bool) {
        if !self.context.is_windows {
            return self.spell(word);
        }
        let (mut paths, are_complete) = self.spell(&windows::with_slashes(word));
        if windows::is_ambiguous(word) {
            paths.extend(self.spell(word).0);
        }
        let are_complete = are_complete && !paths.iter().any(|path| windows::has_variable(path));
        (paths.iter().map(|path| windows::with_drive(path)).collect(), are_complete)
    }

    fn spell(&mut self, word: &Word) -> (Vec<String>, bool) {
        self.variables.spell(word, self.context.home, &mut self.budget).unwrap_or_default()
    }

    /// Returns a word's complete values, or `None` if they are unknown or depend on the current directory.
    pub(super) fn complete_values(&mut self, word: &Word) -> Option<Vec<String>> {
        let (texts, are_complete) = self.spellings(word);
        let is_pwd = |value: &Value| *value == Value::Variable("PWD".into());
        let depends_on_folder =
            word.expansions().any(|expansion| is_pwd(&expansion.value)) || word.literal_prefix().starts_with("~+");
        (are_complete && !depends_on_folder).then_some(texts)
    }

    /// Applies `cd`, `pushd` or `popd`. Returns the possible directories if it fails.
    pub(super) fn change_folder(&mut self, program: &str, arguments: &[Word]) -> Folders {
        let before = self.working_dirs.clone();
        let is_option = |word: &&Word| word.literal_prefix().starts_with(['-', '+']) && word.text() != "-";
        let (options, operands) = arguments.split_at(arguments.iter().take_while(is_option).count());
        let home = Word(vec![Atom::Bare('~')]);
        let destination = match operands.first() {
            None if program == "cd" || program == "chdir" => Some(&home),
            operand => operand,
        };
        match destination {
            Some(folder) if folder.text() != "-" && program != "popd" => self.enter(folder),
            // `cd -` and `popd` return to some earlier directory.
            _ => {
                self.variables.mark_used("OLDPWD");
                self.variables.mark_used("DIRSTACK");
                self.script.has_unknown_paths |= !self.has_changed_folder;
                self.has_deferred_paths |= self.is_deferred;
                self.working_dirs.add(&self.visited_dirs);
            }
        }
        let is_plain = options.iter().all(|word| word.text() == "--") && operands.len() < 2;
        if !is_plain {
            self.working_dirs.add(&before);
        }
        let cannot_fail = is_plain
            && !self.may_have_removed_folder
            && self.working_dirs.known.iter().all(|folder| (self.context.is_folder)(folder));
        if cannot_fail && !operands.is_empty() && !self.working_dirs.may_be_elsewhere {
            Folders::default()
        } else {
            before
        }
    }

    /// Changes the possible working directories to `folder`.
    pub(super) fn enter(&mut self, folder: &Word) {
        self.record_word(folder, &Access::default());
        let (paths, are_complete) = self.spellings(folder);
        let is_found = folder.is(&Value::Found);
        let is_known = are_complete && !is_found && !paths.iter().any(|path| path.contains(GLOB));
        if paths.iter().any(|path| !path.starts_with(['/', '.'])) && !is_found {
            self.variables.mark_used("CDPATH");
            self.script.has_unknown_paths |= (self.context.has_variable)("CDPATH");
        }
        let stays_unknown = self.working_dirs.may_be_elsewhere && !paths.iter().all(|path| Path::new(path).has_root());
        let before = replace(
            &mut self.working_dirs,
            Folders { known: Vec::new(), may_be_elsewhere: stays_unknown || !is_known },
        );
        for from in &before.known {
            for path in &paths {
                if self.budget.spend(path.len() + from.as_os_str().len()).is_some() {
                    self.working_dirs.insert(absolute(from, path).into());
                }
            }
        }
        self.has_changed_folder = true;
        self.has_deferred_paths |= self.is_deferred;
        self.visited_dirs.add(&self.working_dirs);
    }
}
