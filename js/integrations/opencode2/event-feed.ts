// The bridge's one subscription to OpenCode's events. The server sends the events of every directory that it has open,
// so those that name another directory are dropped.
import type { Context, Event, Events } from "./api.ts"

interface Subscription {
  types: readonly string[]
  listener(event: Event): unknown
}

export class EventFeed {
  readonly #subscriptions: Subscription[] = []
  readonly #closing = new AbortController()
  readonly #onError: (error: unknown) => void

  constructor(opencode: Context, onError: (error: unknown) => void) {
    this.#onError = onError
    this.#read(opencode).catch((error: unknown) => {
      if (!this.#closing.signal.aborted) onError(error)
    })
  }

  on<Type extends keyof Events>(types: readonly Type[], listener: (event: Event<Type>) => unknown): void {
    this.#subscriptions.push({ types, listener })
  }

  close(): void {
    this.#closing.abort()
  }

  async #read({ event: events, location }: Context): Promise<void> {
    for await (const event of events.subscribe({ signal: this.#closing.signal })) {
      if (event.location && event.location.directory !== location.directory) continue
      for (const subscription of this.#subscriptions)
        if (subscription.types.includes(event.type)) void this.#deliver(subscription, event)
    }
  }

  async #deliver(subscription: Subscription, event: Event): Promise<void> {
    try {
      await subscription.listener(event)
    } catch (error) {
      this.#onError(error)
    }
  }
}
