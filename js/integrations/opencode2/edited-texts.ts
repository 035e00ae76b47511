// Stores the texts that `experimental.text.complete` hooks edited. OpenCode keeps only the model's original text, so
// without this a text that a hook redacted would be sent again after a restart.
import type { Context } from "./api.ts"

/** The edited texts, by part id. */
type Texts = Record<string, string>

export class EditedTexts {
  readonly #storage: Context["storage"]
  readonly #bySession = new Map<string, Texts>()

  constructor(storage: Context["storage"]) {
    this.#storage = storage
  }

  /** Call it before `get`. Only the first call for a session reads the storage. */
  async load(sessionID: string): Promise<void> {
    if (this.#bySession.has(sessionID)) return
    const stored = (await this.#storage.get(storageKey(sessionID))) as Texts | undefined
    this.#bySession.set(sessionID, { ...stored, ...this.#bySession.get(sessionID) })
  }

  get(sessionID: string, partID: string): string | undefined {
    return this.#bySession.get(sessionID)?.[partID]
  }

  async set(sessionID: string, partID: string, text: string): Promise<void> {
    await this.load(sessionID)
    const texts = { ...this.#bySession.get(sessionID), [partID]: text }
    this.#bySession.set(sessionID, texts)
    await this.#storage.set(storageKey(sessionID), texts)
  }

  remove(sessionID: string): Promise<void> {
    this.#bySession.delete(sessionID)
    return this.#storage.remove(storageKey(sessionID))
  }
}

function storageKey(sessionID: string): string {
  return `texts:${sessionID}`
}
