//! Collects the ignore files that apply in a folder. The nearest file that matches a path decides.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder, gitconfig_excludes_path};

use crate::files;

/// The entries that give a folder ignore rules of its own, weakest first.
pub const MARKERS: [&str; 4] = [GIT, ".gitignore", ".ignore", ".rgignore"];
pub const GIT: &str = ".git";

#[derive(Clone, Default)]
pub struct Ignores(Option<Arc<Level>>);

struct Level {
    rules: Gitignore,
    outer: Ignores,
}

pub type MayRead<'a> = &'a (dyn Fn(&Path) -> bool + Sync);

impl Ignores {
    /// The rules of the folders above `root`, up to its repository or else the project.
    pub fn above(root: &Path, project: &Path, may_read: MayRead) -> Self {
        let repository = root.ancestors().find(|folder| folder.join(GIT).exists());
        let top = repository.unwrap_or(project);
        let folders: Vec<_> = root.ancestors().skip(1).take_while(|folder| folder.starts_with(top)).collect();
        folders.into_iter().rev().fold(Self::default(), |outer, folder| {
            let markers: Vec<_> = MARKERS.into_iter().filter(|name| folder.join(name).exists()).collect();
            outer.enter(folder, &markers, may_read)
        })
    }

    /// `markers` are those of [`MARKERS`] that the folder has.
    pub fn enter(&self, folder: &Path, markers: &[&str], may_read: MayRead) -> Self {
        if markers.is_empty() {
            return self.clone();
        }
        let is_repository = markers.contains(&GIT);
        let mut sources = Vec::new();
        if is_repository {
            sources.extend(gitconfig_excludes_path());
            sources.push(folder.join(".git/info/exclude"));
        }
        let own = MARKERS.into_iter().filter(|name| *name != GIT && markers.contains(name));
        // Like git, this follows no link to an ignore file.
        sources.extend(own.map(|name| folder.join(name)).filter(|file| !file.is_symlink() && may_read(file)));

        let mut builder = GitignoreBuilder::new(folder);
        for source in sources.iter().filter_map(|file| files::read(file, &mut Vec::new()).ok().flatten()) {
            for line in source.text.lines() {
                // Git too passes over a line that it cannot parse.
                _ = builder.add_line(None, line);
            }
        }
        // A repository within another is not subject to the outer one's rules.
        let outer = if is_repository { Self::default() } else { self.clone() };
        match builder.build() {
            Ok(rules) if !rules.is_empty() => Self(Some(Arc::new(Level { rules, outer }))),
            _ => outer,
        }
    }

    pub fn is_ignored(&self, path: &Path, is_folder: bool) -> bool {
        let levels = std::iter::successors(self.0.as_deref(), |level| level.outer.0.as_deref());
        let mut verdicts = levels.map(|level| level.rules.matched(path, is_folder));
        verdicts.find(|verdict| !verdict.is_none()).is_some_and(|verdict| verdict.is_ignore())
    }
}
