//! Writes the files that follow from the core: the types of what crosses the binding, and the diagnostic codes.
//! The test fails if one was out of date, so run `npm run generate` and commit the result.

use std::collections::BTreeMap;
use std::fs;

use ts_rs::{Config, TS, TypeVisitor};

use crate::diagnostic::code::MEANINGS;
use crate::discovery;
use crate::hooks;
use crate::permission;
use crate::policy;
use crate::policy::screening;
use crate::skill;
use crate::syntax;
use crate::tool;
use crate::watch;

const NOTICE: &str = "Generated from the core by `npm run generate`.";

#[derive(Default)]
struct Declarations(BTreeMap<String, String>);

impl TypeVisitor for Declarations {
    fn visit<T: TS + 'static + ?Sized>(&mut self) {
        let config = Config::new();
        if T::output_path().is_some() && !self.0.contains_key(&T::ident(&config)) {
            self.0.insert(T::ident(&config), format!("export {}\n", T::decl(&config)));
            T::visit_dependencies(self);
        }
    }
}

fn data_types() -> String {
    let mut all = Declarations::default();
    all.visit::<crate::process::job::JobNotice>();
    all.visit::<discovery::Departure>();
    all.visit::<discovery::Description>();
    all.visit::<discovery::Request>();
    all.visit::<discovery::resolver::Resolution>();
    all.visit::<discovery::trust::Review>();
    all.visit::<hooks::Compiled>();
    all.visit::<hooks::Registration>();
    all.visit::<hooks::Timeouts>();
    all.visit::<hooks::watchdog::Alarm>();
    all.visit::<hooks::watchdog::Site>();
    all.visit::<permission::agents::AgentInfo>();
    all.visit::<permission::approvals::Grant>();
    all.visit::<permission::approvals::Reply>();
    all.visit::<screening::Answer>();
    all.visit::<screening::Call>();
    all.visit::<policy::Edits>();
    all.visit::<screening::Screening>();
    all.visit::<policy::Setting>();
    all.visit::<crate::config::instructions::Instruction>();
    all.visit::<crate::search::SearchRequest>();
    all.visit::<crate::search::SearchResult>();
    all.visit::<tool::output::OutputLimits>();
    all.visit::<skill::Skill>();
    all.visit::<skill::markup::Loaded>();
    all.visit::<crate::diagnostic::source::Position>();
    all.visit::<crate::storage::Range>();
    all.visit::<crate::storage::Reading>();
    all.visit::<crate::storage::Write>();
    all.visit::<syntax::adapt::Adaptation>();
    all.visit::<syntax::incompatibilities::Incompatibility>();
    all.visit::<tool::output::Truncation>();
    all.visit::<watch::WatchNotice>();
    let declarations: String = all.0.into_values().collect();
    format!("// {NOTICE}\nimport type {{ Config, DiagnosticCode }} from \"../../../index.js\"\n\n{declarations}")
}

fn each_code(line: impl Fn(&str, &str) -> String) -> String {
    MEANINGS.iter().map(|(code, meaning)| line(serde_json::json!(code).as_str().unwrap(), meaning)).collect()
}

fn code_union() -> String {
    let members = each_code(|code, meaning| format!("  /** {meaning} */\n  | \"{code}\"\n"));
    format!(
        "// {NOTICE}\n\n/** The `code` of each of the host's diagnostics and errors. */\nexport type DiagnosticCode =\n{members}"
    )
}

fn code_page() -> String {
    let page = fs::read_to_string("docs/reference/diagnostics.md").unwrap();
    let heading = "| Code | Meaning |\n|---|---|\n";
    let prose = page.split(heading).next().unwrap();
    format!("{prose}{heading}{}", each_code(|code, meaning| format!("| `{code}` | {meaning} |\n")))
}

#[test]
fn generated_files_are_up_to_date() {
    let files = [
        ("js/native/generated/data.ts", data_types()),
        ("types/codes.d.ts", code_union()),
        ("docs/reference/diagnostics.md", code_page()),
    ];
    for (path, text) in files {
        if std::env::var_os("GENERATE").is_some() {
            fs::write(path, &text).unwrap();
        }
        assert!(
            fs::read_to_string(path).unwrap().replace("\r\n", "\n") == text,
            "{path} is out of date: run `npm run generate`"
        );
    }
}
