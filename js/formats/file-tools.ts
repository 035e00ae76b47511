// The names of OpenCode's tools that work on one file or folder.

/** These tools all need the permission `edit`. */
export const EDITING_TOOLS = ["edit", "write", "multiedit", "patch", "apply_patch"]

export const READING_TOOLS = ["read", "list"]

export const FILE_TOOLS = [...READING_TOOLS, ...EDITING_TOOLS]
