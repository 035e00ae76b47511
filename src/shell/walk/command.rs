//! Analyses a simple command: its alternative spellings, and what its program runs and opens.

use super::Walker;
use super::builtins::{Certainty, names_dotglob};
use super::part::simple_to_part;
use crate::shell::access::{Access, Uncertainty};
use crate::shell::folders::Folders;
use crate::shell::programs::effect::{Effect, Shell};
use crate::shell::programs::output::Output;
use crate::shell::programs::{cmdlets, launchers, list_contains, naming, shells, subcommands};
use crate::shell::tree::word::{Atom, Value, Word};
use crate::shell::tree::{Redirect, Simple, Target};
use crate::shell::{Part, windows};

/// The builtins that may change a shell's directory or end the shell.
const POSIX_BUILTINS: &str = "cd exit command eval .";
const BASH_BUILTINS: &str = "pushd popd builtin source";

/// A command that is being followed through its wrappers.
#[derive(Clone, Copy)]
struct Call<'a> {
    part: usize,
    stdin: Option<&'a Redirect>,
    piped: Option<&'a Output>,
    /// Something is piped or redirected into the command.
    has_input: bool,
}

impl Walker<'_> {
    pub(super) fn simple(&mut self, simple: &Simple) -> Folders {
        let piped = self.piped.take();
        let words = self.expand_braces(&simple.words);
        let loop_input = self.loop_input.take();
        let has_pipe = std::mem::take(&mut self.has_pipe);
        let mut opens_a_file = false;
        for redirect in &simple.redirects {
            if self.redirect(redirect) {
                opens_a_file = true;
            }
        }
        let Some(part) = self.add_part(simple_to_part(simple, opens_a_file)) else { return self.working_dirs.clone() };
        let targets = simple.redirects.iter().filter_map(Redirect::word);
        simple.assignments.iter().chain(&simple.words).chain(targets).for_each(|word| self.walk_substitutions(word));
        // `IFS= read` is a common idiom that only affects `read`, so it does not count as changing `IFS`.
        let is_reading = words.first().is_some_and(|word| word.text() == "read");
        for assignment in
            simple.assignments.iter().filter(|word| !(is_reading && word.literal_prefix().starts_with("IFS=")))
        {
            // An assignment in front of a program does not last beyond that program.
            self.assign(assignment, if words.is_empty() { Certainty::Certain } else { Certainty::Uncertain });
        }
        let before = self.working_dirs.clone();
        let stdin = simple.redirects.iter().rfind(|redirect| redirect.is_stdin);
        let call = Call { part, stdin, piped: piped.as_ref(), has_input: has_pipe || stdin.is_some() };
        self.alias_redirections(call, &words, &simple.redirects);
        let mut failed = self.run(&words, call);
        if let Some(variable) = words.last().filter(|_| is_reading && stdin.is_none()) {
            self.bind_listing(&variable.text(), loop_input);
        }
        if !simple.redirects.is_empty() && (opens_a_file || self.working_dirs.known.is_empty()) {
            failed.add(&before);
        }
        failed
    }

    /// Returns the possible directories if the command fails.
    fn run(&mut self, words: &[Word], call: Call) -> Folders {
        let before = self.working_dirs.clone();
        let program = words.first().map(Word::text).unwrap_or_default();
        let mut failed = self.walk_program(words, call);
        // A shell that lacks the builtin stays where it is.
        if !(list_contains(POSIX_BUILTINS, &program) || !self.is_other_shell && list_contains(BASH_BUILTINS, &program))
        {
            failed.add(&before);
        }
        failed
    }

    fn walk_program(&mut self, words: &[Word], call: Call) -> Folders {
        let Some((path, arguments)) = words.split_first() else { return self.working_dirs.clone() };
        // A wrapper's options can be interpreted in several ways, so the same words may be walked many times.
        if self.budget.spend(words.iter().map(|word| word.0.len()).sum::<usize>() / 2).is_none() {
            return self.working_dirs.clone();
        }
        let program = self.identify_program(call, path, arguments);
        self.may_have_removed_folder |= list_contains("rm rmdir mv chmod find git", &program);
        let builtin = if self.context.is_windows { cmdlets::bash_equivalent(&program).into() } else { path.text() };
        if let Some(failed) = self.builtin(&builtin, arguments) {
            return failed;
        }
        let outer_found = self.found_files.clone();
        let mut input = Value::Unknown;
        if let (None, Some(Output::Names(listing))) = (call.stdin, call.piped) {
            self.found_files = Some(listing.clone());
            input = Value::Found;
        }
        let mut effects = launchers::effects(&program, arguments, input);
        if self.context.is_windows {
            effects.extend(cmdlets::effects(&program, arguments));
        }
        let failed = self.nested(|walker| {
            if launchers::stays_in_shell(&path.text()) {
                return walker.apply(effects, call);
            }
            walker.in_subprocess(|walker| _ = walker.apply(effects, call));
            walker.working_dirs.clone()
        });
        self.found_files = outer_found;
        failed
    }

    /// Adds the command's aliases, and returns its program's name as the tables in `programs` spell it.
    fn identify_program(&mut self, call: Call, path: &Word, arguments: &[Word]) -> String {
        // To bash, `r\m` is `rm`. A path on Windows has a drive or a dot.
        let is_windows_path = self.context.is_windows && path.text().contains([':', '.']);
        let name = if is_windows_path { windows::with_slashes(path).file_name() } else { path.file_name() };
        let program = naming::normalize_program(&name.text());
        self.script.unreadable |= !name.is_literal() || path.splits() || path.is_glob();
        self.add_command_aliases(call, &path.text(), arguments);
        self.add_command_aliases(call, &name.text(), arguments);
        self.add_command_aliases(call, &program, arguments);
        let interpretations = subcommands::interpretations(&program, arguments);
        self.script.unreadable |= interpretations.is_unknown;
        for arguments in &interpretations.arguments {
            self.add_command_aliases(call, &program, arguments);
        }
        if !name.is_literal() {
            // The unknown program may read its arguments, as `cat` does.
            for argument in arguments.iter().filter(|word| word.expansions().next().is_none()) {
                self.record_word(argument, &Access::read().allowing_external());
            }
        }
        if program == "bash" {
            self.script.globs_match_hidden |=
                arguments.windows(2).any(|pair| pair[0].text() == "-O" && names_dotglob(&pair[1]));
        }
        program
    }

    fn add_command_aliases(&mut self, call: Call, program: &str, arguments: &[Word]) {
        self.add_alias(call, spelling(program, arguments));
        for arguments in self.known_values.spellings(arguments, &mut self.budget) {
            self.add_alias(call, format!("{program} {arguments}"));
        }
    }

    /// Spells out the variables in a command together with its redirections, as in `cat < "$file"`.
    fn alias_redirections(&mut self, call: Call, words: &[Word], redirects: &[Redirect]) {
        for redirect in redirects {
            let Target::File(file) = &redirect.target else { continue };
            if file.expansions().next().is_some() && self.budget.spend(words.len()).is_some() {
                let operator = Word::literal(if redirect.writes { ">" } else { "<" });
                let words = [words, &[operator, file.clone()]].concat();
                for alias in self.known_values.spellings(&words, &mut self.budget) {
                    self.add_alias(call, alias);
                }
            }
        }
    }

    fn add_alias(&mut self, call: Call, alias: String) {
        let part = &mut self.script.parts[call.part];
        // Only recent aliases are compared, which keeps the work linear. A repeated alias does no harm.
        let is_new = alias != part.text && !part.aliases.iter().rev().take(64).any(|other| *other == alias);
        if is_new && self.budget.spend(alias.len()).is_some() {
            part.aliases.push(alias);
        }
    }

    fn apply(&mut self, effects: Vec<Effect>, call: Call) -> Folders {
        let mut failed = None;
        for effect in effects {
            match effect {
                Effect::Wraps(words) => failed = Some(self.run(&words, call)),
                Effect::Runs(words) => self.in_subprocess(|walker| walker.run_as_part(&words)),
                Effect::Evaluates(text, shell) => failed = Some(self.evaluate_word(&text, shell)),
                Effect::ReadsInput(shell) => failed = self.read_input(call, shell),
                other => self.record_effect(other, call),
            }
        }
        failed.unwrap_or_else(|| self.working_dirs.clone())
    }

    /// Records an effect that runs no command. This is separate from `apply` to keep that recursive function's stack
    /// frame small.
    fn record_effect(&mut self, effect: Effect, call: Call) {
        match effect {
            Effect::Assigns(word) => self.assign(&word, Certainty::Uncertain),
            // To a program, a dash is a standard stream.
            Effect::Opens(path, _) if path.text() == "-" => {}
            Effect::Opens(path, access) => _ = self.record_word(&path, &access),
            Effect::MayWrite(uncertainty) => self.add_uncertainty(&Access::write(), &uncertainty),
            Effect::OpensUnknown(access) => self.add_uncertainty(&access, &Uncertainty::any_name()),
            Effect::CopiesTo { destination, sources, access } => self.record_copy(&destination, &sources, access),
            Effect::WithoutInput(_) if call.has_input => {}
            Effect::WithoutInput(effect) => self.record_effect(*effect, call),
            Effect::Finds(listing) => self.found_files = Some(listing),
            Effect::Enters(folder) => {
                // The program moves, and the shell stays where it is.
                let has_changed_folder = self.has_changed_folder;
                self.enter(&folder);
                self.has_changed_folder = has_changed_folder;
            }
            Effect::Unreadable | Effect::Wraps(_) | Effect::Runs(_) | Effect::Evaluates(..) | Effect::ReadsInput(_) => {
                self.script.unreadable = true;
            }
        }
    }

    fn run_as_part(&mut self, words: &[Word]) {
        let Some((program, arguments)) = words.split_first() else { return };
        let name = Word::joined(&words[..naming::command_name_length(words)]).text();
        if let Some(part) = self.add_part(Part::named(&spelling(&program.text(), arguments), name.trim_end())) {
            self.run(words, Call { part, stdin: None, piped: None, has_input: false });
        }
    }

    /// Walks a word as shell code. A word with an expansion is still parsed as written, since a `deny` may match that
    /// text.
    fn evaluate_word(&mut self, word: &Word, shell: Shell) -> Folders {
        self.script.unreadable |= !word.is_literal();
        self.evaluate(&word.text(), shell)
    }

    fn read_input(&mut self, call: Call, shell: Shell) -> Option<Folders> {
        let text = match call.stdin.map(|redirect| (&redirect.target, redirect.word())) {
            Some((Target::File(file), _)) => {
                self.script.unreadable |= shells::script_stream(file, shell).is_some();
                return None;
            }
            // A backslash at the end of a here-string joins the newline that the shell adds.
            Some((Target::Text(text), _)) => &Word([&*text.0, &[Atom::Quoted('\n')]].concat()),
            Some((_, Some(text))) => text,
            _ => {
                self.script.unreadable = true;
                let Output::Text(text) = call.piped? else { return None };
                text
            }
        };
        Some(self.evaluate_word(text, shell))
    }
}

fn spelling(program: &str, arguments: &[Word]) -> String {
    let arguments = arguments.iter().map(Word::text).filter(|text| !text.is_empty());
    [program.to_owned()].into_iter().chain(arguments).collect::<Vec<_>>().join(" ")
}
