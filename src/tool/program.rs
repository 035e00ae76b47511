//! What is known about programs by name: which take subcommands, which take paths, and which run another.

const WITH_SUBCOMMAND: &str = "bazel brew bun cargo cdk cf cmake composer consul crictl deno docker eksctl firebase flyctl git go \
    gradle helm heroku hugo ip kind kubectl kustomize make mc minikube mongosh mvn mysql ng npm npx nvm nx openssl pip pipenv pnpm \
    podman poetry psql pulumi pyenv python python3 rake rbenv redis-cli rustup serverless skaffold sls sst swift systemctl terraform \
    tmux turbo ufw uv vault vercel volta wp yarn";

/// Programs, and the subcommands of theirs that have subcommands in turn. An empty list means all.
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

const MOVERS: &str = "cd chdir popd pushd";
const WITH_PATHS: &str = "cat chmod chown cp mkdir mv rm touch";
const WRAPPERS: &str = "builtin command doas env exec nice nohup sudo time timeout xargs";
const MAX_WRAPPED_WORDS: usize = 8;

fn is_among(names: &str, word: &str) -> bool {
    names.split(' ').any(|name| name == word)
}

/// How many leading words say what a command does, as `git push` or `npm run test`.
pub fn naming_words(words: &[String]) -> usize {
    let [program, subcommand, ..] = words else { return 1 };
    let has_two = |(programs, subcommands): &(&str, &str)| {
        is_among(programs, program) && (subcommands.is_empty() || is_among(subcommands, subcommand))
    };
    let count = if WITH_TWO_SUBCOMMANDS.iter().any(has_two) {
        3
    } else {
        1 + usize::from(is_among(WITH_SUBCOMMAND, program) || is_among(WRAPPERS, program))
    };
    count.min(words.len())
}

pub fn only_moves(program: &str) -> bool {
    is_among(MOVERS, program)
}

/// The arguments that OpenCode takes for paths.
pub fn paths(words: &[String]) -> Vec<String> {
    let Some((program, arguments)) = words.split_first() else { return Vec::new() };
    let takes_paths = only_moves(program) || is_among(WITH_PATHS, program);
    arguments.iter().filter(|word| takes_paths && !word.starts_with('-')).cloned().collect()
}

/// The command in plain words: as it is, without its program's folder, and without `sudo` or the like.
pub fn spellings(words: &[String]) -> Vec<String> {
    let bare = |word: &str| word.rsplit('/').next().unwrap_or_default().to_owned();
    let is_wrapper = |word: &str| is_among(WRAPPERS, &bare(word));
    let belongs_to_wrapper = |word: &str| {
        is_wrapper(word) || word.contains('=') || word.starts_with(|c: char| c == '-' || c.is_ascii_digit())
    };
    let mut starts = vec![0];
    if words.first().is_some_and(|word| is_wrapper(word)) {
        // Whether an option takes a value is unknown, so each word after one may be the program.
        let may_start = |at: &usize| belongs_to_wrapper(&words[at - 1]) || *at > 1 && words[at - 2].starts_with('-');
        starts.extend((1..words.len()).take(MAX_WRAPPED_WORDS).take_while(may_start));
    }
    let from = |start: usize| {
        Some(
            [bare(words.get(start)?)]
                .iter()
                .chain(&words[start + 1..])
                .map(String::as_str)
                .collect::<Vec<_>>()
                .join(" "),
        )
    };
    [words.join(" ")].into_iter().chain(starts.into_iter().filter_map(from)).collect()
}
