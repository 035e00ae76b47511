//! Predicts the output of a pipeline stage, for a shell or an `xargs` that reads it.

use super::effect::{Effect, Listing};
use super::{files, find, git, list_contains, searches};
use crate::shell::selection::{Filter, Ripgrep, Selection, Test};
use crate::shell::tree::word::Word;
use crate::shell::tree::{Node, Simple, Target};

/// With these actions, `find` writes more than names.
const FIND_WRITERS: [&str; 6] = ["-printf", "-fprint", "-ls", "-fls", "-exec", "-ok"];
const GIT_LIST_OPTIONS: &str = "-z -m -o -c -- --name-only --cached --staged --others --modified --exclude-standard";

const MAX_FILTERS: usize = 16;

pub enum Output {
    /// An approximation that is good enough for a `deny` rule to match.
    Text(Word),
    /// The names of files under folders that have been judged already.
    Names(Listing),
}

/// The files whose names a command writes, if that is all that it writes.
pub fn listing(node: &Node) -> Option<Listing> {
    let output = match node {
        Node::Sequence(nodes) if nodes.len() == 1 => return listing(&nodes[0]),
        Node::Chain(first, rest) if rest.is_empty() => return listing(first),
        Node::Pipeline(stages) => stages.iter().fold(None, |input, stage| predict(stage, input.as_ref())),
        _ => predict(node, None),
    };
    if let Output::Names(listing) = output? { Some(listing) } else { None }
}

pub fn predict(stage: &Node, input: Option<&Output>) -> Option<Output> {
    let Node::Simple(Simple { words, redirects, .. }) = stage else { return None };
    let (program, arguments) = words.split_first()?;
    let stdin = redirects.iter().rfind(|redirect| redirect.is_stdin);
    match &*program.text() {
        "echo" | "printf" => {
            let options = arguments.iter().take_while(|word| word.literal_prefix().starts_with(['-', '%'])).count();
            Some(Output::Text(Word::literal(&Word::joined(&arguments[options..]).text().replace("\\n", "\n"))))
        }
        "cat" => stdin
            .filter(|stdin_redirect| !matches!(stdin_redirect.target, Target::File(_)))?
            .word()
            .cloned()
            .map(Output::Text),
        program => {
            let texts: Vec<_> = arguments.iter().map(Word::text).collect();
            let listing = match input {
                _ if arguments.iter().any(|word| word.expansions().next().is_some()) => return None,
                _ if program == "ls" => ls_listing(arguments)?,
                // The file is new, so there is nothing on the disk to judge.
                _ if program == "mktemp" && arguments.is_empty() => {
                    Listing { roots: Vec::new(), ..Listing::new(Vec::new(), Selection::default()) }
                }
                Some(Output::Names(listing)) if stdin.is_none() && is_line_filter(program, &texts) => {
                    let opens = |effect: &Effect| matches!(effect, Effect::Opens(..));
                    if !arguments.iter().all(Word::is_literal) || files::effects(program, arguments).iter().any(opens) {
                        return None;
                    }
                    let test = if program == "grep" { grep_test(&texts) } else { None };
                    test.map_or_else(|| listing.clone(), |test| with_test(listing, test))
                }
                _ if !prints_only_file_names(program, &texts) => return None,
                _ if program == "find" => find::listing(arguments),
                _ if program == "git" => git_listing(arguments),
                _ if program == "fd" => searches::fd_listing(arguments),
                _ => searches::listing(program, arguments)?,
            };
            Some(Output::Names(listing))
        }
    }
}

/// The paths that pass `grep`, if its pattern is plain text that may end with `$`.
fn grep_test(arguments: &[String]) -> Option<Test> {
    let (pattern, is_inverted) = match arguments {
        [pattern] => (pattern, false),
        [option, pattern] if option == "-v" => (pattern, true),
        _ => return None,
    };
    let (pattern, ending) = pattern.strip_suffix('$').map_or((&**pattern, "*"), |start| (start, ""));
    let pieces: Vec<_> = pattern.split(r"\.").map(|piece| piece.replace('.', "?")).collect();
    let glob = pieces.join(".");
    if pattern.contains('?') || !glob.chars().all(|c| c.is_ascii_alphanumeric() || "._?".contains(c)) {
        return None;
    }
    let test = Test::path(&Word::literal(&format!("*{glob}{ending}")));
    Some(if is_inverted { test.negated() } else { test })
}

fn with_test(listing: &Listing, test: Test) -> Listing {
    let mut selection = (*listing.selection).clone();
    if selection.pipeline_tests.len() < MAX_FILTERS {
        selection.pipeline_tests.push(test);
    }
    Listing { selection: selection.into(), ..listing.clone() }
}

/// `ls` or `ls *.js`. For a folder, it writes names that are not relative to the current one.
fn ls_listing(arguments: &[Word]) -> Option<Listing> {
    let operands: Vec<_> =
        arguments.iter().filter(|word| !list_contains("-1 -t -r -S", &word.text())).cloned().collect();
    let is_files = |word: &Word| word.is_glob() && word.file_name().text().contains("*.");
    let is_hidden = Test::And(vec![Test::IsFolder.negated(), Test::name(&Word::literal(".*"))]);
    let exclusions = if operands.is_empty() { vec![is_hidden] } else { Vec::new() };
    let selection = Selection { max_depth: Some(1), exclude_option: None, ..Selection::excluding(exclusions, "") };
    operands.iter().all(is_files).then(|| Listing::new(operands, selection).with_folders())
}

fn git_listing(arguments: &[Word]) -> Listing {
    // Before `--`, an operand of `git diff` may be a revision.
    let start =
        if arguments[0].text() == "diff" { arguments.iter().position(|word| word.text() == "--") } else { Some(0) };
    let operands = start.map_or(&[][..], |at| &arguments[at + 1..]);
    let pathspecs: Vec<_> = operands.iter().filter(|word| !word.text().starts_with('-')).cloned().collect();
    let has = |options| arguments.iter().any(|word| list_contains(options, &word.text()));
    let mut selection = git::selection(&pathspecs);
    selection.is_tracked_only = !has("-o --others");
    if has("--exclude-standard")
        && !selection.is_tracked_only
        && pathspecs.is_empty()
        && !has("-c --cached -m --modified")
    {
        selection.filter = Filter::Ripgrep(Ripgrep { shows_hidden: true, ..Ripgrep::default() });
    }
    Listing::new(Vec::new(), selection)
}

fn prints_only_file_names(program: &str, arguments: &[String]) -> bool {
    let mut options = arguments.iter().filter(|text| text.starts_with('-'));
    match (program, arguments.first().map(String::as_str)) {
        ("find", _) => !options.any(|option| FIND_WRITERS.iter().any(|writer| option.starts_with(writer))),
        ("fd", _) => options.all(|option| list_contains("-0 -e -t -H -I -E -d --extension --type --hidden", option)),
        ("git", Some("ls-files")) => options.all(|option| list_contains(GIT_LIST_OPTIONS, option)),
        ("git", Some("diff")) => {
            let stays_inside = |text: &String| !text.starts_with(['/', '~']) && !text.contains("../");
            options.clone().any(|option| option == "--name-only")
                && options.all(|option| list_contains(GIT_LIST_OPTIONS, option))
                && arguments.iter().all(stays_inside)
        }
        ("grep" | "rg", Some(first)) => {
            list_contains("-l -rl -lr -Rl -ril -rli -rlE -rlZ --files", first)
                && (program == "grep" || !first.contains('r'))
                && options.all(|option| !option.starts_with("--l") && !option.starts_with("--p"))
        }
        _ => false,
    }
}

/// Whether the program passes on whole lines and nothing else.
fn is_line_filter(program: &str, arguments: &[String]) -> bool {
    let is_plain = |option: &str| option.chars().all(|c| c.is_ascii_digit() || "nruvziEF".contains(c));
    list_contains("sort uniq head tail grep", program)
        && arguments.iter().filter_map(|text| text.strip_prefix('-')).all(is_plain)
}
