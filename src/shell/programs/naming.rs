//! Finds the leading words that name a command, such as `git push` or `npm run test`.

use super::wrappers::is_wrapper;
use super::{list_contains, lookup};
use crate::shell::tree::word::Word;

const WITH_SUBCOMMAND: &str = "bazel brew bun cargo cdk cf cmake composer consul crictl deno docker eksctl firebase flyctl git go \
    gradle helm heroku hugo ip kind kubectl kustomize make mc minikube mongosh mvn mysql ng npm npx nvm nx openssl pip pipenv pnpm \
    podman poetry psql pulumi pyenv python python3 rake rbenv redis-cli rustup serverless skaffold sls sst swift systemctl terraform \
    tmux turbo ufw uv vault vercel volta wp yarn";

/// Each row is `(programs, their subcommands that take a second subcommand)`. An empty list means all subcommands.
const WITH_TWO_SUBCOMMANDS: &[(&str, &str)] = &[
    ("aws az doctl gcloud gh sfdx", ""),
    ("bun npm pnpm uv yarn", "dlx exec init run view x"),
    ("cargo", "add run"),
    ("consul vault", "auth kv"),
    ("deno", "task"),
    ("docker podman", "builder compose container image network volume"),
    ("eksctl kind", "create"),
    ("git", "config remote stash"),
    ("ip", "addr link netns route"),
    ("kubectl", "kustomize rollout"),
    ("mc", "admin"),
    ("openssl", "req x509"),
    ("pulumi", "stack"),
    ("terraform", "workspace"),
];

/// Homebrew and the BSDs install the GNU versions of these programs with a `g` prefix.
const GNU_PROGRAMS: &str = "env nice nohup stdbuf timeout time xargs find sed tar grep cat cp mv rm ln ls head tail";

/// Normalizes a program's name for lookup: lower case, and without an extension such as `.exe`.
pub fn normalize_program(file_name: &str) -> String {
    let name = file_name.to_ascii_lowercase();
    let name = [".exe", ".cmd", ".bat", ".com"].iter().find_map(|ending| name.strip_suffix(ending)).unwrap_or(&name);
    name.strip_prefix('g').filter(|rest| list_contains(GNU_PROGRAMS, rest)).unwrap_or(name).into()
}

/// How many leading words name the command.
pub fn command_name_length(words: &[Word]) -> usize {
    let [program, subcommand, ..] = words else { return 1 };
    let program = program.text();
    let subcommand = subcommand.text();
    let count = if has_two_subcommands(&program, &subcommand) {
        3
    } else if list_contains(WITH_SUBCOMMAND, &program) || is_wrapper(&program) {
        2
    } else {
        1
    };
    count.min(words.len())
}

pub fn has_subcommand(program: &str) -> bool {
    list_contains(WITH_SUBCOMMAND, program) || lookup(WITH_TWO_SUBCOMMANDS, program).is_some()
}

pub fn has_two_subcommands(program: &str, subcommand: &str) -> bool {
    WITH_TWO_SUBCOMMANDS.iter().any(|(programs, subcommands)| {
        list_contains(programs, program) && (subcommands.is_empty() || list_contains(subcommands, subcommand))
    })
}
