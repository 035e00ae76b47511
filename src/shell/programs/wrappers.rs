//! Unwraps programs that run their remaining arguments as a command, such as `env`, `sudo` and `xargs`.
//!
//! [`super::options`] explains the marks in option tables such as `-n= -o> -d?`.

use super::effect::{Effect, Shell};
use super::options::{Argument, Arguments, access_of};
use super::{list_contains, lookup};
use crate::shell::access::Access;
use crate::shell::tree::word::{Atom, Value, Word};

/// Each row is `(programs, (option table, number of operands before the wrapped command))`.
const WRAPPERS: &[(&str, (&str, usize))] = &[
    ("builtin command nohup setsid busybox toybox unbuffer chronic noglob nocorrect cross-env", ("", 0)),
    ("eatmydata torsocks valgrind winpty linux32 linux64 arch catchsegv dbus-run-session", ("", 0)),
    ("fakeroot", ("-l= --lib= -i/ -s/ -b=", 0)),
    ("proxychains proxychains4", ("-f=", 0)),
    ("numactl", ("-N= --cpunodebind= -m= --membind= -C= --physcpubind= -i= --interleave= -p= --preferred=", 0)),
    ("choom", ("-n= --adjust=", 0)),
    ("xvfb-run", ("-s= --server-args= -n= --server-num= -e/ --error-file/ -f/ --auth-file/ -w= --wait=", 0)),
    ("systemd-run", ("-u= --unit= -p= --property= -E= --setenv= --uid= --gid= --slice= --description=", 0)),
    ("exec", ("-a=", 0)),
    ("env", ("-u= --unset= -C= --chdir= -S= --split-string= -a= --argv0= -P=", 0)),
    (
        "sudo doas pkexec",
        (
            "-u= --user= -g= --group= -C= --close-from= -D= --chdir= -h= --host= -p= --prompt= -R= --chroot= -r= \
             --role= -t= --type= -T= --command-timeout= -U= --other-user= -a= -c=",
            0,
        ),
    ),
    ("time", ("-f= --format= -o> --output>", 0)),
    ("timeout", ("-k= --kill-after= -s= --signal=", 1)),
    ("stdbuf", ("-i= --input= -o= --output= -e= --error=", 0)),
    ("nice", ("-n= --adjustment=", 0)),
    ("ionice", ("-c= --class= -n= --classdata=", 0)),
    ("chrt", ("-T= --sched-runtime= -P= --sched-period= -D= --sched-deadline=", 1)),
    ("taskset gosu su-exec setuidgid", ("", 1)),
    ("flock", ("-w= --wait= --timeout= -E= --conflict-exit-code=", 1)),
    ("chroot", ("--userspec= --groups=", 1)),
    ("caffeinate", ("-t= -w=", 0)),
    ("prlimit", ("-p= --pid= -o= --output=", 0)),
    ("setpriv", ("--reuid= --regid= --ruid= --rgid= --euid= --egid= --groups= --inh-caps= --bounding-set=", 0)),
    ("unshare", ("-R= --root= -w= --wd= -S= --setuid= -G= --setgid= --propagation= --setgroups=", 0)),
    ("nsenter", ("-t= --target= -S= --setuid= -G= --setgid=", 0)),
    ("strace ltrace", ("-o> --output> -e= -p= -s= -u= -E= -P= -a= -b= -I= -O= -S= -X=", 0)),
    ("watch", ("-n= --interval= -d? -q= --equexit=", 0)),
    (
        "xargs",
        (
            "-a< --arg-file< -R= -S= -d= --delimiter= -E= -e? -I= -i? --replace? -J= -L= -l? -n= --max-args= -P= --max-procs= \
             -s= --max-chars= --process-slot-var=",
            0,
        ),
    ),
];

/// The options that are known to take no value. Any other option might take the next word.
const FLAGS: &[(&str, &str)] = &[
    ("command", "-p"),
    ("exec", "-c -l"),
    ("env", "-i -0 -v --ignore-environment --null"),
    ("sudo doas", "-A -b -E -H -i -k -n -P -S -s --preserve-env --login --shell --non-interactive --set-home"),
    ("time", "-p -v -l -a --verbose"),
    ("timeout", "-v --verbose --foreground --preserve-status"),
    ("nice", "-0 -1 -2 -3 -4 -5 -6 -7 -8 -9"),
    ("ionice", "-t"),
    ("unshare nsenter", "-c -f -i -m -n -p -r -u -U"),
    ("setsid", "-c -f -w"),
    ("flock", "-n -s -x -u -o"),
    ("caffeinate", "-d -i -m -s -u"),
    ("strace ltrace", "-c -f -t -T -v -y"),
    ("xvfb-run", "-a --auto-servernum"),
    ("watch", "-b -c -e -g -t -x --exec"),
    ("xargs", "-0 -r -t -p -x -o --null --no-run-if-empty --verbose"),
];
/// Each unknown option multiplies the possible interpretations of a command.
const MAX_UNKNOWN_OPTIONS: usize = 3;

pub fn is_wrapper(program: &str) -> bool {
    lookup(WRAPPERS, program).is_some()
}

/// `input` is what `xargs` would read.
pub fn effects(program: &str, words: &[Word], mut input: Value) -> Vec<Effect> {
    let (option_table, operand_count) = lookup(WRAPPERS, program).unwrap_or_default();
    let mut effects = Vec::new();
    let mut arguments = Arguments::new(option_table, words);
    let mut placeholder = None;
    let mut starts_shell = program == "chroot";
    let mut joins_command_for_shell = program == "watch";
    let mut start = words.len();
    let mut unknown_options = Vec::new();
    // The position of the word that the parser is in.
    let mut position = 0;
    loop {
        if arguments.is_between_words() {
            position = words.len() - arguments.rest.len();
        }
        let Some(argument) = arguments.next() else { break };
        if let Argument::Flag(flag) = &argument
            && !list_contains(lookup(FLAGS, program).unwrap_or_default(), flag)
            && unknown_options.last() != Some(&position)
            && !(flag.starts_with("--") && words[position].assignment().is_some())
        {
            unknown_options.push(position);
        }
        match (program, argument) {
            (_, Argument::Operand(_)) => {
                start -= arguments.rest.len() + 1;
                break;
            }
            ("command", Argument::Flag(flag)) if list_contains("-v -V", &flag) => return Vec::new(),
            ("sudo" | "doas", Argument::Flag(flag)) => starts_shell |= list_contains("-s -i --shell --login", &flag),
            ("watch", Argument::Flag(flag)) => joins_command_for_shell &= !list_contains("-x --exec", &flag),
            ("env", Argument::Valued("-S=" | "--split-string=", text)) => {
                let split = split_string(&text);
                if !text.is_literal() || text.text().contains(['\\', '$', '#']) {
                    effects.push(Effect::Unreadable);
                }
                effects.push(Effect::Wraps([&[Word::literal("env")], &*split, arguments.rest].concat()));
                effects.extend(other_interpretations(program, words, &unknown_options));
                start -= arguments.rest.len();
                if words[..start].iter().any(Word::splits) {
                    effects.push(Effect::Unreadable);
                }
                return effects;
            }
            ("env", Argument::Valued("-C=", folder))
            | ("sudo", Argument::Valued("-D=", folder))
            | (_, Argument::Valued("--chdir=" | "--wd=", folder)) => effects.push(Effect::Enters(folder)),
            ("xargs", Argument::Valued("-I=" | "-i?" | "--replace?" | "-J=", text)) => {
                if !text.is_literal() {
                    effects.push(Effect::Unreadable);
                }
                placeholder = if text.text().is_empty() { Some("{}".into()) } else { Some(text.text()) };
            }
            (_, Argument::Valued(option, path)) if access_of(option).is_some() => {
                input = Value::Unknown;
                effects.extend(access_of(option).map(|access| Effect::Opens(path, access)));
            }
            ("xargs", Argument::Valued("-d=" | "--delimiter=", _)) => input = Value::Unknown,
            _ => {}
        }
    }
    let lacks_priority = program == "chrt" && words.get(start).is_some_and(|word| word.text().parse::<i32>().is_err());
    if let Some(operand) = words.get(start).filter(|_| operand_count > 0 && !lacks_priority) {
        if list_contains("flock chroot", program) {
            effects.push(Effect::Opens(operand.clone(), Access::default()));
        }
        // An operand that starts with an expansion might be an option.
        if operand.literal_prefix().is_empty() && program != "flock" {
            effects.push(Effect::Unreadable);
        }
        start += 1;
    }
    let is_setting = |word: &&Word| word.assignment().is_some() || word.text() == "-";
    let settings =
        words[start..].iter().take_while(|word| list_contains("env sudo cross-env", program) && is_setting(word));
    let (wrapper_words, command) = words.split_at(start + settings.count());
    effects.extend(wrapper_words[start..].iter().cloned().map(Effect::Assigns));
    if wrapper_words.iter().any(may_be_several_words) {
        effects.push(Effect::Unreadable);
    }
    effects.extend(match command {
        [] => starts_shell.then_some(Effect::ReadsInput(Shell::Other)),
        [option, text] if program == "flock" && list_contains("-c --command", &option.text()) => {
            Some(Effect::Evaluates(text.clone(), Shell::Other))
        }
        _ if joins_command_for_shell => Some(Effect::Evaluates(Word::joined(command), Shell::Other)),
        _ if program == "xargs" => Some(Effect::Runs(with_input(command, placeholder, input))),
        _ => Some(Effect::Wraps(command.into())),
    });
    effects.extend(other_interpretations(program, words, &unknown_options));
    effects
}

/// Returns the commands that would run if an unknown option took a value, either attached or as the next word.
fn other_interpretations(program: &str, words: &[Word], unknown_options: &[usize]) -> Vec<Effect> {
    if unknown_options.len() > MAX_UNKNOWN_OPTIONS {
        let last = &unknown_options[unknown_options.len() - 1..];
        let rest = words.get(last[0] + 2..).unwrap_or_default();
        return vec![Effect::Unreadable, Effect::Wraps([&[Word::literal(program)], rest].concat())];
    }
    let mut effects = Vec::new();
    for &at in unknown_options {
        let without_words = |count: usize| {
            let rest = words.get(at + count..).filter(|rest| !rest.is_empty())?;
            Some(Effect::Wraps([&[Word::literal(program)], &words[..at], rest].concat()))
        };
        effects.extend(without_words(2));
        let option = words[at].text();
        if option.len() > 2 && !option.starts_with("--") {
            effects.extend(without_words(1));
        }
    }
    effects
}

/// Builds the command that `xargs` runs, with its input substituted or appended.
fn with_input(command: &[Word], placeholder: Option<String>, input: Value) -> Vec<Word> {
    match placeholder {
        Some(text) => {
            let atom = Atom::one_word(input, &text);
            command.iter().map(|word| word.replacing(&text, &atom)).collect()
        }
        None => [command, &[Word(vec![Atom::many_words(input, "")])]].concat(),
    }
}

fn may_be_several_words(word: &Word) -> bool {
    word.splits() || word.is_glob()
}

/// Splits the value of `env -S` into words.
fn split_string(text: &Word) -> Vec<Word> {
    let mut words = vec![Word::default()];
    let mut quote = None;
    for c in text.text().replace("\\_", " ").chars() {
        let atom = match (c, quote) {
            (' ' | '\t'..='\r', None) => {
                words.push(Word::default());
                continue;
            }
            ('\'' | '"', _) if quote.is_none_or(|open| open == c) => {
                quote = if quote.is_some() { None } else { Some(c) };
                Atom::Quotes
            }
            _ => Atom::Quoted(c),
        };
        words.last_mut().into_iter().for_each(|word| word.0.push(atom.clone()));
    }
    words.into_iter().filter(|word| !word.0.is_empty()).collect()
}
