//! Matches OpenCode's wildcards. `*` spans anything, `?` is one character, a backslash equals a slash, and a final
//! ` *` is optional. Matching never backtracks.

use std::borrow::Cow;
use std::collections::HashMap;

#[derive(Clone, Debug, PartialEq)]
pub struct Wildcard {
    written: String,
    text: String,
    /// How many leading bytes stand for themselves.
    literal: usize,
}

/// Text to match, prepared once for many patterns.
pub struct Subject<'a>(Cow<'a, str>);

impl<'a> Subject<'a> {
    pub fn new(text: &'a str) -> Self {
        let is_comparable = !cfg!(windows) && !text.contains('\\');
        Self(if is_comparable { text.into() } else { comparable(text).into() })
    }

    pub fn owned(text: &str) -> Self {
        Self(comparable(text).into())
    }

    pub fn to_lowercase(&self) -> Subject<'static> {
        Subject(lowercase(&self.0).into())
    }

    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl Wildcard {
    pub fn new(pattern: &str) -> Self {
        Self::with_literal_prefix("", pattern)
    }

    /// Builds a wildcard from `literal` followed by `pattern`. A `*` or `?` in `literal` only matches itself.
    pub fn with_literal_prefix(literal: &str, pattern: &str) -> Self {
        let written = [literal, pattern].concat();
        // Most rules fail on their first word, which one comparison settles. A space before a `*` may be optional.
        let head = pattern.split(['*', '?']).next().unwrap_or_default().trim_end_matches(' ');
        Self { text: comparable(&written), written, literal: literal.len() + head.len() }
    }

    pub fn as_str(&self) -> &str {
        &self.written
    }

    /// The text that every matching subject starts with.
    pub fn literal_prefix(&self) -> &str {
        &self.text[..self.literal]
    }

    /// Returns the literal prefix, and the rest of the pattern.
    pub fn split(&self) -> (&str, &str) {
        self.text.split_at(self.literal)
    }

    /// Returns a copy in lower case, for matching subjects that are in lower case.
    pub fn to_lowercase(&self) -> Self {
        let (start, rest) = self.split();
        Self::with_literal_prefix(&lowercase(start), &lowercase(rest))
    }

    pub fn is_catch_all(&self) -> bool {
        self.literal == 0 && self.text.starts_with('*') && self.text.bytes().all(|byte| byte == b'*')
    }

    pub fn is_literal(&self) -> bool {
        !self.text[self.literal..].contains(['*', '?'])
    }

    pub fn matches(&self, subject: &Subject) -> bool {
        let (literal, pattern) = self.split();
        subject.0.strip_prefix(literal).is_some_and(|text| {
            pattern == "*"
                || matches(pattern, text)
                || pattern.strip_suffix(" *").is_some_and(|stem| matches(stem, text))
        })
    }

    /// Whether this matches every subject that `other` matches. It returns false if that cannot be proved.
    pub fn covers(&self, other: &Self) -> bool {
        let forms = [Some(&*other.text), other.text.strip_suffix(" *")];
        // A `?` would take the other's `*` for one character.
        !(self.text.contains('?') && other.text.contains('*'))
            && forms.into_iter().flatten().all(|form| self.matches(&Subject(form.into())))
    }
}

/// Lowers each character separately, so that the result does not depend on its neighbours, as it does for a Greek
/// sigma.
fn lowercase(text: &str) -> String {
    if text.is_ascii() { text.to_ascii_lowercase() } else { text.chars().flat_map(char::to_lowercase).collect() }
}

/// Normalizes separators, and on Windows letter case too, without changing the length.
fn comparable(text: &str) -> String {
    let text = text.replace('\\', "/");
    if cfg!(windows) { text.to_ascii_lowercase() } else { text }
}

/// The first and last pieces must match at the ends of the text. Each piece between two stars takes its earliest match,
/// which leaves the most text for the rest, so no backtracking is needed.
fn matches(pattern: &str, text: &str) -> bool {
    let mut pieces = pattern.split('*');
    let mut rest = text.chars();
    let fits = |wanted: char, found: Option<char>| found.is_some_and(|found| wanted == '?' || wanted == found);
    if !pieces.next().unwrap_or_default().chars().all(|wanted| fits(wanted, rest.next())) {
        return false;
    }
    let Some(last) = pieces.next_back() else { return rest.next().is_none() };
    last.chars().rev().all(|wanted| fits(wanted, rest.next_back()))
        && pieces.try_fold(rest.as_str(), |rest, piece| Some(&rest[end_of_first(piece, rest)?..])).is_some()
}

fn end_of_first(piece: &str, text: &str) -> Option<usize> {
    if !piece.contains('?') {
        return text.find(piece).map(|start| start + piece.len());
    }
    // Shift-and: bit `n` of the state says that the piece's first `n + 1` characters end here.
    let length = piece.chars().count();
    if length > text.len() {
        return None;
    }
    let mut state = vec![0_u64; length.div_ceil(64)];
    let mut any = state.clone();
    let mut places: HashMap<char, Vec<u64>> = HashMap::new();
    for (at, wanted) in piece.chars().enumerate() {
        let mask = if wanted == '?' { &mut any } else { places.entry(wanted).or_insert_with(|| state.clone()) };
        mask[at / 64] |= 1 << (at % 64);
    }
    text.char_indices().find_map(|(at, found)| {
        let own = places.get(&found).unwrap_or(&any);
        let mut carry = 1;
        for ((word, own), any) in state.iter_mut().zip(own).zip(&any) {
            (*word, carry) = ((*word << 1 | carry) & (own | any), *word >> 63);
        }
        (state[(length - 1) / 64] >> ((length - 1) % 64) & 1 == 1).then(|| at + found.len_utf8())
    })
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    fn is_match(pattern: &str, text: &str) -> bool {
        Wildcard::new(pattern).matches(&Subject::new(text))
    }

    fn reference(pattern: &str, text: &str) -> bool {
        fn plain(pattern: &[char], text: &[char]) -> bool {
            match pattern {
                [] => text.is_empty(),
                ['*', rest @ ..] => (0..=text.len()).any(|skip| plain(rest, &text[skip..])),
                [wanted, rest @ ..] => {
                    text.first().is_some_and(|found| *wanted == '?' || wanted == found) && plain(rest, &text[1..])
                }
            }
        }
        let chars = |text: &str| text.replace('\\', "/").chars().collect::<Vec<_>>();
        [Some(pattern), pattern.strip_suffix(" *")].into_iter().flatten().any(|form| plain(&chars(form), &chars(text)))
    }

    #[test]
    fn patterns_that_make_a_regex_backtrack_finish() {
        let text = "a".repeat(100_000);
        for pattern in
            ["*a".repeat(500) + "*b*", format!("*{}b*", "a".repeat(5_000)), format!("*{}b*", "a?".repeat(200))]
        {
            assert!(!is_match(&pattern, &text));
            assert!(is_match(&pattern, &format!("{text}b")));
        }
    }

    #[test]
    fn a_literal_start_has_no_wildcards() {
        let folder = Wildcard::with_literal_prefix("/a*/", "*");
        assert!(folder.matches(&Subject::new("/a*/x")) && !folder.matches(&Subject::new("/ab/x")));
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn agrees_with_a_plain_reference(pattern in r"[aé*? /\\]{0,7}", texts in prop::collection::vec(r"[aé* /\\\n]{0,7}", 40)) {
            for text in texts {
                prop_assert_eq!(is_match(&pattern, &text), reference(&pattern, &text), "{:?}", text);
            }
        }

        #[test]
        fn agrees_on_pieces_longer_than_a_word(piece in "[a?]{60,140}b", text in "a{50,150}b?a{0,5}") {
            let pattern = format!("*{piece}*");
            prop_assert_eq!(is_match(&pattern, &text), reference(&pattern, &text));
        }

        #[test]
        fn what_covers_a_pattern_matches_its_texts(wide in "[a*? ]{0,4}", narrow in "[a*? ]{0,4}", texts in prop::collection::vec("[ab ]{0,5}", 60)) {
            let covers = Wildcard::new(&wide).covers(&Wildcard::new(&narrow));
            prop_assert!(!covers || texts.iter().all(|text| !is_match(&narrow, text) || is_match(&wide, text)));
        }
    }
}
