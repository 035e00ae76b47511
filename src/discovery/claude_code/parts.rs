//! Reads a plugin's Markdown files: commands, skills and agents. An unusable file is reported and skipped.

use std::path::{Path, PathBuf};

use serde_json::{Value as Json, json};

use super::reader::{Reader, text};
use super::rules;
use crate::diagnostic::Result;
use crate::document::frontmatter::{self, Document};
use crate::files::{self, MAX_DEPTH, path::real};
use crate::project::environment::Environment;

#[derive(Clone, Copy, PartialEq)]
pub enum Kind {
    Command,
    Skill,
    Agent,
}

pub fn read(
    kind: Kind,
    plugin: &str,
    paths: &[PathBuf],
    confined_to: Option<&Path>,
    environment: &Environment,
    reader: &mut Reader,
) -> Vec<Json> {
    let mut parts = Vec::new();
    for (file, stem) in paths.iter().flat_map(|path| find(kind, path, reader)).collect::<Vec<_>>() {
        if confined_to.is_some_and(|root| !real(&file).starts_with(root)) {
            let origin = crate::diagnostic::source::Origin::named(file.to_string_lossy());
            reader.unsupported(&origin, "a link that leads out of the plugin", "the file is left out");
            continue;
        }
        match read_file(kind, plugin, &file, &stem, environment, reader) {
            Ok(part) => parts.extend(part),
            Err(problem) => reader.warnings.push(problem),
        }
        reader.inputs.push(file);
    }
    parts
}

/// Each file, with the name that its path gives it.
fn find(kind: Kind, path: &Path, reader: &mut Reader) -> Vec<(PathBuf, String)> {
    reader.inputs.push(path.into());
    let Ok(metadata) = path.metadata() else { return Vec::new() };
    let (folder, found) = if metadata.is_file() {
        (path.parent().unwrap_or(path), vec![path.to_owned()])
    } else {
        let depth = if kind == Kind::Skill { 2 } else { MAX_DEPTH };
        let listing = files::list(path, depth, |name| name == "node_modules", &mut reader.warnings);
        reader.inputs.extend(listing.folders);
        (path, listing.files)
    };
    let name_of = |file: &Path| match kind {
        Kind::Skill => file.ends_with("SKILL.md").then(|| files::file_name(file.parent().unwrap_or(file))),
        _ => files::has_extension(file, &["md"]).then(|| {
            file.strip_prefix(folder).unwrap_or(file).with_extension("").to_string_lossy().replace(['/', '\\'], ":")
        }),
    };
    found.into_iter().filter_map(|file| name_of(&file).map(|name| (file, name))).collect()
}

fn read_file(
    kind: Kind,
    plugin: &str,
    file: &Path,
    stem: &str,
    environment: &Environment,
    reader: &mut Reader,
) -> Result<Option<Json>> {
    let Some(source) = files::read(file, &mut reader.warnings)? else { return Ok(None) };
    let Document { fields, body } = frontmatter::parse(&source)?;
    let own_name = text(&fields, "name").filter(|_| kind != Kind::Command).unwrap_or(stem);
    let name = format!("{plugin}:{}", own_name.strip_prefix(&format!("{plugin}:")).unwrap_or(own_name));
    if kind == Kind::Agent {
        rules::read_tool_lists(&name, &fields, environment, reader);
    } else if let Some(hooks) = fields.get("hooks") {
        let is_guard = hooks.get("PreToolUse").is_some();
        let outcome = if is_guard { "it is left out" } else { "they never run" };
        reader.unsupported(&hooks.origin, &format!("`hooks` in the frontmatter of {name}"), outcome);
        if is_guard {
            return Ok(None);
        }
    }
    if let Some(context) = fields.get("context") {
        reader.unsupported(&context.origin, &format!("`context` in {name}"), "it runs in the caller's session");
    }
    if let Some(model) = fields.get("model").filter(|model| model.as_str().is_some_and(|id| id != "inherit")) {
        reader.unsupported(&model.origin, &format!("`model` in {name}"), "it uses its caller's model");
    }
    let is_set = |key| fields.get(key).is_some_and(|flag| flag.is_true() || flag.as_str() == Some("true"));
    if kind == Kind::Skill && !is_set("disable-model-invocation") && body.lines().any(runs_shell) {
        reader.unsupported(
            &fields.origin,
            &format!("a shell command in {name}"),
            "it runs only when a person starts it",
        );
    }
    let first_line = body.lines().next().unwrap_or_default().trim_start_matches(['#', ' ']);
    Ok(Some(json!({
        "name": name,
        "pathName": format!("{plugin}:{stem}"),
        "description": text(&fields, "description").or((kind != Kind::Command).then_some(first_line)),
        "path": file.to_string_lossy(),
        "body": body,
        "isManual": is_set("disable-model-invocation"),
        "takesArguments": fields.get("argument-hint").is_some(),
        "steps": fields.get("maxTurns").and_then(|turns| turns.as_u64()),
    })))
}

/// A mention of the syntax inside a code span does not count.
fn runs_shell(line: &str) -> bool {
    line.starts_with("```!") || line.starts_with("!`") || line.contains(" !`")
}
