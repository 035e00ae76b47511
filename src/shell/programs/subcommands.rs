//! Drops the options before a subcommand, so that `npm publish *` matches `npm -w a publish`.

use super::naming::{has_subcommand, has_two_subcommands};
use super::{list_contains, lookup};
use crate::shell::tree::word::Word;

/// Options marked `=` take a value, and the others do not. An unlisted option is read both with and without a value.
const LEADING_OPTIONS: &[(&str, &str)] = &[
    (
        "git",
        "-C= -c= --git-dir= --work-tree= --namespace= --config-env= -p -P --paginate --no-pager --bare \
         --no-optional-locks --literal-pathspecs",
    ),
    (
        "docker podman docker-compose",
        "-H= --host= -c= --context= --config= -l= --log-level= --file= --project-name= --profile= --env-file= -D --debug",
    ),
    ("kubectl helm oc", "-n= --namespace= --context= --kube-context= --kubeconfig= --cluster= --user= --debug"),
    ("npm", "--prefix= -C= -w= --workspace= --registry= --workspaces -g --global -s --silent -q --quiet -y --yes"),
    ("pnpm yarn bun", "-C= --dir= --cwd= -F= --filter= --registry= -w -r --recursive -g --global -s --silent"),
    ("cargo", "--config= --color= -Z= -C= -q --quiet -v --verbose --locked --offline --frozen"),
    ("aws gcloud", "--profile= --region= --output= --project= --debug --quiet"),
    ("systemctl", "-H= -M= --user --system --now --no-pager -q --quiet"),
    ("make", "-C= -f= -s -k -n -B"),
];
/// These programs have subcommands, though an `always` reply approves the whole program.
const ALSO_WITH_SUBCOMMAND: &str = "apk apt apt-get bundle conda dnf docker-compose dotnet fly gem glab gsutil hg jj \
    launchctl mix oc pip3 pipx rclone snap svn tofu twine vagrant wrangler yum zypper";
/// The options of these programs say what they do, as in `python -m pytest`.
const WITH_OPTIONS_AS_COMMANDS: &str = "mongosh mysql psql python python3";
/// The first operand of these programs is often a file or a target, so an expansion there is not a hidden subcommand.
const WITH_FREE_OPERAND: &str = "bun deno make rake";
const MAX_INTERPRETATIONS: usize = 32;

#[derive(Default)]
pub struct Interpretations {
    /// For each word that may be the subcommand, the arguments that start at that word.
    pub arguments: Vec<Vec<Word>>,
    /// The subcommand has an expansion or a glob, or there are too many interpretations.
    pub is_unknown: bool,
}

pub fn interpretations(program: &str, arguments: &[Word]) -> Interpretations {
    let mut interpretations = Interpretations::default();
    let is_listed = list_contains(ALSO_WITH_SUBCOMMAND, program);
    if !(is_listed || has_subcommand(program)) || list_contains(WITH_OPTIONS_AS_COMMANDS, program) {
        return interpretations;
    }
    let options = lookup(LEADING_OPTIONS, program).unwrap_or_default();
    // Each entry holds the subcommands that have been read, and the words after them.
    let mut pending = vec![(Vec::<Word>::new(), arguments)];
    while let Some((subcommands, rest)) = pending.pop() {
        for (at, may_be_value) in operand_positions(options, rest) {
            if interpretations.arguments.len() >= MAX_INTERPRETATIONS {
                interpretations.is_unknown = true;
                return interpretations;
            }
            let is_first =
                subcommands.is_empty() && !may_be_value && !is_listed && !list_contains(WITH_FREE_OPERAND, program);
            interpretations.is_unknown |= is_first && !rest[at].is_literal();
            if at > 0 {
                interpretations.arguments.push([&subcommands, &rest[at..]].concat());
            }
            let subcommands = [&subcommands, &rest[at..=at]].concat();
            let has_more = match &*subcommands {
                [subcommand] => has_two_subcommands(program, &subcommand.text()),
                [_, _] => list_contains("az gcloud doctl", program),
                _ => false,
            };
            if has_more {
                pending.push((subcommands, &rest[at + 1..]));
            }
        }
    }
    interpretations
}

/// Where the first operand may be, and whether the word there may be the value of an unknown option instead.
fn operand_positions(options: &str, words: &[Word]) -> Vec<(usize, bool)> {
    let mut positions = Vec::new();
    let mut at = 0;
    let mut may_be_value = false;
    while let Some(text) = words.get(at).map(Word::literal_prefix) {
        if text.starts_with(['-', '+']) {
            let takes_value = list_contains(options, &format!("{text}=")) && words[at].is_literal();
            let is_whole = text.contains('=') || text.starts_with('+') || text == "--" || list_contains(options, &text);
            may_be_value = !takes_value && !is_whole;
            at += if takes_value { 2 } else { 1 };
            continue;
        }
        positions.push((at, may_be_value));
        if !may_be_value {
            break;
        }
        may_be_value = false;
        at += 1;
    }
    positions
}
