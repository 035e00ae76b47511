//! Exposes the parsers to the module loaders.

use napi_derive::napi;

use super::Json;
use crate::config;
use crate::diagnostic::Diagnostic;
use crate::diagnostic::source::{Position, Source};
use crate::document::tree::Node;
use crate::files;
use crate::syntax::adapt::{self, Adaptation, Format};
use crate::syntax::function_form;
use crate::syntax::hooks::HookScan;
use crate::syntax::imports;
use crate::syntax::incompatibilities::Incompatibility;

#[napi(catch_unwind)]
pub fn adapt(file: String, text: String, compiled: Option<Json<Format>>) -> Json<Adaptation> {
    Json(adapt::adapt(file.as_ref(), &text, compiled.map(|format| format.0)))
}

/// `src/syntax/function_form.rs` explains the fields. It is not sent as JSON, because the body may be megabytes long.
#[napi(object, object_from_js = false)]
pub struct FunctionForm {
    pub declarations: String,
    pub imports: Vec<String>,
    pub exports: Vec<(String, String)>,
    pub body: String,
    pub insertions: Vec<(u32, u32, u32)>,
}

#[napi(catch_unwind)]
pub fn to_function_form(module: String) -> Option<FunctionForm> {
    let function_form::FunctionForm { declarations, imports, exports, body, insertions } =
        function_form::function_form(&module)?;
    Some(FunctionForm { declarations, imports, exports, body, insertions })
}

#[napi(catch_unwind)]
pub fn unshadow_requires(module: String, commonjs: String) -> napi::Result<String> {
    adapt::unshadow_requires(&module, &commonjs).map_err(to_napi_error)
}

#[napi(catch_unwind)]
pub fn prefix_imports(file: String, text: String, prefix: String, excluded: Vec<String>) -> Option<String> {
    adapt::prefix_imports(file.as_ref(), &text, &prefix, &excluded)
}

/// The hooks that the source of a function names.
#[napi(catch_unwind)]
pub fn hooks_in_source(source: String) -> Vec<&'static str> {
    let mut scan = HookScan::default();
    scan.read("plugin.js".as_ref(), &source);
    scan.finish().into_iter().collect()
}

/// Finds where a file imports a module, since the runtime does not tell resolvers that.
#[napi(catch_unwind)]
pub fn position_of_import(file: String, specifier: String) -> Option<Json<Position>> {
    let source = files::read_code(file.as_ref()).ok()??;
    let import =
        imports::find(file.as_ref(), &source.text).ok()?.into_iter().find(|each| each.specifier == specifier)?;
    source.at(import.offset).position().map(Json)
}

/// The warning for a mistake that was seen at run time, or `None` if OpenCode accepts it too.
#[napi(catch_unwind)]
pub fn mistake_warning(incompatibility: Json<Incompatibility>) -> Option<Json<Diagnostic>> {
    incompatibility.0.warning().map(Json)
}

#[napi(catch_unwind)]
pub fn parse_jsonc(file: String, text: String) -> napi::Result<Json<Node>> {
    config::parse_jsonc(&Source::new(file, text), &mut Vec::new()).map(Json).map_err(to_napi_error)
}

fn to_napi_error(diagnostic: Diagnostic) -> napi::Error {
    napi::Error::from_reason(diagnostic.message)
}
