//! Reads one plugin folder, in Claude Code's layout or in that of Agent Plugins 1.0.

use std::path::{Path, PathBuf};

use serde_json::{Map, Value as Json, json};

use super::parts::{self, Kind};
use super::reader::{Reader, one_or_many, text};
use super::settings::Settings;
use super::{config_dir, hooks};
use crate::diagnostic::Diagnostic;
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Origin;
use crate::discovery::Plugin;
use crate::document::tree::Node;
use crate::files::{self, path::absolute, path::real};
use crate::project::environment::Environment;

/// Each is a key of the manifest, and the path that Claude Code looks at without it.
const UNSUPPORTED_PARTS: [(&str, &str); 5] = [
    ("lspServers", ".lsp.json"),
    ("monitors", "monitors"),
    ("outputStyles", "output-styles"),
    ("settings", "settings.json"),
    ("workflows", "workflows"),
];

pub struct Package {
    pub root: PathBuf,
    /// `name@marketplace`, if Claude Code installed it.
    id: Option<String>,
    origin: Origin,
}

impl Package {
    pub fn listed(root: PathBuf) -> Self {
        Self { root, id: None, origin: Origin::named("the option `claudeCode`") }
    }

    pub fn installed(id: &str, path: &Node, environment: &Environment) -> Self {
        let root = environment.expand(&config_dir(environment).join("plugins"), path.as_str().unwrap_or(id));
        Self { root, id: Some(id.into()), origin: path.origin.clone() }
    }

    pub fn duplicate_warning(&self, name: &str) -> Diagnostic {
        let message = format!("{} is left out, because an earlier plugin is also named {name}", self.root.display());
        Diagnostic::warning(Code::ConfigKey, message).at(&self.origin).help("Disable or rename one of them.")
    }

    pub fn read(&self, environment: &Environment, settings: &Settings, reader: &mut Reader) -> Plugin {
        if !self.root.is_dir() {
            let fault = Diagnostic::error(Code::PluginNotFound, format!("{} is not a folder", self.root.display()));
            reader.fail(fault.at(&self.origin).help("Correct the path, or install the plugin again."));
            reader.guarded.push("chat.message");
        }
        let (file, manifest, is_portable) = self.manifest(reader);
        let fallback = self.id.as_ref().and_then(|id| id.split('@').next()).map(String::from);
        let name = text(&manifest, "name").map(String::from).or(fallback);
        let name = name.unwrap_or_else(|| files::file_name(&self.root));
        let id = self.id.clone().unwrap_or_else(|| format!("{name}@inline"));
        let data_name = id.replace(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_', "-");
        let mut definition = json!({
            "name": name,
            "root": self.root.to_string_lossy(),
            "data": config_dir(environment).join("plugins/data").join(data_name).to_string_lossy(),
            "isPortable": is_portable,
            "env": settings.env(),
            "options": options(&manifest, settings.options_of(&id)),
        });
        let mut skill_paths = vec![self.root.join("skills")];
        if is_portable {
            definition["servers"] = self.servers("mcp.json", None, reader).into();
        } else {
            skill_paths.extend(self.paths(manifest.get("skills"), reader));
            definition["servers"] = self.servers(".mcp.json", manifest.get("mcpServers"), reader).into();
            if settings.runs_hooks() {
                definition["hooks"] = self.hooks(&manifest, reader).into();
            }
            for (key, kind) in [("commands", Kind::Command), ("agents", Kind::Agent)] {
                let named = manifest.get(key).map(|node| self.paths(Some(node), reader));
                let paths = named.unwrap_or_else(|| vec![self.root.join(key)]);
                definition[key] = parts::read(kind, &name, &paths, None, environment, reader).into();
            }
            self.report_unsupported(&manifest, reader);
        }
        let confined_to = is_portable.then(|| real(&self.root));
        definition["skills"] =
            parts::read(Kind::Skill, &name, &skill_paths, confined_to.as_deref(), environment, reader).into();
        let mut plugin = reader.declare(name, &file, definition);
        plugin.version = text(&manifest, "version").map(Into::into);
        plugin
    }

    /// Returns the manifest's path, its content, and whether it is in the Agent Plugins format. The file is optional.
    fn manifest(&self, reader: &mut Reader) -> (PathBuf, Node, bool) {
        let own = self.root.join(".claude-plugin/plugin.json");
        if let Some(manifest) = reader.read_guard_json(&own) {
            return (own, manifest, false);
        }
        let portable = self.root.join("plugin.json");
        match reader.read_optional_json(&portable).filter(|manifest| manifest.get("$schema").is_some()) {
            Some(manifest) => (portable, manifest, true),
            None => (own, Node::map([], &self.origin), false),
        }
    }

    /// The paths that a key of the manifest gives. None may lead out of the plugin.
    fn paths(&self, listed: Option<&Node>, reader: &mut Reader) -> Vec<PathBuf> {
        let mut paths = Vec::new();
        for node in one_or_many(listed) {
            match node.as_str().map(|path| self.inside(path, node)) {
                Some(Ok(path)) => paths.push(path),
                Some(Err(problem)) => reader.warnings.push(problem),
                None => reader.unsupported(&node.origin, "an entry that is no path", "it is left out"),
            }
        }
        paths
    }

    fn inside(&self, written: &str, node: &Node) -> Result<PathBuf, Diagnostic> {
        let path = absolute(&self.root, written);
        let cause = match path.exists() {
            true if real(&path).starts_with(real(&self.root)) => return Ok(path),
            true => "leads out of the plugin",
            false => "does not exist",
        };
        let problem = Diagnostic::error(Code::PluginNotFound, format!("the path {written} {cause}"));
        Err(problem.at(&node.origin).help("Give a path inside the plugin's folder, starting with `./`."))
    }

    fn hooks(&self, manifest: &Node, reader: &mut Reader) -> Vec<Json> {
        let mut paths = vec![self.root.join("hooks/hooks.json")];
        let mut handlers = Vec::new();
        for node in one_or_many(manifest.get("hooks")) {
            match node.as_str().map(|path| self.inside(path, node)) {
                Some(Ok(path)) if paths.contains(&path) => {}
                Some(Ok(path)) => paths.push(path),
                Some(Err(fault)) => reader.fail(fault),
                None => handlers.extend(hooks::read(node.get("hooks").unwrap_or(node), reader)),
            }
        }
        for path in paths {
            let Some(file) = reader.read_guard_json(&path) else { continue };
            hooks::misplaced_hooks(&file).into_iter().for_each(|fault| reader.fail(fault));
            handlers.extend(file.get("hooks").map(|node| hooks::read(node, reader)).unwrap_or_default());
            if let Some(modules) = file.get("modules") {
                reader.unsupported(&modules.origin, "a module of function hooks", "the plugin does not load");
                let fault = Diagnostic::error(Code::Unsupported, "its function hooks, which may be guards, cannot run");
                reader.fail(fault.at(&modules.origin).help("Disable the plugin."));
            }
        }
        handlers
    }

    fn servers(&self, default_file: &str, listed: Option<&Node>, reader: &mut Reader) -> Map<String, Json> {
        let mut tables = Vec::from_iter(reader.read_optional_json(&self.root.join(default_file)));
        for node in one_or_many(listed) {
            if node.as_map().is_some() {
                tables.push(node.clone());
            } else {
                let paths = self.paths(Some(node), reader);
                tables.extend(paths.iter().filter_map(|path| reader.read_optional_json(path)));
            }
        }
        let mut servers = Map::new();
        let entries = tables.iter().flat_map(|table| table.get("mcpServers").unwrap_or(table).entries());
        for (name, server) in entries.filter(|(_, server)| server.as_map().is_some()) {
            match unsupported_in_server(server) {
                Some(what) => {
                    reader.unsupported(&server.origin, &format!("{what} of the MCP server {name}"), "it is left out")
                }
                None => _ = servers.insert(name.into(), json!(server)),
            }
        }
        servers
    }

    fn report_unsupported(&self, manifest: &Node, reader: &mut Reader) {
        for (key, default_path) in UNSUPPORTED_PARTS {
            let path = self.root.join(default_path);
            let on_disk = || path.exists().then(|| Origin::named(path.to_string_lossy()));
            if let Some(origin) = manifest.get(key).map(|node| node.origin.clone()).or_else(on_disk) {
                reader.unsupported(&origin, &format!("a plugin's `{key}`"), "that part is left out");
            }
        }
        if let Some(node) = manifest.get("dependencies").filter(|node| !node.items().is_empty()) {
            reader.unsupported(&node.origin, "a plugin's `dependencies`", "each has to be enabled by itself");
        }
    }
}

fn unsupported_in_server(server: &Node) -> Option<&'static str> {
    let leaves_plugin = |key| text(server, key).is_some_and(|path| Path::new(path).iter().any(|part| part == ".."));
    if leaves_plugin("command") || leaves_plugin("cwd") {
        return Some("the `..` in a path");
    }
    if server.get("headersHelper").is_some() {
        return Some("the `headersHelper`");
    }
    let required = match text(server, "type") {
        None | Some("stdio") => text(server, "command").or_else(|| text(server, "url")),
        Some("http" | "streamable-http" | "sse") => text(server, "url"),
        Some(_) => None,
    };
    required.is_none().then_some("the transport")
}

/// Returns the defaults of `userConfig`, overridden by what the user has set.
fn options(manifest: &Node, configured: Option<&Node>) -> Map<String, Json> {
    let declared = manifest.get("userConfig").into_iter().flat_map(Node::entries);
    let defaults = declared.filter_map(|(key, option)| Some((key, option.get("default")?)));
    let values = defaults.chain(configured.into_iter().flat_map(Node::entries));
    values.map(|(key, value)| (key.into(), json!(value))).collect()
}
