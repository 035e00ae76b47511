//! Resolves imports in plugin code by Bun's rules: TypeScript, optional extensions, folders and tsconfig paths.

use std::path::{Path, PathBuf};

use oxc_resolver::{FileSystem, ResolveError, ResolveOptions, ResolverGeneric, TsconfigDiscovery};
use serde::Serialize;
use ts_rs::TS;

use super::manifests::Manifests;
use crate::diagnostic::Diagnostic;
use crate::files::is_dependency;
use crate::files::path::canonical;
use crate::project::plugin_spec::SUPPLIED;

#[derive(Debug, PartialEq, Serialize, TS)]
#[serde(rename_all = "lowercase")]
pub enum Resolution {
    File(PathBuf),
    /// Not in reach of the importer; the host has a copy.
    Supplied(String),
    /// With the cause, unless there is simply no such file.
    Missing(Option<String>),
}

/// Remembers what it has seen on disk, so make a new one after files change.
pub struct Resolver {
    import: ResolverGeneric<Manifests>,
    require: ResolverGeneric<Manifests>,
    manifests: Manifests,
}

impl Resolver {
    pub fn new(on_bun: bool) -> Self {
        let list = |items: &[&str]| items.iter().map(ToString::to_string).collect::<Vec<_>>();
        let options = |condition| ResolveOptions {
            condition_names: list(&[condition, "node", if on_bun { "bun" } else { "module-sync" }]),
            extensions: list(&[".tsx", ".jsx", ".mts", ".ts", ".mjs", ".js", ".cts", ".cjs", ".json", ".node"]),
            extension_alias: vec![
                (".js".into(), list(&[".js", ".ts", ".tsx"])),
                (".mjs".into(), list(&[".mjs", ".mts"])),
                (".cjs".into(), list(&[".cjs", ".cts"])),
            ],
            main_fields: list(&["main", "module"]),
            tsconfig: Some(TsconfigDiscovery::Auto),
            ..ResolveOptions::default()
        };
        let manifests = Manifests::new();
        let import = ResolverGeneric::new_with_file_system(manifests.clone(), options("import"));
        // Packages ship sources and ES builds beside their CommonJS, so `require` tries the CommonJS extensions first.
        let extensions = list(&[".js", ".cjs", ".json", ".node", ".ts", ".tsx", ".cts", ".jsx", ".mjs", ".mts"]);
        let require = import.clone_with_options(ResolveOptions { extensions, ..options("require") });
        Self { import, require, manifests }
    }

    /// Returns the warnings about manifests that were too large or too deep to read.
    pub fn take_warnings(&self) -> Vec<Diagnostic> {
        self.manifests.take_warnings()
    }

    pub fn resolve(&self, specifier: &str, importer: &Path, by_require: bool) -> Resolution {
        let (requested, fallback) =
            if by_require { (&self.require, &self.import) } else { (&self.import, &self.require) };
        let folder = importer.parent().unwrap_or(importer);
        let in_package = is_dependency(importer);
        let by_tsconfig =
            (!in_package && !specifier.starts_with('.')).then(|| requested.resolve_file(importer, specifier).ok());
        let primary = if in_package && specifier.starts_with('.') { &self.require } else { requested };
        match by_tsconfig.flatten().map_or_else(|| primary.resolve(folder, specifier), Ok) {
            Ok(found) => Resolution::File(found.into_path_buf()),
            // Bun's `require` can load a package that only exports to `import`.
            Err(error @ ResolveError::PackagePathNotExported { .. }) => {
                fallback.resolve(folder, specifier).map_or_else(
                    |_| Resolution::Missing(Some(error.to_string())),
                    |found| Resolution::File(found.into_path_buf()),
                )
            }
            Err(_)
                if SUPPLIED.iter().any(|name| {
                    specifier.strip_prefix(name).is_some_and(|rest| rest.is_empty() || rest.starts_with('/'))
                }) =>
            {
                Resolution::Supplied(specifier.into())
            }
            Err(ResolveError::NotFound(_) | ResolveError::ExtensionAlias(..)) => Resolution::Missing(None),
            Err(error) => Resolution::Missing(Some(format!("Cannot resolve '{specifier}': {error}"))),
        }
    }

    /// The file that `path` names, which may lack its extension or be a folder.
    pub fn complete(&self, path: &Path) -> Option<PathBuf> {
        if path.is_file() {
            return canonical(path).ok();
        }
        let found = self.import.resolve(path.parent()?, &format!("./{}", path.file_name()?.to_str()?));
        found.ok().map(oxc_resolver::Resolution::into_path_buf)
    }
}
