//! Works out where `find` and `fd` search, and what their actions run and write.

use super::effect::{Effect, Listing};
use super::{find_expression, list_contains, searches};
use crate::shell::access::Access;
use crate::shell::tree::word::{Atom, Value, Word};

const ACTIONS: &str = "-exec -execdir -ok -okdir";
const ACTIONS_WITH_OUTPUT_FILE: &str = "-fprint -fprint0 -fprintf -fls";

pub fn effects(words: &[Word]) -> Vec<Effect> {
    let options = leading_options(words);
    let mut effects = search_effects(listing(words));
    let mut is_ambiguous = may_hide_action(words);
    let mut rest = &words[options..];
    while let Some(word) = rest.split_off_first().map(Word::text) {
        if list_contains(ACTIONS_WITH_OUTPUT_FILE, &word) {
            effects.extend(rest.first().map(|path| Effect::Opens(path.clone(), Access::write())));
        } else if word == "-files0-from" {
            effects.extend(rest.first().map(|path| Effect::Opens(path.clone(), Access::read())));
            effects.push(Effect::OpensUnknown(Access::read_write()));
        } else if word == "-delete" {
            effects.push(Effect::Opens(Word(vec![Atom::one_word(Value::Found, "{}")]), Access::write()));
        } else if list_contains(ACTIONS, &word) {
            let ends = |at: &usize| match &*rest[*at].text() {
                "+" => *at > 0 && rest[at - 1].text() == "{}",
                text => text == ";",
            };
            let (command, after) = rest.split_at((0..rest.len()).find(ends).unwrap_or(rest.len()));
            is_ambiguous |= command.iter().any(|word| list_contains(ACTIONS, &word.text()));
            let found_file = Atom::one_word(Value::Found, "{}");
            if word.ends_with("dir") {
                effects.push(Effect::Enters(Word(vec![found_file.clone()])));
            }
            effects.push(Effect::Runs(command.iter().map(|word| word.replacing("{}", &found_file)).collect()));
            rest = after.get(1..).unwrap_or_default();
        } else {
            // A stray `;` or `{}` suggests an action that an expansion has hidden.
            is_ambiguous |= list_contains("; {}", &word);
        }
    }
    if is_ambiguous {
        effects.push(Effect::Unreadable);
    }
    effects
}

pub fn listing(words: &[Word]) -> Listing {
    let rest = &words[leading_options(words)..];
    let roots = rest.iter().take_while(|word| !word.text().starts_with(['-', '(', '!'])).count();
    let mut selection = find_expression::selection(&rest[roots..]);
    selection.follows_links = words.iter().any(|word| list_contains("-L -follow", &word.text()));
    Listing::new(rest[..roots].into(), selection).with_folders()
}

fn search_effects(listing: Listing) -> Vec<Effect> {
    let mut effects: Vec<_> = listing.roots.iter().map(|root| Effect::Opens(root.clone(), Access::default())).collect();
    effects.push(Effect::Finds(listing));
    effects
}

/// How many words come before the folders.
fn leading_options(words: &[Word]) -> usize {
    let mut count = 0;
    while let Some(text) = words.get(count).map(Word::text) {
        count += match &*text {
            "-D" => 2,
            _ if list_contains("-H -L -P -E -X -d -f -s -x --", &text) || text.starts_with("-O") => 1,
            _ => break,
        };
    }
    count.min(words.len())
}

/// `fd` appends each file that it finds to its command, unless the command has a placeholder such as `{}`.
pub fn fd_effects(words: &[Word]) -> Vec<Effect> {
    let mut search_arguments = Vec::new();
    let mut commands = Vec::new();
    for group in words.split(|word| word.text() == ";") {
        let action = group.iter().position(|word| list_contains("-x -X --exec --exec-batch", &word.text()));
        search_arguments.extend_from_slice(&group[..action.unwrap_or(group.len())]);
        if let Some(words) = action.map(|at| &group[at + 1..]) {
            let found_file = Atom::one_word(Value::Found, "{}");
            let mut command: Vec<_> = words.iter().map(|word| word.replacing("{}", &found_file)).collect();
            if !words.iter().any(|word| word.has_char('{')) {
                command.push(Word(vec![found_file]));
            }
            commands.push(Effect::Runs(command));
        }
    }
    search_effects(searches::fd_listing(&search_arguments)).into_iter().chain(commands).collect()
}

/// Whether expansions could hide an action such as `-exec rm {} ;`. That takes one expansion that splits into words, or
/// two that do not: one for `-exec` and one for the `;`.
fn may_hide_action(words: &[Word]) -> bool {
    let is_opaque = |word: &Word| word.expansions().next().is_some() && "-execdir".starts_with(&word.literal_prefix());
    let may_start = |pair: &[Word]| is_opaque(&pair[0]) && !pair[1].literal_prefix().starts_with(['-', '(', ')', '!']);
    words.iter().any(Word::splits)
        || words.windows(2).position(may_start).is_some_and(|at| words[at + 2..].iter().any(is_opaque))
}
