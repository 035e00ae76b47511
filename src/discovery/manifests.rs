//! Gives the resolver a file system with size and nesting limits. The resolver reads `package.json` and `tsconfig.json`
//! before a project is trusted, and its parsers are recursive.

use std::io;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use oxc_resolver::{FileMetadata, FileSystem, FileSystemOs, ResolveError};

use crate::diagnostic::{Diagnostic, Severity};
use crate::files::{self, MAX_TEXT_MIB};

const MAX_NESTING: usize = 128;
/// A chain of configs that extend each other could be endless.
const MAX_TSCONFIGS: usize = 256;

#[derive(Clone)]
pub struct Manifests {
    disk: FileSystemOs,
    tsconfigs: Arc<AtomicUsize>,
    refused: Arc<Mutex<Vec<Diagnostic>>>,
}

impl Manifests {
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        self.refused.lock().map(|mut refused| std::mem::take(&mut *refused)).unwrap_or_default()
    }

    fn checked(&self, path: &Path, read: io::Result<Vec<u8>>) -> io::Result<Vec<u8>> {
        let too_deep = || io::Error::other(format!("it is nested past the limit of {MAX_NESTING} levels"));
        let read = read.and_then(|json| if nesting(&json) > MAX_NESTING { Err(too_deep()) } else { Ok(json) });
        read.inspect_err(|error| {
            let is_refusal = matches!(error.kind(), io::ErrorKind::Other | io::ErrorKind::FileTooLarge);
            if let (true, Ok(mut refused)) = (is_refusal, self.refused.lock()) {
                refused.push(Diagnostic { severity: Severity::Warning, ..files::unreadable(path, error) });
            }
        })
    }
}

/// Returns the greatest nesting depth of JSON that may have comments.
fn nesting(json: &[u8]) -> usize {
    let (mut depth, mut deepest, mut at) = (0_usize, 0, 0);
    let past = |from: usize, end: &[u8]| {
        json[from..].windows(end.len()).position(|w| w == end).map_or(json.len(), |found| from + found + end.len())
    };
    while let Some(byte) = json.get(at) {
        at += 1;
        match (byte, json.get(at)) {
            (b'[' | b'{', _) => depth += 1,
            (b']' | b'}', _) => depth = depth.saturating_sub(1),
            (b'/', Some(b'*')) => at = past(at + 1, b"*/"),
            (b'/', Some(b'/')) | (b'#', _) => at = past(at, b"\n"),
            (b'"', _) => {
                while json.get(at).is_some_and(|byte| *byte != b'"') {
                    at += if json[at] == b'\\' { 2 } else { 1 };
                }
                at += 1;
            }
            _ => {}
        }
        deepest = deepest.max(depth);
    }
    deepest
}

impl FileSystem for Manifests {
    fn new() -> Self {
        Self { disk: FileSystemOs::new(), tsconfigs: Arc::default(), refused: Arc::default() }
    }

    fn read(&self, path: &Path) -> io::Result<Vec<u8>> {
        self.checked(path, files::read_bytes(MAX_TEXT_MIB, path))
    }

    fn read_to_string(&self, path: &Path) -> io::Result<String> {
        let read = files::read_bytes(MAX_TEXT_MIB, path).and_then(|json| {
            match self.tsconfigs.fetch_add(1, Ordering::Relaxed) {
                ..MAX_TSCONFIGS => Ok(json),
                _ => Err(io::Error::other(format!("it is past the limit of {MAX_TSCONFIGS} TypeScript configs"))),
            }
        });
        String::from_utf8(self.checked(path, read)?).map_err(io::Error::other)
    }

    fn metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.disk.metadata(path)
    }

    fn symlink_metadata(&self, path: &Path) -> io::Result<FileMetadata> {
        self.disk.symlink_metadata(path)
    }

    fn read_link(&self, path: &Path) -> Result<PathBuf, ResolveError> {
        self.disk.read_link(path)
    }

    fn canonicalize(&self, path: &Path) -> io::Result<PathBuf> {
        self.disk.canonicalize(path)
    }
}
