//! Finds the folders that git is given, and the files that its subcommands show or change.
//!
//! [`super::options`] explains the marks in option tables such as `-C/ -f? --output>`.

use super::effect::Effect;
use super::options::{Argument, Arguments, Parsed};
use super::{command_options, list_contains};
use crate::shell::access::{Access, Uncertainty};
use crate::shell::pathspecs::{Pathspecs, is_exclusion};
use crate::shell::selection::{Filter, Ripgrep, Selection, Test};
use crate::shell::tree::word::{Atom, Word};

/// The options that git takes before its subcommand. After the subcommand, `-C` has other meanings.
const GLOBAL_OPTIONS: &str = "-C/ --git-dir/ --work-tree/ -c= --namespace= --config-env=";
const SUBCOMMAND_OPTIONS: &str = "-e= -f? -A= -B= -C? -S= -G= -L= -n? --grep= --source= --output> --patch";
/// The value of an option must not pass for a pathspec, which would narrow what is checked.
const DIFF_OPTIONS: &str = "-S= -G= -L= -O= -I= -n= -o= -U? -M? -C? -B? -l? -X? --grep= --author= --committer= \
    --since= --until= --after= --before= --exclude= --glob= --diff-filter= --src-prefix= --dst-prefix= --line-prefix= \
    --anchored= --word-diff --word-diff-regex= --ignore-matching-lines= --skip-to= --rotate-to= --output= --patch";
const PATCH_OPTIONS: &str = "-p -u -U? -c --cc --dd --patch --unified --patch-with-stat --patch-with-raw --binary \
    --remerge-diff --diff-merges --check";
const SUMMARY_OPTIONS: &str = "-s --no-patch --quiet --stat --numstat --shortstat --dirstat --summary --compact-summary --raw --name-only --name-status";

pub fn effects(arguments: &[Word]) -> Vec<Effect> {
    let mut effects = Vec::new();
    let mut settings = Vec::new();
    let mut global_arguments = Arguments::new(GLOBAL_OPTIONS, arguments);
    while let Some(argument) = global_arguments.next() {
        match argument {
            Argument::Valued("-C/", folder) => effects.push(Effect::Enters(folder)),
            Argument::Valued("-c=", setting) => settings.push(setting),
            Argument::Valued(option, path) if option.ends_with('/') => {
                effects.push(Effect::Opens(path, Access::default()));
            }
            Argument::Operand(subcommand) => {
                let subcommand = subcommand.text();
                let rest = global_arguments.rest;
                effects.extend(subcommand_effects(&subcommand, rest));
                effects.extend(printed_changes(&subcommand, rest));
                effects.extend(unnamed_changes(&subcommand, rest).map(Effect::MayWrite));
                effects.extend(command_options::git_subcommand_effects(&subcommand, rest));
                effects.extend(settings.iter().filter_map(|each| command_options::git_setting_effect(each, rest)));
                break;
            }
            _ => {}
        }
    }
    effects
}

/// Returns the reason why a subcommand may change files that its arguments do not name, if there is one.
fn unnamed_changes(subcommand: &str, arguments: &[Word]) -> Option<Uncertainty> {
    let parsed = Parsed::new("-m= --message= -e= --exclude= --hard --force --dry-run", arguments);
    let action = parsed.operands.first().map(Word::text).unwrap_or_default();
    match subcommand {
        _ if parsed.has("--help -h --dry-run") => None,
        "clean" if parsed.has("-n") => None,
        "stash" if list_contains("list show", &action) => None,
        "reset" if parsed.has("--hard") => Some(Uncertainty::GitDiscard),
        "checkout" | "switch" if parsed.has("-f --force --discard-changes") => Some(Uncertainty::GitDiscard),
        "clean" | "stash" => Some(Uncertainty::GitDiscard),
        "branch" if parsed.has("-d -D --delete -M -f --force") => Some(Uncertainty::GitChange),
        "checkout" | "switch" | "reset" | "commit" | "merge" | "rebase" | "pull" | "push" | "cherry-pick"
        | "revert" | "am" => Some(Uncertainty::GitChange),
        _ => None,
    }
}

/// The tracked files that a subcommand reads, if it prints a patch.
fn printed_changes(subcommand: &str, arguments: &[Word]) -> Vec<Effect> {
    const PRINT_BY_DEFAULT: &str = "diff show";
    const PRINT_ON_REQUEST: &str = "log whatchanged reflog diff-tree diff-index diff-files";
    const PRINT_WITH_PATCH_OPTION: &str = "add checkout restore reset commit stash";
    let read = |path, selection| Effect::Opens(path, Access::read().recursive(selection).allowing_external());
    let parsed = Parsed::new(if subcommand == "commit" { "-m= -F= -C= -c=" } else { DIFF_OPTIONS }, arguments);
    let prints_patch = match subcommand {
        _ if parsed.has("--help -h") => false,
        "format-patch" | "range-diff" | "fast-export" => true,
        "status" => parsed.has("-v --verbose"),
        _ if list_contains(PRINT_BY_DEFAULT, subcommand) => parsed.has(PATCH_OPTIONS) || !parsed.has(SUMMARY_OPTIONS),
        _ if list_contains(PRINT_ON_REQUEST, subcommand) => parsed.has(PATCH_OPTIONS),
        _ => list_contains(PRINT_WITH_PATCH_OPTION, subcommand) && parsed.has("-p --patch"),
    };
    if !prints_patch {
        return Vec::new();
    }
    if parsed.has("--no-index") {
        return parsed.operands.into_iter().map(|path| read(path, Selection::default())).collect();
    }
    let object_paths: Option<Vec<_>> = parsed.operands.iter().map(path_in_revision).collect();
    let object_paths = object_paths.filter(|paths| !paths.is_empty() && !parsed.operands.iter().any(is_pathspec));
    let takes_pathspecs = !list_contains("stash status range-diff", subcommand) && !parsed.has("--full-diff");
    let pathspecs = match (object_paths, after_dashes(arguments)) {
        _ if !takes_pathspecs => Pathspecs::default(),
        // For a folder, `git show HEAD:folder` prints only names.
        (Some(_), _) if subcommand == "show" => return Vec::new(),
        (Some(paths), _) => Pathspecs { written: paths.iter().map(pathspec_text).collect(), may_be_revisions: false },
        (None, []) if !arguments.iter().any(|word| word.text() == "--") => {
            // An operand with an expansion is nearly always a revision.
            let operands = parsed.operands.iter().filter(|word| word.expansions().next().is_none());
            Pathspecs { written: operands.map(Word::text).collect(), may_be_revisions: true }
        }
        (None, paths) => Pathspecs { written: paths.iter().map(pathspec_text).collect(), may_be_revisions: false },
    };
    let selection = Selection {
        filter: Filter::Changes(pathspecs),
        is_tracked_only: true,
        skips_submodules: !parsed.has("--submodule"),
        exclude_option: takes_pathspecs.then_some(":/!*NAME"),
        ..Selection::default()
    };
    vec![read(Word::literal("."), selection)]
}

/// For `HEAD:path`, the path as a pathspec. It starts at the worktree's root, unless it starts with a dot and a slash.
fn path_in_revision(operand: &Word) -> Option<Word> {
    let text: String = operand.0.iter().filter_map(Atom::char).collect();
    // The braces of `HEAD@{10:30}` may hold a colon.
    let (_, path) = text.rsplit('}').next()?.split_once(':')?;
    // An expansion may be a part of the path, so any file may be meant.
    let path = if operand.expansions().next().is_some() { "" } else { path };
    let is_relative = path.starts_with("./") || path.starts_with("../");
    Some(Word::literal(&if is_relative { path.into() } else { format!(":/{path}") }))
}

fn is_pathspec(operand: &Word) -> bool {
    [":/", ":!", ":^", ":("].iter().any(|magic| operand.literal_prefix().starts_with(magic))
}

/// A pathspec whose text is not known may name any file.
fn pathspec_text(word: &Word) -> String {
    if word.expansions().next().is_some() || word.literal_prefix().starts_with('~') { ":/".into() } else { word.text() }
}

fn after_dashes(arguments: &[Word]) -> &[Word] {
    arguments.iter().position(|word| word.text() == "--").map_or(&[], |at| &arguments[at + 1..])
}

/// The files that `git add` starts to track, which a later part of the command may print.
fn added_files(arguments: &[Word]) -> Vec<Effect> {
    let parsed = Parsed::new("--force --update --patch --dry-run", arguments);
    if parsed.has("-u --update -p --patch -n --dry-run") {
        return Vec::new();
    }
    let options = Ripgrep { shows_hidden: true, shows_ignored: parsed.has("-f --force"), ..Ripgrep::default() };
    let selection = Selection { filter: Filter::Ripgrep(options), ..Selection::default() };
    let access = Access { starts_tracking: true, ..Access::default() }.recursive(selection).allowing_external();
    let paths = if parsed.operands.is_empty() { vec![Word::literal(".")] } else { parsed.operands };
    let known_paths = paths.into_iter().filter(|path| path.expansions().next().is_none());
    known_paths.map(|path| Effect::Opens(path, access.clone())).collect()
}

fn subcommand_effects(subcommand: &str, arguments: &[Word]) -> Vec<Effect> {
    let parsed = match subcommand {
        "add" => return added_files(arguments),
        "grep" => Parsed::new("-e= -f= -A= -B= -C= -m=", arguments),
        "archive" => Parsed::new("--output> -o> --format= --prefix= --remote=", arguments),
        "show" | "diff" | "log" | "blame" | "annotate" | "cat-file" | "rm" | "mv" | "restore" | "checkout"
        | "apply" => Parsed::new(SUBCOMMAND_OPTIONS, arguments),
        _ => return Vec::new(),
    };
    let mut effects: Vec<_> = parsed
        .values("--output> -o>")
        .map(|path| Effect::Opens(path.clone(), Access::write().allowing_external()))
        .collect();
    let after_dashes = after_dashes(arguments);
    // Each arm gives the paths that the subcommand opens, and what it does with them.
    let (paths, access) = match subcommand {
        "grep" => (vec![Word::literal(".")], Access::read().recursive(grep_selection(&parsed))),
        "apply" if parsed.has("--check --stat --cached") => return effects,
        "apply" => return vec![Effect::OpensUnknown(Access::write())],
        "rm" if parsed.has("--cached") => return effects,
        "restore" if parsed.has("--staged") && !parsed.has("--worktree -W") => return effects,
        "rm" | "restore" => (parsed.operands, Access::write().recursive(all_tracked_files())),
        "archive" => {
            // The first operand is the revision to archive.
            let pathspecs = parsed.operands.get(1..).unwrap_or_default();
            (vec![Word::literal(".")], Access::read().recursive(selection(pathspecs)))
        }
        "checkout" if parsed.has("-b -B --orphan") => return effects,
        "checkout" if after_dashes.is_empty() => {
            let paths = parsed.operands.into_iter().filter(|word| word.expansions().next().is_none()).collect();
            (paths, Access { may_be_revision: true, ..Access::write().recursive(all_tracked_files()) })
        }
        "checkout" => (after_dashes.into(), Access::write().recursive(all_tracked_files())),
        "mv" => (parsed.operands, Access::read_write()),
        "log" if parsed.has("-L=") => (parsed.values("-L=").filter_map(shown_file).collect(), Access::read()),
        "log" if !parsed.has("-p -u --patch") => return effects,
        _ if parsed.has("--stat --name-only --name-status --quiet") && !parsed.has("-p --patch") => return effects,
        // `show`, `diff`, `log -p`, `blame`, `annotate` and `cat-file` print the contents of files.
        _ => (parsed.operands.iter().filter_map(shown_file).collect(), Access::read()),
    };
    effects.extend(paths.into_iter().map(|path| Effect::Opens(path, access.clone().allowing_external())));
    effects
}

/// The file in `HEAD:file`, or the operand itself. An operand with an expansion is nearly always a revision.
fn shown_file(operand: &Word) -> Option<Word> {
    let colon = operand.0.iter().rposition(|atom| atom.char() == Some(':'));
    let path = Word(operand.0[colon.map_or(0, |at| at + 1)..].into());
    if is_exclusion(&operand.literal_prefix()) || path.expansions().next().is_some() {
        return None;
    }
    Some(path)
}

fn excluded_path(pathspec: &Word) -> Option<Word> {
    let start = pathspec.literal_prefix();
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
