// OpenCode's `grep` shows the lines of any file, even one that `read` may not open. The bridge removes those files
// from the result, as the host does for a `grep` that it runs itself.
import { resolve } from "node:path"
import type { Host } from "../../../index.js"
import { toolResultToV1, toolResultToV2 } from "../../formats/opencode2/tool-results.ts"
import { withoutProtectedFiles } from "../../tools/search-results.ts"
import type * as V2 from "./api.ts"

export function filterGrepResult(host: Host, call: V2.CallEvent, result: V2.ToolResult): V2.ToolResult {
  const original = toolResultToV1(result, { tool: "grep", args: call.input }, host.worktree)
  const filtered = withoutProtectedFiles(original, (file) => mayRead(host, resolve(host.directory, file), call.agent))
  // The new result has no structured data, which would repeat every match.
  return filtered === original ? result : toolResultToV2(filtered)
}

function mayRead(host: Host, filePath: string, agent: string): boolean {
  const { action, rule } = host.check("read", { filePath }, { agent })
  if (action !== "ask" || rule?.permission !== "external_directory") return action === "allow"
  // OpenCode has let the search into that directory already, so only the `read` rules are left to decide.
  return host.permission("read", filePath, { agent }).action === "allow"
}
