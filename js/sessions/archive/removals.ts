// Tracks unsent session removals, and the writes that overtook them. Sessions are written in no fixed order, so a
// removal can find a child that was made after it, or list a child just before it moves away.

export class Removals {
  #clock = 0
  readonly #startedAt = new Map<string, number>()
  readonly #parentSetAt = new Map<string, number>()

  begin(sessionID: string): void {
    this.#clock++
    this.#startedAt.set(sessionID, this.#clock)
  }

  end(sessionID: string): void {
    const wasRemoving = this.#startedAt.delete(sessionID)
    if (wasRemoving && this.#startedAt.size === 0) this.#parentSetAt.clear()
  }

  /** Records that a write has set a session's parent. */
  noteParentSet(sessionID: string): void {
    if (this.#startedAt.size === 0) return
    this.#clock++
    this.#parentSetAt.set(sessionID, this.#clock)
  }

  wasParentSetSince(removedID: string, sessionID: string): boolean {
    return (this.#parentSetAt.get(sessionID) ?? 0) > (this.#startedAt.get(removedID) ?? Infinity)
  }
}
