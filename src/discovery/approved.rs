//! The files that were approved, as the module loaders must find them. A plugin may import one long after the answer.
//!
//! Modules belong to the process, and so does this. Where hosts share a project, what any one of them allows loads.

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

static IN_FORCE: Mutex<Vec<Arc<Approval>>> = Mutex::new(Vec::new());

fn in_force() -> std::sync::MutexGuard<'static, Vec<Arc<Approval>>> {
    IN_FORCE.lock().unwrap_or_else(PoisonError::into_inner)
}

impl Approval {
    pub fn hold(self: &Arc<Self>) {
        in_force().push(Arc::clone(self));
    }

    pub fn release(self: &Arc<Self>) {
        in_force().retain(|other| !Arc::ptr_eq(self, other));
    }
}

pub fn digest(content: &[u8]) -> String {
    format!("{:x}", Sha256::digest(content))
}

/// Approved code may reach a file of its project that no scan could foresee, by a name that it works out.
pub fn check_import(file: &Path, importer: &Path) -> Option<Diagnostic> {
    let is_unforeseen = |root: &Path, digests: &Digests| {
        let is_code = !is_dependency(file) && file.starts_with(root);
        (is_code && digests.contains_key(importer)).then(|| digests.contains_key(file))
    };
    refused(file, is_unforeseen).then(|| {
        Diagnostic::error(Code::Untrusted, "the file is not among those that `trust` approved, so it is not loaded")
            .in_file(file)
            .help("Import it by a path that is written out, or move it into the folder of the plugins.")
    })
}

/// `content` is what is about to run. Without it, the file is read.
pub fn check_content(file: &Path, content: Option<&[u8]>) -> Option<Diagnostic> {
    let found =
        || content.map(digest).or_else(|| files::bytes_within(MAX_CODE_MIB, file).ok().map(|bytes| digest(&bytes)));
    refused(file, |_, digests| digests.get(file).map(|approved| found().as_ref() == Some(approved))).then(|| {
        Diagnostic::error(Code::Untrusted, "the file has changed since `trust` approved it, so it is not loaded")
            .in_file(file)
            .help("Reload, and approve the change.")
    })
}

/// `allows` has no answer for a file that an approval is not about.
fn refused(file: &Path, allows: impl Fn(&Path, &Digests) -> Option<bool>) -> bool {
    let answer = |approval: &Arc<Approval>| match &approval.digests {
        Some(digests) => allows(&approval.root, digests),
        None => file.starts_with(&approval.root).then_some(true),
    };
    in_force().iter().filter_map(answer).max() == Some(false)
}
