//! Compares the analysis with real bash. Whatever bash runs or opens must be reported, or marked unreadable.
//!
//! `STRESS=long` tries 100,000 commands, and `PROPTEST_RNG_SEED` other ones.

mod commands;
mod sandbox;

use std::path::Path;

use commands::Generator;
use sandbox::{Sandbox, Trace};

use super::access::{Operation, Uncertainty};
use super::{PathAccess, Script, StartContext, read};
use crate::files::path::absolute;

fn analyse(command: &str, sandbox: &Sandbox) -> Script {
    let directory = &sandbox.root.join("project");
    let home = &sandbox.root.join("home");
    let has_variable = &|name: &str| matches!(name, "PATH" | "HOME");
    read(command, &StartContext { directory, home, is_windows: false, has_variable, is_folder: &Path::is_dir })
}

/// A program is named if the rule `<program> *` would match.
fn missed(script: &Script, trace: &Trace) -> Vec<String> {
    let spellings = || script.parts.iter().flat_map(|part| part.aliases.iter().chain([&part.text]));
    let is_named = |program: &str| spellings().any(|spelling| spelling.split(' ').next() == Some(program));
    let unknown_paths = trace.files.iter().filter(|(operation, file)| match operation {
        Some(operation) => !is_reported(script, *operation, file),
        None => !is_reported(script, Operation::Read, file) && !is_reported(script, Operation::Write, file),
    });
    let files = unknown_paths.map(|(operation, file)| format!("{operation:?} {}", file.display()));
    trace.programs.iter().filter(|program| !is_named(program)).cloned().chain(files).collect()
}

/// A file is reported if a path matches it with that operation, or if an uncertainty about that operation covers it.
fn is_reported(script: &Script, operation: Operation, file: &Path) -> bool {
    let mut paths = script.paths.iter().filter(|opened| opened.access.does(operation));
    let has_name = |opened: &PathAccess| Path::new(&opened.path).file_name() == file.file_name();
    let covers = |uncertainty: &Uncertainty| match uncertainty {
        Uncertainty::UnknownFolder => paths.clone().any(has_name),
        Uncertainty::UnknownName { ending } => file.to_string_lossy().ends_with(ending),
        Uncertainty::UnknownProgram | Uncertainty::GitChange | Uncertainty::GitDiscard => true,
    };
    script.uncertainties.iter().any(|(of, uncertainty)| *of == operation && covers(uncertainty))
        || paths.any(|opened| stands_for(opened, file))
}

/// The analysis puts 0 for any number, and leaves globs to its caller.
fn stands_for(opened: &PathAccess, file: &Path) -> bool {
    let path = absolute(&opened.from, &opened.path);
    let letters = |path: &Path| path.to_string_lossy().replace(|c: char| c.is_ascii_digit() || c == '-', "");
    letters(&path) == letters(file) || opened.is_glob && path.parent() == file.parent()
}

#[test]
fn everything_that_bash_does_is_reported() {
    let count = if std::env::var("STRESS").is_ok_and(|length| length == "long") { 100_000 } else { 600 };
    let first = std::env::var("PROPTEST_RNG_SEED").map_or(0, |seed| seed.parse::<u64>().unwrap() << 32);
    let mut sandbox = Sandbox::new();
    let mut readable = 0;
    let mut with_paths = 0;
    let mut programs = 0;
    let mut files = 0;
    let mut faults = Vec::new();
    for (index, command) in (first..).take(count).map(Generator::command).enumerate() {
        // In one sandbox, the commands of a long run come to start fewer programs, and so test less.
        if index % 1000 == 999 {
            sandbox = Sandbox::new();
        }
        let script = analyse(&command, &sandbox);
        if script.unreadable {
            continue;
        }
        let trace = sandbox.run(&command);
        readable += 1;
        if !script.has_unknown_paths {
            with_paths += 1;
        }
        programs += trace.programs.len();
        files += if script.has_unknown_paths { 0 } else { trace.files.iter().filter(|(it, _)| it.is_none()).count() };
        let missed = missed(&script, &trace);
        if !missed.is_empty() {
            faults.push(format!("{missed:?} in {command:?}"));
        }
    }
    faults.sort_by_key(String::len);
    let tally =
        format!("{readable} of {count} readable, {with_paths} with all paths; {programs} programs, {files} files");
    assert!(faults.is_empty(), "{tally}; {} faults:\n{}", faults.len(), faults[..faults.len().min(40)].join("\n"));
    // Without these minimums, the test would also pass if every command were unreadable or ran nothing.
    assert!(with_paths > count / 2 && programs > count && files > count / 10, "{tally}");
    std::io::Write::write_all(&mut std::io::stderr(), format!("{tally}\n").as_bytes()).unwrap();
}

#[test]
fn rare_cases_that_the_quick_run_misses_are_reported() {
    let sandbox = Sandbox::new();
    for command in [
        r"bash <<<'>oa\'",
        "v=oa; ((v=1)); p1 >$v",
        "declare -i v=a; for v in oa ob; do p1 >$v; done",
        "readonly v=oa\nv=ob\np1 >$v",
        "chdir sub; p1 >oa",
        "tee ob - <ia",
        "bash i*",
        "sh -c 'builtin cd sub; p1 >oa'",
        "sh -c 'pushd sub; p1 <ia'",
        "sh -c 'p1 >{a,b}'",
        r#"sh -c "cd $'sub'; p1 >oa""#,
        r#"sh -c "eval 'p1 &>oa p2'""#,
    ] {
        let script = analyse(command, &sandbox);
        let trace = sandbox.run(command);
        assert!(!trace.files.is_empty() || !trace.programs.is_empty(), "{command}");
        assert!(script.unreadable || missed(&script, &trace).is_empty(), "{command}");
    }
}

#[test]
fn an_unreported_program_or_file_is_caught() {
    let sandbox = Sandbox::new();
    let trace = sandbox.run("p1 >oa; env p2 & read a <ia; (cd; : >oa)");
    let mut missed = missed(&analyse("p1 >oa; env >ia", &sandbox), &trace);
    missed.sort();
    missed.dedup();
    let path = |name| sandbox.root.join(name).display().to_string();
    assert_eq!(
        missed,
        [
            format!("None {}", path("home/oa")),
            format!("Some(Read) {}", path("project/ia")),
            format!("Some(Write) {}", path("home/oa")),
            "p2".into()
        ]
    );
}
