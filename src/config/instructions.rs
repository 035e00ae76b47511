//! Finds and reads the instruction files for a system prompt: `AGENTS.md`, and the config's `instructions`.

use std::collections::HashSet;
use std::path::{Component, Path, PathBuf};

use globset::GlobBuilder;
use indexmap::IndexSet;
use serde::Serialize;
use ts_rs::TS;

use crate::config::sources::{Owner, Trust};
use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Severity};
use crate::document::tree::Node;
use crate::files::path::real;
use crate::files::{self, MAX_DEPTH};
use crate::project::Project;
use crate::project::environment::Environment;

const GLOB_CHARACTERS: [char; 4] = ['*', '?', '[', '{'];

#[derive(Clone, Debug, PartialEq, Serialize, TS)]
#[ts(optional_fields)]
pub struct Instruction {
    /// A path, or an address.
    pub source: String,
    /// Absent for an address, which JavaScript fetches.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub text: Option<String>,
}

pub struct Search<'a> {
    environment: &'a Environment,
    project: &'a Project,
    trust: Trust,
    pub files: IndexSet<PathBuf>,
    addresses: IndexSet<String>,
    /// Every file and folder that was looked for, found or not.
    pub inputs: Vec<PathBuf>,
}

impl<'a> Search<'a> {
    pub fn new(environment: &'a Environment, project: &'a Project, trust: Trust) -> Self {
        Self { environment, project, trust, files: IndexSet::new(), addresses: IndexSet::new(), inputs: Vec::new() }
    }

    /// Adds the user's global instruction file, which is the first candidate that exists.
    pub fn add_user_file(&mut self) {
        let directories =
            self.environment.path_var("OPENCODE_CONFIG_DIR").into_iter().chain([self.environment.config_dir()]);
        let claude = self.reads_claude().then(|| self.environment.home.join(".claude/CLAUDE.md"));
        let candidates: Vec<_> = directories.map(|directory| directory.join("AGENTS.md")).chain(claude).collect();
        self.files.extend(candidates.iter().find(|file| file.is_file()).cloned());
        self.inputs.extend(candidates);
    }

    /// Adds the project's instruction files, from the directory up to the worktree. Only one file name is used: the
    /// first of `names` that exists in any of those folders.
    pub fn add_project_files(&mut self) {
        for name in self.names() {
            let candidates: Vec<_> = self.project_folders().iter().map(|folder| folder.join(name)).collect();
            let found: Vec<_> = candidates.iter().filter(|file| file.is_file()).cloned().collect();
            self.inputs.extend(candidates);
            if !found.is_empty() {
                return self.files.extend(found);
            }
        }
    }

    pub fn add_configured(&mut self, config: &Node, owners: &[Owner], warnings: &mut Vec<Diagnostic>) {
        for entry in config.get("instructions").map_or(&[][..], Node::items) {
            let Some(written) = entry.as_str() else { continue };
            let owner = Owner::of_path(written);
            if written.starts_with("http://") || written.starts_with("https://") {
                self.addresses.insert(written.into());
            } else if owners.contains(&owner) {
                let bases = if owner == Owner::User { vec![self.environment.directory.clone()] } else { self.bases() };
                let mut is_missing = !bases.is_empty() && !written.contains(GLOB_CHARACTERS);
                for base in &bases {
                    let found = self.matches(base, written, warnings);
                    is_missing &= found.is_empty();
                    let is_confined = self.trust == Trust::Data && owner == Owner::Project;
                    let root = self.project.root(self.environment);
                    self.files.extend(found.into_iter().filter(|file| !is_confined || file.starts_with(root)));
                }
                if is_missing {
                    let path = self.environment.expand(&bases[0], written);
                    let message =
                        format!("the instructions \"{written}\" are left out: there is no file {}", path.display());
                    let warning = Diagnostic::warning(Code::InstructionsMissing, message).at(&entry.origin);
                    warnings.push(warning.help("Correct the path, or remove it from `instructions`."));
                }
            }
        }
    }

    pub fn read(&self, warnings: &mut Vec<Diagnostic>) -> Vec<Instruction> {
        let root = self.project.root(self.environment);
        let mut instructions = Vec::new();
        let mut seen = HashSet::new();
        for file in &self.files {
            if self.trust == Trust::Data && file.starts_with(root) && !real(file).starts_with(root) {
                let warning =
                    Diagnostic::warning(Code::Untrusted, "the file is left out: it is a link out of the project");
                warnings.push(warning.in_file(file).help("Approve the project in full to use it."));
                continue;
            }
            // One file often has several names, as when `CLAUDE.md` is a link to `AGENTS.md`.
            if !seen.insert(real(file)) {
                continue;
            }
            match files::read(file, warnings) {
                Ok(Some(source)) if !source.text.trim().is_empty() => instructions
                    .push(Instruction { source: source.name.clone(), text: Some(source.text.replace("\r\n", "\n")) }),
                Ok(_) => {}
                Err(fault) => warnings.push(Diagnostic { severity: Severity::Warning, ..fault }),
            }
        }
        instructions.extend(self.addresses.iter().map(|address| Instruction { source: address.clone(), text: None }));
        instructions
    }

    /// Returns the instructions in the folders above `file`, nearest first, except those in `known`. Files are
    /// identified by their real paths, and links out of the project are not followed.
    pub fn above(mut self, file: &Path, known: &[Instruction]) -> Vec<Instruction> {
        if self.project_folders().is_empty() {
            return Vec::new();
        }
        let root = self.project.root(self.environment);
        let file = real(file);
        // The system prompt covers the opened directory and the folders above it.
        let is_nested = |folder: &&Path| folder.starts_with(root) && !self.environment.directory.starts_with(folder);
        for folder in file.ancestors().skip(1).take_while(is_nested) {
            let found = self.names().into_iter().map(|name| folder.join(name)).find(|path| path.is_file());
            let Some(found) = found.map(|path| real(&path)) else { continue };
            let is_known = known.iter().any(|each| each.text.is_some() && real(each.source.as_ref()) == found);
            if found.starts_with(root) && found != file && !is_known {
                self.files.insert(found);
            }
        }
        self.read(&mut Vec::new())
    }

    /// The names of a folder's instruction file, in the order of preference.
    fn names(&self) -> Vec<&'static str> {
        let claude = self.reads_claude().then_some("CLAUDE.md");
        ["AGENTS.md"].into_iter().chain(claude).chain(["CONTEXT.md"]).collect()
    }

    fn reads_claude(&self) -> bool {
        !self.environment.flag("OPENCODE_DISABLE_CLAUDE_CODE")
            && !self.environment.flag("OPENCODE_DISABLE_CLAUDE_CODE_PROMPT")
    }

    fn project_folders(&self) -> Vec<PathBuf> {
        let is_left_out = self.trust == Trust::None || self.environment.flag("OPENCODE_DISABLE_PROJECT_CONFIG");
        let folders = self.project.folders_above(&self.environment.directory).into_iter().filter(|_| !is_left_out);
        folders.map(Into::into).collect()
    }

    /// Where a relative pattern starts from.
    fn bases(&self) -> Vec<PathBuf> {
        match self.environment.flag("OPENCODE_DISABLE_PROJECT_CONFIG") {
            true => {
                vec![self.environment.path_var("OPENCODE_CONFIG_DIR").unwrap_or_else(|| self.environment.config_dir())]
            }
            false => self.project_folders(),
        }
    }

    fn matches(&mut self, base: &Path, written: &str, warnings: &mut Vec<Diagnostic>) -> Vec<PathBuf> {
        let whole = self.environment.expand(base, written);
        let parts: Vec<_> = Path::new(written).components().collect();
        let is_glob = |part: &Component| part.as_os_str().to_string_lossy().contains(GLOB_CHARACTERS);
        let Some(first) = parts.iter().position(is_glob).filter(|_| !whole.is_file()) else {
            self.inputs.push(whole.clone());
            return whole.is_file().then_some(whole).into_iter().collect();
        };
        let [folder, pattern] = [&parts[..first], &parts[first..]]
            .map(|parts| parts.iter().map(|part| part.as_os_str().to_string_lossy()).collect::<Vec<_>>().join("/"));
        let folder = if first == 0 { base.into() } else { self.environment.expand(base, &format!("{folder}/")) };
        let Ok(glob) = GlobBuilder::new(&pattern).literal_separator(true).build() else { return Vec::new() };
        let depth = match pattern.contains("**") {
            // Outside a repository, the base folders go up to the disk's root, which is too large to search
            // recursively.
            true if self.environment.directory.starts_with(&folder)
                && !folder.starts_with(self.project.root(self.environment)) =>
            {
                1
            }
            true => MAX_DEPTH,
            false => parts.len() - first,
        };
        let is_skipped = |name: &str| matches!(name, ".git" | "node_modules") && !pattern.contains(name);
        let listing = files::list(&folder, depth, is_skipped, warnings);
        let matcher = glob.compile_matcher();
        let is_match = |file: &PathBuf| file.strip_prefix(&folder).is_ok_and(|rest| matcher.is_match(rest));
        let found: Vec<_> = listing.files.into_iter().filter(is_match).collect();
        self.inputs.extend(found.iter().cloned().chain([folder]));
        found
    }
}
