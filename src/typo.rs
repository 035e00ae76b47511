//! Tells a misspelling of a known name from a name of the user's own.

/// The known name that `written` is, or is probably meant to be. Both are compared as `letters` gives them.
pub fn closest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
    letters: impl Fn(&str) -> String,
) -> Option<&'a str> {
    let written = letters(written);
    let distances = known.into_iter().map(|name| (strsim::osa_distance(&written, &letters(name)), name));
    distances.min().filter(|(distance, _)| *distance <= (written.len() / 4).min(2)).map(|(_, name)| name)
}
