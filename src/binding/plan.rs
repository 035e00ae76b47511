//! Discovery: the trust review, and the plan that JavaScript then carries out.

use std::sync::Arc;

use napi_derive::napi;
use serde_json::{Value, json};

use super::{Json, job};
use crate::diagnostic::{Diagnostic, excerpt};
use crate::discovery::{self, Request, trust};
use crate::files;
use crate::place::Place;

#[napi]
pub struct Plan(pub(super) Arc<discovery::Plan>);

#[napi]
impl Plan {
    #[napi(catch_unwind)]
    pub fn mask(&self, text: String) -> String {
        self.0.config.secrets.mask(&text)
    }

    #[napi(catch_unwind)]
    pub fn lost_since(&self, previous: &Plan) -> Option<Json<Diagnostic>> {
        self.0.config.lost_since(&previous.0.config).map(Json)
    }

    #[napi(catch_unwind)]
    pub fn describe(&self) -> Json<Value> {
        let discovery::Plan { place, project, config, plugins, tool_files, installs, revisions, diagnostics, .. } =
            &*self.0;
        let mut layout = json!({
            "directory": place.directory,
            "worktree": project.worktree,
            "home": place.home,
            "projectId": project.id,
            "gitDir": project.git_dir,
            "branch": project.branch(),
            "configDir": place.config_dir(),
            "dataDir": place.data_dir(),
            "stateDir": place.state_dir(),
            "cacheDir": place.cache_dir(),
            "ownCacheDir": place.own_cache_dir(),
        });
        layout.as_object_mut().into_iter().for_each(|fields| fields.retain(|_, value| !value.is_null()));
        let inputs: Vec<_> = config.inputs.iter().map(|path| path.to_string_lossy()).collect();
        Json(json!({
            "layout": layout,
            "config": config.tree,
            "plugins": plugins,
            "toolFiles": tool_files,
            "installs": installs,
            "revisions": revisions,
            "inputs": inputs,
            "diagnostics": diagnostics,
        }))
    }
}

/// `track_code` is for a host that will import the plan's modules.
#[napi(catch_unwind)]
pub fn plan(request: Json<Request>, track_code: bool, report: job::Report) -> napi::Result<()> {
    job::spawn(report, move || {
        let mut plan = discovery::Plan::make(request.0)?;
        if track_code {
            plan.track_code();
        }
        Ok(Plan(Arc::new(plan)))
    })
}

#[napi(catch_unwind)]
pub fn review(place: Json<Place>, report: job::Report) -> napi::Result<()> {
    job::spawn(report, move || Ok(Json(trust::review(&place.0.opened()?))))
}

/// The same excerpt as the core's own diagnostics have, for a position that JavaScript found.
#[napi(catch_unwind)]
pub fn excerpt_of(file: String, line: u32, column: u32) -> Option<String> {
    let source = files::read(file.as_ref(), &mut Vec::new()).ok()??;
    source.at_line(line as usize, column as usize).line().as_ref().map(excerpt)
}
