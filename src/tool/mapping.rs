//! Maps a call's arguments to the permissions that OpenCode requires for a tool of that name.

use std::collections::HashMap;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;
use serde_json::{Value, json};

use super::permission_of;
use super::shell_files::ShellFiles;
use crate::files::path::{absolute, real, relative};
use crate::permission::paths::{BaseFolders, takes_paths};
use crate::permission::{EXTERNAL, Need};
use crate::project::environment::Environment;

/// A call's arguments by name. A value that is not text is `None`.
pub type Args = HashMap<String, Option<String>>;

/// The names that different tools use for one argument. OpenCode's name is first.
type Names = &'static [&'static str];

const COMMAND: Names = &["command", "cmd"];
const WORKDIR: Names = &["workdir", "cwd"];
const FILE: Names = &["filePath", "file_path", "path", "file"];
const PATCH: Names = &["patchText", "patch", "input"];
const MOVE_HEADER: &str = "*** Move to:";
const PATCH_HEADERS: [&str; 4] = ["*** Add File:", "*** Update File:", "*** Delete File:", MOVE_HEADER];

/// The argument that says what a call of one of OpenCode's tools does.
pub fn main_argument(tool: &str) -> Option<&'static str> {
    Some(match tool {
        "bash" => COMMAND[0],
        "read" | "edit" | "write" | "multiedit" => FILE[0],
        "patch" | "apply_patch" => PATCH[0],
        "list" => "path",
        "glob" | "grep" => "pattern",
        "webfetch" => "url",
        "websearch" | "codesearch" => "query",
        "task" => "subagent_type",
        "skill" => "name",
        _ => return None,
    })
}

/// What a call needs, and the files that its shell commands open.
#[derive(Default)]
pub struct Mapped {
    pub needs: Vec<Need>,
    pub shell_files: Vec<ShellFiles>,
}

pub struct Mapping<'a> {
    pub environment: &'a Environment,
    pub base_folders: &'a BaseFolders,
}

impl Mapping<'_> {
    /// `declared_args` has the names of the tool's arguments. If there are any, the tool ignores all other arguments.
    pub fn needs(&self, tool: &str, args: &Args, declared_args: &[String]) -> Mapped {
        let mut shell_files = Vec::new();
        let permission = permission_of(tool);
        let is_accepted =
            |name: &str| declared_args.is_empty() || declared_args.iter().any(|declared| declared == name);
        let mut unreadable = main_argument(tool).is_some_and(|name| !is_accepted(name));
        let mut values_of = |names: &[&str]| -> Vec<&String> {
            let values = names.iter().filter(|name| is_accepted(name)).filter_map(|name| args.get(*name));
            let mut texts = Vec::new();
            for value in values {
                match value {
                    Some(text) => texts.push(text),
                    None => unreadable = true,
                }
            }
            texts
        };
        let mut needs = match (tool, main_argument(tool)) {
            ("bash", _) => {
                let mut folders: Vec<_> = values_of(WORKDIR).into_iter().map(Some).collect();
                if folders.is_empty() {
                    folders.push(None);
                }
                let mut needs = Vec::new();
                for command in values_of(COMMAND) {
                    for folder in &folders {
                        let (command_needs, files) = self.bash(command, *folder);
                        needs.extend(command_needs);
                        shell_files.push(files);
                    }
                }
                needs
            }
            ("read" | "edit" | "write" | "multiedit", _) => self.files(permission, values_of(FILE)),
            ("patch" | "apply_patch", _) => self.patch(permission, &values_of(PATCH), &values_of(FILE)),
            ("list", _) => self.files(permission, or_current_folder(values_of(FILE))),
            ("glob", _) => self.glob(&or_current_folder(values_of(FILE)), &values_of(&["pattern"])),
            ("grep", _) => {
                self.grep(&or_current_folder(values_of(FILE)), &values_of(&["include"]), &values_of(&["pattern"]))
            }
            ("lsp", _) => {
                self.outside(self.resolve(values_of(FILE))).into_iter().chain([catch_all_need(permission)]).collect()
            }
            ("skill", Some(name)) => {
                literal_need(permission, name, &values_of(&[name])).map(|need| Need { always: None, ..need }).collect()
            }
            (_, Some(name)) => literal_need(permission, name, &values_of(&[name])).collect(),
            (_, None) => vec![catch_all_need(permission)],
        };
        // A tool of this name that takes other arguments might do anything.
        match needs.iter_mut().rfind(|need| need.permission == permission) {
            Some(main_need) => main_need.unreadable |= unreadable,
            None => needs.push(Need { unreadable: true, ..catch_all_need(permission) }),
        }
        Mapped { needs, shell_files }
    }

    /// Maps the needs that a tool declares. Commands are parsed and paths are resolved, as they are for the built-in
    /// tools.
    pub fn declared(&self, needs: Vec<Need>) -> Mapped {
        let mut shell_files = Vec::new();
        let read = |(index, need): (usize, Need)| {
            let need = match &*need.permission {
                _ if need.patterns == ["*"] => need,
                "bash" => {
                    let (bash_need, files) = self.commands(&need.patterns);
                    shell_files.extend(files);
                    Need { always: need.always, ..bash_need }
                }
                permission if takes_paths(permission) => self.with_targets(need),
                _ => need,
            };
            Need { declared: Some(index), ..need }
        };
        let needs = needs.into_iter().enumerate().map(read).collect();
        Mapped { needs, shell_files }
    }

    /// Adds the other paths that each pattern may mean. OpenCode's tools give a path relative to the worktree, and
    /// other tools give it relative to the host's directory.
    fn with_targets(&self, mut need: Need) -> Need {
        let worktree = &self.base_folders.worktree;
        let mut patterns: IndexSet<_> = need.patterns.iter().cloned().collect();
        for pattern in &need.patterns {
            let named = absolute(worktree, pattern);
            let to_pattern = |path: &Path| {
                if need.permission == EXTERNAL { path.to_string_lossy().into_owned() } else { self.pattern(path) }
            };
            let target = real(&worktree.join(pattern));
            if target != self.base_folders.resolve_link_into_project(named.clone())
                || Path::new(pattern).iter().skip(1).any(|part| part == "..")
            {
                patterns.insert(to_pattern(&target));
            }
            let other_paths = self.resolve([pattern]).into_iter().flat_map(|path| [real(&path), path]);
            need.aliases
                .extend(other_paths.filter(|path| *path != named).map(|path| (pattern.clone(), to_pattern(&path))));
        }
        Need { patterns: patterns.into_iter().collect(), ..need }
    }

    fn files(&self, permission: &str, raw_paths: impl IntoIterator<Item: AsRef<str>>) -> Vec<Need> {
        let paths = self.resolve(raw_paths);
        let patterns: Vec<_> = with_link_targets(paths.clone()).iter().map(|path| self.pattern(path)).collect();
        let shown_paths: Vec<_> = paths.iter().map(|path| path.to_string_lossy()).collect();
        let main_need =
            (!paths.is_empty()).then(|| need(permission, patterns, json!({ "filepath": shown_paths.join(", ") })));
        self.outside(paths).into_iter().chain(main_need).collect()
    }

    /// A moved file could be read under its new name, so it must also pass the `read` rules, as it must for `mv`.
    fn patch(&self, permission: &str, patches: &[&String], other_paths: &[&String]) -> Vec<Need> {
        let headers: Vec<_> = patches.iter().flat_map(|patch| patch.lines()).filter_map(patch_header).collect();
        let named_paths = headers.iter().map(|(_, path)| *path).chain(other_paths.iter().map(|path| path.as_str()));
        let mut needs = self.files(permission, named_paths);
        let moved_paths = headers.windows(2).filter(|pair| pair[1].0 == MOVE_HEADER).map(|pair| pair[0].1);
        let patterns: Vec<_> =
            with_link_targets(self.resolve(moved_paths)).iter().map(|path| self.pattern(path)).collect();
        if !patterns.is_empty() {
            needs.insert(0, Need { always: None, incidental: true, ..need("read", patterns, json!({})) });
        }
        needs
    }

    /// A pattern may start with folders of its own, such as `../other/`.
    fn glob(&self, folders: &[&str], patterns: &[&String]) -> Vec<Need> {
        let folder_prefixes = patterns.iter().filter_map(|pattern| {
            let literal = pattern.split(['*', '?', '[', '{']).next()?;
            Some(&literal[..=literal.rfind('/')?])
        });
        let mut paths = self.resolve(folders);
        paths.extend(
            folder_prefixes.flat_map(|prefix| paths.iter().map(|path| self.locate(path, prefix))).collect::<Vec<_>>(),
        );
        self.outside(paths).into_iter().chain(literal_need("glob", "pattern", patterns)).collect()
    }

    /// A search reveals the content of files, so the files that it names must also pass the `read` rules.
    fn grep(&self, raw_paths: &[&str], includes: &[&String], patterns: &[&String]) -> Vec<Need> {
        let paths = self.resolve(raw_paths);
        let (folders, files): (Vec<_>, Vec<_>) =
            with_link_targets(paths.clone()).into_iter().partition(|path| path.is_dir());
        let names = || includes.iter().map(|name| name.as_str()).chain(["*"]);
        let patterns_within = folders.iter().flat_map(|folder| names().map(|name| self.pattern(&folder.join(name))));
        let read_need = Need {
            aliases: patterns_within.map(|pattern| (pattern.clone(), pattern)).collect(),
            always: None,
            incidental: true,
            ..need("read", files.iter().map(|file| self.pattern(file)).collect(), json!({}))
        };
        self.outside(paths).into_iter().chain([read_need]).chain(literal_need("grep", "pattern", patterns)).collect()
    }

    /// Returns every path that a tool might take each argument to mean. Some tools resolve `..` and `~` themselves, and
    /// others do not.
    fn resolve(&self, raw_paths: impl IntoIterator<Item: AsRef<str>>) -> Vec<PathBuf> {
        let BaseFolders { directory, home, .. } = self.base_folders;
        let mut paths = IndexSet::new();
        for raw_path in raw_paths {
            let path = Path::new(raw_path.as_ref());
            paths.insert(self.locate(directory, raw_path.as_ref()));
            if path.iter().any(|part| part == "..") {
                paths.insert(real(&directory.join(path)));
            }
            paths.extend(
                path.strip_prefix("~").map(|rest| self.base_folders.resolve_link_into_project(absolute(home, rest))),
            );
        }
        paths.into_iter().collect()
    }

    pub(super) fn pattern(&self, path: &Path) -> String {
        relative(&self.base_folders.worktree, path).to_string_lossy().into_owned()
    }

    pub(super) fn locate(&self, base: &Path, raw_path: &str) -> PathBuf {
        self.base_folders.resolve_link_into_project(absolute(base, raw_path))
    }

    fn outside(&self, paths: Vec<PathBuf>) -> Option<Need> {
        self.outside_resolved(with_link_targets(paths))
    }

    /// Returns the `external_directory` need for the paths outside the project. `paths` must already include the
    /// targets of its links.
    pub(super) fn outside_resolved(&self, mut paths: IndexSet<PathBuf>) -> Option<Need> {
        paths.retain(|path| !self.base_folders.is_inside(path));
        let folders: IndexSet<_> =
            paths.iter().map(|path| path.parent().filter(|_| !path.is_dir()).unwrap_or(path)).collect();
        let metadata =
            json!({ "filepath": paths.first()?.to_string_lossy(), "parentDir": folders.first()?.to_string_lossy() });
        let patterns: Vec<_> = folders.iter().map(|folder| folder.join("*").to_string_lossy().into_owned()).collect();
        let is_plain = folders.iter().all(|folder| !folder.to_string_lossy().contains(['*', '?']));
        Some(Need { always: is_plain.then(|| patterns.clone()), ..need(EXTERNAL, patterns, metadata) })
    }
}

/// Splits a line of a patch into its header and its path, if it has them.
fn patch_header(line: &str) -> Option<(&'static str, &str)> {
    PATCH_HEADERS.into_iter().find_map(|header| Some((header, line.trim_start().strip_prefix(header)?.trim())))
}

fn with_link_targets(paths: Vec<PathBuf>) -> IndexSet<PathBuf> {
    paths
        .into_iter()
        .flat_map(|path| {
            let target = real(&path);
            [path, target]
        })
        .collect()
}

fn or_current_folder(paths: Vec<&String>) -> Vec<&str> {
    if paths.is_empty() { vec!["."] } else { paths.into_iter().map(String::as_str).collect() }
}

fn literal_need(permission: &str, name: &str, values: &[&String]) -> impl Iterator<Item = Need> + use<> {
    values.first().map(|value| need(permission, vec![(*value).clone()], json!({ name: value }))).into_iter()
}

fn catch_all_need(permission: &str) -> Need {
    need(permission, vec!["*".into()], json!({}))
}

fn need(permission: &str, patterns: Vec<String>, metadata: Value) -> Need {
    let Value::Object(metadata) = metadata else { unreachable!("each caller writes an object") };
    Need { permission: permission.into(), patterns, always: Some(vec!["*".into()]), metadata, ..Need::default() }
}
