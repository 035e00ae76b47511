// The version 2 plugins of one process. While they start, the host has none of their transforms in force.
import { editAgents } from "./agents.ts"
import { editCommands } from "./commands.ts"
import { editSkills } from "./config.ts"
import type { PluginHandle } from "./registry.ts"
import { editTools } from "./tools.ts"

/** The files that a runtime is to load now. It is the same object after a reload. */
export type Files = ReadonlySet<string>

// oxlint-disable-next-line typescript/no-explicit-any -- each list has its own
const EDITS: Record<string, (plugin: PluginHandle, items: Map<string, any>) => unknown> = {
  "agent.list": editAgents,
  "command.list": editCommands,
  "skill.list": editSkills,
  "tool.list": editTools,
}

interface Listed {
  id?: string
  name: string
}

const running = new WeakMap<Files, Map<PluginHandle, string>>()

export class Neighbours {
  readonly #own: PluginHandle
  readonly #entry: string
  readonly #files: Files
  readonly #all: Map<PluginHandle, string>
  readonly #others: PluginHandle[]

  constructor(own: PluginHandle, entry: string, files: Files) {
    this.#own = own
    this.#entry = entry
    this.#files = files
    this.#all = running.get(files) ?? new Map()
    running.set(files, this.#all)
    // In a reload, the versions that are on their way out still run.
    this.#others = [...this.#all].flatMap(([plugin, file]) => (file !== entry && files.has(file) ? plugin : []))
    const namesake = this.#others.find(({ id }) => id === own.id)
    if (namesake)
      throw new Error(`its id "${own.id}" is that of ${this.#all.get(namesake)}, which has loaded before it`)
  }

  /** An object that these plugins share, and that outlasts a reload. */
  get key(): object {
    return this.#all
  }

  /** In load order, with this plugin among them, and only the newest version of each. */
  readonly all = (): PluginHandle[] => {
    const byFile = new Map(Array.from(this.#all, ([plugin, file]) => [file, plugin])).set(this.#entry, this.#own)
    return [...new Set([...this.#files, this.#entry])].flatMap((file) => byFile.get(file) ?? [])
  }

  join(): void {
    this.#all.set(this.#own, this.#entry)
    this.#others.length = 0
  }

  leave(): void {
    this.#all.delete(this.#own)
  }

  /** The host's answer to a call in `setup`. If it is a list, the transforms so far go over it. */
  withPendingTransforms(call: string, answer: unknown): unknown {
    const edit = EDITS[call]
    if (!edit) return answer
    const listed = Array.isArray(answer) ? (answer as Listed[]) : (answer as { data: Listed[] }).data
    const items = new Map(listed.map((item) => [item.id ?? item.name, item]))
    for (const plugin of [...this.#others, this.#own]) {
      try {
        edit(plugin, items)
      } catch {
        // It fails again once it is in force, and is reported then.
      }
    }
    if (Array.isArray(answer)) return Array.from(items, ([id, item]) => ({ ...item, id }))
    return { ...(answer as object), data: [...items.values()] }
  }
}
