//! Lists one folder for the walks whose speed matters. On Linux, it allocates nothing for an entry.

use std::ffi::OsStr;
use std::path::Path;
use std::{fs, io};

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    File,
    Folder,
    Link,
    Other,
}

impl From<fs::FileType> for Kind {
    fn from(kind: fs::FileType) -> Self {
        match kind {
            _ if kind.is_file() => Self::File,
            _ if kind.is_dir() => Self::Folder,
            _ if kind.is_symlink() => Self::Link,
            _ => Self::Other,
        }
    }
}

#[cfg(target_os = "linux")]
pub fn for_each(folder: &Path, mut visit: impl FnMut(&OsStr, Kind)) -> io::Result<()> {
    use std::mem::MaybeUninit;
    use std::os::unix::ffi::OsStrExt;

    use rustix::fs::{FileType, Mode, OFlags, RawDir};

    let handle = rustix::fs::open(folder, OFlags::RDONLY | OFlags::DIRECTORY | OFlags::CLOEXEC, Mode::empty())?;
    let mut buffer = [MaybeUninit::uninit(); 16 << 10];
    let mut entries = RawDir::new(handle, &mut buffer);
    while let Some(entry) = entries.next() {
        let entry = entry?;
        let name = OsStr::from_bytes(entry.file_name().to_bytes());
        let kind = match entry.file_type() {
            _ if name == "." || name == ".." => continue,
            FileType::RegularFile => Kind::File,
            FileType::Directory => Kind::Folder,
            FileType::Symlink => Kind::Link,
            // Some file systems leave the kind out of a listing.
            FileType::Unknown => {
                folder.join(name).symlink_metadata().map_or(Kind::Other, |metadata| metadata.file_type().into())
            }
            _ => Kind::Other,
        };
        visit(name, kind);
    }
    Ok(())
}

#[cfg(not(target_os = "linux"))]
pub fn for_each(folder: &Path, mut visit: impl FnMut(&OsStr, Kind)) -> io::Result<()> {
    for entry in fs::read_dir(folder)? {
        let entry = entry?;
        visit(&entry.file_name(), entry.file_type().map_or(Kind::Other, Kind::from));
    }
    Ok(())
}
