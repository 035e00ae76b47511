//! Running the real `bun` or `npm`, with scripts off and a deadline. Registries, proxies and tokens are their business.

use std::fs::{self, File};
use std::io::{self, ErrorKind};
use std::path::Path;
use std::process::{Child, Command};
use std::time::Instant;

use super::staging::POLL;
use super::{Installer, Mode};

const LOG: &str = "installer.log";

impl Installer<'_> {
    /// Installs into `folder`, which has a `package.json`: the package that `request` names, or else its dependencies.
    pub(super) fn run(
        &self,
        folder: &Path,
        request: Option<&str>,
        npmrc: Option<&Path>,
        deadline: Instant,
    ) -> io::Result<()> {
        npmrc.map(|npmrc| fs::copy(npmrc, folder.join(".npmrc"))).transpose()?;
        let attempt = |command| finish(command, folder, deadline);
        let result = match &self.options.bun {
            Some(bun) => attempt(self.bun(bun, request)),
            None => match attempt(self.npm(folder, request, &[])) {
                Err(error) if error.kind() == ErrorKind::NotFound => attempt(self.bun(Path::new("bun"), request)),
                // Bun, which plugins are written for, tolerates conflicts between peers.
                Err(error) if error.to_string().contains("ERESOLVE") => {
                    attempt(self.npm(folder, request, &["--legacy-peer-deps"]))
                }
                other => other,
            },
        };
        // The first may hold a token.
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

    fn npm(&self, folder: &Path, request: Option<&str>, flags: &[&str]) -> Command {
        let mut npm = self.place.command(if cfg!(windows) { "npm.cmd" } else { "npm" });
        npm.args([
            "install",
            "--ignore-scripts",
            "--no-audit",
            "--no-fund",
            "--no-update-notifier",
            "--no-global",
            "--no-dry-run",
            "--save",
        ]);
        npm.args(["--loglevel=error", "--color=false", "--prefix"]).arg(folder).args(flags);
        npm.args((self.options.mode == Mode::Update).then_some("--prefer-online")).arg("--").args(request);
        // For a git address npm runs a second npm, which sees variables but not flags.
        npm.env("npm_config_ignore_scripts", "true");
        npm
    }

    fn bun(&self, program: &Path, request: Option<&str>) -> Command {
        let mut bun = self.place.command(program);
        bun.args([
            if request.is_some() { "add" } else { "install" },
            "--ignore-scripts",
            "--no-progress",
            "--linker=hoisted",
        ]);
        bun.args((self.options.mode == Mode::Update).then_some("--no-cache")).args(request);
        // Without the first, a compiled agent would start itself again.
        bun.env("BUN_BE_BUN", "1").env("NO_COLOR", "1");
        bun
    }
}

fn finish(mut command: Command, folder: &Path, deadline: Instant) -> io::Result<()> {
    // A file, unlike a pipe, needs no reader and cannot be held open by a grandchild.
    let log = File::create(folder.join(LOG))?;
    command.current_dir(folder).env("GIT_TERMINAL_PROMPT", "0").stdout(log.try_clone()?).stderr(log);
    #[cfg(unix)]
    std::os::unix::process::CommandExt::process_group(&mut command, 0);
    let mut child = command.spawn()?;
    loop {
        match child.try_wait()? {
            Some(status) if status.success() => return Ok(()),
            Some(status) => {
                return Err(io::Error::other(gist(&fs::read(folder.join(LOG))?).unwrap_or_else(|| status.to_string())));
            }
            None if Instant::now() < deadline => std::thread::sleep(POLL),
            None => {
                kill_with_descendants(&mut child);
                return Err(io::Error::other("the installer timed out"));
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

/// The first few lines of an installer's complaint.
fn gist(log: &[u8]) -> Option<String> {
    let log = String::from_utf8_lossy(log);
    let noise = ["bun add v", "bun install v", "Resolving ", "Resolved, ", "A complete log"];
    let lines = log.lines().map(|line| line.trim_start_matches("npm error").trim());
    let lines: Vec<_> =
        lines.filter(|line| !line.is_empty() && !noise.iter().any(|start| line.starts_with(start))).take(4).collect();
    (!lines.is_empty()).then(|| lines.join("; "))
}
