//! Tests which programs and paths the analysis finds in shell commands.

use proptest::prelude::*;

use super::*;
use crate::files::path::absolute;

fn read_on(is_windows: bool, source: &str) -> Script {
    let directory = Path::new("/project");
    let home = Path::new("/home/me");
    let has_variable = &|name: &str| name == "EDITOR";
    let is_folder = &|path: &Path| path.ends_with("src");
    read(source, &StartContext { directory, home, is_windows, has_variable, is_folder })
}

fn script(source: &str) -> Script {
    read_on(false, source)
}

fn to_allow(script: &Script) -> Vec<&str> {
    script.parts.iter().filter(|part| !part.is_exempt).map(|part| &*part.text).collect()
}

/// Whether the rule `<start> *` would match.
fn names(script: &Script, start: &str) -> bool {
    let mut spellings = script.parts.iter().flat_map(|part| part.aliases.iter().chain([&part.text]));
    spellings.any(|text| text.strip_prefix(start).is_some_and(|rest| rest.is_empty() || rest.starts_with(' ')))
}

fn outside(script: &Script) -> Vec<PathBuf> {
    let paths = script.paths.iter().map(|opened| absolute(&opened.from, &opened.path));
    paths.filter(|path| !path.starts_with("/project")).collect::<IndexSet<_>>().into_iter().collect()
}

#[test]
fn finds_each_part_that_needs_an_allow() {
    for (source, expected) in [
        ("a && b | c || d &\ne", &["a", "b", "c", "d", "e"][..]),
        ("echo 'a; b' # ; c", &["echo 'a; b'"]),
        ("a $(b `c`) <(d)", &["a $(b `c`) <(d)", "b `c`", "c", "d"]),
        ("cd x && a 2>&1 > out", &["a 2>&1 > out"]),
        ("cd x > out; [ a > b ]; [ -f a ]", &["cd x > out", "[ a > b ]"]),
        ("{ a; } > out; (b) 2>/dev/null", &["> out", "a", "b"]),
        ("for f in *; do a $f; done", &["a $f"]),
        ("for EDITOR in x; do a; done", &["for EDITOR", "a"]),
        ("a <<'E'\n`b`\nE", &["a <<'E'\n`b`\nE"]),
        ("a <<E\n$(b)\nE", &["a <<E\n$(b)\nE", "b"]),
        ("sh -c 'a; b'", &["sh -c 'a; b'", "a", "b"]),
        ("a | xargs -n1 b c", &["a", "xargs -n1 b c", "b c"]),
        ("export CI=true VISUAL='' EDITOR=:; NO_COLOR=1 a; env TZ=UTC b", &["a", "b"]),
        ("PATH=/x; export A=1; CI=1 B=2 a", &["PATH=/x", "export A=1", "CI=1 B=2 a"]),
        ("PAGER=./x a; CI=$(b) c; >x CI=1 d", &["PAGER=./x a", "CI=$(b) c", "b", ">x CI=1 d"]),
    ] {
        let script = script(source);
        assert_eq!((&*to_allow(&script), script.unreadable), (expected, false), "{source}");
    }
}

#[test]
fn sees_a_program_through_whatever_runs_it() {
    for source in [
        "until ! rm x; do :; done",
        "select a in b; do rm x; done",
        "coproc name { rm x; }",
        "function f { rm x; }",
        "echo ${a:-$(rm x)} ",
        "a[$(rm x)]=1",
        ">&-rm x",
        "{rm,x}",
        "r\\\nm x",
        "$'\\x72\\u006d' x",
        "/usr/bin/RM x",
        "rm.exe x",
        "env -i -u A B=1 rm x",
        "env -S 'rm x'",
        "sudo -u me -- timeout -s KILL 5 nice -n1 stdbuf -oL rm x",
        "flock lock -c 'rm x'",
        "watch -n 1 'rm x'",
        "su me -c 'rm x'",
        "busybox rm x",
        "gosu me genv arch -arm64 grm x",
        "fd -e log -x a ';' -X rm",
        "xargs -I{} rm {}",
        "find . -ok a {} ';' -execdir rm {} +",
        "bash -o pipefail -lc 'eval \"rm x\"'",
        "sh <<E\nrm x\nE",
        "trap 'rm x' EXIT",
    ] {
        let script = script(source);
        assert!(names(&script, "rm") && !script.unreadable, "{source}: {script:?}");
    }
    for source in ["echo rm x", "command -v rm", "git rm x", "sudo -u rm a", "find . -name rm", "a <<E\nrm x\nE"] {
        assert!(!names(&script(source), "rm"), "{source}");
    }
    assert!(names(&script("git -C a -c b=c --no-pager push -f"), "git push"));
}

#[test]
fn what_cannot_be_read_in_full_still_names_what_it_can() {
    for source in
        ["rm x; a 'b", "echo rm x | sh", "eval rm $a", "fish -c 'rm x'", "cmd /c rm x", "pwsh -Command 'rm x'"]
    {
        let script = script(source);
        assert!(names(&script, "rm") && script.unreadable, "{source}: {script:?}");
    }
}

#[test]
fn marks_what_it_cannot_read() {
    for source in [
        "\"$a\" x",
        "$(a) x",
        "/bin/r? x",
        "git $a",
        "a | bash",
        "source <(a)",
        "a | xargs sh -c",
        "timeout $a b",
        "find $a",
        "find . \"$a\" b \"$c\"",
        "find . -exec {} ';'",
        "alias a=b",
        "hash -p /bin/a b",
        "BASH_ENV=/dev/stdin bash -c :",
        "PS4='`a`'",
        "((PATH = 1)); a",
        "[[ PATH=1 -eq 1 ]]; a",
        "a {PATH}>/dev/null",
        "coproc PATH { a; }; b",
        "for a in PATH=1; do ((a)); done; b",
        "a $(('$(b)'))",
        "[[ 'a[$(b)]' -eq 1 ]]",
        "a \"${x:-'$(b)'}\"",
        "a ${b@P}",
        "sh -c 'a &>x b'",
        "a <<E\nb",
        "a \r#; b",
        "a\0b",
    ] {
        assert!(script(source).unreadable, "{source}");
    }
}

#[test]
fn follows_paths_out_of_the_project() {
    for (source, expected) in [
        ("a 2>>../x", &["/x"][..]),
        ("while a; do b; done <~/x", &["/home/me/x"]),
        ("cd; cat x", &["/home/me", "/home/me/x"]),
        ("cd src && cat ../x ../../y", &["/y"]),
        ("cd src; cat ../x", &[]),
        ("cd missing; cat ../x", &["/x"]),
        ("(cd src); cat ../x", &["/x"]),
        ("cp -t/x a; sort --output=/y; dd if=a of=/z", &["/x", "/y", "/z"]),
        ("grep -e a /x; grep /y a; sed /z/d a; cut -d/ a", &["/x"]),
        ("git -C /x commit -C /y; make -C /z /w", &["/x", "/z"]),
        ("curl -sSLo /x -d /y -XPOST a; wget -qO- a -P /z", &["/x", "/z"]),
        ("find -D stat /x; fd -e a /y /z -x cat", &["/x", "/z"]),
        ("a=..; cat $a/x \"$HOME\"/y", &["/x", "/home/me/y"]),
        ("for a in 1 2; do b $((a <= 1)) >/$a; done", &["/1", "/2"]),
        ("for a in src /x; do ls $a; done", &["/x"]),
        ("env -C src cat ../x; sh -c 'cat ../y'", &["/y"]),
        ("find . -exec cat {} {}/../x ';'", &["/x"]),
        ("find /x | sort | xargs cat; git ls-files | grep -v a | xargs wc", &["/x"]),
        ("a >/dev/null 2>/dev/stderr </dev/fd/3; diff <(a) <(b)", &[]),
        ("a >/dev/sda >/dev/fd/../x", &["/dev/sda", "/dev/x"]),
    ] {
        let script = script(source);
        let expected: Vec<_> = expected.iter().map(PathBuf::from).collect();
        assert_eq!((outside(&script), script.has_unknown_paths), (expected, false), "{source}");
    }
}

#[test]
fn marks_paths_that_it_cannot_resolve() {
    for source in [
        "cat $a",
        "a >$(b)",
        "cd \"$a\"; cat x",
        "cd -",
        "a=x; read a; cat $a",
        "a=x/y; ((a = 1)); cat $a/../../z",
        "a=x; b=a++; : $((b)); cat $a",
        "a=x; let b=1,a=1; cat $a",
        "a=x; : {a}>b; cat $a",
        ": ${CDPATH:=/}; cd x",
        "a='x /y'; cat $a",
        "HOME=/x; cat ~/y",
        "cat .*/x",
        "while a; do cd src; done",
        "f() { cat ../x; }; cd src; f",
        "a | xargs cat",
        "find . -printf /x | xargs cat",
        "find . | tail -c +2 | xargs cat",
        "find . | xargs -a list cat",
        "find . | { xargs cat; } <list",
        "find() { a; }; find . | xargs cat",
    ] {
        let script = script(source);
        assert!(script.has_unknown_paths && !script.unreadable, "{source}");
    }
}

#[test]
fn reads_the_paths_of_each_shell_on_windows() {
    for (source, expected) in [
        (r#"cat "C:\Users\a\x""#, &["C:/Users/a/x"][..]),
        (r"cat 'C:\Program Files\x' C:\\y a\ b", &["C:/Program Files/x", "C://y", "a b", "a/", "b"]),
        ("cat /c/Users/a/x /cygdrive/d/x /mnt/e /tmp/x", &["C:/Users/a/x", "D:/x", "E:/", "/tmp/x"]),
        (r"Get-Content C:\Users\a\x", &["C:/Users/a/x"]),
        (r"set-content -Path:..\x -Value /y", &["../x"]),
        (r"Remove-Item -Recurse a,D:\*", &["a", "D:/*"]),
        (r"del /q \\server\share\x", &["//server/share/x"]),
        (r"type %USERPROFILE%\x $env:USERPROFILE\y ~\z", &["/home/me/x", "/home/me/y", "/home/me/z"]),
        (r"C:\Git\bin\CAT.exe ..\x", &["../x"]),
        (r"Set-Location D:\", &["D:/"]),
        (r"cat .\./x", &["././x", "../x"]),
        ("a >NUL 2>$null", &[]),
    ] {
        let script = read_on(true, source);
        let paths: Vec<_> = script.paths.iter().map(|opened| &*opened.path).collect();
        assert_eq!((&*paths, script.has_unknown_paths), (expected, false), "{source}");
    }
    assert!(read_on(true, r"type %APPDATA%\x").has_unknown_paths);
    assert!(names(&read_on(true, r"r\m x"), "rm"));
    assert!(script("type /bin/ls").paths.is_empty());
}

#[test]
fn powershell_hides_no_command_behind_its_own_quoting() {
    for source in [
        r"cd .\src\; Remove-Item old",
        r"git add .\src\| Remove-Item",
        r#"git add "src\"; Remove-Item "old\""#,
        "git log `'; Remove-Item old; git log `'",
        "git log 'a’; Remove-Item old; git log ‘b'",
        "git ls-files | ForEach-Object { Remove-Item $_ }",
    ] {
        assert!(names(&read_on(true, source), "Remove-Item"), "{source}");
        assert!(!names(&script(source), "Remove-Item"), "{source}");
    }
    assert!(read_on(true, "git log @'\n'\n'@; Remove-Item old #'").unreadable);
    for source in [r"find . \( -name a -o -name b \) -exec wc {} \;", "a && \\\n b", r"rg 'a\(' src\a"] {
        let script = read_on(true, source);
        assert!(!script.unreadable && outside(&script).is_empty(), "{source}");
    }
}

#[test]
fn reports_the_effects_of_windows_file_commands() {
    for (source, reads, writes) in [
        ("Get-Content a; type b; dir c", &["a", "b"][..], &[][..]),
        ("Set-Content a -Value x; del /q b", &[], &["a", "b"]),
        ("Copy-Item a b", &["a"], &["b"]),
    ] {
        let script = read_on(true, source);
        let paths = |operation| -> Vec<_> {
            script.paths.iter().filter(|it| it.access.does(operation)).map(|it| &*it.path).collect()
        };
        assert_eq!((&*paths(Operation::Read), &*paths(Operation::Write)), (reads, writes), "{source}");
    }
}

#[test]
fn always_names_the_program_and_its_subcommand() {
    for (source, always) in [
        ("ls -l", Some("ls *")),
        ("CI=1 git push -f", Some("git push *")),
        ("A=1 npm run x y", Some("A=1 npm run x *")),
        ("sudo ls a", Some("sudo ls *")),
        ("git * x", None),
    ] {
        assert_eq!(script(source).parts[0].always.as_deref(), always);
    }
}

#[test]
fn nesting_is_read_up_to_its_limit_on_a_small_stack() {
    let nestings = [
        ("( ", " )"),
        ("{ ", "; }"),
        ("a $(", ")"),
        ("a <(", ")"),
        ("a \"${b:-$(", ")}\""),
        ("a $((1 + $(", ")))"),
        ("a=($(", "))"),
        ("if a; then ", "; fi"),
        ("while ! a && b | ", "; do c; done"),
        ("f() { ", "; }"),
        ("eval ", ""),
        ("env ", ""),
        ("xargs ", ""),
    ];
    let check = move || {
        for (open, close) in nestings {
            let nested = |depth| script(&format!("{}rm x{}", open.repeat(depth), close.repeat(depth)));
            assert!(names(&nested(8), "rm") && !nested(8).unreadable, "{open}");
            assert!(nested(200).unreadable && nested(8_000).unreadable, "{open}");
        }
    };
    std::thread::Builder::new().stack_size(512 << 10).spawn(check).unwrap().join().unwrap();
}

#[test]
fn what_a_command_expands_to_is_bounded() {
    assert!(!script(&"a ".repeat(MAX_COMMAND_BYTES / 2)).unreadable);
    assert!(script(&"a".repeat(MAX_COMMAND_BYTES + 1)).unreadable);
    assert!(script(&format!("cd {}; cat b", "a/".repeat(600))).has_unknown_paths);
    assert!(script(&format!("a {}", "{b,c}".repeat(64))).unreadable);
    assert!(script(&format!("for a in {{a..z}}'{} '; do cat {}; done", "b".repeat(999), "$a ".repeat(999))).unreadable);
}

#[test]
fn a_glob_stands_for_what_it_matches() {
    let folder = tempfile::tempdir().unwrap();
    ["a/x", "b/x", ".c/x"].iter().for_each(|name| std::fs::create_dir_all(folder.path().join(name)).unwrap());
    let mut found = Globs::default().expand(folder.path(), "*/x", true);
    found.sort();
    assert_eq!(found, ["*/x", "a/x", "b/x"].map(|name| folder.path().join(name)));
}

proptest! {
    #![proptest_config(crate::seeded())]

    #[test]
    fn a_command_on_the_first_line_is_named_whatever_follows(
        rest in r#"([aé1;&|<>(){}$`'"\\#=~,\[\] \n-]|env |cat |cd |sh -c |find |\.\.|/){0,30}"#,
        is_windows: bool,
    ) {
        let script = read_on(is_windows, &format!("rm x\n{rest}"));
        prop_assert!(names(&script, "rm"));
    }
}
