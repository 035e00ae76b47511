//! Lists the permissions and tools that OpenCode has built in.

pub const NAMES: [&str; 22] = [
    "bash",
    "read",
    "edit",
    "write",
    "multiedit",
    "patch",
    "apply_patch",
    "list",
    "glob",
    "grep",
    "task",
    "skill",
    "webfetch",
    "websearch",
    "codesearch",
    "todoread",
    "todowrite",
    "question",
    "lsp",
    "doom_loop",
    "plan_exit",
    "external_directory",
];

pub fn is_built_in(name: &str) -> bool {
    NAMES.contains(&name)
}
