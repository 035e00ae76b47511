//! Exposes discovery: the trust review, and the plan that JavaScript then carries out.

use std::collections::HashMap;
use std::sync::Arc;

use napi_derive::napi;

use super::Json;
use super::callback::{Report, spawn};
use crate::diagnostic::{Diagnostic, excerpt};
use crate::discovery::trust::{self, Review};
use crate::discovery::{self, Departure, Description, Request, approved};
use crate::files;
use crate::project::environment::Environment;

#[napi]
pub struct Plan(pub(super) Arc<discovery::Plan>);

#[napi]
impl Plan {
    #[napi(catch_unwind)]
    pub fn mask(&self, text: String) -> String {
        self.0.config.secrets.mask(&text)
    }

    #[napi(catch_unwind)]
    pub fn regression_since(&self, previous: &Plan) -> Option<Json<Diagnostic>> {
        self.0.config.regression_since(&previous.0.config).map(Json)
    }

    #[napi(catch_unwind)]
    pub fn named(&self, name: String) -> Vec<String> {
        self.0.named(name)
    }

    /// The hooks that a plugin's code or its last good load shows.
    #[napi(catch_unwind)]
    pub fn known_hooks(&self, spec: String) -> Vec<String> {
        self.0.known_hooks(&spec).into_iter().collect()
    }

    #[napi(catch_unwind)]
    pub fn remember_hooks(&self, spec: String, hooks: Vec<String>) {
        self.0.remember_hooks(&spec, &hooks);
    }

    #[napi(catch_unwind)]
    pub fn departures(&self) -> Json<Vec<Departure>> {
        Json(self.0.departures())
    }

    #[napi(catch_unwind)]
    pub fn describe(&self) -> Json<Description<'_>> {
        Json(self.0.describe())
    }
}

#[napi]
pub struct Approval(Arc<approved::Approval>);

#[napi]
impl Approval {
    /// Until it is released, the loaders hold the files under `root` to these digests, or to none.
    #[napi(constructor, catch_unwind)]
    pub fn new(root: String, digests: Option<HashMap<String, String>>) -> Self {
        let digests = digests.map(|all| all.into_iter().map(|(path, digest)| (path.into(), digest)).collect());
        let approval = Arc::new(approved::Approval { root: root.into(), digests });
        approval.register();
        Self(approval)
    }

    #[napi(catch_unwind)]
    pub fn release(&self) {
        self.0.release();
    }
}

#[napi(catch_unwind)]
pub fn check_import(file: String, importer: String) -> Option<Json<Diagnostic>> {
    approved::check_import(file.as_ref(), importer.as_ref()).map(Json)
}

#[napi(catch_unwind)]
pub fn check_content(file: String, content: Option<&[u8]>) -> Option<Json<Diagnostic>> {
    files::check_code_size(file.as_ref(), content).or_else(|| approved::check_content(file.as_ref(), content)).map(Json)
}

/// `track_code` is for a host that will import the plan's modules.
#[napi(catch_unwind)]
pub fn plan(request: Json<Request>, track_code: bool, report: Report<Plan>) -> napi::Result<()> {
    spawn(report, move || Ok(Plan(Arc::new(discovery::Plan::make(request.0, track_code)?))))
}

#[napi(catch_unwind)]
pub fn review(
    environment: Json<Environment>,
    with_instructions: bool,
    report: Report<Json<Option<Review>>>,
) -> napi::Result<()> {
    spawn(report, move || Ok(Json(trust::review(&environment.0.canonicalized()?, with_instructions))))
}

/// The same excerpt as the core's own diagnostics have, for a position that JavaScript found.
#[napi(catch_unwind)]
pub fn excerpt_of(file: String, line: u32, column: u32) -> Option<String> {
    let source = files::read(file.as_ref(), &mut Vec::new()).ok()??;
    source.at_line(line as usize, column as usize).line().as_ref().map(excerpt)
}
