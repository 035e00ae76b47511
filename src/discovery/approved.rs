//! Checks each imported file against the digests that `trust` approved, since a plugin may import it long afterwards.
//!
//! The approvals are global to the process, as its modules are. If hosts share a project, a file loads when any of them
//! has approved it.

use std::collections::HashMap;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, PoisonError};

use sha2::{Digest, Sha256};

use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::files::{self, MAX_CODE_MIB, is_dependency};

pub type Digests = HashMap<PathBuf, String>;

pub struct Approval {
    pub root: PathBuf,
    /// By real path. `None` if the host asks nobody.
    pub digests: Option<Digests>,
}

static ACTIVE_APPROVALS: Mutex<Vec<Arc<Approval>>> = Mutex::new(Vec::new());

fn active_approvals() -> std::sync::MutexGuard<'static, Vec<Arc<Approval>>> {
    ACTIVE_APPROVALS.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Approval {
    pub fn register(self: &Arc<Self>) {
        active_approvals().push(Arc::clone(self));
    }

    pub fn release(self: &Arc<Self>) {
        active_approvals().retain(|other| !Arc::ptr_eq(self, other));
    }
}

pub fn digest(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

/// Refuses a project file that approved code imports by a computed name, which the scan for approval could not see.
pub fn check_import(file: &Path, importer: &Path) -> Option<Diagnostic> {
    let is_approved = |root: &Path, digests: &Digests| {
        let is_code = !is_dependency(file) && file.starts_with(root);
        (is_code && digests.contains_key(importer)).then(|| digests.contains_key(file))
    };
    is_refused(file, is_approved).then(|| {
        Diagnostic::error(Code::Untrusted, "the file is not among those that `trust` approved, so it is not loaded")
            .in_file(file)
            .help("Import it by a path that is written out, or move it into the folder of the plugins.")
    })
}

/// Refuses a file that has changed since it was approved. `content` is the code to run, and defaults to the file's
/// content.
pub fn check_content(file: &Path, content: Option<&[u8]>) -> Option<Diagnostic> {
    let found =
        || content.map(digest).or_else(|| files::read_bytes(MAX_CODE_MIB, file).ok().map(|bytes| digest(&bytes)));
    is_refused(file, |_, digests| digests.get(file).map(|approved| found().as_ref() == Some(approved))).then(|| {
        Diagnostic::error(Code::Untrusted, "the file has changed since `trust` approved it, so it is not loaded")
            .in_file(file)
            .help("Reload, and approve the change.")
    })
}

/// Whether some approval rejects the file and none allows it. `allows` returns `None` if an approval does not cover the
/// file.
fn is_refused(file: &Path, allows: impl Fn(&Path, &Digests) -> Option<bool>) -> bool {
    let answer = |approval: &Arc<Approval>| match &approval.digests {
        Some(digests) => allows(&approval.root, digests),
        None => file.starts_with(&approval.root).then_some(true),
    };
    let answers: Vec<bool> = active_approvals().iter().filter_map(answer).collect();
    !answers.is_empty() && !answers.contains(&true)
}
