//! Finds and reads skill files, and indexes the skills by name. A file that cannot be used is reported and skipped.

pub mod markup;
mod roots;

use std::collections::{BTreeMap, HashMap};
use std::hash::{DefaultHasher, Hash, Hasher};
use std::path::{Path, PathBuf};

pub use roots::{Root, configured, conventional, find, roots};
use serde::Serialize;
use ts_rs::TS;

use crate::diagnostic::code::Code;
use crate::diagnostic::source::Origin;
use crate::diagnostic::typo;
use crate::diagnostic::{Diagnostic, Result, Severity};
use crate::document::frontmatter;
use crate::document::tree::{Node, Value};
use crate::files;
use crate::process::parallel;

#[derive(Clone, Debug, Serialize, TS)]
#[ts(optional_fields)]
pub struct Skill {
    pub name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub description: Option<String>,
    /// The path at which it was found. Links are not resolved.
    pub location: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub license: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub compatibility: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    #[ts(optional, type = "Record<string, unknown>")]
    pub metadata: Option<Node>,
    /// What OpenCode 2 knows it by: the name of its folder, or of its flat file.
    #[serde(skip)]
    id: String,
    /// The name in its file, if a later skill has taken that name and this one goes by its id.
    #[serde(skip)]
    original_name: Option<String>,
    #[serde(skip)]
    is_flat: bool,
    /// Only people can run it, as a command. It is hidden from models.
    #[serde(skip)]
    pub is_manual: bool,
    /// Whether a model is told of it.
    #[serde(skip)]
    pub is_listed: bool,
    #[serde(skip)]
    pub body: String,
    /// Where its name is written.
    #[serde(skip)]
    origin: Origin,
}

impl Skill {
    fn read(path: &Path, warnings: &mut Vec<Diagnostic>) -> Result<Option<Self>> {
        let Some(source) = files::read(path, warnings)? else { return Ok(None) };
        let frontmatter::Document { mut fields, body } = frontmatter::parse(&source)?;
        let invalid = |cause: &str, node: &Node| Diagnostic::error(Code::SkillInvalid, cause).at(&node.origin);
        let required_text = |key: &str| match fields.get(key) {
            None => Ok(None),
            Some(Node { value: Value::Text(text), origin }) => Ok(Some((text.clone(), origin.clone()))),
            Some(node) => Err(invalid(&format!("its `{key}` is not text"), node).help("Write the value in quotes.")),
        };
        let is_flat = roots::is_flat(path);
        let id = files::file_name(&if is_flat { path.with_extension("") } else { path.with_file_name("") });
        let written_name = required_text("name")?;
        let description = required_text("description")?;
        let (name, origin) = match (written_name, &description) {
            (Some(written), _) => written,
            // OpenCode 1 skips a skill without a name, and OpenCode 2 names it by its id. An empty one serves neither.
            (None, Some((_, origin))) if !body.trim().is_empty() => (id.clone(), origin.clone()),
            // Such a file is a README or a note.
            (None, _) if is_flat => return Ok(None),
            (None, _) => {
                let help = "Open the file with `---`, `name: ...`, `description: ...` and `---`, each on its own line.";
                return Err(invalid("it has no `name`", &fields).help(help));
            }
        };
        let description = description.map(|(text, _)| text);
        let is_manual = fields.entries().any(|(key, value)| disables_model_invocation(key, value));
        let autoinvoke = fields.get("metadata").and_then(|metadata| metadata.get("opencode/autoinvoke"));
        let is_listed = !is_manual && autoinvoke.is_none_or(is_on);
        if description.is_none() && is_listed {
            let warning = Diagnostic::warning(
                Code::SkillUndescribed,
                format!("the skill \"{name}\" has no description, so no model is told of it"),
            );
            warnings.push(warning.at(&origin).help("Add `description: ...` to its frontmatter."));
        }
        let text = |key| match &fields.get(key)?.value {
            Value::Text(text) => Some(text.clone()),
            Value::Null => None,
            other => serde_json::to_string(other).ok(),
        };
        let license = text("license");
        let compatibility = text("compatibility");
        let metadata = fields.take("metadata").filter(|node| node.as_map().is_some());
        Ok(Some(Self {
            name,
            description,
            location: source.name.clone(),
            license,
            compatibility,
            metadata,
            id,
            original_name: None,
            is_flat,
            is_manual,
            is_listed,
            body,
            origin,
        }))
    }

    pub fn folder(&self) -> &Path {
        Path::new(&self.location).parent().unwrap_or(Path::new(""))
    }
}

#[derive(Debug, Default)]
pub struct Catalog {
    pub skills: BTreeMap<String, Skill>,
    /// Every root, folder and file, found or not. A change to one may change the skills.
    pub inputs: Vec<PathBuf>,
}

impl Catalog {
    /// Reads all skills. If a file has broken since `previous`, its last working version is kept.
    pub fn scan(roots: &[Root], previous: Option<&Self>, warnings: &mut Vec<Diagnostic>) -> Self {
        let listing = find(roots, warnings);
        let read = parallel::map(&listing.files, parallel::threads_for(listing.files.len()), |path| {
            let mut warnings = Vec::new();
            let skill = Skill::read(path, &mut warnings).unwrap_or_else(|error| {
                let working = previous
                    .and_then(|previous| previous.skills.values().find(|skill| path.as_os_str() == &*skill.location));
                let outcome = if working.is_some() { "keeps its working version" } else { "is skipped" };
                let message = format!("the skill {outcome}: {}", error.message);
                warnings.push(Diagnostic { severity: Severity::Warning, message, ..error });
                working.cloned()
            });
            (skill, warnings)
        });
        let skills = index_by_name(read, warnings);
        let inputs = roots.iter().map(|root| root.path.clone()).chain(listing.folders).chain(listing.files).collect();
        Self { skills, inputs }
    }

    /// Adds the skills of version 2 plugins. As in OpenCode, a file outranks them.
    pub fn add(&mut self, given: Option<&Node>) {
        for (name, node) in given.into_iter().flat_map(Node::entries) {
            let text = |key| node.get(key).and_then(Node::as_str).map(String::from);
            let is_listed = node.get("autoinvoke").is_none_or(Node::is_true);
            self.skills.entry(name.into()).or_insert_with(|| Skill {
                name: name.into(),
                description: text("description"),
                location: text("path").unwrap_or_default(),
                license: None,
                compatibility: None,
                metadata: Default::default(),
                id: name.into(),
                original_name: None,
                is_flat: false,
                is_manual: false,
                is_listed,
                body: text("content").unwrap_or_default(),
                origin: node.origin.clone(),
            });
        }
    }

    /// Finds a skill by its name or, failing that, by its id.
    pub fn find(&self, name_or_id: &str) -> Option<&Skill> {
        self.skills.get(name_or_id).or_else(|| self.skills.values().find(|skill| skill.id == name_or_id))
    }

    /// Maps each skill's name to the other name that a rule may use: its id, or its original name.
    pub fn version2_ids(&self) -> HashMap<String, String> {
        let other_name = |skill: &Skill| skill.original_name.as_ref().unwrap_or(&skill.id).clone();
        let ids = self.skills.values().map(|skill| (skill.name.clone(), other_name(skill)));
        ids.filter(|(name, id)| name != id && !id.is_empty()).collect()
    }

    /// Changes when any skill does.
    pub fn revision(&self) -> String {
        let mut hasher = DefaultHasher::new();
        self.skills.values().for_each(|skill| (&skill.location, &skill.origin.source.text).hash(&mut hasher));
        format!("{:016x}", hasher.finish())
    }
}

/// Whether this is `disable-model-invocation`, or a misspelling of it, with any value that is not false.
fn disables_model_invocation(key: &str, value: &Node) -> bool {
    let letters = |text: &str| text.to_lowercase().replace(['-', '_', ' '], "");
    is_on(value) && typo::closest(key, ["disable-model-invocation"], letters).is_some()
}

fn is_on(switch: &Node) -> bool {
    match &switch.value {
        Value::Bool(is_on) => *is_on,
        Value::Text(text) => !["", "false", "no", "off", "0"].contains(&text.trim().to_lowercase().as_str()),
        Value::Null => false,
        _ => switch.as_u64() != Some(0),
    }
}

/// Of two skills with one name, the later gets the name, as in OpenCode 1. OpenCode 2 tells skills apart by their ids,
/// so the earlier one stays under its id if that is free.
fn index_by_name(
    read: Vec<(Option<Skill>, Vec<Diagnostic>)>,
    warnings: &mut Vec<Diagnostic>,
) -> BTreeMap<String, Skill> {
    let mut skills = BTreeMap::<String, Skill>::new();
    let mut displaced = Vec::new();
    for (skill, own_warnings) in read {
        warnings.extend(own_warnings);
        let Some(skill) = skill else { continue };
        // People link or copy one skill into the folders of several agents, which needs no warning.
        let differs = |earlier: &Skill| (&earlier.description, &earlier.body) != (&skill.description, &skill.body);
        match skills.remove(&skill.name).filter(differs) {
            Some(earlier) if earlier.id == skill.id => warnings.push(duplicate_warning(&earlier, &skill)),
            earlier => displaced.extend(earlier),
        }
        skills.insert(skill.name.clone(), skill);
    }
    for skill in displaced.into_iter().rev() {
        if skill.id.is_empty() || skills.values().any(|other| other.name == skill.id || other.id == skill.id) {
            warnings.push(duplicate_warning(&skill, &skills[&skill.name]));
        } else {
            skills.insert(skill.id.clone(), Skill { name: skill.id.clone(), original_name: Some(skill.name), ..skill });
        }
    }
    skills
}

fn duplicate_warning(earlier: &Skill, later: &Skill) -> Diagnostic {
    let message = format!("the skill \"{}\" is replaced by the one in {}", earlier.name, later.location);
    Diagnostic::warning(Code::SkillDuplicate, message).at(&earlier.origin).help("Rename or remove one of them.")
}
