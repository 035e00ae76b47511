//! Agents, commands and modes that are written as Markdown files in a config directory.

use std::path::{Path, PathBuf};

use super::readings::Readings;
use super::schema::{AGENT, COMMAND};
use super::{misspelt, normalize};
use crate::diagnostic::{Diagnostic, Result};
use crate::files::{self, MAX_DEPTH};
use crate::frontmatter::{self, Document};
use crate::tree::Node;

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

/// One config layer for each file. An unreadable file is reported and skipped. A wrong type is fatal, as in
/// OpenCode, except in a mode.
pub fn layers(
    directory: &Path,
    inputs: &mut Vec<PathBuf>,
    readings: &mut Readings,
    diagnostics: &mut Vec<Diagnostic>,
) -> Result<Vec<Node>> {
    let mut layers = Vec::new();
    for (folder, kind) in FOLDERS {
        let folder = directory.join(folder);
        let listing = files::list(&folder, if kind == Kind::Mode { 1 } else { MAX_DEPTH }, |_| false, diagnostics);
        inputs.extend(listing.folders.into_iter().chain([folder.clone()]));
        for file in listing.files.into_iter().filter(|file| files::has_extension(file, &["md"])) {
            inputs.push(file.clone());
            let document = files::read(&file, diagnostics).and_then(|source| {
                source.as_ref().inspect(|source| readings.read(source)).map(frontmatter::parse).transpose()
            });
            if let (Ok(Some(agent)), Kind::Agent | Kind::Mode) = (&document, kind) {
                diagnostics.extend(misspelt::in_agent(&agent.fields));
            }
            let name =
                file.strip_prefix(&folder).unwrap_or(&file).with_extension("").to_string_lossy().replace('\\', "/");
            match document.map(|document| document.map(|document| layer(kind, &name, document))) {
                Ok(None) => {}
                Ok(Some(Ok(layer))) => layers.push(layer),
                Ok(Some(Err(wrong_type))) if kind != Kind::Mode => return Err(wrong_type),
                Ok(Some(Err(skipped))) | Err(skipped) => {
                    readings.skipped(&skipped);
                    diagnostics.push(skipped);
                }
            }
        }
    }
    Ok(layers)
}

fn layer(kind: Kind, file_name: &str, Document { mut fields, body }: Document) -> Result<Node> {
    if kind == Kind::Command { COMMAND } else { AGENT }.check(&fields, "")?;
    let origin = fields.origin.clone();
    let name = fields.take("name").unwrap_or_else(|| Node::text(file_name, &origin));
    let section = if kind == Kind::Command {
        fields.set("template", Node::text(body, &origin));
        "command"
    } else {
        fields.set("name", name.clone());
        fields.set("prompt", Node::text(body, &origin));
        if kind == Kind::Mode {
            fields.set("mode", Node::text("primary", &origin));
        }
        normalize::agent(&mut fields);
        "agent"
    };
    Ok(Node::map([(section, Node::map([(name.as_str().unwrap_or(file_name), fields)], &origin))], &origin))
}
