//! Reads paths on Windows, where the shell may be Git Bash, PowerShell or `cmd`.

use super::tree::word::{Atom, Word};

/// A backslash before one of these characters is taken for bash's escape.
const SYNTAX: &str = " \t/;&|()<>'\"`$";
const HOMES: [&str; 4] = ["~", "$userprofile", "$env:userprofile", "%userprofile%"];
const DRIVE_FOLDERS: [&str; 3] = ["/cygdrive/", "/mnt/", "/"];

/// The word as PowerShell and `cmd` read it, with slashes for its backslashes.
pub fn with_slashes(word: &Word) -> Word {
    let atoms = word.0.iter().flat_map(|atom| match atom {
        Atom::Escaped('\\') => vec![Atom::Bare('/'); 2],
        Atom::Escaped(c) if !SYNTAX.contains(*c) => vec![Atom::Bare('/'), Atom::Bare(*c)],
        Atom::Quoted('\\') => vec![Atom::Bare('/')],
        _ => vec![atom.clone()],
    });
    let word = Word(atoms.collect());
    let text = word.text().to_ascii_lowercase();
    let first = text.split('/').next().unwrap_or_default();
    if text == "$null" || text == "nul" {
        Word::literal("/dev/null")
    } else if HOMES.contains(&first) {
        let rest = word.0.into_iter().skip_while(|atom| atom.char() != Some('/'));
        Word([Atom::Bare('~'), Atom::Bare('/')].into_iter().chain(rest.skip(1)).collect())
    } else {
        word
    }
}

/// Whether bash, which drops the backslashes, could reach a path outside the current folder that [`with_slashes`]
/// misses.
pub fn is_ambiguous(word: &Word) -> bool {
    let text = word.text();
    word.0.iter().any(|atom| matches!(atom, Atom::Escaped(_))) && (text.contains('/') || text == "..")
}

/// Whether `cmd` would put a variable's value into the path.
pub fn has_variable(path: &str) -> bool {
    path.matches('%').count() > 1
}

/// Converts Git Bash's `/c/Users`, and the equivalents in Cygwin and WSL, to `C:/Users`.
pub fn with_drive(path: &str) -> String {
    let on_drive = |folder: &&str| {
        let rest = path.strip_prefix(folder)?;
        let (drive, rest) = rest.split_once('/').unwrap_or((rest, ""));
        matches!(drive.as_bytes(), [letter] if letter.is_ascii_alphabetic())
            .then(|| format!("{}:/{rest}", drive.to_ascii_uppercase()))
    };
    DRIVE_FOLDERS.iter().find_map(on_drive).unwrap_or_else(|| path.into())
}
