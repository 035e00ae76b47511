//! Runs `bun` or `npm`, with install scripts off and a deadline. They handle registries, proxies and tokens themselves.

use std::fs;
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Instant;

use super::settings::{Settings, key_of};
use super::staging::{POLL_INTERVAL, create_private, write_private};
use super::{Installer, Mode};

const LOG: &str = "installer.log";
/// Settings that `npm run` or a deployment leaves in the environment. They are meant for the embedding program's
/// packages, so the installer must not inherit them.
const UNINHERITED_SETTINGS: [&str; 8] =
    ["workspace", "workspaces", "include-workspace-root", "omit", "only", "production", "save-dev", "local-prefix"];

impl Installer<'_> {
    /// Installs into `folder`, which has a `package.json`: the package that `request` names, or else its dependencies.
    pub(super) fn run(
        &self,
        folder: &Path,
        request: Option<&str>,
        settings: &Settings,
        deadline: Instant,
    ) -> io::Result<()> {
        let [global, _, project] = &settings.files;
        let with_bun = |program| {
            // Bun does not read npm's global file.
            let npmrc = if global.is_empty() { project } else { &settings.files.join("\n") };
            write_private(&folder.join(".npmrc"), npmrc)?;
            run_to_completion(self.bun(program, request, settings), folder, deadline)
        };
        let with_npm = || {
            write_private(&folder.join(".npmrc"), project)?;
            // When the registry fails, npm answers from its cache and succeeds. An update gets an empty one.
            let cache = (self.options.mode == Mode::Update).then(|| tempfile::tempdir_in(folder)).transpose()?;
            let cache_flag = cache.as_ref().map(|cache| format!("--cache={}", cache.path().display()));
            let mut flags = Vec::from_iter(cache_flag.as_deref());
            loop {
                let result = run_to_completion(self.npm(request, &flags), folder, deadline);
                match result.as_ref().err().and_then(|error| retry_flag(&error.to_string(), settings)) {
                    Some(flag) if !flags.contains(&flag) => flags.push(flag),
                    _ => return result,
                }
            }
        };
        let result = match &self.options.bun {
            Some(bun) => with_bun(bun),
            None => match with_npm() {
                Err(error) if error.kind() == ErrorKind::NotFound => with_bun(Path::new("bun")),
                other => other,
            },
        };
        // The `.npmrc` may hold a token.
        for leftover in [".npmrc", LOG] {
            _ = fs::remove_file(folder.join(leftover));
        }
        result.map_err(|error| {
            if error.kind() == ErrorKind::NotFound {
                io::Error::other("neither npm nor bun is on the PATH")
            } else {
                error
            }
        })
    }

    /// Passes no `--prefix`, which would also move npm's global settings. With workspaces off, npm stays in the folder.
    fn npm(&self, request: Option<&str>, flags: &[&str]) -> Command {
        let mut npm = self.command(if cfg!(windows) { "npm.cmd" } else { "npm" }.as_ref());
        npm.args(["install", "--ignore-scripts", "--no-audit", "--no-fund", "--no-update-notifier"]);
        npm.args(["--no-global", "--location=project", "--workspaces=false", "--no-dry-run", "--no-package-lock-only"]);
        npm.args(["--save", "--include=dev", "--loglevel=error", "--color=false"]).args(flags);
        npm.arg("--").args(request);
        // For a git address npm runs a second npm, which sees variables but not flags.
        npm.env("npm_config_ignore_scripts", "true");
        npm
    }

    fn bun(&self, program: &Path, request: Option<&str>, settings: &Settings) -> Command {
        let mut bun = self.command(program);
        // Bun's cache tells registries apart by their host alone.
        bun.envs(self.custom_registry_cache(settings).map(|folder| ("BUN_INSTALL_CACHE_DIR", folder.join("bun"))));
        bun.args([
            if request.is_some() { "add" } else { "install" },
            "--ignore-scripts",
            "--no-progress",
            "--linker=hoisted",
        ]);
        bun.args((self.options.mode == Mode::Update).then_some("--no-cache")).args(request);
        // Without `BUN_BE_BUN`, a program that Bun has compiled would start itself again.
        bun.env("BUN_BE_BUN", "1").env("NO_COLOR", "1");
        bun
    }

    fn command(&self, program: &Path) -> Command {
        let mut command = self.environment.command(program);
        let is_uninherited = |name: &&String| key_of(name).is_some_and(|key| UNINHERITED_SETTINGS.contains(&&*key));
        self.environment.env.keys().filter(is_uninherited).for_each(|name| _ = command.env_remove(name));
        command.env_remove("NODE_ENV");
        command
    }
}

/// Returns a flag that avoids npm's error, unless the user's settings ask for that check.
fn retry_flag(error_output: &str, settings: &Settings) -> Option<&'static str> {
    [
        // Bun, which plugins are written for, tolerates conflicts between peers.
        ("ERESOLVE", "strict-peer-deps", "--legacy-peer-deps"),
        // From version 12, npm refuses git and URL dependencies. `root` allows those that the user listed, but not
        // their own such dependencies.
        ("EALLOWGIT", "allow-git", "--allow-git=root"),
        ("EALLOWREMOTE", "allow-remote", "--allow-remote=root"),
    ]
    .into_iter()
    .find_map(|(code, setting, flag)| (error_output.contains(code) && !settings.has(setting)).then_some(flag))
}

fn run_to_completion(mut command: Command, folder: &Path, deadline: Instant) -> io::Result<()> {
    // A file, unlike a pipe, needs no reader and cannot be held open by a grandchild.
    let log = create_private(&folder.join(LOG))?;
    command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0").stdout(log.try_clone()?).stderr(log);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => {
                return Err(io::Error::other(
                    summarize_log(&fs::read(folder.join(LOG))?).unwrap_or_else(|| status.to_string()),
                ));
            }
            None if Instant::now() < deadline => std::thread::sleep(POLL_INTERVAL),
            None => {
                kill_with_descendants(&mut child);
                return Err(io::Error::new(ErrorKind::TimedOut, "the installer timed out"));
            }
        }
    }
}

fn kill_with_descendants(child: &mut Child) {
    #[cfg(unix)]
    let _ = rustix::process::kill_process_group(rustix::process::Pid::from_child(child), rustix::process::Signal::KILL);
    #[cfg(windows)]
    let _ = Command::new("taskkill").args(["/t", "/f", "/pid", &child.id().to_string()]).output();
    _ = child.kill();
    _ = child.wait();
}

/// The first few lines of an installer's error output.
fn summarize_log(log: &[u8]) -> Option<String> {
    let log = String::from_utf8_lossy(log);
    let noise = ["bun add v", "bun install v", "Resolving ", "Resolved, ", "A complete log"];
    let lines = log.lines().map(|line| line.trim_start_matches("npm error").trim());
    let lines: Vec<_> =
        lines.filter(|line| !line.is_empty() && !noise.iter().any(|start| line.starts_with(start))).take(4).collect();
    (!lines.is_empty()).then(|| lines.join("; "))
}
