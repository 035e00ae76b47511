//! Finds the folders that git is given, and the files that its subcommands show or change.
//!
//! [`super::options`] explains the marks in option tables such as `-C/ -f? --output>`.

use super::effect::Effect;
use super::list_contains;
use super::options::{Argument, Arguments, Parsed};
use crate::shell::access::{Access, Doubt};
use crate::shell::selection::{Selection, Test};
use crate::shell::tree::word::Word;

/// The options that git takes before its subcommand. After the subcommand, `-C` has other meanings.
const GLOBAL_OPTIONS: &str = "-C/ --git-dir/ --work-tree/ -c= --namespace= --config-env=";
const SUBCOMMAND_OPTIONS: &str = "-e= -f? -A= -B= -C? -S= -G= -L= -n? --grep= --source= --output> --patch";

pub fn effects(arguments: &[Word]) -> Vec<Effect> {
    let mut effects = Vec::new();
    let mut global_arguments = Arguments::new(GLOBAL_OPTIONS, arguments);
    while let Some(argument) = global_arguments.next() {
        match argument {
            Argument::Valued("-C/", folder) => effects.push(Effect::Enters(folder)),
            Argument::Valued(option, path) if option.ends_with('/') => {
                effects.push(Effect::Opens(path, Access::default()));
            }
            Argument::Operand(subcommand) => {
                effects.extend(subcommand_effects(&subcommand.text(), global_arguments.rest));
                effects.extend(unnamed_changes(&subcommand.text(), global_arguments.rest).map(Effect::MayWrite));
                break;
            }
            _ => {}
        }
    }
    effects
}

/// Returns the reason why a subcommand may change files that its arguments do not name, if there is one.
fn unnamed_changes(subcommand: &str, arguments: &[Word]) -> Option<Doubt> {
    let parsed = Parsed::new("-m= --message= -e= --exclude= --hard --force --dry-run", arguments);
    let action = parsed.operands.first().map(Word::text).unwrap_or_default();
    match subcommand {
        _ if parsed.has("--help -h --dry-run") => None,
        "clean" if parsed.has("-n") => None,
        "stash" if list_contains("list show", &action) => None,
        "reset" if parsed.has("--hard") => Some(Doubt::GitDiscard),
        "checkout" | "switch" if parsed.has("-f --force --discard-changes") => Some(Doubt::GitDiscard),
        "clean" | "stash" => Some(Doubt::GitDiscard),
        "branch" if parsed.has("-d -D --delete -M -f --force") => Some(Doubt::GitChange),
        "checkout" | "switch" | "reset" | "commit" | "merge" | "rebase" | "pull" | "cherry-pick" | "revert" | "am" => {
            Some(Doubt::GitChange)
        }
        _ => None,
    }
}

fn subcommand_effects(subcommand: &str, arguments: &[Word]) -> Vec<Effect> {
    let parsed = match subcommand {
        "grep" => Parsed::new("-e= -f= -A= -B= -C= -m=", arguments),
        "archive" => Parsed::new("--output> -o> --format= --prefix= --remote=", arguments),
        "show" | "diff" | "log" | "blame" | "annotate" | "cat-file" | "rm" | "mv" | "restore" | "checkout"
        | "apply" => Parsed::new(SUBCOMMAND_OPTIONS, arguments),
        _ => return Vec::new(),
    };
    let mut effects: Vec<_> =
        parsed.values("--output> -o>").map(|path| Effect::Opens(path.clone(), Access::write().anywhere())).collect();
    let after_dashes = arguments.iter().position(|word| word.text() == "--").map_or(&[][..], |at| &arguments[at + 1..]);
    // Each arm gives the paths that the subcommand opens, and what it does with them.
    let (paths, access) = match subcommand {
        "grep" => (vec![Word::literal(".")], Access::read().within(grep_selection(&parsed))),
        "apply" if parsed.has("--check --stat --cached") => return effects,
        "apply" => return vec![Effect::OpensUnknown(Access::write())],
        "rm" if parsed.has("--cached") => return effects,
        "restore" if parsed.has("--staged") && !parsed.has("--worktree -W") => return effects,
        "rm" | "restore" => (parsed.operands, Access::write().within(all_tracked_files())),
        "archive" => {
            // The first operand is the revision to archive.
            let pathspecs = parsed.operands.get(1..).unwrap_or_default();
            (vec![Word::literal(".")], Access::read().within(selection(pathspecs)))
        }
        "checkout" if parsed.has("-b -B --orphan") => return effects,
        "checkout" if after_dashes.is_empty() => {
            let paths = parsed.operands.into_iter().filter(|word| word.expansions().next().is_none()).collect();
            (paths, Access { may_be_revision: true, ..Access::write().within(all_tracked_files()) })
        }
        "checkout" => (after_dashes.into(), Access::write().within(all_tracked_files())),
        "mv" => (parsed.operands, Access::read_write()),
        "log" if !parsed.has("-p -u --patch") => return effects,
        _ if parsed.has("--stat --name-only --name-status --quiet") && !parsed.has("-p --patch") => return effects,
        // `show`, `diff`, `log -p`, `blame`, `annotate` and `cat-file` print the contents of files.
        _ => (parsed.operands.iter().filter_map(shown_file).collect(), Access::read()),
    };
    effects.extend(paths.into_iter().map(|path| Effect::Opens(path, access.clone().anywhere())));
    effects
}

/// The file in `HEAD:file`, or the operand itself. An operand with an expansion is nearly always a revision.
fn shown_file(operand: &Word) -> Option<Word> {
    let colon = operand.0.iter().rposition(|atom| atom.char() == Some(':'));
    let path = Word(operand.0[colon.map_or(0, |at| at + 1)..].into());
    let is_exclusion = excluded_path(operand).is_some();
    if is_exclusion || path.expansions().next().is_some() {
        return None;
    }
    Some(path)
}

fn excluded_path(pathspec: &Word) -> Option<Word> {
    let start = pathspec.start();
    [":!", ":^", ":(exclude)"].iter().find(|mark| start.starts_with(**mark)).map(|mark| pathspec.after(mark.len()))
}

fn grep_selection(parsed: &Parsed) -> Selection {
    // The first operand is the pattern, unless an option gives the pattern.
    let first_pathspec = if parsed.has("-e= -f=") { 0 } else { 1 };
    let pathspecs = parsed.operands.get(first_pathspec..).unwrap_or_default();
    let pathspecs: Vec<_> = pathspecs.iter().filter(|word| !is_revision(&word.text())).cloned().collect();
    Selection { is_tracked_only: !parsed.has("--untracked --no-index"), ..selection(&pathspecs) }
}

/// Only git can tell a revision from a path, so this function goes by the usual names of revisions.
fn is_revision(text: &str) -> bool {
    let is_hash = text.len() >= 7 && text.bytes().all(|byte| byte.is_ascii_hexdigit());
    is_hash || list_contains("main master develop", text) || text.starts_with("HEAD") || text.starts_with("origin/")
}

/// The tracked files that pathspecs name. Pathspecs may hold wildcards, so they become tests on the current folder.
pub fn selection(pathspecs: &[Word]) -> Selection {
    let test = |path: &Word| {
        let text = path.text();
        let text = text.trim_start_matches("./").trim_end_matches('/');
        if path.expansions().next().is_some()
            || text.starts_with([':', '/'])
            || text.contains("..")
            || matches!(text, "" | ".")
        {
            return Test::Unknown;
        }
        let forms = [format!("./{text}"), format!("./{text}/*")];
        Test::Or(forms.iter().map(|form| Test::path(&Word::literal(form))).collect())
    };
    let mut exclusions: Vec<_> = pathspecs.iter().filter_map(excluded_path).map(|path| test(&path)).collect();
    let included_paths: Vec<_> = pathspecs.iter().filter(|path| excluded_path(path).is_none()).collect();
    if !included_paths.is_empty() {
        let is_included = Test::Or(included_paths.into_iter().map(test).collect());
        exclusions.push(Test::And(vec![Test::IsFolder.negated(), is_included.negated()]));
    }
    tracked_files_except(exclusions)
}

fn all_tracked_files() -> Selection {
    tracked_files_except(Vec::new())
}

fn tracked_files_except(exclusions: Vec<Test>) -> Selection {
    Selection { is_tracked_only: true, ..Selection::excluding(exclusions, ":!*NAME") }
}
