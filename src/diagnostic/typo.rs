//! Finds the known name that a misspelt one probably means.

/// The known name that `written` is, or is probably meant to be. Both are passed through `normalize` first.
pub fn closest<'a>(
    written: &str,
    known: impl IntoIterator<Item = &'a str>,
    normalize: impl Fn(&str) -> String,
) -> Option<&'a str> {
    let written = normalize(written);
    let distances = known.into_iter().map(|name| (strsim::osa_distance(&written, &normalize(name)), name));
    distances.min().filter(|(distance, _)| *distance <= (written.len() / 4).min(2)).map(|(_, name)| name)
}
