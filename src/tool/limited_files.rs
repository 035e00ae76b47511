//! Finds the limited files among those that a command reads or writes. A file is limited if a rule asks about it or
//! denies it.

use std::cell::OnceCell;
use std::ffi::OsStr;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::Mapping;
use super::exclusions::Exclusions;
use crate::files::path::{absolute, real, relative};
use crate::permission::limits::{Limits, Prefilter};
use crate::permission::rule::Action;
use crate::shell::access::Uncertainty;
use crate::shell::git_index::worktree_of;
use crate::shell::scan::{Root, Scanner};
use crate::shell::selection::Selection;
use crate::shell::{Globs, PathAccess};

/// A question lists no more files than this.
const MAX_LISTED: usize = 100;

/// A path of the command, with the files that it matches on the disk.
pub struct Target {
    pub path_access: PathAccess,
    pub matches: Vec<Located>,
}

pub struct Located {
    pub path: PathBuf,
    /// The path with its links resolved.
    pub real: PathBuf,
}

pub struct Search<'s, 'a> {
    mapping: &'s Mapping<'s>,
    limits: &'s Limits<'a, 's>,
    is_approved: &'s dyn Fn(&str) -> bool,
    prefilter: OnceCell<Prefilter>,
    scanner: Scanner,
    /// The paths of the limited files, in the form that rules are matched against.
    limited_paths: IndexSet<String>,
    exclusions: Exclusions,
    has_denied_file: bool,
    is_incomplete: bool,
}

impl<'s, 'a> Search<'s, 'a> {
    pub fn new(mapping: &'s Mapping<'s>, limits: &'s Limits<'a, 's>, is_approved: &'s dyn Fn(&str) -> bool) -> Self {
        let skips_managed_folders = limits.strongest_explicit().is_none();
        let has_ripgrep_config = mapping.environment.var("RIPGREP_CONFIG_PATH").is_some();
        let scanner = Scanner::new(skips_managed_folders, has_ripgrep_config);
        Self {
            mapping,
            limits,
            is_approved,
            prefilter: OnceCell::new(),
            scanner,
            limited_paths: IndexSet::new(),
            exclusions: Exclusions::default(),
            has_denied_file: false,
            is_incomplete: false,
        }
    }

    pub fn add_target(&mut self, Target { path_access, matches }: &Target) {
        // A glob is taken as it is written only if nothing matches it.
        let paths = if path_access.is_glob && matches.len() > 1 { &matches[1..] } else { &matches[..] };
        for located in paths {
            if self.has_denied_file && !self.exclusions.wants_more() {
                return;
            }
            match &path_access.access.selection {
                _ if path_access.access.may_be_revision && !located.path.exists() => {}
                _ if !path_access.access.sources.is_empty() => self.add_copies(path_access, &located.path),
                Some(selection) if located.path.exists() => self.add_tree(path_access, located, selection),
                _ => {
                    self.add_file(&located.path);
                    if located.real != located.path {
                        self.add_file(&located.real);
                    }
                }
            }
        }
    }

    /// Notes the files of a `git add`, which count as tracked for the targets that follow.
    pub fn start_tracking(&mut self, Target { path_access, matches }: &Target) {
        let Some(selection) = &path_access.access.selection else { return };
        let prefilter = self.prefilter.get_or_init(|| self.limits.prefilter());
        for located in matches {
            let root = Root { path: &located.real, written: &path_access.path, from: &path_access.from };
            self.scanner.start_tracking(&root, selection, &|name| prefilter.may_match_name(name));
        }
    }

    fn add_tree(&mut self, path_access: &PathAccess, located: &Located, selection: &Selection) {
        let matched_path = relative(&path_access.from, &located.path);
        let written =
            if path_access.is_glob { matched_path.to_string_lossy() } else { path_access.path.as_str().into() };
        let root = Root { path: &located.path, written: &written, from: &path_access.from };
        let has_links = located.real != located.path || selection.follows_links;
        let top = selection.is_git_diff().then(|| worktree_of(&located.real)).flatten().unwrap_or(&located.path);
        let prefilter = self.prefilter.get_or_init(|| self.limits.prefilter());
        if !has_links && !selection.opens_links && !prefilter.may_match_under(top) {
            return;
        }
        let mut candidates = Vec::new();
        let is_candidate_name = |name: &OsStr| has_links || prefilter.may_match_name(name);
        self.scanner.scan(&root, selection, &is_candidate_name, &mut |file, is_link| {
            let target =
                (is_link && selection.opens_links && path_access.access.reads || has_links).then(|| real(file));
            if prefilter.may_match(file) || target.as_ref().is_some_and(|target| prefilter.may_match(target)) {
                candidates.push((file.to_owned(), target));
            }
        });
        for (file, target) in candidates {
            let paths = || [&file].into_iter().chain(&target);
            let is_decided = self.has_denied_file || self.is_incomplete && !self.limits.may_deny();
            if is_decided && !self.exclusions.wants_more() {
                break;
            }
            if is_decided && self.exclusions.covers(&file) || !paths().any(|path| self.restriction_on(path).is_some()) {
                continue;
            }
            for path in paths() {
                self.add_file(path);
            }
            if file != located.path {
                let folder = self.limited_folder(&file, top);
                self.exclusions.add(&file, folder, selection);
            }
        }
    }

    /// The outermost folder between `root` and `file` in which a file of any name is limited.
    fn limited_folder<'p>(&self, file: &'p Path, root: &Path) -> Option<&'p Path> {
        let folders = file.ancestors().skip(1).take_while(|folder| *folder != root);
        folders.filter(|folder| self.restriction_on(&folder.join("*")).is_some()).last()
    }

    /// Adds the files that a copy or a move creates at or under a destination.
    fn add_copies(&mut self, path_access: &PathAccess, destination: &Path) {
        let mut globs = Globs::default();
        let is_folder = destination.is_dir() || path_access.path.ends_with('/');
        // An earlier part of the command may make the folder.
        let may_be_folder = is_folder || !destination.exists() && destination.extension().is_none();
        for written in &path_access.access.sources {
            for source in globs.expand(&path_access.from, written, true) {
                let source = absolute(&path_access.from, source);
                let gives_contents = written.ends_with(['/', '.']) && source.is_dir();
                let copy_in_folder = source.file_name().filter(|_| may_be_folder).map(|name| destination.join(name));
                let copy_as_destination = (!is_folder || gives_contents).then(|| destination.to_owned());
                for copy in copy_in_folder.into_iter().chain(copy_as_destination) {
                    self.add_copy(path_access, &source, &copy);
                }
            }
        }
        self.is_incomplete |= globs.is_exhausted();
    }

    fn add_copy(&mut self, path_access: &PathAccess, source: &Path, copy: &Path) {
        let mut copies = Vec::new();
        if let Some(selection) = path_access.access.selection.as_ref().filter(|_| source.is_dir()) {
            let root = Root { path: source, written: &source.to_string_lossy(), from: &path_access.from };
            self.scanner.scan(&root, selection, &|_| true, &mut |file, _| copies.push(relative(source, file)));
        }
        if copies.is_empty() {
            copies.push(PathBuf::new());
        }
        let real_copy = real(copy);
        for relative_path in copies {
            for folder in [copy, &real_copy] {
                self.add_file(&absolute(folder, &relative_path));
            }
        }
    }

    fn restriction_on(&self, path: &Path) -> Option<(String, Action)> {
        let pattern = self.mapping.pattern(path);
        let action = self.limits.action(&pattern);
        (action == Action::Deny || action == Action::Ask && !(self.is_approved)(&pattern)).then_some((pattern, action))
    }

    fn add_file(&mut self, path: &Path) {
        if self.has_denied_file {
            return;
        }
        let Some((pattern, action)) = self.restriction_on(path) else { return };
        if action == Action::Deny {
            self.has_denied_file = true;
            self.limited_paths.clear();
        }
        if self.limited_paths.len() < MAX_LISTED {
            self.limited_paths.insert(pattern);
        } else {
            self.is_incomplete = true;
        }
    }

    pub fn patterns(&self) -> Vec<String> {
        self.limited_paths.iter().cloned().collect()
    }

    /// How to exclude the files that the command did not name.
    pub fn hint(&self) -> Option<String> {
        self.exclusions.hint()
    }

    /// Whether a limit was reached, so that some files were not checked.
    pub fn is_incomplete(&self) -> bool {
        self.is_incomplete || self.scanner.is_exhausted()
    }

    /// Whether to ask about a file that the command may open and that the analysis could not name.
    /// A rule that someone wrote is always a reason to ask. The `.env` default is a reason only if such a file exists.
    pub fn is_reason_to_ask(&mut self, uncertainty: &Uncertainty) -> bool {
        match (uncertainty, self.limits.strongest_explicit()) {
            (Uncertainty::GitChange | Uncertainty::GitDiscard, _) => false,
            (Uncertainty::UnknownFolder, Some(_)) => !self.limits.match_file_names_only(),
            (_, Some(_)) => true,
            (Uncertainty::UnknownName { ending }, None) => self.project_has_limited_file(ending),
            (Uncertainty::UnknownFolder | Uncertainty::UnknownProgram, None) => false,
        }
    }

    fn project_has_limited_file(&mut self, ending: &str) -> bool {
        let project = self.mapping.base_folders.project();
        let prefilter = self.prefilter.get_or_init(|| self.limits.prefilter());
        let mut candidates = Vec::new();
        self.scanner.scan(
            &Root { path: project, written: ".", from: project },
            &Selection::default(),
            &|name| prefilter.may_match_name(name),
            &mut |file, _| {
                if file.to_string_lossy().ends_with(ending) && prefilter.may_match(file) {
                    candidates.push(file.to_owned());
                }
            },
        );
        self.scanner.is_exhausted() || candidates.iter().any(|file| self.restriction_on(file).is_some())
    }
}
