//! The local files that plugin code would pull in, found without running it. Trust and reloading both rest on this.
//!
//! The scan reads string literals and does not parse, so it may take in a file too many. It misses only an import
//! whose name is computed.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};
use std::sync::LazyLock;

use indexmap::{IndexMap, IndexSet};
use regex::bytes::Regex;
use sha2::{Digest, Sha256};

use super::resolver::{Resolution, Resolver, is_dependency};
use crate::files::has_extension;
use crate::place::absolute;

const MODULES: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// A relative path outside an import counts only if it names code. Data would include the plugin's own logs.
const SCRIPTS: &[&str] = &["py", "sh", "bash", "rb", "ps1", "wasm", "node"];

static LITERAL: LazyLock<Regex> = LazyLock::new(|| {
    Regex::new(r#"(?-u)(?:from|import|require)\s*\(?\s*["'`][^"'`\n]+["'`]|["'`]\.\.?/[^"'`\n]+["'`]"#)
        .expect("a valid pattern")
});

/// Matches may overlap: one that begins inside a string, as in `["from"]; import("./a")`, must not hide the real one.
fn literals(code: &[u8]) -> impl Iterator<Item = &[u8]> {
    std::iter::successors(LITERAL.find(code), |last| {
        let quote = last.as_bytes().iter().position(|byte| b"\"'`".contains(byte))?;
        LITERAL.find_at(code, last.start() + quote + 1)
    })
    .map(|literal| literal.as_bytes())
}

struct Module {
    content: u64,
    imports: Vec<usize>,
}

#[derive(Default)]
pub struct ImportGraph {
    modules: IndexMap<PathBuf, Module>,
    /// Relative imports that lead nowhere yet.
    pub missing: Vec<PathBuf>,
}

impl ImportGraph {
    pub fn scan<'a>(entries: impl IntoIterator<Item = &'a Path>, resolver: &Resolver) -> Self {
        let mut graph = Self::default();
        let mut found: IndexSet<PathBuf> = entries.into_iter().map(Into::into).collect();
        while let Some(file) = found.get_index(graph.modules.len()).cloned() {
            let code = if file.is_file() { fs::read(&file).unwrap_or_default() } else { Vec::new() };
            let mut imports = Vec::new();
            for literal in literals(if has_extension(&file, MODULES) { &code } else { &[] }) {
                let literal = String::from_utf8_lossy(literal);
                let Some((keyword, specifier)) = literal[..literal.len() - 1].split_once(['"', '\'', '`']) else {
                    continue;
                };
                // The SDK and the runtime's own modules are never local, and most imports are of those.
                if specifier.contains(':') && !specifier.starts_with("file:") || specifier.starts_with("@opencode-ai/")
                {
                    continue;
                }
                match resolver.resolve(specifier, &file, keyword.starts_with("require")) {
                    Resolution::File(path) if is_dependency(&path) && !specifier.starts_with('.') => {}
                    Resolution::File(path)
                        if !keyword.is_empty() || has_extension(&path, MODULES) || has_extension(&path, SCRIPTS) =>
                    {
                        imports.push(found.insert_full(path).0);
                    }
                    Resolution::Missing(_) if !keyword.is_empty() && specifier.starts_with('.') => {
                        graph.missing.push(absolute(&file, Path::new("..").join(specifier)));
                    }
                    _ => {}
                }
            }
            let digest = Sha256::new().chain_update(file.as_os_str().as_encoded_bytes()).chain_update(&code).finalize();
            let content = digest.iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte));
            graph.modules.insert(file, Module { content, imports });
        }
        graph
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.modules.keys()
    }

    /// For each file, a value that changes when it does, or anything that it imports.
    pub fn revisions(&self) -> BTreeMap<PathBuf, String> {
        let mut last_reached_from = vec![usize::MAX; self.modules.len()];
        let mut revision = |start: usize| {
            let (mut sum, mut pending) = (0u64, vec![start]);
            while let Some(index) = pending.pop() {
                if std::mem::replace(&mut last_reached_from[index], start) != start {
                    sum = sum.wrapping_add(self.modules[index].content);
                    pending.extend(&self.modules[index].imports);
                }
            }
            format!("{sum:x}")
        };
        self.files().enumerate().map(|(index, file)| (file.clone(), revision(index))).collect()
    }
}
