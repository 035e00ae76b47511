//! Works out which files `grep`, `rg`, `ack`, `ag` and `fd` search.
//!
//! [`super::options`] explains the marks in option tables such as `-e= -f< -C?`.

use super::effect::{Effect, Listing};
use super::options::Parsed;
use crate::shell::access::Access;
use crate::shell::selection::{Filter, Ripgrep, Selection, Test};
use crate::shell::tree::word::Word;

const GREP: &str = "-e= --regexp= -f< --file< -m= --max-count= -A= --after-context= -B= --before-context= -C= \
    --context= -d= --directories= -D= --include= --exclude= --exclude-dir= --exclude-from< --label= --recursive \
    --dereference-recursive";
const RIPGREP: &str = "-e= --regexp= -f< --file< -m= --max-count= -A= --after-context= -B= --before-context= -C= \
    --context= -g= --glob= --iglob= -t= --type= -T= --type-not= --type-add= -r= --replace= -j= --threads= -M= \
    --max-columns= -d= --max-depth= --max-filesize= -E= --encoding= --color= --colors= --sort= --sortr= --ignore \
    --ignore-file<";
const ACK_AND_AG: &str = "-m= -A= -B= -C? -G= --ignore= --ignore-dir= --depth= --type=";
const FD: &str =
    "--search-path/ --base-directory/ -e= --extension= -t= --type= -E= --exclude= -d= --max-depth= -S= -j=";
const PATTERN_OPTIONS: &str = "-e= --regexp= -f< --file< --files";

pub fn effects(program: &str, arguments: &[Word]) -> Option<Vec<Effect>> {
    let (parsed, selection) = search(program, arguments)?;
    let mut effects = parsed.option_paths();
    let access = if parsed.has("--files") { Access::default() } else { Access::read() };
    let Some(selection) = selection else {
        effects.extend(parsed.operands.into_iter().map(|path| Effect::Opens(path, access.clone())));
        return Some(effects);
    };
    let access = access.recursive(selection);
    if parsed.operands.is_empty() {
        let opens_current_folder = Effect::Opens(Word::literal("."), access.clone());
        effects.push(if matches!(program, "rg" | "ack" | "ag") {
            Effect::WithoutInput(Box::new(opens_current_folder))
        } else {
            opens_current_folder
        });
    }
    effects.extend(parsed.operands.into_iter().map(|path| Effect::Opens(path, access.clone())));
    Some(effects)
}

/// The files whose names `grep -l` or `rg -l` may write.
pub fn listing(program: &str, arguments: &[Word]) -> Option<Listing> {
    let (parsed, selection) = search(program, arguments)?;
    Some(Listing::new(parsed.operands, selection.unwrap_or_default()))
}

/// The arguments without the pattern, and the selection if the search is recursive.
fn search(program: &str, arguments: &[Word]) -> Option<(Parsed, Option<Selection>)> {
    let option_table = match program {
        "grep" | "egrep" | "fgrep" | "zgrep" | "rgrep" => GREP,
        "rg" => RIPGREP,
        "ack" | "ag" => ACK_AND_AG,
        _ => return None,
    };
    let mut parsed = Parsed::new(option_table, arguments);
    if !parsed.has(PATTERN_OPTIONS) && !parsed.operands.is_empty() {
        parsed.operands.remove(0);
    }
    let is_recursive = program == "rgrep"
        || parsed.has("-r -R --recursive --dereference-recursive")
        || parsed.values("-d= --directories=").any(|action| action.text().starts_with("rec"));
    let selection = match program {
        _ if parsed.has("--version -V --help --type-list") => None,
        "rg" => Some(ripgrep_selection(&parsed)),
        "ack" => Some(Selection::default()),
        "ag" => Some(ag_selection(&parsed)),
        _ => is_recursive.then(|| grep_selection(&parsed)),
    };
    Some((parsed, selection))
}

/// The last `--include` or `--exclude` that matches decides. If none does, the first of them gives the default.
fn grep_selection(parsed: &Parsed) -> Selection {
    let folders = parsed.values("--exclude-dir=").map(Test::name).collect();
    let mut steps = vec![Test::And(vec![Test::IsFolder, Test::Or(vec![Test::Or(folders).negated(), Test::Prune])])];
    let filters: Vec<_> =
        parsed.options.iter().filter(|(name, _)| name == "--include=" || name == "--exclude=").collect();
    for (option, name) in filters.iter().rev() {
        let result = if option == "--include=" { Test::Select } else { Test::True };
        steps.push(Test::And(vec![Test::name(name), result]));
    }
    if filters.first().is_none_or(|(option, _)| option == "--exclude=") {
        steps.push(Test::Select);
    }
    let selection = Selection::new(Filter::Find(Test::Or(steps)), "--exclude=NAME");
    Selection {
        exclude_folder_option: Some("--exclude-dir=NAME"),
        follows_links: parsed.has("-R --dereference-recursive"),
        ..selection
    }
}

fn ripgrep_selection(parsed: &Parsed) -> Selection {
    const GLOBS: &str = "-g= --glob= --iglob=";
    let texts = |options| parsed.values(options).map(Word::text).collect();
    let unrestricted_count = parsed.options.iter().filter(|(name, _)| name == "-u" || name == "--unrestricted").count();
    let options = Ripgrep {
        shows_hidden: unrestricted_count > 1 || parsed.has("--hidden -."),
        shows_ignored: unrestricted_count > 0 || parsed.options.iter().any(|(name, _)| name.starts_with("--no-ignore")),
        globs: texts(GLOBS),
        globs_ignore_case: parsed.has("--iglob= --glob-case-insensitive"),
        types: texts("-t= --type="),
        excluded_types: texts("-T= --type-not="),
    };
    // Each of these options can bring in a file that would be skipped.
    let is_unknown =
        parsed.has("--type-add= --ignore-file<") || parsed.values(GLOBS).any(|glob| glob.expansions().next().is_some());
    let filter = if is_unknown { Filter::All } else { Filter::Ripgrep(options) };
    let selection = Selection::new(filter, "--glob=!NAME");
    Selection { follows_links: parsed.has("-L --follow"), max_depth: max_depth(parsed), ..selection }
}

/// `ag` skips hidden and ignored files, as `rg` does.
fn ag_selection(parsed: &Parsed) -> Selection {
    let options = Ripgrep {
        shows_hidden: parsed.has("-u --unrestricted --hidden"),
        shows_ignored: parsed.has("-u --unrestricted -U --skip-vcs-ignores -a --all-types -t --all-text"),
        globs: parsed.values("--ignore= --ignore-dir=").map(|name| format!("!{}", name.text())).collect(),
        ..Ripgrep::default()
    };
    let selection = Selection::new(Filter::Ripgrep(options), "--ignore=NAME");
    Selection { follows_links: parsed.has("-f --follow"), ..selection }
}

/// The pattern of `fd` is not applied, so the listing may hold more files than `fd` finds.
pub fn fd_listing(arguments: &[Word]) -> Listing {
    let parsed = Parsed::new(FD, arguments);
    let extensions = parsed.values("-e= --extension=").map(|ending| format!("*.{}", ending.text()));
    let exclusions = parsed.values("-E= --exclude=").map(|name| format!("!{}", name.text()));
    let options = Ripgrep {
        shows_hidden: parsed.has("-H --hidden -u --unrestricted"),
        shows_ignored: parsed.has("-I --no-ignore --no-ignore-vcs -u --unrestricted"),
        globs: extensions.chain(exclusions).collect(),
        ..Ripgrep::default()
    };
    let selection = Selection::new(Filter::Ripgrep(options), "--exclude=NAME");
    let selection = Selection { follows_links: parsed.has("-L --follow"), max_depth: max_depth(&parsed), ..selection };
    let roots = parsed.operands.iter().skip(1).chain(parsed.values("--search-path/ --base-directory/"));
    let has_only_files = parsed.has("-e= --extension=") || parsed.values("-t= --type=").any(|kind| kind.text() == "f");
    Listing { has_folders: !has_only_files, ..Listing::new(roots.cloned().collect(), selection) }
}

fn max_depth(parsed: &Parsed) -> Option<usize> {
    parsed.values("-d= --max-depth=").last()?.text().parse().ok()
}
