//! Reads npm's settings without running npm, mainly to learn which registries packages come from.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use crate::files;
use crate::files::path::canonical;
use crate::project::environment::Environment;

const PUBLIC_REGISTRY: &str = "https://registry.npmjs.org";

const PATH_SETTINGS: [&str; 3] = ["cafile", "certfile", "keyfile"];

type Values = BTreeMap<String, String>;

pub struct Settings {
    /// The text of the global, the user's and the project's file, weakest first.
    pub files: [String; 3],
    values: Values,
    /// A hash of the registries in use. It is `None` if they are those of `~/.npmrc`, which all of this user's projects
    /// share.
    pub registries: Option<String>,
}

impl Settings {
    pub fn read(environment: &Environment, project: Option<&Path>) -> Self {
        let text = |path: Option<&Path>| {
            let bytes = path.and_then(|path| files::read_bytes(1, path).ok());
            String::from_utf8_lossy(&bytes.unwrap_or_default()).into_owned()
        };
        let home_npmrc = environment.home.join(".npmrc");
        let project_folder = project.and_then(Path::parent).unwrap_or(&environment.directory);
        let project = with_absolute_paths(&text(project), project_folder, environment);
        let mut overrides = parse(&project, environment);
        overrides.extend(from_variables(environment));
        let path_setting =
            |values: &Values, key| values.get(key).map(|path| environment.expand(&environment.directory, path));

        let user = text(path_setting(&overrides, "userconfig").as_deref().or(Some(&home_npmrc)));
        let mut values = parse(&user, environment);
        values.extend(overrides);
        let prefix = || path_setting(&values, "prefix").or_else(|| default_prefix(environment));
        let global =
            text(path_setting(&values, "globalconfig").or_else(|| Some(prefix()?.join("etc/npmrc"))).as_deref());
        let values: Values = parse(&global, environment).into_iter().chain(values).collect();

        let (used, default_registries) =
            (registries(&values), registries(&parse(&text(Some(&home_npmrc)), environment)));
        let registries = (used != default_registries).then(|| files::short_hash(format!("{used:?}")));
        Self { files: [global, user, project], values, registries }
    }

    /// Bun takes registries from this file too.
    pub fn with_bunfig(mut self, bunfig: &Path) -> Self {
        if let Ok(text) = fs::read(bunfig) {
            self.registries = Some(files::short_hash([self.registries.unwrap_or_default().as_bytes(), &text].concat()));
        }
        self
    }

    pub fn has(&self, key: &str) -> bool {
        self.values.contains_key(key)
    }
}

/// The installer runs in a staging folder, on a copy of the project's file, where a relative path would name nothing.
fn with_absolute_paths(text: &str, folder: &Path, environment: &Environment) -> String {
    let rewrite = |line: &str| {
        let (key, value) = parse(line, environment).pop_first()?;
        // A registry's own settings look like `//host/:certfile`.
        let is_path = PATH_SETTINGS.contains(&key.rsplit(':').next()?);
        if !is_path || matches!(value.as_str(), "" | "null") || Path::new(&value).is_absolute() {
            return None;
        }
        // npm reads a value in double quotes as JSON, so any character of a folder's name survives.
        let path = serde_json::to_string(&environment.expand(folder, &value)).ok()?;
        Some(format!("{key}={path}\n"))
    };
    text.split_inclusive('\n').map(|line| rewrite(line).unwrap_or_else(|| line.into())).collect()
}

fn registries(values: &Values) -> Values {
    let named = values.iter().filter(|(key, _)| *key == "registry" || key.ends_with(":registry"));
    let named = named.map(|(key, address)| (key.clone(), address.trim_end_matches('/').into()));
    [("registry".into(), PUBLIC_REGISTRY.into())].into_iter().chain(named).collect()
}

fn from_variables(environment: &Environment) -> Values {
    // Sorted, so that of two spellings the same one always wins.
    let sorted: BTreeMap<_, _> = environment.env.iter().filter(|(_, value)| !value.is_empty()).collect();
    let npm = sorted.into_iter().filter_map(|(name, value)| Some((key_of(name)?, value.clone())));
    npm.chain(environment.var("BUN_CONFIG_REGISTRY").map(|address| ("bun:registry".into(), address.into()))).collect()
}

/// The setting that a variable holds, if it holds one.
pub fn key_of(variable: &str) -> Option<String> {
    Some(variable.to_lowercase().strip_prefix("npm_config_")?.replace('_', "-"))
}

fn parse(text: &str, environment: &Environment) -> Values {
    let unquoted = |text: &str| {
        let text = text.trim();
        // Outside quotes, a comment may follow the value.
        let text = if text.starts_with(['"', '\'']) { text } else { text.split(['#', ';']).next().unwrap_or(text) };
        expand_variables(text.trim_end().trim_matches(['"', '\'']), environment)
    };
    let lines = text.trim_start_matches('\u{feff}').lines().filter(|line| !line.trim_start().starts_with(['#', ';']));
    lines.filter_map(|line| line.split_once('=')).map(|(key, value)| (unquoted(key), unquoted(value))).collect()
}

fn expand_variables(text: &str, environment: &Environment) -> String {
    match text.split_once("${").and_then(|(before, rest)| Some((before, rest.split_once('}')?))) {
        Some((before, (name, after))) => [
            before,
            environment.var(name.trim_end_matches('?')).unwrap_or_default(),
            &expand_variables(after, environment),
        ]
        .concat(),
        None => text.into(),
    }
}

/// Where npm puts global packages, unless it is told otherwise.
fn default_prefix(environment: &Environment) -> Option<PathBuf> {
    if cfg!(windows) {
        return Some(environment.path_var("APPDATA")?.join("npm"));
    }
    environment.path_var("PREFIX").or_else(|| {
        let node =
            std::env::split_paths(environment.var("PATH")?).find_map(|folder| canonical(folder.join("node")).ok())?;
        Some(node.parent()?.parent()?.into())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[cfg(unix)]
    #[test]
    fn relative_certificate_paths_are_resolved_from_the_project() {
        let environment = Environment { home: "/home".into(), ..Environment::default() };
        for (line, expected) in [
            ("cafile=ca.pem", "cafile=\"/a #1/ca.pem\"\n"),
            ("cafile = \"./certs/ca.pem\"\r\nfund=false", "cafile=\"/a #1/certs/ca.pem\"\nfund=false"),
            ("cafile=ca.pem ; the company's", "cafile=\"/a #1/ca.pem\"\n"),
            ("\u{feff}cafile=ca.pem", "cafile=\"/a #1/ca.pem\"\n"),
            ("//host/:keyfile=~/key.pem", "//host/:keyfile=\"/home/key.pem\"\n"),
            ("cafile=/etc/ca.pem", "cafile=/etc/ca.pem"),
            ("; cafile=ca.pem", "; cafile=ca.pem"),
            ("cafile=", "cafile="),
        ] {
            assert_eq!(with_absolute_paths(line, Path::new("/a #1"), &environment), expected, "{line}");
        }
    }

    #[test]
    fn only_other_registries_than_the_users_own_are_named() {
        let home = tempfile::tempdir().unwrap();
        fs::write(home.path().join(".npmrc"), "registry=https://own/\n").unwrap();
        fs::write(home.path().join("other"), "registry=https://other/\n").unwrap();
        let named = |project: &str, (variable, value): (&str, &str)| {
            let environment = Environment {
                home: home.path().into(),
                env: [(variable.into(), value.into())].into(),
                ..Environment::default()
            };
            fs::write(home.path().join("project"), project).unwrap();
            Settings::read(&environment, Some(&home.path().join("project"))).registries
        };
        let other = named("registry=https://other", ("", ""));
        assert!(other.is_some());
        for (project, variable, expected) in [
            ("fund=false\n; registry=https://other", ("", ""), &None),
            ("registry = \"https://own\"", ("", ""), &None),
            ("registry=https://other", ("npm_config_registry", "https://own"), &None),
            ("registry=https://${HOST}", ("HOST", "other"), &other),
            ("", ("NPM_CONFIG_REGISTRY", "https://other/"), &other),
            ("", ("npm_config_userconfig", "~/other"), &other),
        ] {
            assert_eq!(&named(project, variable), expected, "{project} {variable:?}");
        }
        assert!(![None, other].contains(&named("@team:registry=https://other", ("", ""))));
    }
}
