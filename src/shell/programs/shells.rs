//! Works out where a nested shell gets its commands: from an argument, a file or standard input.

use super::effect::{Effect, Shell};
use super::list_contains;
use super::options::{Argument, Arguments};
use crate::shell::access::Access;
use crate::shell::tree::word::{Value, Word};

/// Handles `sh` and its relatives, which do not follow `getopt`: `-c` is a flag, and `-o` takes the next word even from
/// inside a cluster.
pub fn bourne_effects(words: &[Word], shell: Shell) -> Vec<Effect> {
    let mut rest = words;
    let mut flags = String::new();
    while let Some(option) = rest.first().map(Word::text).filter(|text| text.starts_with(['-', '+'])) {
        let values = match &*option {
            "--version" | "--help" => return Vec::new(),
            "--rcfile" | "--init-file" => 1,
            _ if option.starts_with("--") => 0,
            _ => {
                flags.push_str(&option);
                option.matches(['o', 'O']).count()
            }
        };
        rest = rest.get(1 + values..).unwrap_or_default();
        if list_contains("- --", &option) {
            break;
        }
    }
    let options = &words[..words.len() - rest.len()];
    let mut effects = match rest {
        [text, ..] if flags.contains('c') => vec![Effect::Evaluates(text.clone(), shell)],
        [file, ..] if !flags.contains('s') => script_effects(file, shell),
        _ => vec![Effect::ReadsInput(shell)],
    };
    if options.iter().any(|word| !word.is_literal()) || !flags.contains('c') && may_hide_command_option(rest) {
        effects.push(Effect::Unreadable);
    }
    effects
}

/// An operand that starts with an expansion might be `-c`, which matters if another word can follow it.
fn may_hide_command_option(operands: &[Word]) -> bool {
    let [first, more @ ..] = operands else { return false };
    first.literal_prefix().is_empty() && (first.splits() || !more.is_empty())
}

/// Running a script counts as reading it, because a shell may print its lines, as `bash -x .env` does.
pub fn script_effects(file: &Word, shell: Shell) -> Vec<Effect> {
    let reads_script = Effect::Opens(file.clone(), Access::read().allowing_external());
    script_stream(file, shell).into_iter().chain([reads_script]).collect()
}

/// A script on the disk is a program like any other, but a script that comes from a stream could hold anything.
pub fn script_stream(file: &Word, shell: Shell) -> Option<Effect> {
    let path = file.text();
    if list_contains("/dev/stdin /dev/fd/0 /proc/self/fd/0", &path) {
        return Some(Effect::ReadsInput(shell));
    }
    let is_stream = ["dev/", "proc/"].iter().any(|folder| path.trim_start_matches(['.', '/']).starts_with(folder));
    (file.is(&Value::Pipe) || is_stream && path.starts_with(['.', '/'])).then_some(Effect::Unreadable)
}

pub fn with_command_option(words: &[Word]) -> Vec<Effect> {
    let command = Arguments::new("-c= --command=", words).filter_map(|argument| match argument {
        Argument::Valued(_, text) => Some(Effect::Evaluates(text, Shell::Other)),
        _ => None,
    });
    let rest = words.iter().position(|word| word.text() == "--").map(|at| Effect::Runs(words[at + 1..].into()));
    let effects: Vec<_> = command.chain(rest).collect();
    if effects.is_empty() { vec![Effect::Unreadable] } else { effects }
}

/// Handles PowerShell and `cmd`. Parsing their code as bash is good enough to match a `deny`, but not to trust an
/// `allow`.
pub fn windows_shell_effects(words: &[Word]) -> Vec<Effect> {
    let options: Vec<_> = words.iter().map(|word| word.text().to_ascii_lowercase()).collect();
    match options.iter().position(|option| list_contains("-c -command /c //c /k -f -file", option)) {
        Some(at) if options[at].starts_with("-f") => Vec::new(),
        Some(at) => foreign_command(&words[at + 1..]),
        None => foreign_command(words),
    }
}

/// Handles words that another interpreter joins and runs. They are parsed as bash, and marked as unreadable.
pub fn foreign_command(words: &[Word]) -> Vec<Effect> {
    vec![Effect::Evaluates(Word::joined(words), Shell::Other), Effect::Unreadable]
}
