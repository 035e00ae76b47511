//! Finds the commands that a program takes among its arguments, as in `git rebase -x COMMAND` and `rg --pre COMMAND`.
//!
//! [`super::options`] explains the marks in option tables such as `-x= -O?`.

use super::effect::{Effect, Shell};
use super::options::Parsed;
use super::{list_contains, lookup};
use crate::shell::harmless::is_no_op;
use crate::shell::tree::word::Word;

/// The options whose value is a command, by program.
const PROGRAM_OPTIONS: &[(&str, &str)] = &[("rg", "--pre="), ("tar", "--to-command="), ("sort", "--compress-program=")];

/// The same by subcommand of git.
const GIT_OPTIONS: &[(&str, &str)] = &[
    ("rebase", "-x= --exec="),
    ("difftool", "-x= --extcmd="),
    ("grep", "--open-files-in-pager?"),
    ("clone fetch pull ls-remote", "--upload-pack="),
    ("push archive", "--receive-pack= --exec="),
    (
        "filter-branch",
        "--setup= --env-filter= --tree-filter= --index-filter= --parent-filter= --msg-filter= --commit-filter= \
         --tag-name-filter=",
    ),
];

/// The last parts of the keys in git's config that hold a command, as in `core.pager` and `diff.NAME.textconv`.
const GIT_COMMAND_KEYS: &str =
    "pager editor sshcommand askpass fsmonitor external textconv command cmd driver clean smudge process program";

pub fn effects(program: &str, arguments: &[Word]) -> Vec<Effect> {
    commands_in_options(lookup(PROGRAM_OPTIONS, program), arguments)
}

pub fn git_subcommand_effects(subcommand: &str, arguments: &[Word]) -> Vec<Effect> {
    let after = |action: &str| {
        let position = arguments.iter().position(|word| !word.text().starts_with('-'))?;
        let rest = (arguments[position].text() == action).then(|| &arguments[position + 1..])?;
        Some(&rest[rest.iter().position(|word| !word.text().starts_with('-'))?..])
    };
    match subcommand {
        "submodule" => after("foreach").and_then(|words| run_in_shell(Word::joined(words))).into_iter().collect(),
        "bisect" => after("run").map(|words| Effect::Runs(words.into())).into_iter().collect(),
        _ => commands_in_options(lookup(GIT_OPTIONS, subcommand), arguments),
    }
}

/// The command that `git -c KEY=VALUE` may run. `arguments` follow the subcommand, and an alias is given them.
pub fn git_setting_effect(setting: &Word, arguments: &[Word]) -> Option<Effect> {
    let (key, value) = setting.assignment()?;
    let key = key.to_lowercase();
    if key.starts_with("alias.") {
        let is_shell_alias = value.text().starts_with('!');
        let command = if is_shell_alias { vec![value.after(1)] } else { vec![Word::literal("git"), value] };
        return Some(Effect::Evaluates(Word::joined(&[&command, arguments].concat()), Shell::Other));
    }
    let name = key.rsplit('.').next()?;
    match name {
        // A helper's name without the mark is one of git's own programs.
        "helper" if value.text().starts_with('!') => run_in_shell(value.after(1)),
        _ if key.starts_with("pager.") || list_contains(GIT_COMMAND_KEYS, name) => run_in_shell(value),
        _ => None,
    }
}

fn commands_in_options(option_table: Option<&'static str>, arguments: &[Word]) -> Vec<Effect> {
    let Some(option_table) = option_table else { return Vec::new() };
    Parsed::new(option_table, arguments).values(option_table).cloned().filter_map(run_in_shell).collect()
}

/// People switch a pager or an editor off with a command such as `cat`, which should need no rule.
fn run_in_shell(command: Word) -> Option<Effect> {
    let does_nothing = command.is_literal() && is_no_op(&command.text());
    (!does_nothing).then_some(Effect::Evaluates(command, Shell::Other))
}
