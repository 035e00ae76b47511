// Copies into a scope the approvals and values that format 1 stored under its repository's id. Not every database can
// list its spaces, so each space is copied when it is first used.
import { createHash } from "node:crypto"
import type { Connection, KeyRange } from "../../../index.js"
import { APPROVALS } from "../approvals.ts"
import type { Items } from "../values.ts"
import { addNote, COPIED, type Inheritance, INHERITS, NOTES, readNotes, withUpgradeLock } from "./notes.ts"
import { reportSuperseded, type ScopeDeps } from "./upgrade.ts"

interface Source extends Inheritance {
  scope: string
}

/** `isUnclaimed` says that the repository's id never had a session, so that every checkout inherits from it. */
export async function withInheritedItems(deps: ScopeDeps, isUnclaimed: boolean): Promise<Items> {
  const connection = await deps.connections.open(deps.scope)
  const sources: Source[] = []
  for (const [note, json] of await readNotes(connection)) {
    if (note.startsWith(INHERITS)) sources.push({ ...JSON.parse(json), scope: note.slice(INHERITS.length) })
  }
  sources.sort((a, b) => (a.lastUsed ?? 0) - (b.lastUsed ?? 0))
  if (isUnclaimed) sources.push({ scope: deps.layout.projectId })
  return sources.length > 0 ? new InheritedItems(deps, connection, sources) : connection
}

class InheritedItems implements Items {
  readonly #deps: ScopeDeps
  readonly #target: Connection
  readonly #sources: Source[]
  readonly #readySpaces = new Set<string>()

  constructor(deps: ScopeDeps, target: Connection, sources: Source[]) {
    this.#deps = deps
    this.#target = target
    this.#sources = sources
  }

  async get(space: string, key: string): Promise<string | undefined> {
    await this.#prepare(space)
    return this.#target.get(space, key)
  }

  async set(space: string, key: string, value: string | undefined): Promise<void> {
    await this.#prepare(space)
    return this.#target.set(space, key, value)
  }

  async scan(space: string, range: KeyRange & { prefix: string }): Promise<[string, string][]> {
    await this.#prepare(space)
    return this.#target.scan(space, range)
  }

  async #prepare(space: string): Promise<void> {
    if (this.#readySpaces.has(space)) return
    for (const source of this.#sources) await this.#copy(source, space)
    this.#readySpaces.add(space)
  }

  async #copy({ scope, withoutApprovals }: Source, space: string): Promise<void> {
    if (withoutApprovals && space === APPROVALS) return
    const { connections } = this.#deps
    const source = await connections.open(scope)
    if ((await source.scan(space, { prefix: "", limit: 1 })).length === 0) return
    const note = COPIED + createHash("sha256").update(`${scope}\0${space}`).digest("hex")
    const isCopied = async () => (await this.#target.get(NOTES, note)) !== undefined
    if (await isCopied()) return

    await withUpgradeLock(this.#target, async () => {
      if (await isCopied()) return
      for (const [key, value] of await source.scan(space, { prefix: "" })) {
        const currentValue = await this.#target.get(space, key)
        if (currentValue !== undefined) {
          if (currentValue === value || space === APPROVALS) continue
          const superseded = await connections.open(reportSuperseded(this.#deps))
          await superseded.set(space, key, currentValue)
        }
        await this.#target.set(space, key, value)
      }
      await addNote(this.#target, note)
    })
  }
}
