//! Works out what a shell command needs: `bash` for each program, and `external_directory` for paths outside.

use std::path::Path;

use indexmap::IndexSet;

use super::Mapping;
use super::limited_files::{Located, Target};
use super::shell_files::ShellFiles;
use crate::files::path::real;
use crate::permission::{EXTERNAL, Need};
use crate::shell::access::Uncertainty;
use crate::shell::{self, Globs, Script, StartContext};

impl Mapping<'_> {
    pub(super) fn bash(&self, command: &str, workdir: Option<&String>) -> (Vec<Need>, ShellFiles) {
        let workdir = workdir.map(|path| if cfg!(windows) { shell::with_drive(path) } else { path.clone() });
        let start = self.locate(&self.environment.directory, &workdir.unwrap_or_default());
        let mut script = self.script(command, &start);
        let files = self.shell_files(command, &mut script);
        let confined_targets = files.targets.iter().filter(|target| !target.path_access.access.may_be_outside);
        let path_access = confined_targets
            .flat_map(|target| &target.matches)
            .flat_map(|located| [located.path.clone(), located.real.clone()]);
        let outside_need =
            self.outside_resolved([start.clone(), real(&start)].into_iter().chain(path_access).collect());
        let unknown_paths = script.has_unknown_paths.then(|| Need {
            permission: EXTERNAL.into(),
            patterns: vec!["*".into()],
            unreadable: true,
            ..Need::default()
        });
        let mut needs: Vec<_> = outside_need.into_iter().chain(unknown_paths).chain([bash_need(&[script])]).collect();
        for need in &mut needs {
            need.metadata.insert("command".into(), command.into());
        }
        (needs, files)
    }

    /// Returns what a tool's declared commands need. They are assumed to run in the host's directory. That is a guess,
    /// so the tool has to declare any folders outside the project itself.
    pub(super) fn commands(&self, commands: &[String]) -> (Need, Vec<ShellFiles>) {
        let mut scripts: Vec<_> =
            commands.iter().map(|command| self.script(command, &self.environment.directory)).collect();
        let files = commands.iter().zip(&mut scripts).map(|(command, script)| self.shell_files(command, script));
        let files = files.collect();
        (bash_need(&scripts), files)
    }

    /// Takes the script's paths, and expands their globs and links.
    fn shell_files(&self, command: &str, script: &mut Script) -> ShellFiles {
        let mut globs = Globs::new(script.globs_match_hidden);
        let mut uncertainties = std::mem::take(&mut script.uncertainties);
        let mut targets = Vec::new();
        for path_access in std::mem::take(&mut script.paths) {
            let locate = |written: &Path| {
                let path = self.locate(&path_access.from, &written.to_string_lossy());
                // After a link, `..` leads to the parent of the link's target.
                let has_parent_component = written.iter().any(|name| name == "..");
                Located {
                    real: self.base_folders.resolve_link_into_project(real(if has_parent_component {
                        written
                    } else {
                        &path
                    })),
                    path,
                }
            };
            let matches = globs.expand(&path_access.from, &path_access.path, path_access.is_glob);
            let matches = matches.iter().map(|path| locate(path)).collect();
            if path_access.is_glob && globs.is_exhausted() {
                script.has_unknown_paths = true;
                uncertainties.extend(
                    path_access
                        .access
                        .operations()
                        .map(|operation| (operation, Uncertainty::with_ending_of(&path_access.path))),
                );
            }
            targets.push(Target { path_access, matches });
        }
        ShellFiles { command: command.into(), targets, uncertainties }
    }

    fn script(&self, command: &str, directory: &Path) -> Script {
        let has_variable = &|name: &str| self.environment.var(name).is_some();
        let home = &self.environment.home;
        let is_windows = cfg!(windows);
        shell::read(command, &StartContext { directory, home, is_windows, has_variable, is_folder: &Path::is_dir })
    }
}

fn bash_need(scripts: &[Script]) -> Need {
    let parts = || scripts.iter().flat_map(|script| &script.parts);
    let parts_to_allow = || parts().filter(|part| !part.is_exempt);
    let patterns: IndexSet<_> = parts_to_allow().map(|part| part.text.clone()).collect();
    // If one part has no safe wildcard pattern, "always" approves only these exact commands.
    let always: Option<IndexSet<_>> = parts_to_allow().map(|part| part.always.clone()).collect();
    let aliases = parts().flat_map(|part| {
        // As an alias, a part is exempt from the catch-all, but a rule that names it still applies.
        let spellings = part.aliases.iter().chain(part.is_exempt.then_some(&part.text));
        spellings.map(|alias| (part.text.clone(), alias.clone()))
    });
    Need {
        permission: "bash".into(),
        patterns: patterns.into_iter().collect(),
        always: always.map(|always| always.into_iter().collect()),
        aliases: aliases.collect(),
        unreadable: scripts.iter().any(|script| script.unreadable),
        ..Need::default()
    }
}
