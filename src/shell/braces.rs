//! Expands braces, as in `a{b,c}` and `{1..3}`.

use super::tree::word::{Atom, Value, Word};
use super::{Budget, MAX_DEPTH};

/// A longer sequence of numbers is not expanded, and counts as one unknown number.
const MAX_SEQUENCE: u64 = 64;

/// `None` if the words are too many, or if bash would find new syntax in them.
pub fn expand(word: &Word, budget: &mut Budget) -> Option<Vec<Word>> {
    if !word.0.iter().any(|atom| atom.is_bare('{')) {
        return Some(vec![word.clone()]);
    }
    let words = product(&word.0, 0, budget)?;
    let forms_expansion = words.len() > 1 && word.0.iter().any(|atom| atom.is_bare('$'));
    if forms_expansion {
        return None;
    }
    Some(words.into_iter().filter(|atoms| !atoms.is_empty()).map(Word).collect())
}

fn product(mut rest: &[Atom], depth: usize, budget: &mut Budget) -> Option<Vec<Vec<Atom>>> {
    let mut words = vec![Vec::new()];
    while let [first, tail @ ..] = rest {
        let is_empty_pair = words[0].is_empty() && tail.first().is_some_and(|atom| atom.is_bare('}'));
        let items = if first.is_bare('{') && !is_empty_pair { items(tail, budget)? } else { Vec::new() };
        let (choices, length) = match &*items {
            [] => (vec![vec![first.clone()]], 0),
            [range] => match sequence(range) {
                Some(choices) => (choices, range.len() + 1),
                None if range.iter().any(|atom| matches!(atom.char(), Some(',' | '{'))) || is_letters(range) => {
                    return None;
                }
                None => (vec![rest[..range.len() + 2].into()], range.len() + 1),
            },
            _ if depth >= MAX_DEPTH => return None,
            _ => {
                let choices: Option<Vec<_>> = items.iter().map(|item| product(item, depth + 1, budget)).collect();
                (choices?.concat(), items.iter().map(|item| item.len() + 1).sum())
            }
        };
        rest = &tail[length..];
        words = append(words, &choices, budget)?;
    }
    Some(words)
}

fn append(words: Vec<Vec<Atom>>, choices: &[Vec<Atom>], budget: &mut Budget) -> Option<Vec<Vec<Atom>>> {
    let mut longer_words = Vec::new();
    for word in words {
        let copies = (choices.len() - 1) * word.len();
        budget.spend(copies + choices.iter().map(|choice| choice.len() + 1).sum::<usize>())?;
        for (mut word, choice) in std::iter::repeat_n(word, choices.len()).zip(choices) {
            word.extend_from_slice(choice);
            longer_words.push(word);
        }
    }
    Some(longer_words)
}

/// Splits the text after a `{` at its commas. As in bash, a `}` only closes the group after a comma or `..`.
fn items<'a>(atoms: &'a [Atom], budget: &mut Budget) -> Option<Vec<&'a [Atom]>> {
    let mut items = Vec::new();
    let mut start = 0;
    let mut level = 0_usize;
    let mut can_close = false;
    let has_char_at = |at: usize, c| atoms.get(at).is_some_and(|atom| atom.is_bare(c));
    for at in 0..atoms.len() {
        budget.spend(1)?;
        if level == 0 && (has_char_at(at, ',') || can_close && has_char_at(at, '}')) {
            items.push(&atoms[start..at]);
            if has_char_at(at, '}') {
                return Some(items);
            }
            start = at + 1;
            can_close = true;
        }
        can_close |= level == 0 && has_char_at(at, '.') && has_char_at(at + 1, '.') && !has_char_at(at + 2, '}');
        if has_char_at(at, '{') {
            level += 1;
        } else if has_char_at(at, '}') {
            level = level.saturating_sub(1);
        }
    }
    Some(Vec::new())
}

/// Whether this is a range of letters. One such as `{Z..a}` includes a backtick and a backslash, which bash would
/// interpret.
fn is_letters(range: &[Atom]) -> bool {
    matches!(range, [Atom::Bare(from), _, _, Atom::Bare(to), ..] if from.is_alphabetic() && to.is_alphabetic())
}

fn sequence(range: &[Atom]) -> Option<Vec<Vec<Atom>>> {
    let text: String = range.iter().map(|atom| atom.char().filter(|c| atom.is_bare(*c))).collect::<Option<_>>()?;
    let (from, to, step) = match *text.split("..").collect::<Vec<_>>() {
        [from, to] => (from, to, 1),
        [from, to, step] => (from, to, step.parse::<i32>().ok()?.unsigned_abs().max(1)),
        _ => return None,
    };
    let run = |from: i64, to: i64| {
        let stride = i64::from(step) * (to - from).signum();
        (0..=(to - from).abs() / i64::from(step)).map(move |at| from + at * stride)
    };
    if let (&[from], &[to]) = (from.as_bytes(), to.as_bytes())
        && [u8::is_ascii_lowercase, u8::is_ascii_uppercase].iter().any(|case| case(&from) && case(&to))
    {
        return Some(run(from.into(), to.into()).map(|letter| vec![Atom::Bare(char::from(letter as u8))]).collect());
    }
    let first = from.parse::<i64>().ok()?;
    let last = to.parse::<i64>().ok()?;
    let is_padded = [from, to].iter().any(|end| end.len() > 1 && end.trim_start_matches('-').starts_with('0'));
    if is_padded || first.abs_diff(last) >= MAX_SEQUENCE {
        return Some(vec![vec![Atom::one_word(Value::Number, &format!("{{{text}}}"))]]);
    }
    Some(run(first, last).map(|number| Word::literal(&number.to_string()).0).collect())
}
