//! Works out what a program runs and opens, from its name and arguments.

use super::effect::{Effect, Shell};
use super::options::{Argument, Arguments};
use super::{command_options, files, find, list_contains, shells, wrappers};
use crate::shell::tree::word::{Value, Word};

const BOURNE_SHELLS: &str = "sh dash ash zsh ksh mksh hush";

/// Whether a program runs its command in the current shell, where the command can change the working directory.
pub fn stays_in_shell(program: &str) -> bool {
    list_contains("builtin command eval source . noglob nocorrect", program)
}

/// `input` says what the lines of the program's standard input hold, such as the names of found files.
pub fn effects(program: &str, arguments: &[Word], input: Value) -> Vec<Effect> {
    let operands =
        arguments.split_first().filter(|(first, _)| first.text() == "--").map_or(arguments, |(_, rest)| rest);
    let has_flag = |flag| {
        Arguments::new("", arguments)
            .any(|parsed_argument| matches!(parsed_argument, Argument::Flag(name) if name == flag))
    };
    match program {
        "bash" | "rbash" => shells::bourne_effects(arguments, Shell::Bash),
        _ if list_contains(BOURNE_SHELLS, program) => shells::bourne_effects(arguments, Shell::Other),
        "fish" | "csh" | "tcsh" => {
            shells::bourne_effects(arguments, Shell::Other).into_iter().chain([Effect::Unreadable]).collect()
        }
        "su" | "runuser" | "script" | "sg" => shells::with_command_option(arguments),
        "pwsh" | "powershell" | "cmd" => shells::windows_shell_effects(arguments),
        "parallel" | "invoke-expression" => shells::foreign_command(arguments),
        "find" => find::effects(arguments),
        "fd" | "fdfind" => find::fd_effects(arguments),
        "eval" => vec![Effect::Evaluates(Word::joined(operands), Shell::This)],
        "source" | "." => operands.first().map(|file| shells::script_effects(file, Shell::This)).unwrap_or_default(),
        "trap" if operands.len() > 1 || operands.iter().any(Word::splits) => {
            let resets_trap = operands[0].text().starts_with('-');
            if resets_trap { Vec::new() } else { vec![Effect::Evaluates(operands[0].clone(), Shell::Later)] }
        }
        // An alias joins the words of a later command, so its text is only part of what runs.
        "alias" if arguments.iter().any(|word| !word.is_literal() || word.assignment().is_some()) => {
            let values = arguments.iter().filter_map(Word::assignment);
            values.map(|(_, value)| Effect::Evaluates(value, Shell::Later)).chain([Effect::Unreadable]).collect()
        }
        "jobs" if has_flag("-x") => wrappers::effects(program, arguments, input),
        "hash" if has_flag("-p") => vec![Effect::Unreadable],
        "mapfile" | "readarray" | "compgen" if has_flag("-C") || has_flag("-W") => vec![Effect::Unreadable],
        "enable" | "fc" => vec![Effect::Unreadable],
        _ if wrappers::is_wrapper(program) => wrappers::effects(program, arguments, input),
        _ => {
            files::effects(program, arguments).into_iter().chain(command_options::effects(program, arguments)).collect()
        }
    }
}
