// What the transforms of `vcs`, `worktree` and `websearch` add: implementations by id, and the choice of a default.
import { type PluginHandle, runTransforms } from "./registry.ts"

export interface Implementations<Definition> {
  /** In the order in which they were added. */
  byId: Map<string, Implementation<Definition>>
  selection?: string | false
}

export interface Implementation<Definition> {
  definition: Definition
  /** The plugin that added it. */
  owner: PluginHandle
}

export function collectImplementations<Definition extends { id: string }>(
  plugins: PluginHandle[],
  domain: string,
): Implementations<Definition> {
  const found: Implementations<Definition> = { byId: new Map() }
  for (const owner of plugins) {
    runTransforms(owner, domain, {
      add(definition: Definition) {
        found.byId.delete(definition.id)
        found.byId.set(definition.id, { definition, owner })
      },
      default: { get: () => found.selection, set: (selection: string | false) => void (found.selection = selection) },
    })
  }
  return found
}

/** Calls a method of a definition in the form, promise or Effect, that its plugin is written in. */
export async function invoke<Result>(
  { owner }: { owner: PluginHandle },
  method: (context: { signal: AbortSignal }) => unknown,
  signal = owner.signal,
): Promise<Result> {
  return (await owner.form.settle(method({ signal }), signal)) as Result
}
