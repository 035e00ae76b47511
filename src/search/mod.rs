//! Implements the searches of the standard `grep` and `glob` tools.
//!
//! Both honour ignore files, follow no link below their root, and never open a file that the caller may not read.
//! Their results are the first in the order of paths, so a search that is repeated gives the same answer.

mod access;
mod ignores;
mod lines;
mod pattern;
mod results;
mod walk;

use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicBool, AtomicUsize, Ordering::Relaxed};

use serde::{Deserialize, Serialize};
use ts_rs::TS;

use crate::diagnostic::Result;
use crate::permission::approvals::Approvals;
use crate::policy::Policy;
use access::{Access, Reader};
use lines::{LineMatcher, LineSearcher};
use pattern::FilePattern;
pub use results::Hit;
use results::Results;
use walk::Walk;

#[derive(Deserialize, TS)]
#[serde(rename_all = "camelCase")]
#[ts(optional_fields)]
pub struct SearchRequest {
    /// An absolute path. If it is a file, the caller has checked that it may be read.
    root: PathBuf,
    /// A glob that chooses the files.
    glob: Option<String>,
    /// A regular expression for lines. Without one, files are only listed.
    regex: Option<String>,
    /// Whether to enter hidden folders that the glob does not name.
    hidden: bool,
    limit: usize,
    /// The agent that searches.
    reader: Reader,
    /// The agents above a subagent, whose denials bind it.
    ancestors: Vec<Reader>,
}

#[derive(Serialize, TS)]
#[serde(rename_all = "camelCase")]
pub struct SearchResult {
    hits: Vec<Hit>,
    has_more: bool,
    /// How many files the rules kept out of the search. It does not depend on what they hold.
    withheld: usize,
    /// How many files and folders the system could not read.
    unreadable: usize,
}

/// Returns early, with what it has found, once `cancelled` is set.
pub fn search(
    request: &SearchRequest,
    policy: &Policy,
    approvals: &Approvals,
    cancelled: &AtomicBool,
) -> Result<SearchResult> {
    let root = &request.root;
    let matcher = request.regex.as_deref().map(LineMatcher::new).transpose()?;
    let pattern = request.glob.as_deref().map(|glob| FilePattern::new(root, glob)).transpose()?;
    let results = Results::new(request.limit);
    let withheld = AtomicUsize::new(0);
    let unreadable = AtomicUsize::new(0);

    let visit = |files: Vec<PathBuf>| {
        let mut searcher = matcher.as_ref().map(|matcher| LineSearcher::new(matcher, request.limit + 1, cancelled));
        for file in files.iter().filter(|file| results.has_room_for(file)) {
            match searcher.as_mut().map(|searcher| searcher.search(file)) {
                None => results.add(vec![Hit::file(file)]),
                Some(Ok(hits)) => results.add(hits),
                Some(Err(_)) => _ = unreadable.fetch_add(1, Relaxed),
            }
        }
    };

    if root.is_file() {
        visit(vec![root.clone()]);
    } else {
        let readers: Vec<_> =
            [&request.reader].into_iter().chain(&request.ancestors).map(|reader| reader.rules(policy)).collect();
        let rulesets: Vec<_> = readers.iter().map(|reader| reader.rulesets(policy)).collect();
        let access = Access::new(root, &policy.agents.base_folders, &rulesets, approvals);
        let walk = Walk {
            pattern: pattern.as_ref(),
            hidden: request.hidden,
            may_read: &|file: &Path| access.may_read(file),
            visit: &visit,
            withheld: &withheld,
            unreadable: &unreadable,
            cancelled,
        };
        walk.run(root, policy.agents.base_folders.project())?;
    }
    let (hits, has_more) = results.finish();
    Ok(SearchResult { hits, has_more, withheld: withheld.into_inner(), unreadable: unreadable.into_inner() })
}
