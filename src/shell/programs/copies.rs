//! Finds the files that programs copy, move, link or archive.
//!
//! [`super::options`] explains the marks in option tables such as `-t= -C/ -T<`.

use super::effect::Effect;
use super::options::Parsed;
use crate::shell::access::Access;
use crate::shell::selection::{Selection, Test};
use crate::shell::tree::word::{Atom, Word};

const COPY: &str = "-t= --target-directory= -S= --suffix= --recursive --archive --dereference";
const INSTALL: &str = "-t= --target-directory= -S= --suffix= -m= --mode= -o= --owner= -g= --group=";
const SCP: &str = "-i= -F= -o= -P= -J=";
const RSYNC: &str = "-e= --rsh= -f= --filter= --exclude= --include= --exclude-from< --include-from< --files-from<";
const TAR: &str = "-f= --file= -C/ --directory/ -T< --files-from< -X< --exclude= --exclude-from< --transform= -I= \
    --create --append --update --extract --get --dereference --to-stdout";

pub fn effects(program: &str, arguments: &[Word]) -> Option<Vec<Effect>> {
    Some(match program {
        "cp" | "mv" | "ln" | "link" => copy(program, Parsed::new(COPY, arguments)),
        "install" => copy(program, Parsed::new(INSTALL, arguments)),
        "scp" => copy(program, Parsed::new(SCP, arguments)),
        "rsync" => copy(program, Parsed::new(RSYNC, arguments)),
        "tar" => tar(arguments),
        "zip" => zip(arguments),
        "unzip" => unzip(Parsed::new("-d/", arguments)),
        _ => return None,
    })
}

fn copy(program: &str, mut parsed: Parsed) -> Vec<Effect> {
    let mut effects = parsed.option_paths();
    if program == "install" && parsed.has("-d --directory") {
        return parsed.operands.into_iter().map(|folder| Effect::Opens(folder, Access::write())).collect();
    }
    let follows_links = program == "scp" || parsed.has("-L --dereference --copy-links");
    let selection = if program == "rsync" { rsync_selection(&parsed) } else { Selection::default() };
    let selection = Selection { follows_links, ..selection };
    let source = match program {
        // A link gives the file a second name, by which the same command could read or change it.
        "mv" | "ln" | "link" => Access::read_write().recursive(selection),
        "rsync" if parsed.has("--remove-source-files") => Access::read_write().recursive(selection),
        _ if parsed.has("-r -R -a --recursive --archive") => Access::read().recursive(selection),
        _ => Access::read(),
    };
    let target = parsed.values("-t= --target-directory=").last().cloned();
    let destination = match target {
        Some(folder) => folder,
        // One word may become several, the last of which is the destination.
        None if parsed.operands.len() < 2 => Word::literal("."),
        None => parsed.operands.pop().unwrap_or_default(),
    };
    if program == "rsync" && parsed.options.iter().any(|(name, _)| name.starts_with("--del")) {
        effects.push(Effect::Opens(destination.clone(), Access::write().recursive(Selection::default())));
    }
    effects.extend(parsed.operands.iter().map(|path| Effect::Opens(path.clone(), source.clone())));
    let access = Access { selection: source.selection, ..Access::write() };
    effects.push(Effect::CopiesTo { destination, sources: parsed.operands, access });
    effects
}

fn rsync_selection(parsed: &Parsed) -> Selection {
    // An inclusion can undo an exclusion.
    let has_inclusions = parsed.has("--include= --include-from< -f= --filter=");
    let exclusion = |pattern: &Word| match pattern.0.split_last() {
        Some((last, name)) if last.char() == Some('/') => {
            Test::And(vec![Test::IsFolder, Test::name(&Word(name.into()))])
        }
        _ => Test::name(pattern),
    };
    let exclusions = parsed.values("--exclude=").filter(|_| !has_inclusions).map(exclusion);
    Selection::excluding(exclusions.collect(), "--exclude=NAME")
}

fn tar(arguments: &[Word]) -> Vec<Effect> {
    let arguments = with_dashed_options(arguments);
    let parsed = Parsed::new(TAR, &arguments);
    let mut effects = parsed.option_paths();
    let creates = parsed.has("-c -r -u --create --append --update");
    let archive = if creates { Access::write() } else { Access::read() };
    effects.extend(parsed.values("-f= --file=").map(|path| Effect::Opens(path.clone(), archive.clone())));
    if !creates {
        if parsed.has("-x --extract --get") && !parsed.has("-O --to-stdout") {
            effects.push(Effect::OpensUnknown(Access::write()));
        }
        effects.extend(parsed.operands.into_iter().map(|member| Effect::Opens(member, Access::default())));
        return effects;
    }
    if parsed.has("-T< --files-from<") {
        effects.push(Effect::OpensUnknown(Access::read()));
    }
    // Both `--exclude` and `-C` apply to the operands that follow them.
    let mut exclusions = Vec::new();
    let mut folder = None;
    let mut options_seen = 0;
    for (operand, options_before) in parsed.operands.iter().zip(&parsed.options_before) {
        for (option, value) in &parsed.options[options_seen..*options_before] {
            match &**option {
                "--exclude=" if exclusions.len() < MAX_EXCLUSIONS => {
                    exclusions.extend([Test::name(value), Test::path(value)]);
                }
                "-C/" | "--directory/" => folder = Some(path_under(folder.as_ref(), value)),
                _ => {}
            }
        }
        options_seen = *options_before;
        let selection = Selection::excluding(exclusions.clone(), "--exclude=NAME");
        let selection =
            Selection { follows_links: parsed.has("-h --dereference"), needs_exclusions_first: true, ..selection };
        effects.push(Effect::Opens(path_under(folder.as_ref(), operand), Access::read().recursive(selection)));
        if effects.len() > MAX_MEMBERS {
            effects.push(Effect::Unreadable);
            break;
        }
    }
    effects
}

/// Each member of an archive has its own copy of the exclusions, so members and exclusions are both limited.
const MAX_EXCLUSIONS: usize = 128;
const MAX_MEMBERS: usize = 256;

/// Rewrites `tar czf a.tgz` as `tar -c -z -f a.tgz`.
fn with_dashed_options(arguments: &[Word]) -> Vec<Word> {
    let Some((letters, mut rest)) = arguments.split_first().filter(|(first, _)| !first.text().starts_with('-')) else {
        return arguments.into();
    };
    let mut words = Vec::new();
    for letter in letters.text().chars() {
        words.push(Word::literal(&format!("-{letter}")));
        if "fCTXI".contains(letter) {
            words.extend(rest.split_off_first().cloned());
        }
    }
    [&words, rest].concat()
}

fn path_under(folder: Option<&Word>, path: &Word) -> Word {
    match folder {
        Some(folder) if !path.text().starts_with(['/', '~']) => {
            Word([&*folder.0, &[Atom::Quoted('/')], &path.0].concat())
        }
        _ => path.clone(),
    }
}

fn zip(arguments: &[Word]) -> Vec<Effect> {
    let is_exclude = |word: &Word| matches!(&*word.text(), "-x" | "--exclude");
    let (leading_words, exclusion_words) =
        arguments.split_at(arguments.iter().position(is_exclude).unwrap_or(arguments.len()));
    let patterns = exclusion_words.iter().take_while(|word| is_exclude(word) || !word.text().starts_with('-'));
    let (exclusion_words, trailing_words) = exclusion_words.split_at(patterns.count());
    let parsed = Parsed::new("-P= -b/", &[leading_words, trailing_words].concat());
    let dot = Word::literal(".");
    let paths = exclusion_words.iter().flat_map(|path| [Test::path(path), Test::path(&path_under(Some(&dot), path))]);
    // A pattern that matches a folder does not exclude what is in it.
    let exclusion = Test::And(vec![Test::IsFolder.negated(), Test::Or(paths.collect())]);
    let selection = Selection { follows_links: !parsed.has("-y"), ..Selection::excluding(vec![exclusion], "-x *NAME") };
    let member = if parsed.has("-m --move") { Access::read_write() } else { Access::read() };
    let member = if parsed.has("-r -R --recurse-paths") { member.recursive(selection) } else { member };
    let mut effects = parsed.option_paths();
    if parsed.has("-@") {
        effects.push(Effect::OpensUnknown(Access::read()));
    }
    let mut operands = parsed.operands.into_iter();
    effects.extend(operands.next().map(|archive| Effect::Opens(archive, Access::write())));
    effects.extend(operands.map(|path| Effect::Opens(path, member.clone())));
    effects
}

fn unzip(parsed: Parsed) -> Vec<Effect> {
    let mut effects = parsed.option_paths();
    if !parsed.has("-l -p -t -v -c -Z") {
        effects.push(Effect::OpensUnknown(Access::write()));
    }
    effects.extend(parsed.operands.into_iter().take(1).map(|archive| Effect::Opens(archive, Access::read())));
    effects
}
