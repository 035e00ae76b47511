//! Finds the paths among the arguments of common file commands, and what is done with each path.
//!
//! [`super::options`] explains the marks in option tables such as `-n= -o> -f<`.

use super::effect::Effect;
use super::options::Parsed;
use super::{copies, git, list_contains, lookup, searches};
use crate::shell::access::Access;
use crate::shell::selection::{Selection, Test};
use crate::shell::tree::word::{Word, is_name, is_number};

/// What a program does with its operands.
#[derive(Clone, Copy)]
enum Operands {
    LookedUp,
    Read,
    Written,
    /// The first operand is read, and the second is written.
    ReadThenWritten,
    /// The operands are compressed or expanded in place, unless the result goes to standard output.
    Compressed,
    /// The first operand is a mode or an owner, and the rest are changed.
    ModeThenFiles,
    /// The first operand is a script, unless an option gives that, and the rest are read.
    ScriptThenFiles,
    /// No operand is a path.
    NotPaths,
}
use Operands::{Compressed, LookedUp, ModeThenFiles, NotPaths, Read, ReadThenWritten, ScriptThenFiles, Written};

/// Each row is `(programs, (what they do with their operands, option table))`.
const PROGRAMS: &[(&str, (Operands, &str))] = &[
    ("readlink realpath df", (LookedUp, "")),
    ("ls", (LookedUp, "-I= --ignore= --hide= -w=")),
    ("tree", (LookedUp, "-I= -P= -L= -o>")),
    ("du", (LookedUp, "--files0-from< --exclude= -X< --exclude-from<")),
    ("stat", (LookedUp, "-c= --format= --printf=")),
    ("cat tac rev more less file strings od hexdump base64 base32 bat batcat zcat bzcat xzcat", (Read, "")),
    ("md5sum sha1sum sha256sum sha512sum shasum cksum cmp diff3 comm fold fmt expand unexpand pr", (Read, "")),
    ("column", (Read, "-s= --separator= -o= --output-separator=")),
    ("sdiff", (Read, "-o> --output> -w= -I=")),
    ("join", (Read, "-t= -e= -o=")),
    ("shuf", (Read, "-o> --output> --random-source< -n= -i=")),
    ("iconv", (Read, "-o> --output> -f= -t=")),
    ("head tail", (Read, "-n= --lines= -c= --bytes=")),
    ("wc", (Read, "--files0-from<")),
    ("sort", (Read, "-o> --output> -T/ --temporary-directory/ --files0-from< -t= --field-separator= -k= --key=")),
    ("cut", (Read, "-d= --delimiter= --output-delimiter= -f= -c= -b=")),
    ("paste", (Read, "-d= --delimiters=")),
    ("nl", (Read, "-s= -b= -w= -n=")),
    ("diff", (Read, "-I= -x= --exclude= -X< --exclude-from< --from-file< --to-file< --label= -U= --recursive")),
    ("uniq", (ReadThenWritten, "-s= -f= -w=")),
    ("xxd", (ReadThenWritten, "-s= -l= -c= -g= -o=")),
    ("split", (ReadThenWritten, "-l= -b= -n= -a= -C= -t=")),
    ("rm", (Written, "--recursive")),
    ("rmdir unlink tee sponge", (Written, "")),
    ("mkdir mkfifo", (Written, "-m= --mode=")),
    ("touch", (Written, "-r/ --reference/ -d= --date= -t=")),
    ("truncate", (Written, "-r/ --reference/ -s= --size=")),
    ("shred", (Written, "-n= -s= --random-source<")),
    ("patch", (Written, "-i< --input< -o> --output> -d/ --directory/ -p= --dry-run")),
    ("chmod chown chgrp", (ModeThenFiles, "--reference/ --recursive")),
    ("gzip gunzip bzip2 bunzip2 xz unxz zstd unzstd", (Compressed, "-o> -S= --stdout --recursive")),
    ("sed", (ScriptThenFiles, "-e= --expression= -f< --file< -i? -I? --in-place? -l=")),
    (
        "awk gawk mawk",
        (ScriptThenFiles, "-e= --source= -f< --file< -F= --field-separator= -v= --assign= -i= --include="),
    ),
    ("jq", (ScriptThenFiles, "-f< --from-file< --arg= --argjson= --slurp --slurpfile= --rawfile= --indent= --args")),
    (
        "curl",
        (
            NotPaths,
            "-o> --output> --output-dir/ -T< --upload-file< -D> --dump-header> -K< --config< -X= -H= -u= -A= -w= -d= \
             --data= --data-binary= --data-urlencode= --json= -F= --form=",
        ),
    ),
    (
        "wget",
        (NotPaths, "-O> --output-document> -o> --output-file> -P/ --directory-prefix/ -i< --input-file< --post-file<"),
    ),
    ("make", (NotPaths, "-C/ --directory/ -f/ --file/")),
];
const SCRIPT_OPTIONS: &str = "-e= --expression= --source= -f< --file< --from-file<";
const DEVICES: &str = "null zero full random urandom stdin stdout stderr tty";

/// Returns the file accesses of a program. An unknown program has none.
pub fn effects(program: &str, arguments: &[Word]) -> Vec<Effect> {
    match program {
        "dd" => return arguments.iter().filter_map(dd_operand).collect(),
        "git" => return git::effects(arguments),
        "yq" => return yq(arguments),
        "perl" => return perl(arguments),
        _ => {}
    }
    if let Some(effects) = searches::effects(program, arguments).or_else(|| copies::effects(program, arguments)) {
        return effects;
    }
    let Some((role, option_table)) = lookup(PROGRAMS, program) else { return Vec::new() };
    let mut parsed = Parsed::new(option_table, arguments);
    let mut effects = parsed.option_paths();
    let mut access = match role {
        LookedUp | NotPaths => Access::default(),
        Read | ReadThenWritten => Access::read(),
        Written | ModeThenFiles => Access::write(),
        Compressed if parsed.has("-c --stdout -t -l") => Access::read(),
        Compressed => Access::read_write(),
        ScriptThenFiles if edits_in_place(program, &parsed) => Access::read_write(),
        ScriptThenFiles => Access::read(),
    };
    match role {
        NotPaths => parsed.operands.clear(),
        // To `tee` and `rm`, a dash is a file like any other, and no standard stream.
        Written => {
            for dash in parsed.operands.iter_mut().filter(|operand| operand.text() == "-") {
                *dash = Word::literal("./-");
            }
        }
        ScriptThenFiles => effects.extend(drop_script(program, &mut parsed)),
        // A mode such as `-w` looks like an option, so a lone operand is a file.
        ModeThenFiles if parsed.operands.len() > 1 && !parsed.has("--reference/ -w -x -r") => {
            _ = parsed.operands.remove(0)
        }
        ReadThenWritten if parsed.operands.len() > 1 => {
            effects.extend(parsed.operands.pop().map(|output| Effect::Opens(output, Access::write())));
        }
        _ => {}
    }
    match program {
        "curl" => effects.extend(parsed.options.iter().filter_map(|(_, value)| uploaded_file(value))),
        "patch" if parsed.has("--dry-run") => access = Access::read(),
        "patch" if parsed.operands.is_empty() => effects.push(Effect::OpensUnknown(Access::write())),
        "diff" => {
            let exclusions = parsed.values("-x= --exclude=").map(Test::name).collect();
            let max_depth = if parsed.has("-r --recursive") { None } else { Some(1) };
            let selection = Selection::excluding(exclusions, "--exclude=NAME");
            access = access.recursive(Selection { max_depth, follows_links: true, ..selection });
        }
        _ if option_table.contains("--recursive") && parsed.has("-r -R --recursive") => {
            access = access.recursive(Selection::default());
        }
        _ => {}
    }
    // The files are named in another file.
    if parsed.has("--files0-from<") {
        effects.push(Effect::OpensUnknown(access.clone()));
    }
    effects.extend(parsed.operands.into_iter().map(|path| Effect::Opens(path, access.clone())));
    effects
}

fn edits_in_place(program: &str, parsed: &Parsed) -> bool {
    match program {
        "sed" => parsed.has("-i? -I? --in-place?"),
        _ => parsed.values("-i= --include=").any(|library| library.text().starts_with("inplace")),
    }
}

/// Removes the script from the operands, and returns reads of the files that `jq` binds to variables.
fn drop_script(program: &str, parsed: &mut Parsed) -> Vec<Effect> {
    // BSD's sed takes an empty suffix as a word of its own.
    if program == "sed" && parsed.operands.len() > 1 && parsed.operands[0].text().is_empty() && parsed.has("-i?") {
        parsed.operands.remove(0);
    }
    if !parsed.has(SCRIPT_OPTIONS) && !parsed.operands.is_empty() {
        parsed.operands.remove(0);
    }
    if program.ends_with("awk") {
        parsed.operands.retain(|word| word.assignment().is_none_or(|(name, _)| !is_name(&name)));
    }
    let bound_files = parsed.values("--slurpfile= --rawfile=");
    bound_files.map(|path| Effect::Opens(path.clone(), Access::read())).collect()
}

fn dd_operand(word: &Word) -> Option<Effect> {
    let (name, path) = word.assignment()?;
    match &*name {
        "if" => Some(Effect::Opens(path, Access::read())),
        "of" => Some(Effect::Opens(path, Access::write())),
        _ => None,
    }
}

/// `curl` sends the file that follows an `@`, as in `-d @body.json` and `-F file=@a.png`.
fn uploaded_file(value: &Word) -> Option<Effect> {
    let start = value.literal_prefix();
    let (name, _) = start.split_once('@').filter(|(name, _)| name.is_empty() || name.ends_with('='))?;
    let path = value.after(name.chars().count() + 1);
    let path = path.0.split(|atom| atom.char() == Some(';')).next()?;
    Some(Effect::Opens(Word(path.into()), Access::read().allowing_external()))
}

/// The expression of `yq` is optional, so any operand may be a file.
fn yq(arguments: &[Word]) -> Vec<Effect> {
    let parsed = Parsed::new("-o= -p= -I=", arguments);
    let edited_file = parsed.operands.last().filter(|_| parsed.has("-i --inplace --in-place"));
    let edits_file = edited_file.map(|path| Effect::Opens(path.clone(), Access::write().allowing_external()));
    let operands = parsed.operands.iter().filter(|word| word.expansions().next().is_none());
    operands.map(|path| Effect::Opens(path.clone(), Access::read().allowing_external())).chain(edits_file).collect()
}

/// With `-n` or `-p`, Perl goes through its files as `sed` does.
fn perl(arguments: &[Word]) -> Vec<Effect> {
    let parsed = Parsed::new("-e= -E= -i? -I= -M? -m? -F?", arguments);
    if !parsed.has("-n -p -i?") {
        return Vec::new();
    }
    let access = if parsed.has("-i?") { Access::read_write() } else { Access::read() };
    // The first operand is the script, unless an option gives the script.
    let first_file = if parsed.has("-e= -E=") { 0 } else { 1 };
    let files = parsed.operands.iter().skip(first_file);
    files.map(|path| Effect::Opens(path.clone(), access.clone().allowing_external())).collect()
}

/// Whether a path is a stream of the process, or a device that holds nothing.
pub fn is_stream(path: &str) -> bool {
    let descriptor = ["/dev/fd/", "/proc/self/fd/"].iter().find_map(|folder| path.strip_prefix(folder));
    descriptor.is_some_and(is_number) || path.strip_prefix("/dev/").is_some_and(|name| list_contains(DEVICES, name))
}
