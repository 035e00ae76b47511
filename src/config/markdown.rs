//! Reads the agents, commands and modes that are written as Markdown files in a config directory.

use std::path::Path;

use super::schema::{AGENT, COMMAND};
use super::{Config, agents, misspelt, normalize, version2};
use crate::diagnostic::Result;
use crate::document::frontmatter::{self, Document};
use crate::document::tree::Node;
use crate::files::{self, MAX_DEPTH};

#[derive(Clone, Copy, PartialEq)]
enum Kind {
    Command,
    Agent,
    Mode,
}

const FOLDERS: [(&str, Kind); 6] = [
    ("command", Kind::Command),
    ("commands", Kind::Command),
    ("agent", Kind::Agent),
    ("agents", Kind::Agent),
    ("mode", Kind::Mode),
    ("modes", Kind::Mode),
];

impl Config {
    /// Returns one config layer for each file. An unreadable file is reported and skipped, and its agent is blocked.
    pub(super) fn markdown_layers(&mut self, directory: &Path) -> Vec<Node> {
        let mut layers = Vec::new();
        for (folder, kind) in FOLDERS {
            let folder = directory.join(folder);
            let depth = if kind == Kind::Mode { 1 } else { MAX_DEPTH };
            let listing = files::list(&folder, depth, |_| false, &mut self.diagnostics);
            self.inputs.extend(listing.folders.into_iter().chain([folder.clone()]));
            for file in listing.files.into_iter().filter(|file| files::has_extension(file, &["md"])) {
                self.inputs.push(file.clone());
                let Some(source) = self.read(&file).transpose() else { continue };
                let name =
                    file.strip_prefix(&folder).unwrap_or(&file).with_extension("").to_string_lossy().replace('\\', "/");
                let read = source.clone().and_then(|source| {
                    self.file_usage.read(&source);
                    let document = frontmatter::parse(&source)?;
                    if kind != Kind::Command {
                        misspelt::check_agent(&document.fields)?;
                        agents::check_file(&source, &document)?;
                    }
                    layer(kind, &name, document)
                });
                match read {
                    Ok(layer) => layers.push(layer),
                    Err(skipped) => {
                        if kind != Kind::Command {
                            let names = [name].into_iter().chain(source.ok().and_then(|source| name_in(&source.text)));
                            self.unreadable_agents.extend(names.map(|name| (name, skipped.clone())));
                        }
                        self.file_usage.skipped(&skipped);
                        self.diagnostics.push(skipped);
                    }
                }
            }
        }
        layers
    }
}

/// Extracts the `name` from frontmatter that cannot be parsed.
fn name_in(text: &str) -> Option<String> {
    let name = text.lines().find_map(|line| line.strip_prefix("name:"))?;
    Some(name.trim().trim_matches(['"', '\'', '“', '”', '‘', '’']).into())
}

fn layer(kind: Kind, file_name: &str, Document { mut fields, body }: Document) -> Result<Node> {
    if kind == Kind::Command {
        version2::command(&mut fields)
    } else {
        version2::agent(&mut fields)
    }
    let shape = if kind == Kind::Command { COMMAND } else { AGENT };
    shape.check(&fields, "")?;
    let origin = fields.origin.clone();
    let name = fields.take("name").unwrap_or_else(|| Node::text(file_name, &origin));
    let body_key = if kind == Kind::Command { "template" } else { "prompt" };
    if !body.is_empty() || fields.get(body_key).is_none() {
        fields.set(body_key, Node::text(body, &origin));
    }
    let section = if kind == Kind::Command {
        "command"
    } else {
        fields.set("name", name.clone());
        if kind == Kind::Mode {
            fields.set("mode", Node::text("primary", &origin));
        }
        normalize::agent(&mut fields);
        "agent"
    };
    Ok(Node::map([(section, Node::map([(name.as_str().unwrap_or(file_name), fields)], &origin))], &origin))
}
