//! Records which files contributed config, so that a reload can tell a half-saved file from a deleted one.

use std::collections::HashSet;

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Source;

#[derive(Debug, Default)]
pub struct FileUsage {
    used: HashSet<String>,
    unused: Vec<Diagnostic>,
}

impl FileUsage {
    pub fn read(&mut self, source: &Source) {
        if source.text.trim().is_empty() {
            let blank = Diagnostic::error(Code::FileEmpty, "the file has been emptied").in_file(source.name.as_ref());
            self.unused.push(blank.help("If that is meant, delete the file."));
        } else {
            self.used.insert(source.name.clone());
        }
    }

    pub fn skipped(&mut self, fault: &Diagnostic) {
        self.used.remove(fault.file.as_deref().unwrap_or_default());
        self.unused.push(fault.clone());
    }

    pub fn extend(&mut self, other: Self) {
        self.used.extend(other.used);
        self.unused.extend(other.unused);
    }

    pub fn used(&self) -> impl Iterator<Item = &str> {
        self.used.iter().map(String::as_str)
    }

    /// Returns the error of a file that was used before and is now empty or broken. Skipping that file would drop its
    /// rules.
    pub fn regression_since(&self, previous: &Self) -> Option<&Diagnostic> {
        self.unused.iter().find(|fault| fault.file.as_ref().is_some_and(|file| previous.used.contains(file)))
    }
}
