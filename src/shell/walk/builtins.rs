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
/// Setting one of these variables can change which program a command name runs.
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
        let has = |option: &str| arguments.iter().any(|word| word.literal_prefix().starts_with(option));
        match program {
            _ if list_contains(DIRECTORY_BUILTINS, program) => return Some(self.change_folder(program, arguments)),
            "exit" if arguments.len() < 2 && arguments.iter().all(Word::is_literal) => {
                // Nothing runs after `exit`, so no working directory is possible.
                self.working_dirs = Folders::default();
            }
            "break" | "continue" => self.dirs_at_jumps.add(&self.working_dirs),
            "[" | "test" => self.facts.evaluates_text |= has("-v") || may_hide_operator(arguments),
            "printf" if has("-v") => {
                // An escape can spell any character.
                self.facts.has_quoted_code |= arguments.iter().any(|word| word.has_char('\\') || word.has_char('$'));
                self.assign_named_variables(&arguments[..arguments.len().min(2)]);
            }
            "shopt" | "setopt" => self.script.globs_match_hidden |= arguments.iter().any(names_dotglob),
            "let" => {
                self.facts.assigned_variables.extend(arguments.iter().flat_map(Word::arithmetic_targets));
                self.assign_named_variables(arguments);
            }
            _ if list_contains(ASSIGNING_BUILTINS, program) => self.assign_named_variables(arguments),
            _ if list_contains(DECLARATION_BUILTINS, program) => {
                // With an option, a value may be an array to expand, arithmetic, or the name of another variable.
                let has_options = has("-");
                self.facts.evaluates_text |= program != "export";
                if arguments
                    .iter()
                    .any(|word| word.literal_prefix().starts_with('-') && word.text().contains(['n', 'l', 'u']))
                {
                    self.variables.mark_all_changed();
                }
                for word in arguments.iter().filter(|word| !word.literal_prefix().starts_with('-')) {
                    self.script.unreadable |= word.has_quoted_code("=(") || word.has_quoted_code("[");
                    // An attribute outlasts the value, so a later value may be evaluated as arithmetic, or rejected.
                    if program != "export" {
                        self.variables.mark_changed(&name_of(word));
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

    fn assign_named_variables(&mut self, arguments: &[Word]) {
        self.facts.evaluates_text = true;
        for word in arguments {
            match word.literal_prefix().strip_prefix('-') {
                Some(_) => self.assign(&word.after(2), Certainty::Uncertain),
                None => self.assign(word, Certainty::Uncertain),
            }
        }
    }

    /// Records an assignment such as `name=value`.
    pub(super) fn assign(&mut self, word: &Word, certainty: Certainty) {
        let name = name_of(word);
        let assignment = word.assignment();
        self.facts.has_quoted_code |= word.has_char('$');
        if assignment.is_none() && word.literal_prefix() == name && !word.is_literal() && !word.text().contains('[') {
            self.variables.mark_all_changed();
        }
        self.script.unreadable |=
            list_contains(CODE_VARIABLES, &name) && (!word.is_literal() || word.text().contains(['\\', '$', '`']));
        self.facts.assigned_variables.extend(word.after(name.len() + 1).arithmetic_targets());
        if let Some((_, value)) = &assignment {
            self.known_values.add(&name, value, &mut self.budget);
        }
        let value = assignment
            .filter(|(assigned_name, _)| certainty == Certainty::Certain && *assigned_name == name)
            .map(|(_, value)| value);
        let listing = value.as_ref().and_then(|value| self.word_to_listing(value));
        let values = value.and_then(|value| self.complete_values(&value));
        self.set(&name, values);
        self.bind_listing(&name, listing);
    }

    pub(super) fn set(&mut self, name: &str, values: Option<Vec<String>>) {
        self.script.unreadable |= COMMAND_TABLES.iter().any(|table| name.starts_with(table));
        self.facts.evaluates_text |= list_contains("RANDOM SRANDOM SECONDS OPTIND HISTCMD", name);
        self.script.globs_match_hidden |= name == "GLOBIGNORE";
        self.listing_variables.remove(name);
        self.variables.set(name, values, self.is_deferred);
    }
}

/// The option is `dotglob` in bash, and `glob_dots` in zsh.
pub fn names_dotglob(word: &Word) -> bool {
    word.text().to_ascii_lowercase().contains("dot")
}

fn name_of(assignment: &Word) -> String {
    assignment.literal_prefix().chars().take_while(|c| is_name_char(*c)).collect()
}

/// Whether an expansion among the arguments of `test` may be `-v`, with a name after it.
fn may_hide_operator(arguments: &[Word]) -> bool {
    let has_operand =
        |pair: &[Word]| !pair[0].is_literal() && !pair[1].literal_prefix().starts_with(['-', '=', '!', ']']);
    arguments.iter().any(Word::splits) || arguments.windows(2).any(has_operand)
}
