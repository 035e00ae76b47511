//! Tells a model which options keep a recursive command away from the files that rules protect.

use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use crate::shell::selection::Selection;

/// A longer list of options would not help anyone.
const MAX_EXCLUSIONS: usize = 20;

#[derive(Default)]
pub struct Exclusions {
    /// The files and folders to leave out.
    paths: IndexSet<PathBuf>,
    /// The options that exclude `paths`, quoted for the shell.
    options: IndexSet<String>,
    must_come_first: bool,
}

impl Exclusions {
    /// Leaves out `folder`, if all of it is protected, and otherwise `file`.
    pub fn add(&mut self, file: &Path, folder: Option<&Path>, selection: &Selection) {
        if self.paths.len() >= MAX_EXCLUSIONS {
            return;
        }
        let path = folder.unwrap_or(file);
        self.must_come_first |= selection.needs_exclusions_first;
        self.paths.insert(path.to_owned());
        let folder_option = selection.exclude_folder_option.filter(|_| folder.is_some());
        let Some(option) = folder_option.or(selection.exclude_option) else { return };
        let mut pattern = glob::Pattern::escape(&path.file_name().unwrap_or_default().to_string_lossy());
        // Such an option is matched against the whole path of each file.
        if folder.is_some() && option.contains("*NAME") {
            pattern.push_str("/*");
        }
        let words: Vec<_> = option.split(' ').map(|word| quoted(&word.replace("NAME", &pattern))).collect();
        self.options.insert(words.join(" "));
    }

    /// Whether there is a list of options that further files would add to.
    pub fn wants_more(&self) -> bool {
        !self.options.is_empty() && self.paths.len() < MAX_EXCLUSIONS
    }

    pub fn covers(&self, file: &Path) -> bool {
        self.paths.iter().any(|path| file.starts_with(path))
    }

    pub fn hint(&self) -> Option<String> {
        let name = self.paths.first()?.file_name().unwrap_or_default().to_string_lossy();
        let (others, pronoun) = if self.paths.len() > 1 { (" and other protected files", "them") } else { ("", "it") };
        let remedy = if self.wants_more() {
            let options: Vec<_> = self.options.iter().map(String::as_str).collect();
            let position = if self.must_come_first { " before the paths" } else { "" };
            format!("add `{}`{position}, or name only what you need", options.join(" "))
        } else {
            "name only the files that you need".to_owned()
        };
        Some(format!("The command reaches `{name}`{others} through a folder. To exclude {pronoun}, {remedy}."))
    }
}

fn quoted(word: &str) -> String {
    let is_plain = word.chars().all(|c| c.is_ascii_alphanumeric() || "-_=.".contains(c));
    if is_plain { word.into() } else { format!("'{}'", word.replace('\'', r"'\''")) }
}
