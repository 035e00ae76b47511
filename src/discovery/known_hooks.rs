//! Works out which hooks a plugin that failed to load would have had, from its code and its last successful load.

use std::collections::BTreeSet;
use std::fs;
use std::path::{Path, PathBuf};

use indexmap::IndexSet;

use super::Plan;
use super::imports::MODULES;
use super::resolver::{Resolution, Resolver};
use crate::files::{self, has_extension, is_dependency};
use crate::syntax::hooks::HookScan;
use crate::syntax::imports::{self, ImportKind};
use crate::syntax::spreads::spread_modules;

impl Plan {
    /// Empty if nothing is known of the plugin.
    pub fn known_hooks(&self, spec: &str) -> BTreeSet<String> {
        let plugin = self.plugins.iter().find(|plugin| plugin.spec == spec);
        if let Some(declared) = plugin.and_then(|plugin| plugin.declared.as_ref()) {
            return declared.hooks.iter().copied().map(String::from).collect();
        }
        let entry = plugin.and_then(|plugin| plugin.entry.as_deref());
        let remembered = self.remembered_hooks(spec);
        let (mut in_code, has_unseen_hooks) = entry.map(hooks_in_code).unwrap_or_default();
        if has_unseen_hooks && remembered.is_empty() {
            in_code.extend(["tool.execute.before", "chat.message"]);
        }
        in_code.into_iter().map(String::from).chain(remembered).collect()
    }

    /// Records a good load. A cache that cannot be written only leaves the code as the sole evidence.
    pub fn remember_hooks(&self, spec: &str, hooks: &[String]) {
        if self.remembered_hooks(spec) != hooks {
            let record = serde_json::Value::from(hooks).to_string();
            let _ = fs::create_dir_all(self.records_dir()).and_then(|()| fs::write(self.record_file(spec), record));
        }
    }

    fn remembered_hooks(&self, spec: &str) -> Vec<String> {
        let record = files::read_json(&self.record_file(spec));
        record.and_then(|hooks| serde_json::from_value(hooks).ok()).unwrap_or_default()
    }

    fn records_dir(&self) -> PathBuf {
        self.environment.own_cache_dir().join("hooks")
    }

    fn record_file(&self, spec: &str) -> PathBuf {
        // A relative path means another plugin in each directory.
        let base = if spec.starts_with('.') { self.environment.directory.to_string_lossy() } else { "".into() };
        self.records_dir().join(files::short_hash(format!("{base}{spec}")))
    }
}

/// Also says whether some hooks come from a module that was not read. Those may guard any call.
fn hooks_in_code(entry: &Path) -> (BTreeSet<&'static str>, bool) {
    let mut has_unseen_hooks = false;
    let resolver = Resolver::new(false);
    let mut scan = HookScan::default();
    let mut modules = IndexSet::from([entry.to_owned()]);
    for index in 0.. {
        let Some(file) = modules.get_index(index).cloned() else { break };
        let Ok(Some(source)) = files::read_code(&file) else { continue };
        scan.read(&file, &source.text);
        let spread = spread_modules(&file, &source.text);
        for specifier in specifiers(&file, &source.text) {
            if let Resolution::File(path) = resolver.resolve(&specifier, &file, false)
                && (specifier.starts_with('.') || !is_dependency(&path))
                && has_extension(&path, MODULES)
            {
                modules.insert(path);
            } else {
                has_unseen_hooks |= spread.contains(&specifier);
            }
        }
    }
    (scan.finish(), has_unseen_hooks)
}

/// In a file that does not parse, any quoted relative path may be an import.
fn specifiers(file: &Path, text: &str) -> Vec<String> {
    match imports::find(file, text) {
        Ok(found) => {
            found.into_iter().filter(|each| each.kind != ImportKind::Mention).map(|each| each.specifier).collect()
        }
        Err(_) => {
            let is_relative = |piece: &&str| piece.starts_with("./") || piece.starts_with("../");
            text.split(['"', '\'', '`']).filter(is_relative).map(Into::into).collect()
        }
    }
}
