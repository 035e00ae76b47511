//! Builds the graph of local files that plugin code imports, without running it. Trust and hot reload both use it.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use indexmap::{IndexMap, IndexSet};
use sha2::{Digest, Sha256};

use super::resolver::{Resolution, Resolver};
use super::supplied;
use crate::files::path::absolute;
use crate::files::{self, has_extension, is_dependency};
use crate::syntax::imports::{self, Import, ImportKind};

pub const MODULES: &[&str] = &["js", "mjs", "cjs", "jsx", "ts", "mts", "cts", "tsx"];
/// A path that is mentioned outside an import only counts if it names code. Data files could be the plugin's own logs.
const SCRIPTS: &[&str] = &["py", "sh", "bash", "rb", "ps1", "wasm", "node"];

struct Module {
    content: u64,
    imports: Vec<usize>,
}

#[derive(Default)]
pub struct ImportGraph {
    modules: IndexMap<PathBuf, Module>,
    /// The paths of relative imports that do not exist yet.
    pub missing: Vec<PathBuf>,
    /// The packages that are imported but cannot be resolved, and that the host installs on demand.
    pub packages_to_install: IndexSet<&'static str>,
}

impl ImportGraph {
    pub fn scan<'a>(entries: impl IntoIterator<Item = &'a Path>, resolver: &Resolver) -> Self {
        let mut graph = Self::default();
        let mut found: IndexSet<PathBuf> = entries.into_iter().map(Into::into).collect();
        while let Some(file) = found.get_index(graph.modules.len()).cloned() {
            // A file that cannot be read or parsed cannot be run either, so it pulls nothing in.
            let source = files::read_code(&file).ok().flatten();
            let code = source.as_ref().map_or("", |source| &source.text);
            let named = has_extension(&file, MODULES).then(|| imports::find(&file, code).ok()).flatten();
            let mut imports = Vec::new();
            for Import { specifier, kind, .. } in named.iter().flatten() {
                // The SDK and the runtime's own modules are never local, and most imports are of those.
                if specifier.contains(':') && !specifier.starts_with("file:") || specifier.starts_with("@opencode-ai/")
                {
                    continue;
                }
                match resolver.resolve(specifier, &file, *kind == ImportKind::Require) {
                    Resolution::File(path) if is_dependency(&path) && !specifier.starts_with('.') => {}
                    Resolution::File(path)
                        if *kind != ImportKind::Mention
                            || has_extension(&path, MODULES)
                            || has_extension(&path, SCRIPTS) =>
                    {
                        imports.push(found.insert_full(path).0);
                    }
                    Resolution::Missing(_) if *kind != ImportKind::Mention && specifier.starts_with('.') => {
                        graph.missing.push(absolute(&file, Path::new("..").join(specifier)));
                    }
                    Resolution::Supplied(name) => graph.packages_to_install.extend(supplied::on_demand(&name, code)),
                    _ => {}
                }
            }
            let digest = Sha256::new().chain_update(file.as_os_str().as_encoded_bytes()).chain_update(code).finalize();
            let content = digest.iter().take(8).fold(0, |number, &byte| number << 8 | u64::from(byte));
            graph.modules.insert(file, Module { content, imports });
        }
        graph
    }

    pub fn files(&self) -> impl Iterator<Item = &PathBuf> {
        self.modules.keys()
    }

    pub fn is_imported(&self, file: &Path) -> bool {
        let index = self.modules.get_index_of(file);
        index.is_some_and(|index| self.modules.values().any(|module| module.imports.contains(&index)))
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
