//! Finds the paths among the arguments of PowerShell's and `cmd`'s file commands. Names are in lower case.

use super::effect::{Effect, Shell};
use super::list_contains;
use crate::shell::access::Access;
use crate::shell::selection::Selection;
use crate::shell::tree::word::Word;

const FILE_COMMANDS: &str = "get-content gc clear-content out-file tee-object get-item gi get-childitem gci new-item ni \
    remove-item ri copy-item cpi move-item mi rename-item rni get-filehash import-csv export-csv compress-archive \
    expand-archive set-content add-content ac select-string sls";
/// These commands take switches such as `/s`.
const CMD_COMMANDS: &str = "type dir del erase copy xcopy robocopy move ren rename md rd mklink";
/// The file commands that are in none of these four lists write to their paths.
const READERS: &str = "get-content gc type get-filehash import-csv select-string sls";
const LISTERS: &str = "get-item gi get-childitem gci dir";
const COPIERS: &str = "copy-item cpi copy xcopy robocopy";
const MOVERS: &str = "move-item mi move rename-item rni ren rename mklink compress-archive expand-archive";
const WITH_SCRIPT_BLOCK: &str = "foreach-object % where-object invoke-command icm start-job measure-command";
const TEXT_PARAMETERS: &str = "-value -pattern -filter -include -exclude -encoding -delimiter -itemtype -inputobject";

/// The name that bash has for a PowerShell command.
pub fn bash_equivalent(program: &str) -> &str {
    match program {
        "set-location" | "sl" => "cd",
        "push-location" => "pushd",
        "pop-location" => "popd",
        _ => program,
    }
}

pub fn effects(program: &str, arguments: &[Word]) -> Vec<Effect> {
    if list_contains(WITH_SCRIPT_BLOCK, program) {
        let text = Word::joined(arguments);
        let block = text.0.split(|atom| atom.is_bare('{') || atom.is_bare('}')).skip(1);
        return block.map(|atoms| Effect::Evaluates(Word(atoms.into()), Shell::This)).collect();
    }
    let mut paths = paths(program, arguments);
    let is_recursive = arguments
        .iter()
        .map(|word| word.text().to_ascii_lowercase())
        .any(|text| text.len() > 1 && "-recurse".starts_with(&text) || list_contains("/s /e /mir", &text));
    let with_recursion = |access: Access| if is_recursive { access.recursive(Selection::default()) } else { access };
    let mut effects = Vec::new();
    let access = match program {
        _ if list_contains(READERS, program) => Access::read(),
        _ if list_contains(LISTERS, program) => Access::default(),
        _ if list_contains(COPIERS, program) => {
            let destination = if paths.len() > 1 { paths.pop() } else { None };
            let sources = paths.clone();
            effects.extend(destination.map(|destination| Effect::CopiesTo {
                destination,
                sources,
                access: with_recursion(Access::write()),
            }));
            with_recursion(Access::read())
        }
        // Named parameters come in any order, so each path may be the source.
        _ if list_contains(MOVERS, program) => Access::read_write().recursive(Selection::default()),
        _ => with_recursion(Access::write()),
    };
    effects.extend(paths.into_iter().map(|path| Effect::Opens(path, access.clone())));
    effects
}

fn paths(program: &str, mut arguments: &[Word]) -> Vec<Word> {
    let has_switches = list_contains(CMD_COMMANDS, program);
    if !has_switches && !list_contains(FILE_COMMANDS, program) {
        return Vec::new();
    }
    let mut paths = Vec::new();
    while let Some(word) = arguments.split_off_first() {
        let start = word.literal_prefix().to_ascii_lowercase();
        match start.split_once(':') {
            _ if list_contains(TEXT_PARAMETERS, &start) => _ = arguments.split_off_first(),
            Some((name, _)) if name.starts_with('-') => {
                if !list_contains(TEXT_PARAMETERS, name) {
                    paths.push(word.after(name.chars().count() + 1));
                }
            }
            _ if start.starts_with('-') || has_switches && is_switch(&start) => {}
            _ => paths.push(word.clone()),
        }
    }
    // A comma makes a list.
    paths.iter().flat_map(|list| list.0.split(|atom| atom.is_bare(','))).map(|atoms| Word(atoms.into())).collect()
}

fn is_switch(text: &str) -> bool {
    text.strip_prefix('/').is_some_and(|name| !name.contains('/'))
}
