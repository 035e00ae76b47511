//! Blocks calls under an agent whose settings cannot be read. The other agents keep working.

use super::schema::Shape;
use super::{Config, misspelt};
use crate::diagnostic::code::Code;
use crate::diagnostic::source::Source;
use crate::diagnostic::{Diagnostic, Result};
use crate::document::frontmatter::Document;
use crate::document::tree::Node;

const RULE_KEYS: [&str; 3] = ["permission", "permissions", "tools"];

impl Config {
    /// Removes the malformed agents from one section of a config file, and records them so that their calls are
    /// refused.
    pub(super) fn block_malformed_agents(&mut self, layer: &mut Node, section: &str, shape: &Shape) {
        let Some(agents) = layer.get_mut(section).and_then(Node::as_map_mut) else { return };
        agents.retain(|key, agent| {
            let checked = shape.check(agent, &format!("{section}.{key}")).and_then(|()| misspelt::check_agent(agent));
            let Err(fault) = checked else { return true };
            let names = [key.as_str()].into_iter().chain(agent.get("name").and_then(Node::as_str));
            self.unreadable_agents.extend(names.map(|name| (name.to_owned(), fault.clone())));
            self.file_usage.skipped(&fault);
            self.diagnostics.push(fault);
            false
        });
    }
}

/// Refuses an agent's file that is blank, or that has rules in a place where they are only text.
pub fn check_file(source: &std::sync::Arc<Source>, document: &Document) -> Result<()> {
    let has_fields = document.fields.entries().next().is_some();
    if !has_fields && document.body.is_empty() {
        let fault = Diagnostic::error(Code::FileEmpty, "the agent's file is empty").at(&document.fields.origin);
        return Err(fault.help("Write the agent's settings and prompt, or delete the file."));
    }
    let text = source.text.replace("\r\n", "\n").replace('\r', "\n");
    // Only the prompt's first paragraph is searched, since rules further down are probably examples.
    let body_start = text.rfind(&document.body).unwrap_or(text.len());
    let first_paragraph_end = text[body_start..].find("\n\n").map_or(text.len(), |end| body_start + end);
    let searched = if has_fields { &text[..first_paragraph_end] } else { &text };
    match stray_rules(searched, &document.fields) {
        Some(line) => Err(Diagnostic::error(
            Code::FrontmatterInvalid,
            "these rules are not a key of the frontmatter, so they would not apply",
        )
        .at(&Source::new(&source.name, text.as_str()).at_line(line, 1))
        .help(
            "Make `---` the file's first line, put the rules before the closing `---`, and do not indent their key.",
        )),
        None => Ok(()),
    }
}

/// Returns the number of a line that looks like the start of rules, but was not parsed into `fields`.
fn stray_rules(text: &str, fields: &Node) -> Option<usize> {
    let lines: Vec<_> = text.lines().map(str::trim).collect();
    let is_restriction = |line: &&str| {
        let value = line.split_once(':').map_or("", |(_, value)| value);
        value.split(|c: char| !c.is_alphabetic()).any(|word| ["deny", "ask", "false"].contains(&word))
    };
    let mut is_in_example = false;
    for (index, line) in lines.iter().enumerate() {
        // A fence on the first line was copied along with the whole file.
        if line.starts_with("```") && index > 0 {
            is_in_example = !is_in_example;
        }
        let key = line.split_once(':').map_or("", |(key, _)| key.trim_end());
        let is_stray = !is_in_example && RULE_KEYS.contains(&key) && fields.get(key).is_none();
        if is_stray && lines[index..].iter().take_while(|line| !line.starts_with("---")).any(is_restriction) {
            return Some(index + 1);
        }
    }
    None
}
