//! Records the reads and writes of paths that cannot be resolved from the command's text.
//!
//! A word that stands for a list of files, such as `{}` in `find -exec` or `$(git ls-files)`, is recorded as a
//! recursive access to the folders that were listed. Any other unresolved path is recorded as an [`Uncertainty`], which
//! the permission check may turn into a question.

use super::Walker;
use crate::shell::access::{Access, Uncertainty};
use crate::shell::programs::effect::Listing;
use crate::shell::programs::output;
use crate::shell::selection::Selection;
use crate::shell::tree::word::{Atom, Value, Word};

impl Walker<'_> {
    /// Records that the command may read or write a file that the analysis cannot name, and why.
    pub(super) fn add_uncertainty(&mut self, access: &Access, uncertainty: &Uncertainty) {
        self.script.uncertainties.extend(access.operations().map(|operation| (operation, uncertainty.clone())));
    }

    /// Records as much as is known about a path that has an unresolved expansion.
    pub(super) fn record_unresolved_path(&mut self, word: &Word, access: &Access) {
        if access.operations().next().is_none() {
            return;
        }
        if let Some(listing) = self.word_to_listing(word) {
            if word.expansions().any(|expansion| matches!(expansion.value, Value::Variable(_))) {
                self.variable_path_operations.extend(access.operations());
            }
            return self.record_listed_files(&listing, access);
        }
        let name = word.file_name();
        if access.selection.is_some() || !access.sources.is_empty() {
            // The word may be a folder, so a recursive command or a copy can reach files of any name.
            self.add_uncertainty(access, &Uncertainty::any_name());
        } else if name.is_literal() && !name.text().contains("{}") {
            // In `$dir/.env`, the name alone is enough to match a rule such as `*.env`.
            let may_be_glob = false;
            self.record_path(&name.text(), may_be_glob, &access.clone().allowing_external());
            self.add_uncertainty(access, &Uncertainty::UnknownFolder);
        } else {
            // In `$name.log`, only the text after the last expansion is known.
            let known_ending = name.0.rsplit(|atom| matches!(atom, Atom::Expansion(_))).next().unwrap_or_default();
            self.add_uncertainty(access, &Uncertainty::with_ending_of(&Word(known_ending.into()).text()));
        }
    }

    /// Returns the files that a word stands for, if the whole word is `{}`, a substitution such as `$(git ls-files)`,
    /// or a variable that holds such a list.
    pub(super) fn word_to_listing(&self, word: &Word) -> Option<Listing> {
        let mut atoms = word.0.iter().filter(|atom| !matches!(atom, Atom::Quotes));
        let (Some(Atom::Expansion(expansion)), None) = (atoms.next(), atoms.next()) else { return None };
        match (&expansion.value, &*expansion.commands) {
            (Value::Found, _) => self.found_files.clone(),
            (Value::Variable(name), _) => {
                self.listing_variables.get(name).filter(|_| self.variables.is_opaque(name)).cloned()
            }
            (Value::Unknown, [command]) if !expansion.written.starts_with("${") => output::listing(command),
            _ => None,
        }
    }

    /// Remembers that a variable holds a list of files, as after `files=$(git ls-files)`.
    pub(super) fn bind_listing(&mut self, name: &str, listing: Option<Listing>) {
        let Some(listing) = listing else { return };
        self.variables.set_opaque(name);
        self.listing_variables.insert(name.into(), listing);
    }

    /// Records an access to every file that the listing may name, as a recursive access to each of its roots.
    fn record_listed_files(&mut self, listing: &Listing, access: &Access) {
        let takes_whole_folders = listing.has_folders && access.selection.is_some();
        let selection = Selection { takes_whole_folders, opens_links: true, ..(*listing.selection).clone() };
        let access = Access { sources: Vec::new(), ..access.clone() }.recursive(selection).allowing_external();
        for root in &listing.roots {
            match self.complete_values(root) {
                Some(paths) => paths.iter().for_each(|path| self.record_path(path, !root.is_literal(), &access)),
                None => self.add_uncertainty(&access, &Uncertainty::any_name()),
            }
        }
    }

    /// Records a write to `destination`, along with the sources, whose names decide which files are created.
    pub(super) fn record_copy(&mut self, destination: &Word, sources: &[Word], mut access: Access) {
        for source in sources {
            match self.complete_values(source).filter(|_| !source.is(&Value::Found)) {
                Some(paths) => access.sources.extend(paths),
                None => self.add_uncertainty(&access, &Uncertainty::any_name()),
            }
        }
        self.record_word(destination, &access);
    }

    /// Adds the uncertainties that only show once the whole command has been walked: a variable was reassigned after a
    /// path used it, or the working directory is unknown.
    pub(super) fn add_final_uncertainties(&mut self, is_folder_unknown: bool) {
        if !self.variables.are_used_values_reliable() {
            for operation in &self.variable_path_operations {
                self.script.uncertainties.insert((*operation, Uncertainty::any_name()));
            }
        }
        if !is_folder_unknown {
            return;
        }
        for path_access in self.script.paths.iter().filter(|path_access| !path_access.access.may_be_revision) {
            let uncertainty = match &path_access.access.selection {
                // A diff was checked for its whole worktree, and the unknown folder is nearly always in that worktree.
                Some(selection) if selection.is_git_diff() => continue,
                Some(_) => Uncertainty::any_name(),
                None if path_access.is_glob => Uncertainty::with_ending_of(&path_access.path),
                None => Uncertainty::UnknownFolder,
            };
            self.script
                .uncertainties
                .extend(path_access.access.operations().map(|operation| (operation, uncertainty.clone())));
        }
    }
}
