//! Lists the files that a recursive command would reach on the disk as it is now.

use std::path::{Path, PathBuf};

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use walkdir::WalkDir;

use super::selection::{Entry, Filter, Ripgrep, Selection, Test};

/// The limit on directory entries, shared by all the folders of one command.
const MAX_ENTRIES: usize = 100_000;
/// What package managers and git keep in these folders is not the user's own.
const MANAGED_FOLDERS: [&str; 4] = [".git", "node_modules", ".venv", "__pycache__"];

/// A folder or a file that a command was given.
pub struct Root<'a> {
    pub path: &'a Path,
    /// The path as the command spells it.
    pub written: &'a str,
    /// Where the command runs.
    pub from: &'a Path,
}

/// Takes a file, and whether it is a link.
pub type Visit<'a> = dyn FnMut(&Path, bool) + 'a;

#[derive(Default)]
pub struct Scanner {
    pub skips_managed_folders: bool,
    /// `rg` has a config file, which may turn on `--hidden`.
    pub has_ripgrep_config: bool,
    pub entries_seen: usize,
}

impl Scanner {
    /// Whether a limit was reached, so that some files were not checked.
    pub fn is_exhausted(&self) -> bool {
        self.entries_seen > MAX_ENTRIES
    }

    pub fn scan(&mut self, root: &Root, selection: &Selection, visit: &mut Visit) {
        let visit = &mut |file: &Path, is_link| {
            let passes = |test: &Test| test.may_pass(&Entry { path: &spelling(root, file), is_folder: false });
            if selection.takes_whole_folders || selection.later_tests.iter().all(passes) {
                visit(file, is_link);
            }
        };
        match &selection.filter {
            Filter::All => self.scan_with_test(root, selection, &Test::Select, visit),
            Filter::Find(test) => self.scan_with_test(root, selection, test, visit),
            Filter::Ripgrep(options) => match self.ripgrep_walk(root, selection, options) {
                Ok(walk) if !selection.takes_whole_folders => self.scan_as_ripgrep(walk, visit),
                _ => self.scan_with_test(root, selection, &Test::Select, visit),
            },
        }
    }

    fn scan_with_test(&mut self, root: &Root, selection: &Selection, test: &Test, visit: &mut Visit) {
        let max_depth = selection.max_depth.unwrap_or(usize::MAX);
        let skips_managed_folders = self.skips_managed_folders || selection.is_tracked_only;
        let mut entries = WalkDir::new(root.path).follow_links(selection.follows_links).into_iter();
        let needs_path = test.needs_path();
        // The depth of the selected folder that the walk is in.
        let mut selected_depth = None;
        while let Some(entry) = entries.next() {
            self.entries_seen += 1;
            if self.is_exhausted() {
                return;
            }
            let Ok(entry) = entry else { continue };
            let depth = entry.depth();
            let is_folder = entry.file_type().is_dir() || depth == 0 && entry.path().is_dir();
            selected_depth = selected_depth.filter(|selected| depth > *selected);
            // Building the path takes several allocations, and most tests only look at the name.
            let path = if needs_path || depth == 0 {
                spelling(root, entry.path()).into()
            } else {
                entry.file_name().to_string_lossy()
            };
            let outcome = test.apply(&Entry { path: &path, is_folder });
            if !is_folder {
                if outcome.may_be_selected || selected_depth.is_some() {
                    visit(entry.path(), entry.path_is_symlink());
                }
                continue;
            }
            if selection.takes_whole_folders && outcome.may_be_selected {
                selected_depth.get_or_insert(depth);
            }
            let is_left_out = selected_depth.is_none() && (outcome.is_pruned || depth >= max_depth);
            if is_left_out || depth > 0 && skips_managed_folders && is_managed(entry.path()) {
                entries.skip_current_dir();
            }
        }
    }

    fn scan_as_ripgrep(&mut self, walk: ignore::Walk, visit: &mut Visit) {
        for entry in walk {
            self.entries_seen += 1;
            if self.is_exhausted() {
                return;
            }
            let Ok(entry) = entry else { continue };
            if entry.file_type().is_some_and(|kind| kind.is_file()) {
                visit(entry.path(), entry.path_is_symlink());
            }
        }
    }

    /// `ignore` is the library with which `rg` itself chooses files.
    fn ripgrep_walk(&self, root: &Root, selection: &Selection, rg: &Ripgrep) -> Result<ignore::Walk, ignore::Error> {
        let mut walk = WalkBuilder::new(root.path);
        walk.standard_filters(!rg.shows_ignored)
            .git_global(false)
            .hidden(!rg.shows_hidden && !self.has_ripgrep_config)
            .follow_links(selection.follows_links)
            .max_depth(selection.max_depth);
        if !rg.shows_ignored {
            walk.add_custom_ignore_filename(".rgignore");
        }
        if !rg.globs.is_empty() {
            let mut globs = OverrideBuilder::new(root.from);
            globs.case_insensitive(rg.globs_ignore_case)?;
            for glob in &rg.globs {
                globs.add(glob)?;
            }
            walk.overrides(globs.build()?);
        }
        if !rg.types.is_empty() || !rg.excluded_types.is_empty() {
            let mut types = TypesBuilder::new();
            types.add_defaults();
            for name in &rg.excluded_types {
                types.negate(name);
            }
            for name in &rg.types {
                types.select(name);
            }
            walk.types(types.build()?);
        }
        if self.skips_managed_folders {
            walk.filter_entry(|entry| !is_managed(entry.path()));
        }
        Ok(walk.build())
    }
}

fn is_managed(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    // Cargo marks its output as a cache.
    MANAGED_FOLDERS.iter().any(|managed| name == *managed) || name == "target" && folder.join("CACHEDIR.TAG").exists()
}

fn spelling(root: &Root, path: &Path) -> String {
    let relative_path = path.to_string_lossy();
    let relative_path = relative_path.get(root.path.to_string_lossy().len()..).unwrap_or_default();
    let relative_path =
        relative_path.trim_start_matches(std::path::is_separator).replace(std::path::MAIN_SEPARATOR, "/");
    if relative_path.is_empty() {
        root.written.into()
    } else {
        format!("{}/{relative_path}", root.written.trim_end_matches('/'))
    }
}

/// Whether git's index may list a file. Running git would run what the project's git config names.
pub fn may_be_tracked(file: &Path) -> bool {
    let Some(worktree) = file.ancestors().skip(1).find(|folder| folder.join(".git").exists()) else { return false };
    let git = git_folder(worktree);
    let index = match std::fs::read(git.join("index")) {
        Ok(index) => index,
        Err(error) => return error.kind() != std::io::ErrorKind::NotFound,
    };
    // Version 4 compresses the names, and a split index keeps some of them in another file.
    let mut names = git.read_dir().into_iter().flatten().flatten().map(|entry| entry.file_name());
    if index.get(7) == Some(&4) || names.any(|name| name.to_string_lossy().starts_with("sharedindex.")) {
        return true;
    }
    let name = file.strip_prefix(worktree).unwrap_or(file).to_string_lossy().replace(std::path::MAIN_SEPARATOR, "/");
    // An entry ends with the low byte of its name's length, the name, and a NUL.
    let entry = [&[name.len() as u8], name.as_bytes(), &[0]].concat();
    index.windows(entry.len()).any(|bytes| bytes.eq_ignore_ascii_case(&entry))
}

/// In a linked worktree or a submodule, `.git` is a file that names the folder.
fn git_folder(worktree: &Path) -> PathBuf {
    let pointer = std::fs::read_to_string(worktree.join(".git")).unwrap_or_default();
    worktree.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim))
}
