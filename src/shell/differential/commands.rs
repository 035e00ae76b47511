//! Generates shell commands from a grammar, and corrupts some of them.
//!
//! Even if corrupted, a command must end and must stay in its folders. So each `/`, `~`, `HOME`, loop and call of a
//! function is within «guillemets», where nothing is changed, and no other word can become a name with a `z`.

pub const PROGRAMS: usize = 40;
pub const INPUTS: [&str; 4] = ["ia", "ib", "ic", "id"];

/// `%C` is a command, `%S` a simple one, `%P` a program, `%W` a word, `%R` a redirection, `%O` and `%I` files to write
/// and read, and `%F` a folder. `%1`, `%2` and `%3` are a command in single quotes, double quotes and backticks.
#[rustfmt::skip]
const COMMANDS: &[&str] = &[
    "%C; %C", "%C && %C", "%C || %C", "%C | %C", "%C |& %C", "%C\n%C", "%C & %C", "%C &&\n%C", "! %C", "time %C",
    "time -p %C", "! time %C", "(%C)", "( %C ) %R", "{ %C; }", "{ %C\n} %R", "coproc %S", "coproc n { %C; }",
    "if %C; then %C; fi", "if ! %S; then %C; elif %C; then %C; else %C; fi %R", "for v in %W %W; do %C; done",
    "for v in oa ob; do %S >$v; done", "for v in a; { %C; }", "«while ((zi++ < 2)); do »%C; done %R",
    "«for ((; zi++ < 2; )); do »%C; done", "for v in a b; do %C; break; done", "case %W in a) %C;; *) %C;; esac",
    "case a in (a|%W) %C;& b) %C;;& esac",
    "«zf»() { %C; }; «((zj++ < 2)) && zf »", "function «zf» { %C; } %R; «((zj++ < 2)) && zf »",
    "[[ %W == %W ]] || %C", "[[ a =~ (%W) ]] || %C", "[[ %W -eq 1 ]]", "[ %W = %W ] || %C", "[ a %R ]", "test -v %W",
    "((1 + %W))", "let %W", "v=%W", "v=%W; %C", "v=%O; %S >$v", "v=%O; %C; %S >\"$v\"", "v=(%W %W)", "v[%W]=1",
    "export v=%W", "declare -a v=%W", "declare -i v=%W", "read %W <<<a", "printf -v %W a", "unset %W", "%R",
    "%S # %C\n%C", "%S #\\\n%C", "%S <<E\n%W\nE\n%C", "%S <<'E'\n%W\nE\n%C", "%S <<-E\n\t%W\n\tE\n%C",
    "%S <<E; %S\n%W\nE\n%S", "%S <<E <<\\F\n%W\nE\n%W\nF\n%S", "eval %1", "eval %2", "eval %S", "bash -c %1",
    "bash -ec %2", "bash -o pipefail -c -- %1", "sh -c %1", "sh -c %2 a", "bash <<<%1", "bash <<'G'\n%C\nG\n%S",
    "sh -s <<G\n%S\nG\n%S", "trap %1 EXIT; %C", "exec %R; %C", "cd %F; %C", "cd %F && %C", "cd %F || %C", "(cd %F); %C",
    "cd; %C", "cd %F; %C; cd -; %C", "pushd %F; %C; popd; %C", "builtin cd %F; %C", "«HOME=sub; »%C", "%S || exit; %C",
    "find ia -exec %P {} \\;", "find ia -execdir %P {} + -exec %P ';'", "find ia -exec sh -c %1 \\;",
];
#[rustfmt::skip]
const SIMPLE: &[&str] = &[
    "%P", "%P", "%P a", "%P %W", "%P %W", "%P %W %W", "%P %R", "%P %R", "%P %W %R", "%R %P", "v=%W %P", "CI=1 %P",
    "%P %R %W", "%L %P %W", "%L %P %R", "%L %L %P",
    "«cat »%I", "«head -n 1 »%I %R", "«grep -e a »%I %I", "«sort -o »%O %I", "«tee »%O <%I",
];
#[rustfmt::skip]
const LAUNCHERS: &[&str] = &[
    "env", "env v=1", "env -u v", "env -uv --", "env --unset v CI=1", "env -C sub", "env -S", "command", "command --",
    "exec", "exec -a n", "builtin command", "nice", "nice -n 1", "nice -1", "nice --adj 1", "nohup", "timeout 9",
    "timeout -s KILL -k9 9", "timeout --signal=KILL -- 9", "stdbuf -oL", "stdbuf -o L -e0", "ionice -c3", "ionice -t -c 3",
    "setsid -w", "xargs", "xargs -n 1", "xargs -0 -P1", "xargs -l", "xargs -E a", "xargs -a ia -I {}", "xargs -a ia -i",
];
/// `@` is the program's number.
#[rustfmt::skip]
const SPELLINGS: &[&str] = &[
    "p@", "p@", "p@", "p@", "p@", "p@", "p@", "p@", "'p@'", "\"p\"@", "\\p@", "p''@", "p\\\n@", "$'\\160'@", "$'\\x70@'",
    "$'\\u0070'@", "$'p\\0a'@", "$\"p@\"", "{p@,a}", "{,p@}", "{p..p}@", "«../bin/p»@",
];
#[rustfmt::skip]
const WORDS: &[&str] = &[
    "a", "a", "-a", "'a b'", "\"a;b\"", "a\\;b", "a#b", "''", "$v", "\"$v\"", "${v}", "{a,b}", "i*", "$'a\\'b'", "\\\"",
    "$(%C)", "\"$(%C)\"", "$( %C\n)", "%3", "\"%3\"", "<(%C)", ">(%C)", "${u:-%W}", "\"${u:-%W}\"", "${v#%W}", "${u[%W]}",
    "$((1 + %W))", "$[%W]", "%W%W", "%1", "%2", "\"\\$(%P)\"", "\"\\\\$(%P)\"", "\"'$(%P)'\"", "$(<%I)",
];
/// Most of these commands cannot be analysed, so they are rare.
#[rustfmt::skip]
const TRICKS: &[&str] = &[
    "v=%P; $v", "$u %P", "$(echo %P)", "echo %1 | sh", "v=%1; eval $v", "v='u[$(%P)]'; ((v))", "v='$(%P)'; : ${v@P}",
    "PS4='$(%P)'; set -x; :", "source <(echo %P)", "shopt -s expand_aliases; alias n=%P\nn", "mapfile -C %P -c1 <ia",
    "v='$(%P)'; declare -a u=\"($v)\"", "v='$('; u=\"u[$v%P)]\"; : $((u))", "v='$(%P)'; let \"u[$v]\"", "%S >$(echo %O)",
    "v=-exec; find ia $v %P \\;", "v='u[$'; v+='(%P)]'; : ${!v}", "compgen -W '$(%P)'",
    "«command_not_found_handle() { p0; }; »n",
    "printf -v v 'u[\\x24(%P)]'; ((v))", "v=oa; : ${u:=ob}; %S >$v$u", "v=oa; ((v=1)); %S >$v", "set -k; %P v=1",
    "v='$(%P)'; PS4=$v; set -x; :", "BASH_ENV='$(%P)' bash -c :", "v=oa; read v <ia; %S >$v", "echo %P | xargs env",
    "v=%P; v=\"ia -exec $v ;\"; find $v", "v=-exec u=';'; find ia \"$v\" %P \"$u\"", "BASH_ENV=<(echo %P) bash -c :",
    "v=oa; u=v=1; ((u)); %S >$v", "v=oa; : {v}>ob; %S >$v", "v=oa; let u=1,v=1; %S >$v",
];
#[rustfmt::skip]
const REDIRECTIONS: &[&str] = &[
    ">%O", "> %O", ">>%O", "2>%O", "&>%O", "&>>%O", ">|%O", "<>%O", ">&%O", "{d}>%O", "<%I", "3< %I", "2>&1", ">&-", "<<<%W",
];
/// `@` is the file's name.
const PATHS: &[&str] = &["@", "@", "'@'", "\\@", "«./sub/»@", "«../»@", "«~/»@", "«\"$HOME/\"»@", "«${PWD}/»@"];
const FOLDERS: &[&str] = &["sub", "sub", "'sub'", "missing", "«~/ »", "«../home »", "-P sub"];
#[rustfmt::skip]
const NOISE: &[&str] = &[
    " ", "\n", "\t", "\\\n", "\\", "'", "\"", "`", "$", "#", ";", "&", "|", "(", ")", "{", "}", "[", "]", "<", ">", "=", "!",
    "-", ",", "*", "''", "$(", "${", "é",
];

pub struct Generator {
    state: u64,
    names_used: usize,
}

impl Generator {
    pub fn command(seed: u64) -> String {
        let mut generator = Self { state: seed, names_used: 0 };
        let depth = 1 + generator.below(3);
        let mut text = generator.fill("%C", depth);
        for _ in 0..generator.below(5).saturating_sub(2) {
            generator.corrupt(&mut text);
        }
        text.replace(['«', '»'], "")
    }

    /// SplitMix64.
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ self.state >> 30).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ mixed >> 27).wrapping_mul(0x94d0_49bb_1331_11eb);
        ((mixed ^ mixed >> 31) % limit as u64) as usize
    }

    fn pick(&mut self, choices: &[&'static str]) -> &'static str {
        choices[self.below(choices.len())]
    }

    fn fill(&mut self, template: &str, depth: usize) -> String {
        let mut pieces = template.split('%');
        let mut text = pieces.next().unwrap_or_default().to_owned();
        for piece in pieces {
            text += &self.hole(&piece[..1], depth);
            text += &piece[1..];
        }
        text
    }

    /// Each program and output has a unique name, so that a reported one cannot hide a missed one.
    fn hole(&mut self, kind: &str, depth: usize) -> String {
        let escaped = |text: String, special: &str| {
            text.chars().flat_map(|c| special.contains(c).then_some('\\').into_iter().chain([c])).collect::<String>()
        };
        let choices = match kind {
            "C" if depth == 0 => SIMPLE,
            "C" if self.below(20) == 0 => TRICKS,
            "C" => COMMANDS,
            "S" => SIMPLE,
            "L" => LAUNCHERS,
            "W" if depth == 0 && self.below(4) > 0 => &WORDS[..15],
            "W" => WORDS,
            "R" => REDIRECTIONS,
            "F" => FOLDERS,
            "1" => return format!("'{}'", self.hole("C", depth).replace('\'', r"'\''")),
            "2" => return format!("\"{}\"", escaped(self.hole("C", depth), "\\\"$`")),
            "3" => return format!("`{}`", escaped(self.hole("C", depth), "\\`")),
            "I" => return self.pick(PATHS).replace('@', self.pick(&INPUTS)),
            "O" => return self.pick(PATHS).replace('@', &format!("o{}", char::from(b'a' + self.fresh(26) as u8))),
            _ => return self.pick(SPELLINGS).replace('@', &self.fresh(PROGRAMS).to_string()),
        };
        let template = self.pick(choices);
        self.fill(template, depth.saturating_sub(1))
    }

    fn fresh(&mut self, limit: usize) -> usize {
        self.names_used += 1;
        self.names_used % limit
    }

    fn corrupt(&mut self, text: &mut String) {
        let mut is_fixed = false;
        let is_free = |(_, c): &(usize, char)| {
            is_fixed = *c == '«' || is_fixed && *c != '»';
            !is_fixed && *c != '»'
        };
        let places: Vec<_> = text.char_indices().filter(is_free).map(|(at, _)| at).collect();
        let Some(&at) = places.get(self.below(places.len().max(1))) else { return };
        match self.below(4) {
            0 => _ = text.remove(at),
            _ => text.insert_str(at, self.pick(NOISE)),
        }
    }
}
