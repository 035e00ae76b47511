// The `vcs` calls. A plugin's implementation answers if it is selected, and otherwise the host reads Git.
import { collectImplementations, invoke } from "./implementations.ts"
import { located, type LocalCalls, type Peers } from "./local-calls.ts"

type Method = (input: object, context: object) => unknown
type Definition = { id: string; base?: Method } & Record<"info" | "branches" | "status" | "diff", Method>

/** What OpenCode asks of an implementation unless the caller says otherwise. */
const DIFF_DEFAULTS = { context: 2 ** 31 - 1, maxOutputBytes: 10_000_000 }

export function vcsCalls({ plugin, all }: Peers): LocalCalls {
  const createHandler =
    (call: string, name: Exclude<keyof Definition, "id">, defaults?: object) => async (input: object) => {
      const { byId, selection } = collectImplementations<Definition>(all(), "vcs")
      const selected = byId.get(selection || "git")
      if (!selected) return plugin.forwardToHost(call, { ...defaults, ...input })
      const { definition } = selected
      const { root, gitDir } = await plugin.callHost("host.folders")
      const scope = { directory: plugin.directory, worktree: root, canonical: root, store: gitDir ?? undefined }
      const data = await invoke<object | undefined>(selected, (context) =>
        definition[name]?.({ ...scope, ...defaults, ...input }, context),
      )
      return located(plugin, name === "info" ? { ...data, provider: definition.id } : (data ?? null))
    }
  return {
    "vcs.base": createHandler("vcs.base", "base"),
    "vcs.branch.list": createHandler("vcs.branch.list", "branches"),
    "vcs.diff": createHandler("vcs.diff", "diff", DIFF_DEFAULTS),
    "vcs.get": createHandler("vcs.get", "info"),
    "vcs.status": createHandler("vcs.status", "status"),
  }
}
