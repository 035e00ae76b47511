//! Recognizes OpenCode 2's plugins and selectors without running any code.

use std::path::Path;

use serde::Serialize;
use ts_rs::TS;

use super::entry;
use super::imports::ImportGraph;
use super::resolver::Resolver;
use crate::files;

/// Which plugin API to load from a module that may export both: version 1's ("first") or version 2's ("second").
#[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, TS)]
#[serde(rename_all = "kebab-case")]
pub enum Versions {
    /// Found as version 1 finds plugins, so version 1 is preferred.
    #[default]
    FirstOrSecond,
    /// Listed in the `plugins` config key, which is version 2's.
    Second,
    /// Listed in the `plugins` config key, and also found as version 1 finds plugins.
    SecondOrFirst,
    OnlyFirst,
    OnlySecond,
}

impl Versions {
    pub fn is_listed_as_version2(self) -> bool {
        matches!(self, Self::Second | Self::SecondOrFirst)
    }

    pub fn may_be_version1(self) -> bool {
        !matches!(self, Self::Second | Self::OnlySecond)
    }
}

/// Whether a subfolder's code looks like a version 2 plugin. Importing it to find out could have side effects.
pub fn is_plugin_folder(folder: &Path) -> bool {
    let resolver = Resolver::new(false);
    let text = |file: &Path| files::read_code(file).ok().flatten();
    let manifest = files::read_json(&folder.join("package.json")).unwrap_or_default();
    let entry = entry::find(folder, &manifest, &resolver).ok();
    let Some(entry) = entry.filter(|entry| text(entry).is_some_and(|source| source.text.contains("default"))) else {
        return false;
    };
    ImportGraph::scan([&*entry], &resolver).files().filter_map(|file| text(file)).any(|source| {
        let words = || source.text.split(|c: char| !c.is_alphanumeric());
        words().any(|word| word == "id") && words().any(|word| word == "setup" || word == "effect")
    })
}

/// Whether a removal such as `-name`, `-scope.*` or `-*` matches `id`. `selector` comes without the minus.
pub fn selects(selector: &str, id: &str) -> bool {
    selector.strip_suffix('*').map_or(selector == id, |start| id.starts_with(start))
}
