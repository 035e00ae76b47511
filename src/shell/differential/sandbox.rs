//! Runs a command in real bash, in a temporary folder, and tells which programs ran and which files were read or written.

use std::collections::HashMap;
use std::ffi::OsStr;
use std::fs;
use std::mem::MaybeUninit;
use std::os::fd::OwnedFd;
use std::os::unix::ffi::OsStrExt;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use std::process::{Command, Stdio};

use rustix::fs::inotify::{self, CreateFlags, ReadFlags, WatchFlags};
use tempfile::TempDir;

use super::commands::{INPUTS, PROGRAMS};
use crate::shell::access::Operation;

/// The stubs of these programs run the real program, since the test is of how that program reads its arguments.
const REAL_PROGRAMS: &str = "bash sh env nice nohup timeout stdbuf ionice setsid xargs find cat head grep sort tee";
/// Closing is not watched, since its event can come after the command has ended.
const WATCHED: WatchFlags =
    WatchFlags::OPEN.union(WatchFlags::ACCESS).union(WatchFlags::MODIFY).union(WatchFlags::CREATE);
const FOLDERS: [&str; 5] = ["", "project", "project/sub", "home", "home/sub"];

pub struct Sandbox {
    _temporary: TempDir,
    pub root: PathBuf,
    bash: PathBuf,
    events: OwnedFd,
    watched: HashMap<i32, PathBuf>,
}

#[derive(Debug)]
pub struct Trace {
    pub programs: Vec<String>,
    /// With no operation, the file was opened in some way.
    pub files: Vec<(Option<Operation>, PathBuf)>,
}

fn installed(program: &str) -> Option<PathBuf> {
    std::env::split_paths(&std::env::var_os("PATH")?).map(|folder| folder.join(program)).find(|path| path.is_file())
}

impl Sandbox {
    pub fn new() -> Self {
        let temporary = TempDir::new().unwrap();
        let root = temporary.path().canonicalize().unwrap();
        fs::create_dir(root.join("bin")).unwrap();
        let stub = |name: &str, then: &str| {
            let file = root.join("bin").join(name);
            let log = root.join("bin/log");
            fs::write(&file, format!("#!/bin/sh\necho {name} >>'{}'\n{then}\n", log.display())).unwrap();
            fs::set_permissions(file, fs::Permissions::from_mode(0o755)).unwrap();
        };
        (0..PROGRAMS).for_each(|number| stub(&format!("p{number}"), ""));
        for (name, real) in REAL_PROGRAMS.split(' ').filter_map(|name| Some((name, installed(name)?))) {
            stub(name, &format!("exec '{}' \"$@\"", real.display()));
        }
        let events = inotify::init(CreateFlags::NONBLOCK | CreateFlags::CLOEXEC).unwrap();
        let watch = |name| {
            let folder = root.join(name);
            fs::create_dir_all(&folder).unwrap();
            INPUTS.iter().for_each(|input| fs::write(folder.join(input), "a\n").unwrap());
            (inotify::add_watch(&events, &folder, WATCHED).unwrap(), folder)
        };
        let watched = FOLDERS.map(watch).into();
        Self { _temporary: temporary, root, bash: installed("bash").unwrap(), events, watched }
    }

    pub fn run(&self, command: &str) -> Trace {
        let log = self.root.join("bin/log");
        fs::write(&log, "").unwrap();
        // The pipe on descriptor 9 closes only when the last job in the background has ended.
        Command::new(&self.bash)
            .args(["--norc", "-c", "exec 9>&1; exec \"$0\" --norc -c -- \"$1\" bash"])
            .args([self.bash.as_os_str(), command.as_ref()])
            .current_dir(self.root.join("project"))
            .env_clear()
            .envs([("PATH", self.root.join("bin")), ("HOME", self.root.join("home"))])
            .stdin(Stdio::null())
            .stderr(Stdio::null())
            .output()
            .unwrap();
        let files = self.opened();
        for (_, file) in &files {
            match INPUTS.iter().any(|input| file.ends_with(input)) {
                true => fs::write(file, "a\n").unwrap(),
                false => _ = fs::remove_file(file),
            }
        }
        // Restoring the inputs raised events of its own, which are discarded.
        self.opened();
        Trace { programs: fs::read_to_string(log).unwrap().lines().map(Into::into).collect(), files }
    }

    fn opened(&self) -> Vec<(Option<Operation>, PathBuf)> {
        let mut buffer = [MaybeUninit::uninit(); 4096];
        let mut reader = inotify::Reader::new(&self.events, &mut buffer);
        let mut files = Vec::new();
        while let Ok(event) = reader.next() {
            let name = event.file_name().filter(|_| !event.events().contains(ReadFlags::ISDIR));
            let operation = match event.events() {
                kind if kind.contains(ReadFlags::ACCESS) => Some(Operation::Read),
                kind if kind.contains(ReadFlags::OPEN) => None,
                _ => Some(Operation::Write),
            };
            let file = name.map(|name| self.watched[&event.wd()].join(OsStr::from_bytes(name.to_bytes())));
            files.extend(file.map(|file| (operation, file)));
        }
        files
    }
}
