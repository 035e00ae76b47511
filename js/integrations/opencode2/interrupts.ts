// Creates an abort signal for each session from OpenCode's events, because OpenCode gives its hooks none.
import type { EventFeed } from "./event-feed.ts"

export class Interrupts {
  readonly #controllers = new Map<string, AbortController>()

  constructor(feed: EventFeed) {
    feed.on(["session.execution.interrupted", "session.deleted"], ({ data: { sessionID } }) => {
      this.#controllers.get(sessionID)?.abort()
      this.#controllers.delete(sessionID)
    })
  }

  of(sessionID: string): AbortSignal {
    const controller = this.#controllers.get(sessionID) ?? new AbortController()
    this.#controllers.set(sessionID, controller)
    return controller.signal
  }
}
