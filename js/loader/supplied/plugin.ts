// The plugin SDK, for plugins that have no copy in reach.
export * from "@opencode-ai/plugin/tool"
