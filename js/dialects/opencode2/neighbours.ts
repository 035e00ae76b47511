// Tracks the version 2 plugins of one process. While they start, the host has not applied their transforms, so this
// file applies them to the lists that `setup` reads.
import { editAgents } from "./agents.ts"
import { editCommands } from "./commands.ts"
import { editSkills } from "./config.ts"
import type { PluginHandle } from "./registry.ts"
import { editTools } from "./tools.ts"

/** The files that a runtime is to load now. It is the same object after a reload. */
export type Files = ReadonlySet<string>

/** `items` is `never` here because each function takes a map of its own kind of item. */
const EDITS_BY_CALL: Record<string, (plugin: PluginHandle, items: never) => unknown> = {
  "agent.list": editAgents,
  "command.list": editCommands,
  "skill.list": editSkills,
  "tool.list": editTools,
}

interface ListItem {
  id?: string
  name: string
}

type EditList = (plugin: PluginHandle, items: Map<string, ListItem>) => unknown

const running = new WeakMap<Files, Map<PluginHandle, string>>()

export class Neighbours {
  readonly #plugin: PluginHandle
  readonly #entry: string
  readonly #files: Files
  readonly #entryByPlugin: Map<PluginHandle, string>
  readonly #earlierPlugins: PluginHandle[]

  constructor(own: PluginHandle, entry: string, files: Files) {
    this.#plugin = own
    this.#entry = entry
    this.#files = files
    this.#entryByPlugin = running.get(files) ?? new Map()
    running.set(files, this.#entryByPlugin)
    // During a reload, the old versions of the plugins are still running.
    this.#earlierPlugins = [...this.#entryByPlugin].flatMap(([plugin, file]) =>
      file !== entry && files.has(file) ? plugin : [],
    )
    const duplicate = this.#earlierPlugins.find(({ id }) => id === own.id)
    if (duplicate)
      throw new Error(`its id "${own.id}" is that of ${this.#entryByPlugin.get(duplicate)}, which has loaded before it`)
  }

  /** An object that these plugins share, and that outlasts a reload. */
  get key(): object {
    return this.#entryByPlugin
  }

  /** In load order, with this plugin among them, and only the newest version of each. */
  readonly all = (): PluginHandle[] => {
    const byFile = new Map(Array.from(this.#entryByPlugin, ([plugin, file]) => [file, plugin])).set(
      this.#entry,
      this.#plugin,
    )
    return [...new Set([...this.#files, this.#entry])].flatMap((file) => byFile.get(file) ?? [])
  }

  join(): void {
    this.#entryByPlugin.set(this.#plugin, this.#entry)
    this.#earlierPlugins.length = 0
  }

  leave(): void {
    this.#entryByPlugin.delete(this.#plugin)
  }

  /** Applies the transforms registered so far to the host's answer, if the call returns a list. */
  withPendingTransforms(call: string, answer: unknown): unknown {
    // The answer to a call lists the kind of item that its function edits.
    const edit = EDITS_BY_CALL[call] as EditList | undefined
    if (!edit) return answer
    const listed = Array.isArray(answer) ? (answer as ListItem[]) : (answer as { data: ListItem[] }).data
    const items = new Map(listed.map((item) => [item.id ?? item.name, item]))
    for (const plugin of [...this.#earlierPlugins, this.#plugin]) {
      try {
        edit(plugin, items)
      } catch {
        // The transform fails again when the host runs it, and is reported then.
      }
    }
    if (Array.isArray(answer)) return Array.from(items, ([id, item]) => ({ ...item, id }))
    return { ...(answer as object), data: [...items.values()] }
  }
}
