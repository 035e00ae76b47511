//! Records reads and writes of paths that are not literal, such as the output of `find`.

use super::Walker;
use crate::shell::access::{Access, Doubt};
use crate::shell::programs::effect::Listing;
use crate::shell::programs::output;
use crate::shell::selection::Selection;
use crate::shell::tree::word::{Atom, Value, Word};

impl Walker<'_> {
    /// Records that the command may read or write a file that the analysis cannot name, and why.
    pub(super) fn add_doubt(&mut self, access: &Access, doubt: &Doubt) {
        self.script.doubts.extend(access.operations().map(|operation| (operation, doubt.clone())));
    }

    /// Notes what can be said of a path whose text is not known in full.
    pub(super) fn open_unresolved(&mut self, word: &Word, access: &Access) {
        if access.operations().next().is_none() {
            return;
        }
        if let Some(listing) = self.listing_in(word) {
            if word.expansions().any(|expansion| matches!(expansion.value, Value::Variable(_))) {
                self.operations_through_variables.extend(access.operations());
            }
            return self.open_listed(&listing, access);
        }
        let name = word.file_name();
        if access.selection.is_some() || !access.sources.is_empty() {
            self.add_doubt(access, &Doubt::any_name());
        } else if name.is_literal() && !name.text().contains("{}") {
            let may_be_glob = false;
            self.note(&name.text(), may_be_glob, &access.clone().anywhere());
            self.add_doubt(access, &Doubt::Folder);
        } else {
            let known_ending = name.0.rsplit(|atom| matches!(atom, Atom::Expansion(_))).next().unwrap_or_default();
            self.add_doubt(access, &Doubt::ending_of(&Word(known_ending.into()).text()));
        }
    }

    /// The files that a word stands for: `{}`, `$(git ls-files)`, or a variable that holds such a list.
    pub(super) fn listing_in(&self, word: &Word) -> Option<Listing> {
        let mut atoms = word.0.iter().filter(|atom| !matches!(atom, Atom::Quotes));
        let (Some(Atom::Expansion(expansion)), None) = (atoms.next(), atoms.next()) else { return None };
        match (&expansion.value, &*expansion.commands) {
            (Value::Found, _) => self.found_files.clone(),
            (Value::Variable(name), _) => {
                self.listed_variables.get(name).filter(|_| self.variables.is_opaque(name)).cloned()
            }
            (Value::Unknown, [command]) if !expansion.written.starts_with("${") => output::listing(command),
            _ => None,
        }
    }

    pub(super) fn set_listed(&mut self, name: &str, listing: Option<Listing>) {
        let Some(listing) = listing else { return };
        self.variables.set_opaque(name);
        self.listed_variables.insert(name.into(), listing);
    }

    fn open_listed(&mut self, listing: &Listing, access: &Access) {
        let takes_whole_folders = listing.has_folders && access.selection.is_some();
        let selection = Selection { takes_whole_folders, opens_links: true, ..(*listing.selection).clone() };
        let access = Access { sources: Vec::new(), ..access.clone() }.within(selection).anywhere();
        for root in &listing.roots {
            match self.complete_values(root) {
                Some(paths) => paths.iter().for_each(|path| self.note(path, !root.is_literal(), &access)),
                None => self.add_doubt(&access, &Doubt::any_name()),
            }
        }
    }

    pub(super) fn copy_to(&mut self, destination: &Word, sources: &[Word], mut access: Access) {
        for source in sources {
            match self.complete_values(source).filter(|_| !source.is(&Value::Found)) {
                Some(paths) => access.sources.extend(paths),
                None => self.add_doubt(&access, &Doubt::any_name()),
            }
        }
        self.open(destination, &access);
    }

    /// Adds the doubts that are known only once the whole command has been walked.
    pub(super) fn add_final_doubts(&mut self, is_folder_unknown: bool) {
        if !self.variables.were_reliable() {
            self.script
                .doubts
                .extend(self.operations_through_variables.iter().map(|operation| (*operation, Doubt::any_name())));
        }
        if !is_folder_unknown {
            return;
        }
        for opened in self.script.paths.iter().filter(|opened| !opened.access.may_be_revision) {
            let doubt = match &opened.access.selection {
                // The folder is nearly always in the same worktree, all of which has been checked.
                Some(selection) if selection.is_of_changes() => continue,
                Some(_) => Doubt::any_name(),
                None if opened.is_glob => Doubt::ending_of(&opened.path),
                None => Doubt::Folder,
            };
            self.script.doubts.extend(opened.access.operations().map(|operation| (operation, doubt.clone())));
        }
    }
}
