//! Lists the variables that can be set without changing which code runs. All others are assumed unsafe.

use super::programs::list_contains;
use super::tree::word::Word;

const PLAIN_VALUE_VARIABLES: &str = "CI NODE_ENV RAILS_ENV RACK_ENV APP_ENV FLASK_ENV MIX_ENV PORT DEBUG VERBOSE \
    LOG_LEVEL TZ LANG \
    LANGUAGE LC_ALL LC_COLLATE LC_CTYPE LC_MESSAGES LC_NUMERIC LC_TIME TERM COLUMNS LINES NO_COLOR FORCE_COLOR CLICOLOR \
    CLICOLOR_FORCE NODE_NO_WARNINGS NODE_DISABLE_COLORS RUST_LOG RUST_BACKTRACE CARGO_TERM_COLOR CARGO_INCREMENTAL \
    PYTHONUNBUFFERED PYTHONDONTWRITEBYTECODE PYTHONHASHSEED PYTHONUTF8 GOOS GOARCH CGO_ENABLED DEBIAN_FRONTEND \
    GIT_MASTER GIT_TERMINAL_PROMPT GIT_MERGE_AUTOEDIT GIT_OPTIONAL_LOCKS GCM_INTERACTIVE GH_PROMPT_DISABLED HOMEBREW_NO_AUTO_UPDATE \
    PIP_NO_INPUT PIP_DISABLE_PIP_VERSION_CHECK YARN_ENABLE_IMMUTABLE_INSTALLS npm_config_yes DO_NOT_TRACK \
    NEXT_TELEMETRY_DISABLED";

/// These variables name a program, so they are harmless only if empty or set to one that does nothing.
const PROGRAM_VARIABLES: &str =
    "EDITOR VISUAL GIT_EDITOR GIT_SEQUENCE_EDITOR PAGER GIT_PAGER GH_PAGER AWS_PAGER MANPAGER";
const NO_OP_PROGRAMS: &str = ": true false cat";

pub fn is_harmless(assignment: &Word) -> bool {
    let Some((name, value)) = assignment.assignment() else { return false };
    let text = value.text();
    let is_plain = |c: char| c.is_ascii_alphanumeric() || "_-+.,:=*".contains(c) || c == '/' && name == "TZ";
    value.expansions().next().is_none()
        && (list_contains(PLAIN_VALUE_VARIABLES, &name) && text.chars().all(is_plain)
            || list_contains(PROGRAM_VARIABLES, &name) && is_no_op(&text))
}

pub fn is_no_op(command: &str) -> bool {
    command.is_empty() || list_contains(NO_OP_PROGRAMS, command)
}
