//! Holds a host's working directory, home folder and environment variables. The core reads none of these from the
//! process.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde::Deserialize;
use sha2::{Digest, Sha256};
use ts_rs::TS;

use crate::diagnostic::code::Code;
use crate::diagnostic::{Diagnostic, Result};
use crate::files::path::{absolute, canonical};

#[derive(Clone, Debug, Default, Deserialize, TS)]
pub struct Environment {
    pub directory: PathBuf,
    pub home: PathBuf,
    pub temp: PathBuf,
    pub env: HashMap<String, String>,
    /// The scope whose saved tool output this host may read. A plan fills in the default, which is the checkout's root.
    #[ts(optional)]
    pub scope: Option<String>,
    /// The host options that switch dialects on, by the dialect's name.
    #[ts(optional, type = "Record<string, unknown>")]
    pub dialects: Option<serde_json::Value>,
}

impl Environment {
    /// Checks that the directory exists, and resolves its links, so that it is the path that OpenCode would see.
    pub fn canonicalized(self) -> Result<Self> {
        match canonical(&self.directory) {
            Ok(directory) if directory.is_dir() => Ok(Self { directory, ..self }),
            _ => Err(Diagnostic::error(
                Code::DirectoryMissing,
                format!("{} is not a directory", self.directory.display()),
            )
            .help("Pass the project's folder as `directory`.")),
        }
    }

    /// An empty variable counts as unset. Windows ignores the case of its name.
    pub fn var(&self, name: &str) -> Option<&str> {
        let find_ignoring_case = || self.env.iter().find(|(key, _)| cfg!(windows) && key.eq_ignore_ascii_case(name));
        self.env
            .get(name)
            .or_else(|| Some(find_ignoring_case()?.1))
            .map(String::as_str)
            .filter(|value| !value.is_empty())
    }

    pub fn flag(&self, name: &str) -> bool {
        self.var(name).is_some_and(|value| value == "1" || value.eq_ignore_ascii_case("true"))
    }

    pub fn path_var(&self, name: &str) -> Option<PathBuf> {
        self.var(name).map(|path| absolute(&self.directory, path))
    }

    pub fn config_dir(&self) -> PathBuf {
        self.xdg("XDG_CONFIG_HOME", ".config")
    }

    pub fn cache_dir(&self) -> PathBuf {
        self.xdg("XDG_CACHE_HOME", ".cache")
    }

    pub fn data_dir(&self) -> PathBuf {
        self.xdg("XDG_DATA_HOME", ".local/share")
    }

    pub fn state_dir(&self) -> PathBuf {
        self.xdg("XDG_STATE_HOME", ".local/state")
    }

    /// Where the whole of a tool's long output is saved. Each scope (by default, a checkout) has its own folder.
    pub fn tool_output_dir(&self) -> PathBuf {
        self.data_dir()
            .join("tool-output")
            .join(format!("{:.32x}", Sha256::digest(self.scope.as_deref().unwrap_or(""))))
    }

    /// The part of OpenCode's cache that only this library uses.
    pub fn own_cache_dir(&self) -> PathBuf {
        self.cache_dir().join("plugin-host")
    }

    fn xdg(&self, variable: &str, default: &str) -> PathBuf {
        self.path_var(variable).unwrap_or_else(|| absolute(&self.home, default)).join("opencode")
    }

    /// Resolves a path from the config, which is absolute, under `~/`, or relative to `base`.
    pub fn expand(&self, base: &Path, path: &str) -> PathBuf {
        match path.strip_prefix("~/") {
            Some(rest) => absolute(&self.home, rest),
            None => absolute(base, path),
        }
    }

    /// A child process that sees this environment's variables and nothing else.
    pub fn command(&self, program: impl AsRef<std::ffi::OsStr>) -> Command {
        let mut command = Command::new(program);
        command.env_clear().envs(&self.env).stdin(Stdio::null());
        command
    }
}
