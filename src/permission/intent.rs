//! Guesses what the author of a rule meant, where the rule as written would miss it.
//!
//! These are guesses, so they only ever make an answer stricter.

use std::path::Path;

use indexmap::IndexSet;
use unicode_normalization::UnicodeNormalization;

use crate::config::permission_names::{NAMES, is_built_in};
use crate::config::wildcard::Wildcard;

const VERSION_2_NAMES: [(&str, &str); 3] = [("shell", "bash"), ("subagent", "task"), ("patch", "apply_patch")];
const RECURSIVE_AND_FORCED: [&str; 8] =
    ["-rf", "-fr", "-Rf", "-fR", "-r -f", "-f -r", "--recursive --force", "--force --recursive"];
/// A pattern's `{a,b}` groups are expanded until there are this many patterns.
const MAX_ALTERNATIVES: usize = 256;

/// The built-in name that `written` is another spelling of: version 2's name, another case or width, or a typo.
pub fn meant_name(written: &str) -> Option<&'static str> {
    if is_built_in(written) && written != "patch" || written.contains(['*', '?', '＊', '？']) {
        return None;
    }
    let written = normalize_name(written);
    let names = || VERSION_2_NAMES.into_iter().chain(NAMES.map(|name| (name, name)));
    let exact_match = names().find(|(name, _)| normalize_name(name) == written);
    exact_match.or_else(|| names().find(|(name, _)| is_typo(&written, &normalize_name(name)))).map(|(_, meant)| meant)
}

fn normalize_name(name: &str) -> String {
    name.chars().map(to_half_width).filter(|c| c.is_alphanumeric()).flat_map(char::to_lowercase).collect()
}

/// Rewrites the full-width characters that East Asian input methods type as ASCII. Returns `None` if there are none.
pub fn half_width(text: &str) -> Option<String> {
    text.chars().any(|c| to_half_width(c) != c).then(|| text.chars().map(to_half_width).collect())
}

fn to_half_width(character: char) -> char {
    match character {
        '\u{3000}' => ' ',
        // This block has the same order as printable ASCII.
        '！'..='～' => char::from(b'!' + (u32::from(character) - u32::from('！')) as u8),
        _ => character,
    }
}

/// Returns the text, its half-width form, and each with its accents composed and decomposed. A file or a command may
/// really have full-width characters, and names that come from macOS often have their accents apart.
fn unicode_forms(text: &str) -> impl Iterator<Item = String> {
    let mut forms = IndexSet::from([text.to_owned()]);
    if !text.is_ascii() {
        for form in [text.to_owned()].into_iter().chain(half_width(text)) {
            forms.extend([form.nfc().collect(), form.nfd().collect(), form]);
        }
    }
    forms.into_iter()
}

/// One changed letter turns a short name into another word, as `list` into `lint`, so that is no typo.
fn is_typo(written: &str, name: &str) -> bool {
    let is_one_changed_letter = strsim::hamming(written, name) == Ok(1);
    name.len() > 3
        && written.chars().next() == name.chars().next()
        && strsim::osa_distance(written, name) == 1
        && (name.len() > 5 || !is_one_changed_letter)
}

/// Whether a key that stands for a tool's name is rather the name of a program, as in `"rm": "deny"`.
pub fn is_program_name(name: &str) -> bool {
    ["rm", "rmdir", "mv", "dd", "sudo", "chmod", "chown", "kill", "curl", "wget"].contains(&name)
}

/// Returns the variants of a path pattern: `secrets/` and `secrets` cover the folder, and `*.{pem,key}` covers both
/// extensions. A pattern for files is also interpreted as a line of `.gitignore`.
pub fn path_variants(pattern: &Wildcard, is_for_files: bool) -> Vec<Wildcard> {
    let mut variants = Vec::new();
    for text in unicode_forms(pattern.as_str().trim()).flat_map(|text| expand_braces(&classes_as_choices(&text))) {
        let from_project = without_leading_slash(&text).filter(|_| is_for_files);
        for path in [text.as_str()].into_iter().chain(from_project) {
            let name = path.rsplit(['/', '\\']).next().unwrap_or_default();
            if !path.is_empty() && !name.contains(['*', '?']) {
                variants.push(format!("{}/*", path.trim_end_matches(['/', '\\'])));
            }
            variants.push(path.to_owned());
        }
        let is_bare_name = !text.contains(['/', '\\']) && !text.starts_with('*') && !text.trim_matches('.').is_empty();
        if is_for_files && is_bare_name {
            let is_extension = text.strip_prefix('.').is_some_and(|rest| rest.chars().all(char::is_alphanumeric));
            variants.push(if is_extension { format!("*{text}") } else { format!("*/{text}") });
        }
    }
    wildcards_other_than(pattern, &variants)
}

/// `/secrets/*` is taken to start at the project, unless the disk has a `/secrets`.
fn without_leading_slash(pattern: &str) -> Option<&str> {
    let rest = pattern.strip_prefix('/')?;
    let first = rest.split('/').next().filter(|name| !name.is_empty() && !name.contains(['*', '?']))?;
    (!Path::new("/").join(first).exists()).then_some(rest)
}

/// Rewrites `[pP]` as `{p,P}`. Ranges and negations stay as they are.
fn classes_as_choices(pattern: &str) -> String {
    let mut rewritten = String::new();
    let mut rest = pattern;
    while let Some((before, after_bracket)) = rest.split_once('[')
        && let Some((class, after)) = after_bracket.split_once(']')
        && class.len() > 1
        && class.chars().all(char::is_alphanumeric)
    {
        let choices: Vec<_> = class.chars().map(String::from).collect();
        rewritten.extend([before, "{", &choices.join(","), "}"]);
        rest = after;
    }
    rewritten + rest
}

/// Returns the variants of a pattern that is not a path. Curly quotes and long dashes become plain ones in each.
pub fn text_variants(pattern: &Wildcard, permission: &str) -> Vec<Wildcard> {
    let mut text = pattern.as_str().trim().to_owned();
    if !text.is_ascii() {
        text = text.replace(['“', '”'], "\"").replace(['‘', '’'], "'").replace('\u{a0}', " ");
        text = text.replace('—', "--").replace('–', "-");
    }
    let mut variants = Vec::new();
    for text in unicode_forms(&text).flat_map(|text| expand_braces(&text)) {
        match permission {
            "bash" => variants.extend(listed_commands(&text).into_iter().flat_map(command_variants)),
            "webfetch" => variants.extend(site_variants(&text)),
            _ => {}
        }
        variants.push(text);
    }
    wildcards_other_than(pattern, &variants)
}

fn wildcards_other_than(pattern: &Wildcard, variants: &[String]) -> Vec<Wildcard> {
    let new_variants: IndexSet<_> = variants.iter().filter(|variant| *variant != pattern.as_str()).collect();
    new_variants.into_iter().map(|variant| Wildcard::new(variant)).collect()
}

/// Splits `rm *, sudo *`. A comma in any other pattern is part of the command.
fn listed_commands(pattern: &str) -> Vec<&str> {
    let commands: Vec<_> = pattern.split(',').map(str::trim).collect();
    if commands.iter().all(|command| command.ends_with(" *")) { commands } else { vec![pattern] }
}

fn command_variants(pattern: &str) -> Vec<String> {
    let mut text = pattern.to_owned();
    if let Some(regex) = pattern.strip_prefix('^') {
        text =
            regex.trim_end_matches('$').replace(".*", "*").replace(".+", "*").replace(r"\s+", " ").replace(r"\b", "");
    }
    // Claude Code writes `git push:*`.
    text = text.strip_suffix(":*").map(|command| format!("{command} *")).unwrap_or(text);
    text = with_lowercase_program(&text).unwrap_or(text);
    let mut words: Vec<_> = text.split_whitespace().collect();
    // Alone, these commands print the environment, which is not what they do with arguments.
    let has_meaning_alone = matches!(*words, [] | ["env" | "set" | "export"]);
    if !text.contains('*') && !has_meaning_alone {
        words.push("*");
    }
    let mut variants = vec![words.join(" ")];
    let Some(position) = words.iter().position(|word| word.starts_with('-')) else { return variants };
    let command = words[..position].join(" ");
    let option = words[position];
    let operands = &words[position + 1..];
    let spellings = match option.trim_end_matches('*') {
        "-rf" | "-fr" if command == "rm" => RECURSIVE_AND_FORCED.to_vec(),
        bare => vec![bare],
    };
    // After a program such as `python`, a later option belongs to the script that it runs.
    let may_come_later = (position > 1 || command == "rm") && matches!(operands, [] | ["*"]);
    for spelling in spellings {
        let spelling = if option.ends_with('*') { format!("{spelling}*") } else { spelling.to_owned() };
        let ending = [&[spelling.as_str()], operands].concat().join(" ");
        variants.push(format!("{command} {ending}").trim_start().to_owned());
        if may_come_later {
            variants.push(format!("{command} * {ending}"));
        }
    }
    variants
}

/// A pattern with no scheme, such as `example.com`, covers the site's pages and its subdomains.
fn site_variants(pattern: &str) -> Vec<String> {
    let site = pattern.trim_start_matches("domain:").trim_end_matches('/');
    if site.contains("://") || !site.contains('.') {
        return Vec::new();
    }
    expand_braces(&format!("{{http,https}}://{{,*.}}{site}{{,/*,:*}}"))
}

/// Lowers the program's name, since `RM` runs `rm` on a disk that ignores case. Returns `None` if nothing changes.
pub fn with_lowercase_program(command: &str) -> Option<String> {
    let (program, rest) = command.split_at(command.find(' ').unwrap_or(command.len()));
    let has_capitals = program.bytes().any(|byte| byte.is_ascii_uppercase());
    (has_capitals && !program.contains('=')).then(|| program.to_ascii_lowercase() + rest)
}

fn expand_braces(pattern: &str) -> Vec<String> {
    let mut pending = vec![pattern.to_owned()];
    let mut expanded = Vec::new();
    while let Some(text) = pending.pop() {
        let group = text.split_once('}').and_then(|(start, after)| Some((start.rsplit_once('{')?, after)));
        match group {
            Some(((before, choices), after))
                if choices.contains(',') && pending.len() + expanded.len() < MAX_ALTERNATIVES =>
            {
                pending.extend(choices.split(',').map(|choice| format!("{before}{}{after}", choice.trim())));
            }
            _ => expanded.push(text),
        }
    }
    expanded
}
