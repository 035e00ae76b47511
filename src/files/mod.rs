//! Reads users' files and folders within stated limits, so that nothing on disk can hang or exhaust the host.

pub mod entries;
mod listing;
pub mod path;

use std::fs;
use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::Arc;

pub use listing::{Listing, MAX_DEPTH, list};
use sha2::{Digest, Sha256};

use crate::diagnostic::code::Code;
use crate::diagnostic::source::Source;
use crate::diagnostic::{Diagnostic, Result};

pub const MAX_TEXT_MIB: u64 = 8;
pub const MAX_CODE_MIB: u64 = 64;

/// Returns `None` if there is no such file.
pub fn read(path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Option<Arc<Source>>> {
    read_with_limit(MAX_TEXT_MIB, path, warnings)
}

/// Reads with a higher size limit, since a plugin may be one large bundle.
pub fn read_code(path: &Path) -> Result<Option<Arc<Source>>> {
    read_with_limit(MAX_CODE_MIB, path, &mut Vec::new())
}

/// Refuses code that is too large to read, since nothing could tell what it imports. A native addon is not read.
pub fn check_code_size(path: &Path, content: Option<&[u8]>) -> Option<Diagnostic> {
    let size = content.map(|bytes| bytes.len() as u64).or_else(|| Some(fs::metadata(path).ok()?.len()))?;
    (size > MAX_CODE_MIB << 20 && !has_extension(path, &["node"])).then(|| unreadable(path, &too_large(MAX_CODE_MIB)))
}

fn too_large(mebibytes: u64) -> io::Error {
    io::Error::new(ErrorKind::FileTooLarge, format!("it is over the limit of {mebibytes} MiB"))
}

fn read_with_limit(mebibytes: u64, path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Option<Arc<Source>>> {
    let bytes = match read_bytes(mebibytes, path) {
        Ok(bytes) => bytes,
        Err(error) if matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory) => return Ok(None),
        Err(error) => return Err(unreadable(path, &error)),
    };
    let (text, _, malformed) = encoding_rs::UTF_8.decode(&bytes);
    let source = Source::of_file(path, text);
    if malformed {
        let first = source.text.find(char::REPLACEMENT_CHARACTER).unwrap_or_default();
        let warning = Diagnostic::warning(Code::FileEncoding, "the file is not UTF-8, so some characters were misread");
        warnings.push(warning.at(&source.at(first)).help("Save it as UTF-8."));
    }
    Ok(Some(source))
}

pub fn unreadable(path: &Path, error: &io::Error) -> Diagnostic {
    let (code, help) = match error.kind() {
        ErrorKind::FileTooLarge => (Code::FileTooLarge, "Make it smaller."),
        ErrorKind::Other => (Code::FileUnreadable, "Replace it with a text file."),
        _ => (Code::FileUnreadable, "Check the file's permissions."),
    };
    Diagnostic::error(code, format!("cannot read {}: {error}", path.display())).in_file(path).help(help)
}

/// Reads a regular file without blocking. A link may lead to a system file that claims to be empty and never ends.
pub fn read_bytes(mebibytes: u64, path: &Path) -> io::Result<Vec<u8>> {
    let mut options = fs::File::options();
    #[cfg(unix)]
    std::os::unix::fs::OpenOptionsExt::custom_flags(&mut options, rustix::fs::OFlags::NONBLOCK.bits().cast_signed());
    let file = options.read(true).open(path)?;
    let metadata = file.metadata()?;
    let limit = mebibytes << 20;
    if !metadata.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    let mut bytes = Vec::with_capacity(metadata.len().min(limit) as usize);
    if metadata.len() > limit || file.take(limit + 1).read_to_end(&mut bytes)? as u64 > limit {
        return Err(too_large(mebibytes));
    }
    Ok(bytes)
}

/// For machine-written files, where a missing one and a broken one mean the same.
pub fn read_json(path: &Path) -> Option<serde_json::Value> {
    serde_json::from_str(&read(path, &mut Vec::new()).ok()??.text).ok()
}

pub fn file_name(path: &Path) -> String {
    path.file_name().unwrap_or_default().to_string_lossy().into_owned()
}

pub fn has_extension(path: &Path, extensions: &[&str]) -> bool {
    path.extension().is_some_and(|extension| extensions.iter().any(|wanted| extension == *wanted))
}

pub fn is_dependency(path: &Path) -> bool {
    path.components().any(|part| part.as_os_str() == "node_modules")
}

/// A short name for some text, safe as a file name everywhere.
pub fn short_hash(text: impl AsRef<[u8]>) -> String {
    format!("{:.16x}", Sha256::digest(text))
}
