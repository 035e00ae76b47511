//! Formats skills for a model, in OpenCode's markup. Names, descriptions and paths are escaped.

use serde::Serialize;
use ts_rs::TS;
use walkdir::WalkDir;

use super::Skill;

const MAX_LISTED_FILES: usize = 10;

/// The block for a system prompt. Empty if no skill has a description.
pub fn available<'a>(skills: impl Iterator<Item = &'a Skill>) -> String {
    let entry = |skill: &Skill| {
        let [name, description, location] =
            [&skill.name, skill.description.as_ref()?, &skill.location].map(|text| escape(text));
        Some(format!(
            "  <skill>\n    <name>{name}</name>\n    <description>{description}</description>\n    <location>{location}</location>\n  </skill>\n"
        ))
    };
    let entries: String = skills.filter_map(entry).collect();
    if entries.is_empty() { entries } else { format!("<available_skills>\n{entries}</available_skills>") }
}

/// The result of the `skill` tool.
#[derive(Serialize, TS)]
pub struct Loaded {
    output: String,
    dir: String,
}

pub fn load(skill: &Skill) -> Loaded {
    Loaded { output: content(skill), dir: skill.folder().to_string_lossy().into() }
}

/// The body is the author's instructions, and is not escaped.
fn content(skill: &Skill) -> String {
    let name = escape(&skill.name);
    let walk = WalkDir::new(skill.folder()).sort_by_file_name().into_iter();
    let entries =
        walk.filter_entry(|entry| entry.file_name() != ".git" && entry.file_name() != "node_modules").flatten();
    // The files around a flat skill belong to other skills.
    let limit = if skill.is_flat { 0 } else { MAX_LISTED_FILES };
    let files = entries.filter(|entry| !entry.file_type().is_dir() && entry.file_name() != "SKILL.md").take(limit);
    let files: String =
        files.map(|entry| format!("<file>{}</file>\n", escape(&entry.path().to_string_lossy()))).collect();
    format!(
        "<skill_content name=\"{}\">\n# Skill: {name}\n\n{}\n\nBase directory for this skill: {}\n\
         Paths in the skill are relative to that directory. At most {MAX_LISTED_FILES} of its files are listed.\n\n\
         <skill_files>\n{files}</skill_files>\n</skill_content>",
        name.replace('"', "&quot;"),
        skill.body.replace("\r\n", "\n"),
        escape(&skill.folder().to_string_lossy()),
    )
}

/// The prompt of the skill's command.
pub fn template(skill: &Skill) -> String {
    format!(
        "{}\n\nBase directory for this skill: {}\nRelative paths in this skill (e.g., scripts/, references/) are relative to this base directory.",
        skill.body,
        skill.folder().display()
    )
}

fn escape(text: &str) -> String {
    text.replace('&', "&amp;").replace('<', "&lt;").replace('>', "&gt;")
}
