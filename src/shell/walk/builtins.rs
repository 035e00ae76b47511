//! Models the builtins that change the shell's own state, such as its variables.

use super::Walker;
use crate::shell::folders::Folders;
use crate::shell::programs::list_contains;
use crate::shell::tree::word::{Word, is_name, is_name_char};

pub const DIRECTORY_BUILTINS: &str = "cd chdir pushd popd";
pub const DECLARATION_BUILTINS: &str = "export declare typeset local readonly";
/// These builtins set the variables that their arguments name.
const ASSIGNING_BUILTINS: &str = "read mapfile readarray getopts unset wait";
/// The shell runs, or expands once more, what these variables hold.
const CODE_VARIABLES: &str = "PS0 PS1 PS2 PS4 PROMPT_COMMAND ENV";
/// Whatever these variables hold can change what a name runs.
const COMMAND_TABLES: [&str; 4] = ["BASH_ENV", "BASH_ALIASES", "BASH_CMDS", "BASH_FUNC_"];

/// Whether a variable is known to hold the assigned value from here on.
#[derive(Clone, Copy, PartialEq)]
pub enum Certainty {
    Certain,
    Uncertain,
}

impl Walker<'_> {
    /// Applies a builtin. For one that changes directory, returns the possible directories if it fails.
    pub(super) fn builtin(&mut self, program: &str, arguments: &[Word]) -> Option<Folders> {
        let has = |option: &str| arguments.iter().any(|word| word.start().starts_with(option));
        match program {
            _ if list_contains(DIRECTORY_BUILTINS, program) => return Some(self.change_folder(program, arguments)),
            "exit" if arguments.len() < 2 && arguments.iter().all(Word::is_literal) => {
                // Nothing runs after `exit`, so no working directory is possible.
                self.here = Folders::default();
            }
            "break" | "continue" => self.jumps.add(&self.here),
            "[" | "test" => self.facts.evaluates |= has("-v") || may_hide_operator(arguments),
            "printf" if has("-v") => {
                // An escape can spell any character.
                self.facts.quotes_code |= arguments.iter().any(|word| word.has_char('\\') || word.has_char('$'));
                self.set_named(&arguments[..arguments.len().min(2)]);
            }
            "shopt" | "setopt" => self.script.globs_match_hidden |= arguments.iter().any(names_dotglob),
            "let" => {
                self.facts.targets.extend(arguments.iter().flat_map(Word::arithmetic_targets));
                self.set_named(arguments);
            }
            _ if list_contains(ASSIGNING_BUILTINS, program) => self.set_named(arguments),
            _ if list_contains(DECLARATION_BUILTINS, program) => {
                // With an option, a value may be an array to expand, arithmetic, or the name of another variable.
                let has_options = has("-");
                self.facts.evaluates |= program != "export";
                if arguments.iter().any(|word| word.start().starts_with('-') && word.text().contains(['n', 'l', 'u'])) {
                    self.variables.set_any();
                }
                for word in arguments.iter().filter(|word| !word.start().starts_with('-')) {
                    self.script.unreadable |= word.quotes_code("=(") || word.quotes_code("[");
                    // An attribute outlasts the value, so a later value may be evaluated as arithmetic, or rejected.
                    if program != "export" {
                        self.variables.distrust(&name_of(word));
                    }
                    if !is_name(&word.text()) || program != "export" {
                        let is_plain_export = program == "export" && !has_options;
                        self.assign(word, if is_plain_export { Certainty::Certain } else { Certainty::Uncertain });
                    }
                }
            }
            _ => {}
        }
        None
    }

    fn set_named(&mut self, arguments: &[Word]) {
        self.facts.evaluates = true;
        for word in arguments {
            match word.start().strip_prefix('-') {
                Some(_) => self.assign(&word.after(2), Certainty::Uncertain),
                None => self.assign(word, Certainty::Uncertain),
            }
        }
    }

    /// Records an assignment such as `name=value`.
    pub(super) fn assign(&mut self, word: &Word, certainty: Certainty) {
        let name = name_of(word);
        let assignment = word.assignment();
        self.facts.quotes_code |= word.has_char('$');
        if assignment.is_none() && word.start() == name && !word.is_literal() && !word.text().contains('[') {
            self.variables.set_any();
        }
        self.script.unreadable |=
            list_contains(CODE_VARIABLES, &name) && (!word.is_literal() || word.text().contains(['\\', '$', '`']));
        self.facts.targets.extend(word.after(name.len() + 1).arithmetic_targets());
        if let Some((_, value)) = &assignment {
            self.known_values.add(&name, value, &mut self.budget);
        }
        let value = assignment
            .filter(|(assigned_name, _)| certainty == Certainty::Certain && *assigned_name == name)
            .map(|(_, value)| value);
        let listing = value.as_ref().and_then(|value| self.listing_in(value));
        let values = value.and_then(|value| self.complete_values(&value));
        self.set(&name, values);
        self.set_listed(&name, listing);
    }

    pub(super) fn set(&mut self, name: &str, values: Option<Vec<String>>) {
        self.script.unreadable |= COMMAND_TABLES.iter().any(|table| name.starts_with(table));
        self.facts.evaluates |= list_contains("RANDOM SRANDOM SECONDS OPTIND HISTCMD", name);
        self.script.globs_match_hidden |= name == "GLOBIGNORE";
        self.listed_variables.remove(name);
        self.variables.set(name, values, self.is_deferred);
    }
}

/// The option is `dotglob` in bash, and `glob_dots` in zsh.
pub fn names_dotglob(word: &Word) -> bool {
    word.text().to_ascii_lowercase().contains("dot")
}

fn name_of(assignment: &Word) -> String {
    assignment.start().chars().take_while(|c| is_name_char(*c)).collect()
}

/// Whether an expansion among the arguments of `test` may be `-v`, with a name after it.
fn may_hide_operator(arguments: &[Word]) -> bool {
    let has_operand = |pair: &[Word]| !pair[0].is_literal() && !pair[1].start().starts_with(['-', '=', '!', ']']);
    arguments.iter().any(Word::splits) || arguments.windows(2).any(has_operand)
}
