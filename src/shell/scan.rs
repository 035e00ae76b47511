//! Lists the files that a recursive command would reach on the disk as it is now.

use std::ffi::OsStr;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use ignore::WalkBuilder;
use ignore::overrides::OverrideBuilder;
use ignore::types::TypesBuilder;
use walkdir::WalkDir;

use super::git_index::{tracked_files, worktree_of};
use super::selection::{Entry, Filter, Ripgrep, Selection, Test};
use crate::files::entries::{self, Kind};
use crate::files::path::{absolute, real};

/// The limit on directory entries, shared by all the folders of one command.
const MAX_ENTRIES: usize = 100_000;
/// Limits the entries that one command's prefilter may visit, since an unfinished prefilter is wasted work.
const MAX_PREFILTER_ENTRIES: usize = 5_000;
const MAX_CANDIDATES: usize = 32;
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

/// A callback that receives each file, and whether the file is a link.
pub type Visit<'a> = dyn FnMut(&Path, bool) + 'a;

/// Tells whether a rule could restrict a path that contains this file or folder name. Such a path is a candidate.
pub type NameFilter<'a> = &'a dyn Fn(&OsStr) -> bool;

/// The only files and folders that a scan has to reach. `None` stands for all.
type Candidates = Option<Arc<[PathBuf]>>;

#[derive(Default)]
pub struct Scanner {
    skips_managed_folders: bool,
    /// `rg` has a config file, which may turn on `--hidden`.
    has_ripgrep_config: bool,
    /// The files that git will track by the time that the rest of the command runs.
    added_files: Vec<PathBuf>,
    entries_seen: usize,
    prefilter_entries_seen: usize,
}

impl Scanner {
    pub fn new(skips_managed_folders: bool, has_ripgrep_config: bool) -> Self {
        Self { skips_managed_folders, has_ripgrep_config, ..Self::default() }
    }

    /// Whether a limit was reached, so that some files were not checked.
    pub fn is_exhausted(&self) -> bool {
        self.entries_seen > MAX_ENTRIES
    }

    /// Makes later scans count the selected files as tracked.
    pub fn start_tracking(&mut self, root: &Root, selection: &Selection, is_candidate_name: NameFilter) {
        let mut files = Vec::new();
        self.scan(root, selection, is_candidate_name, &mut |file, _| {
            if file.iter().any(is_candidate_name) && !file.iter().any(|name| name == ".git") {
                files.push(file.to_owned());
            }
        });
        self.added_files.extend(files);
    }

    /// Visits the selected files under `root`. It may skip a file if no name in its path passes `is_candidate_name`.
    pub fn scan(&mut self, root: &Root, selection: &Selection, is_candidate_name: NameFilter, visit: &mut Visit) {
        let visit = &mut |file: &Path, is_link| {
            let passes = |test: &Test| test.may_pass(&Entry { path: &path_as_written(root, file), is_folder: false });
            if selection.takes_whole_folders || selection.pipeline_tests.iter().all(passes) {
                visit(file, is_link);
            }
        };
        if selection.is_tracked_only {
            return self.scan_tracked(root, selection, visit);
        }
        let candidates = self.find_candidates(root.path, selection, is_candidate_name);
        if candidates.as_ref().is_some_and(|candidates| candidates.is_empty()) {
            return;
        }
        match &selection.filter {
            Filter::All | Filter::Changes(_) => self.scan_with_test(root, selection, &Test::Select, &candidates, visit),
            Filter::Find(test) => self.scan_with_test(root, selection, test, &candidates, visit),
            Filter::Ripgrep(options) => match self.ripgrep_walk(root, selection, options, candidates.clone()) {
                Ok(walk) if !selection.takes_whole_folders => self.scan_as_ripgrep(walk, visit),
                _ => self.scan_with_test(root, selection, &Test::Select, &candidates, visit),
            },
        }
    }

    /// The prefilter. It finds candidates by name alone, which is several times as fast as applying a command's filters
    /// and ignore files.
    fn find_candidates(&mut self, root: &Path, selection: &Selection, is_candidate_name: NameFilter) -> Candidates {
        if selection.follows_links || selection.max_depth.is_some() || root.iter().any(is_candidate_name) {
            return None;
        }
        let mut candidates = Vec::new();
        let mut folders = vec![root.to_owned()];
        while let Some(folder) = folders.pop() {
            if self.prefilter_entries_seen > MAX_PREFILTER_ENTRIES || candidates.len() > MAX_CANDIDATES {
                return None;
            }
            let visit = |name: &OsStr, kind| {
                self.prefilter_entries_seen += 1;
                if is_candidate_name(name) || kind == Kind::Link && selection.opens_links {
                    candidates.push(folder.join(name));
                } else if kind == Kind::Folder {
                    let path = folder.join(name);
                    if !(self.skips_managed_folders && is_managed(&path)) {
                        folders.push(path);
                    }
                }
            };
            entries::for_each(&folder, visit).ok()?;
        }
        (candidates.len() <= MAX_CANDIDATES).then(|| candidates.into())
    }

    fn scan_tracked(&mut self, root: &Root, selection: &Selection, visit: &mut Visit) {
        let real_root = real(root.path);
        let Some(worktree) = worktree_of(&real_root) else { return };
        let mut files = self.added_files.clone();
        self.list_tracked(worktree, selection, &mut files);
        let is_link = |file: &Path| selection.opens_links && file.is_symlink();
        if let Filter::Changes(pathspecs) = &selection.filter {
            let matcher = pathspecs.matcher(&real_root, worktree);
            let printed = files.iter().filter(|file| file.starts_with(worktree) && matcher.matches(file, worktree));
            return printed.for_each(|file| visit(file, false));
        }
        for below_root in files.iter().filter_map(|file| file.strip_prefix(&real_root).ok()) {
            let file = absolute(root.path, below_root);
            let is_selected = match &selection.filter {
                Filter::Find(test) => {
                    test.apply(&Entry { path: &path_as_written(root, &file), is_folder: false }).may_be_selected
                }
                _ => true,
            };
            if is_selected {
                visit(&file, is_link(&file));
            }
        }
    }

    fn list_tracked(&mut self, worktree: &Path, selection: &Selection, files: &mut Vec<PathBuf>) {
        let Some(tracked) = tracked_files(worktree) else {
            // The index is unreadable, so any file may be tracked.
            let root = Root { path: worktree, written: ".", from: worktree };
            let add = &mut |file: &Path, _| files.push(file.to_owned());
            return self.scan_with_test(&root, &Selection::default(), &Test::Select, &None, add);
        };
        for entry in tracked {
            if self.skips_managed_folders && entry.name.split('/').any(|name| MANAGED_FOLDERS.contains(&name)) {
                continue;
            }
            let path = absolute(worktree, &entry.name);
            if !entry.is_submodule {
                files.push(path);
                continue;
            }
            // A damaged index must not cause endless recursion.
            let is_below = path != worktree && path.starts_with(worktree) && real(&path) == path;
            if is_below && !selection.skips_submodules {
                self.list_tracked(&path, selection, files);
            }
        }
    }

    fn scan_with_test(
        &mut self,
        root: &Root,
        selection: &Selection,
        test: &Test,
        candidates: &Candidates,
        visit: &mut Visit,
    ) {
        let max_depth = selection.max_depth.unwrap_or(usize::MAX);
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
                path_as_written(root, entry.path()).into()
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
            let is_managed = depth > 0 && self.skips_managed_folders && is_managed(entry.path());
            if is_left_out || is_managed || !leads_to_candidate(entry.path(), candidates) {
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
    fn ripgrep_walk(
        &self,
        root: &Root,
        selection: &Selection,
        rg: &Ripgrep,
        candidates: Candidates,
    ) -> Result<ignore::Walk, ignore::Error> {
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
        let skips_managed_folders = self.skips_managed_folders;
        walk.filter_entry(move |entry| {
            leads_to_candidate(entry.path(), &candidates) && !(skips_managed_folders && is_managed(entry.path()))
        });
        Ok(walk.build())
    }
}

/// Whether a path is a candidate, or an ancestor or descendant of one.
fn leads_to_candidate(path: &Path, candidates: &Candidates) -> bool {
    let is_related = |candidate: &PathBuf| candidate.starts_with(path) || path.starts_with(candidate);
    candidates.as_ref().is_none_or(|candidates| candidates.iter().any(is_related))
}

fn is_managed(folder: &Path) -> bool {
    let name = folder.file_name().unwrap_or_default();
    // Cargo marks its output as a cache.
    MANAGED_FOLDERS.iter().any(|managed| name == *managed) || name == "target" && folder.join("CACHEDIR.TAG").exists()
}

fn path_as_written(root: &Root, path: &Path) -> String {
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
