//! Parses an entry of the `plugin` list into a path on disk, or a package to install.

use std::path::{Path, PathBuf};

use nodejs_semver::{Range, Version};
use url::Url;

use crate::files;
use crate::files::path::canonical;
use crate::project::environment::Environment;

/// OpenCode installs its SDK into every config directory, so plugins there import it and its dependencies undeclared.
pub const SUPPLIED: [&str; 5] = ["@opencode-ai/plugin", "@opencode-ai/sdk", "@opencode", "zod", "effect"];

#[derive(Clone, Debug, PartialEq)]
pub enum Spec {
    Path(PathBuf),
    Package(Package),
}

#[derive(Clone, Debug, PartialEq)]
pub struct Package {
    /// What the installer is asked for. Never starts with a dash.
    pub request: String,
    /// A git address or tarball reveals its name only once it is installed.
    pub name: Option<String>,
    /// The version, range or tag, if the package comes from a registry under its own name.
    pub selector: Option<String>,
}

impl Spec {
    /// `base` is what a relative path starts from. The error says what is wrong with the text.
    pub fn parse(text: &str, base: &Path, environment: &Environment) -> Result<Self, &'static str> {
        let text = text.trim();
        let tarball = |path: &Path| {
            Self::Package(Package { request: format!("file:{}", path.display()), name: None, selector: None })
        };
        let path = if text.starts_with("file://") {
            Url::parse(text).ok().and_then(|url| url.to_file_path().ok()).ok_or("it is not the URL of a local file")?
        } else if let Some(path) = text.strip_prefix("file:") {
            environment.expand(base, path)
        } else if text.starts_with('.') || text.starts_with("~/") || Path::new(text).is_absolute() {
            environment.expand(base, text)
        } else {
            let mut package = Package::parse(text)?;
            // The installer runs in another folder, where a relative path would lead nowhere.
            if let Some(name) = &package.name
                && let Some(path) = package.request[name.len()..].strip_prefix("@file:")
                && !path.starts_with('/')
            {
                package.request = format!("{name}@file:{}", environment.expand(base, path).display());
            }
            return Ok(Self::Package(package));
        };
        Ok(if files::has_extension(&path, &["tgz", "gz", "tar"]) { tarball(&path) } else { Self::Path(path) })
    }

    /// Returns a key that is the same for all specs of one plugin, whatever their versions.
    pub fn identity(&self) -> String {
        match self {
            Self::Path(path) => file_url(&canonical(path).unwrap_or_else(|_| path.clone())),
            Self::Package(package) => package.name.as_deref().unwrap_or(package.address()).into(),
        }
    }
}

impl Package {
    pub fn on_demand(request: &'static str) -> Self {
        Self::parse(request).expect("it names a package")
    }

    fn parse(text: &str) -> Result<Self, &'static str> {
        if text.is_empty() || text.starts_with('-') || text.contains(char::is_control) {
            return Err("it is neither a path nor a package");
        }
        let (name, selector) = match text.char_indices().skip(1).find(|(_, c)| *c == '@') {
            Some((at, _)) => (&text[..at], &text[at + 1..]),
            None => (text, ""),
        };
        // `git@host:path` is an address, not the package `git`.
        if !is_package_name(name) || name == "git" && selector.contains(':') {
            let is_address = text.contains(':')
                || text.split('/').count() == 2 && !text.starts_with('@') && !text.contains(['\\', ' ']);
            if !text.contains(':') && files::has_extension(Path::new(text), &["ts", "mts", "cts", "mjs", "cjs"])
                || !is_address
            {
                return Err("it is not a package name, and a path must start with `./`");
            }
            return Ok(Self { request: text.into(), name: None, selector: None });
        }
        let selector = if selector.is_empty() { "latest" } else { selector };
        let from_registry = !selector.contains([':', '/', '\\']) && !selector.starts_with('.');
        Ok(Self {
            request: format!("{name}@{selector}"),
            name: Some(name.into()),
            selector: from_registry.then(|| selector.into()),
        })
    }

    /// The request without its branch or commit.
    fn address(&self) -> &str {
        self.request.split('#').next().unwrap_or_default()
    }

    /// The name, or the last part of the address.
    pub fn short_name(&self) -> &str {
        let last_segment =
            || self.address().split('?').next().unwrap_or_default().rsplit(['/', '\\', ':']).next().unwrap_or_default();
        self.name.as_deref().unwrap_or_else(|| last_segment().trim_end_matches(".git"))
    }

    /// Whether installing again could give a newer version.
    pub fn is_unpinned(&self) -> bool {
        self.selector
            .as_deref()
            .is_none_or(|selector| selector.split('.').count() < 3 || Version::parse(selector).is_err())
    }

    /// The package's folder under `packages/`. A registry package uses the same folder as in OpenCode, so the two share
    /// installs.
    pub fn cache_folder(&self) -> PathBuf {
        let sanitize = |text: &str, keep: fn(char) -> bool| text.replace(|c| !keep(c), "_");
        match self.selector {
            Some(_) if cfg!(windows) => sanitize(&self.request, |c| !"<>:\"|?*".contains(c)).into(),
            Some(_) => self.request.clone().into(),
            // An address may hold credentials, `..`, or characters that Windows refuses.
            None => format!(
                "{:.40}-{}",
                sanitize(self.short_name(), |c| c.is_ascii_alphanumeric() || c == '-'),
                files::short_hash(&self.request)
            )
            .into(),
        }
    }
}

/// `None` if `range` is not a version range, as with a tag or an address.
pub fn satisfies(version: &str, range: &str) -> Option<bool> {
    let range = Range::parse(range).ok().filter(|_| !range.contains([':', '/']))?;
    Some(Version::parse(version).is_ok_and(|version| range.satisfies(&version)))
}

pub fn is_package_name(name: &str) -> bool {
    let is_part = |part: &str| {
        !part.is_empty()
            && !part.starts_with('.')
            && part.chars().all(|c| c.is_ascii_alphanumeric() || "-._~".contains(c))
    };
    match name.strip_prefix('@') {
        Some(scoped) => scoped.split_once('/').is_some_and(|(scope, name)| is_part(scope) && is_part(name)),
        None => is_part(name),
    }
}

pub fn file_url(path: &Path) -> String {
    Url::from_file_path(path).map_or_else(|()| path.to_string_lossy().into(), Into::into)
}

#[cfg(test)]
mod tests {
    use std::path::Component;

    use proptest::prelude::*;

    use super::*;

    #[test]
    fn parses_names_versions_and_addresses() {
        for (text, name, short_name, is_unpinned) in [
            ("demo", Some("demo"), "demo", true),
            ("@team/guard@1.2.3", Some("@team/guard"), "@team/guard", false),
            ("demo@^1.2.3", Some("demo"), "demo", true),
            ("demo@1.2.x", Some("demo"), "demo", true),
            ("alias@npm:@team/guard@1", Some("alias"), "alias", true),
            ("git@example.com:team/guard.git#v1", None, "guard", true),
            ("git+https://user:token@example.com/team/guard.git", None, "guard", true),
            ("team/guard", None, "guard", true),
        ] {
            let package = Package::parse(text).unwrap();
            assert_eq!(
                (package.name.as_deref(), package.short_name(), package.is_unpinned()),
                (name, short_name, is_unpinned),
                "{text}"
            );
        }
    }

    #[test]
    fn rejects_invalid_package_specs() {
        for text in ["", "--registry=x", "@team", "@../x", "a/../../b", "plugins/guard.ts", "a\nb", "my plugin"] {
            assert!(Package::parse(text).is_err(), "{text}");
        }
    }

    #[test]
    fn tags_and_addresses_are_not_ranges() {
        assert_eq!(
            ["^1", "2", "latest", "file:../1"].map(|range| satisfies("1.2.0", range)),
            [Some(true), Some(false), None, None]
        );
    }

    proptest! {
        #![proptest_config(crate::seeded())]

        #[test]
        fn no_spec_leaves_the_cache_or_becomes_a_flag(text in "(a|@|/|\\.\\.|\\.|-|:|\\\\|#| |é|git|1){0,12}") {
            if let Ok(package) = Package::parse(&text) {
                prop_assert!(!package.request.starts_with('-'));
                let folder = package.cache_folder();
                prop_assert!(folder.components().all(|part| matches!(part, Component::Normal(_))), "{folder:?}");
                prop_assert!((1..=2).contains(&folder.components().count()));
            }
        }
    }
}
