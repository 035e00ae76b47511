//! Exposes import resolution to the module loaders.

use napi_derive::napi;

use super::Json;
use crate::discovery::resolver::{self, Resolution};
use crate::discovery::supplied;
use crate::files;

#[napi]
pub struct Resolver(resolver::Resolver);

#[napi]
impl Resolver {
    #[napi(constructor, catch_unwind)]
    pub fn new(on_bun: bool) -> Self {
        Self(resolver::Resolver::new(on_bun))
    }

    #[napi(catch_unwind)]
    pub fn resolve(&self, specifier: String, importer: String, by_require: bool) -> Json<Resolution> {
        Json(self.0.resolve(&specifier, importer.as_ref(), by_require))
    }
}

/// Whether the host's own stand-in for OpenCode 2's SDK has all that a file imports of it.
#[napi(catch_unwind)]
pub fn uses_only_supplied_exports(file: String) -> bool {
    files::read_code(file.as_ref())
        .ok()
        .flatten()
        .is_none_or(|source| supplied::imports_only_types_and_plugin(&source.text))
}
