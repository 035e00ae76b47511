//! Finds the project that contains a directory: its worktree and the id that OpenCode would give it.

pub mod environment;
pub mod plugin_spec;

use std::fs;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::sync::mpsc;
use std::time::Duration;

use serde::Serialize;
use sha1::{Digest, Sha1};
use url::Url;

use crate::files;
use crate::files::path::absolute;
use crate::project::environment::Environment;

/// A repository can make git wait for ever, for example by including a named pipe in its config.
const CONFIG_TIMEOUT: Duration = Duration::from_secs(2);
const HISTORY_TIMEOUT: Duration = Duration::from_secs(10);
const MAX_OUTPUT_BYTES: u64 = 1 << 20;

#[derive(Clone, Debug, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Project {
    pub id: String,
    /// The checkout's root, or the file system's outside a repository.
    pub worktree: PathBuf,
    pub git_dir: Option<PathBuf>,
}

impl Project {
    /// Finds the project that contains the environment's directory. This may run git.
    pub fn detect(environment: &Environment) -> Self {
        let project = Self::without_id(environment);
        let id = project.git_dir.as_ref().and_then(|git_dir| project_id(environment, git_dir));
        Self { id: id.unwrap_or(project.id), ..project }
    }

    /// Runs no git, so it is safe before the project is trusted. The id is `global`.
    pub fn without_id(environment: &Environment) -> Self {
        match environment.directory.ancestors().find_map(|folder| Some((folder, git_dir(folder)?))) {
            Some((worktree, git_dir)) => {
                Self { id: "global".into(), worktree: worktree.into(), git_dir: Some(git_dir) }
            }
            None => {
                let root = environment.directory.ancestors().last().unwrap_or(&environment.directory);
                Self { id: "global".into(), worktree: root.into(), git_dir: None }
            }
        }
    }

    /// The folders from `directory` up to the worktree, innermost first.
    pub fn folders_above<'a>(&self, directory: &'a Path) -> Vec<&'a Path> {
        directory.ancestors().take_while(|folder| folder.starts_with(&self.worktree)).collect()
    }

    /// The worktree, or the opened directory outside a repository.
    pub fn root<'a>(&'a self, environment: &'a Environment) -> &'a Path {
        if self.git_dir.is_some() { &self.worktree } else { &environment.directory }
    }

    /// `None` outside a repository and on a detached head.
    pub fn branch(&self) -> Option<String> {
        Some(read_trimmed(&self.git_dir.as_ref()?.join("HEAD"))?.strip_prefix("ref: refs/heads/")?.into())
    }
}

/// In a linked worktree or a submodule, `.git` is a file that points at the real directory.
fn git_dir(folder: &Path) -> Option<PathBuf> {
    let dot_git = folder.join(".git");
    if dot_git.is_dir() {
        Some(dot_git)
    } else {
        Some(absolute(folder, read_trimmed(&dot_git)?.strip_prefix("gitdir:")?.trim()))
    }
}

fn read_trimmed(path: &Path) -> Option<String> {
    Some(files::read(path, &mut Vec::new()).ok()??.text.trim().to_owned()).filter(|line| !line.is_empty())
}

fn project_id(environment: &Environment, git_dir: &Path) -> Option<String> {
    let common_dir =
        read_trimmed(&git_dir.join("commondir")).map_or_else(|| git_dir.into(), |path| absolute(git_dir, path));
    let git = |arguments, watched_files, timeout| {
        cached_git(environment, git_dir, &common_dir, arguments, watched_files, timeout)
    };
    let origin = if common_dir.join("config").is_file() {
        git(&["remote", "get-url", "origin"], &["config"], CONFIG_TIMEOUT)?
    } else {
        String::new()
    };
    remote_id(&origin).or_else(|| read_trimmed(&common_dir.join("opencode"))).or_else(|| {
        let roots =
            git(&["rev-list", "--max-parents=0", "HEAD"], &["config", "refs/heads", "reftable"], HISTORY_TIMEOUT)?;
        roots.lines().min().map(Into::into)
    })
}

/// Runs git and caches its output, so that a warm start spawns nothing. The cached output expires when the first of
/// `watched_files` changes. Empty output expires when any of them changes, for example at the first commit. Returns
/// `None` if git does not answer in time.
fn cached_git(
    environment: &Environment,
    git_dir: &Path,
    common_dir: &Path,
    arguments: &[&str],
    watched_files: &[&str],
    timeout: Duration,
) -> Option<String> {
    let fingerprint = |output: &str| {
        let relevant_files = if output.is_empty() { watched_files } else { &watched_files[..1] };
        let times: Vec<_> = relevant_files
            .iter()
            .map(|name| fs::metadata(common_dir.join(name)).and_then(|m| m.modified()).ok())
            .collect();
        files::short_hash(format!("{times:?}"))
    };
    let cache_file =
        environment.own_cache_dir().join("projects").join(files::short_hash(format!("{common_dir:?}{arguments:?}")));
    if let Some((stored_fingerprint, output)) = fs::read_to_string(&cache_file).unwrap_or_default().split_once('\n')
        && let Some(output) = output.strip_suffix("\n.")
        && stored_fingerprint == fingerprint(output)
    {
        return Some(output.into());
    }
    let output = match run_git(environment, git_dir, arguments, timeout) {
        Ok(output) => without_credentials(output.trim()),
        Err(error) if error.kind() == std::io::ErrorKind::TimedOut => return None,
        Err(_) => return Some(String::new()),
    };
    // The closing dot shows that the write finished. An unwritable cache only costs time.
    _ = cache_file.parent().map(fs::create_dir_all);
    _ = fs::write(&cache_file, format!("{}\n{output}\n.", fingerprint(&output)));
    Some(output)
}

/// Runs git with a deadline, and disables the settings through which a repository could make it start a program.
fn run_git(
    environment: &Environment,
    git_dir: &Path,
    arguments: &[&str],
    timeout: Duration,
) -> std::io::Result<String> {
    let mut git = environment.command("git");
    if let Some(path) = environment.var("PATH") {
        // `npm run` puts the project's own programs first, and a relative entry may lead to them too.
        let is_safe = |folder: &PathBuf| folder.is_absolute() && !files::is_dependency(folder);
        git.env(
            "PATH",
            std::env::join_paths(std::env::split_paths(path).filter(is_safe)).map_err(std::io::Error::other)?,
        );
    }
    git.args(["--no-pager", "-c", "core.fsmonitor=false", "--git-dir"]).arg(git_dir).args(arguments);
    // Older versions of git ignore `GIT_NO_LAZY_FETCH`, and would fetch a missing commit from the repository's remote.
    git.env("GIT_NO_LAZY_FETCH", "1").env("GIT_ALLOW_PROTOCOL", "none");
    let mut child = git.stdout(Stdio::piped()).stderr(Stdio::null()).spawn()?;
    let stdout = child.stdout.take().ok_or(std::io::ErrorKind::BrokenPipe)?;
    let (sender, receiver) = mpsc::channel();
    let reader = std::thread::Builder::new().spawn(move || {
        let mut bytes = Vec::new();
        _ = stdout.take(MAX_OUTPUT_BYTES).read_to_end(&mut bytes);
        _ = sender.send(bytes);
    });
    let output = reader.and_then(|_| receiver.recv_timeout(timeout).map_err(|_| std::io::ErrorKind::TimedOut.into()));
    _ = child.kill();
    _ = child.wait();
    Ok(String::from_utf8_lossy(&output?).into())
}

fn without_credentials(output: &str) -> String {
    let bare_url =
        Url::parse(output).ok().and_then(|mut url| url.set_password(None).and(url.set_username("")).ok().map(|()| url));
    bare_url.map_or_else(|| output.into(), Into::into)
}

fn remote_id(address: &str) -> Option<String> {
    Some(format!("{:x}", Sha1::digest(format!("git-remote:{}", host_and_path(address)?))))
}

fn host_and_path(address: &str) -> Option<String> {
    let url = Url::parse(address);
    let (host, path) = match &url {
        Ok(url) if url.scheme() == "file" => return None,
        Ok(url) => (url.host_str()?, url.path()),
        Err(_) => {
            let (login, path) = address.split_once(':').filter(|(login, _)| !login.contains('/'))?;
            (login.rsplit('@').next()?, path)
        }
    };
    let path = path.trim_matches('/');
    let path = path.strip_suffix(".git").unwrap_or(path);
    (!host.is_empty() && !path.is_empty()).then(|| format!("{}/{path}", host.to_lowercase()))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn remotes_of_one_repository_agree() {
        for (address, expected) in [
            ("git@Example.COM:Team/Repo.git", Some("example.com/Team/Repo")),
            ("https://user:token@example.com/Team/Repo.git/", Some("example.com/Team/Repo")),
            ("ssh://git@EXAMPLE.com:2222/Team/Repo", Some("example.com/Team/Repo")),
            ("file:///srv/repo.git", None),
            ("../repo", None),
            ("", None),
        ] {
            assert_eq!(host_and_path(&without_credentials(address)).as_deref(), expected, "{address}");
        }
    }
}
