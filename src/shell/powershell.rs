//! Rewrites PowerShell's quoting as bash's.
//!
//! On Windows the text does not say which shell gets it. To PowerShell a backslash is an ordinary character, a backtick
//! escapes, and curly quotes are quotes. So what is one command to bash can be several to PowerShell.

const SYNTAX: &str = ";&|()<>'\"`$#\n";

/// Returns `None` if both shells split the text in the same way.
pub fn as_bash(source: &str) -> Option<String> {
    let straightened = source.replace(['‘', '’', '‚', '‛'], "'").replace(['“', '”', '„'], "\"");
    let mut text = String::new();
    let mut quote = None;
    let mut characters = straightened.chars();
    while let Some(character) = characters.next() {
        let rest = characters.as_str();
        match character {
            '\'' | '"' if quote.is_none_or(|open| open == character) => {
                quote = if quote.is_some() { None } else { Some(character) };
                text.push(character);
            }
            _ if quote == Some('\'') => text.push(character),
            '`' => {
                text.push('\\');
                text.extend(characters.next());
            }
            '\\' if rest.trim_start_matches('\\').starts_with(|next| SYNTAX.contains(next) || next == ' ') => {
                let starts_a_word = quote.is_none() && text.ends_with(' ');
                if starts_a_word && (rest.starts_with("( -") || rest.starts_with(')')) {
                    // These are the parentheses of `find`, which hold no command.
                    text.push('\\');
                } else if !(starts_a_word && rest.starts_with([';', '\n'])) {
                    // Rules treat a slash and a backslash as equal, so this keeps the match without escaping anything.
                    text.push('/');
                }
            }
            _ => text.push(character),
        }
    }
    (text != source).then_some(text)
}

/// Within a here-string, quotes do not pair up as they do for bash.
pub fn has_here_string(source: &str) -> bool {
    let lines = || source.lines().map(str::trim_end);
    lines().any(|line| line.ends_with("@'") || line.ends_with("@\""))
        && lines().any(|line| line.starts_with("'@") || line.starts_with("\"@"))
}
