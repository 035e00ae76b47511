//! Tracks the possible working directories of a shell at one point in a command.

use std::path::Path;
use std::rc::Rc;

const MAX_FOLDERS: usize = 8;
/// Folders are compared after each command, so their length must not grow with the text.
const MAX_FOLDER_BYTES: usize = 1 << 10;

/// The set is empty where nothing runs, as after `exit`.
#[derive(Clone, Default, PartialEq)]
pub struct Folders {
    pub known: Vec<Rc<Path>>,
    /// The shell may also be in a folder that is not in `known`.
    pub may_be_elsewhere: bool,
}

impl Folders {
    pub fn insert(&mut self, folder: Rc<Path>) {
        if self.known.iter().any(|known| known.as_os_str() == folder.as_os_str()) {
            return;
        }
        if self.known.len() < MAX_FOLDERS && folder.as_os_str().len() <= MAX_FOLDER_BYTES {
            self.known.push(folder);
        } else {
            self.may_be_elsewhere = true;
        }
    }

    pub fn add(&mut self, other: &Self) {
        self.may_be_elsewhere |= other.may_be_elsewhere;
        other.known.iter().for_each(|folder| self.insert(Rc::clone(folder)));
    }
}
