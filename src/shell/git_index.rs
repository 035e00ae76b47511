//! Reads the names of tracked files from git's index. Git itself is not run, because a project's git config can make it
//! run other programs.

use std::fs;
use std::io::ErrorKind;
use std::path::{Path, PathBuf};

/// An entry starts with ten numbers of four bytes each. The mode is the seventh.
const NUMBERS_BYTES: usize = 40;
const MODE_OFFSET: usize = 24;
const SUBMODULE_MODE: u32 = 0o160_000;
/// Marks an entry that has two more bytes of flags.
const EXTENDED_FLAG: u16 = 0x4000;

pub struct Tracked {
    /// From the worktree's root, with slashes.
    pub name: String,
    pub is_submodule: bool,
}

/// The root of the worktree that holds `path`.
pub fn worktree_of(path: &Path) -> Option<&Path> {
    path.ancestors().find(|folder| folder.join(".git").exists())
}

/// Returns `None` if the index cannot be read.
pub fn tracked_files(worktree: &Path) -> Option<Vec<Tracked>> {
    let git = git_folder(worktree);
    let index = match fs::read(git.join("index")) {
        Ok(index) => index,
        Err(error) => return (error.kind() == ErrorKind::NotFound).then(Vec::new),
    };
    let hash_bytes = if uses_sha256(&git) { 32 } else { 20 };
    let (mut files, extensions) = parse(&index, hash_bytes)?;
    // A split index names the file that has the other entries in an extension.
    if let Some(link) = extension(extensions, b"link") {
        let hash: String = link.get(..hash_bytes)?.iter().map(|byte| format!("{byte:02x}")).collect();
        let shared = fs::read(git.join(format!("sharedindex.{hash}"))).ok()?;
        files.extend(parse(&shared, hash_bytes)?.0);
    }
    files.retain(|file| !file.name.is_empty());
    Some(files)
}

/// In a linked worktree or a submodule, `.git` is a file that names the folder.
fn git_folder(worktree: &Path) -> PathBuf {
    let pointer = fs::read_to_string(worktree.join(".git")).unwrap_or_default();
    worktree.join(pointer.strip_prefix("gitdir:").map_or(".git", str::trim))
}

fn uses_sha256(git: &Path) -> bool {
    let common = fs::read_to_string(git.join("commondir")).unwrap_or_default();
    let config = fs::read_to_string(git.join(common.trim()).join("config")).unwrap_or_default().to_lowercase();
    config.lines().any(|line| line.trim_start().starts_with("objectformat") && line.contains("sha256"))
}

/// Returns the entries, and the bytes that follow them. `man gitformat-index` describes the format.
fn parse(index: &[u8], hash_bytes: usize) -> Option<(Vec<Tracked>, &[u8])> {
    let version = number_at(index, 4).filter(|version| index.starts_with(b"DIRC") && (2..=4).contains(version))?;
    let mut rest = index.get(12..)?;
    let mut name = Vec::new();
    let mut files = Vec::new();
    for _ in 0..number_at(index, 8)? {
        let flags_offset = NUMBERS_BYTES + hash_bytes;
        let flags = u16::from_be_bytes(*rest.get(flags_offset..)?.first_chunk()?);
        let mut offset = flags_offset + if flags & EXTENDED_FLAG == 0 { 2 } else { 4 };
        // Version 4 gives only the end of a name, and how many bytes of the previous name that replaces.
        let replaced_bytes = if version == 4 { variable_number(rest, &mut offset)? } else { name.len() };
        name.truncate(name.len().checked_sub(replaced_bytes)?);
        let end = offset + rest.get(offset..)?.iter().position(|byte| *byte == 0)?;
        name.extend(&rest[offset..end]);
        let is_submodule = number_at(rest, MODE_OFFSET)? == SUBMODULE_MODE;
        files.push(Tracked { name: String::from_utf8_lossy(&name).into_owned(), is_submodule });
        rest = rest.get(if version == 4 { end + 1 } else { (end + 1).next_multiple_of(8) }..)?;
    }
    Some((files, rest))
}

fn extension<'a>(mut extensions: &'a [u8], signature: &[u8]) -> Option<&'a [u8]> {
    loop {
        let (content, rest) = extensions.get(8..)?.split_at_checked(number_at(extensions, 4)? as usize)?;
        if extensions.starts_with(signature) {
            return Some(content);
        }
        extensions = rest;
    }
}

fn number_at(bytes: &[u8], offset: usize) -> Option<u32> {
    Some(u32::from_be_bytes(*bytes.get(offset..)?.first_chunk()?))
}

/// Reads seven bits from each byte, up to the first byte whose high bit is clear.
fn variable_number(bytes: &[u8], offset: &mut usize) -> Option<usize> {
    let mut number = 0_usize;
    loop {
        let byte = *bytes.get(*offset)?;
        *offset += 1;
        number |= usize::from(byte & 0x7f);
        if byte & 0x80 == 0 {
            return Some(number);
        }
        number = number.checked_add(1)?.checked_mul(0x80)?;
    }
}
