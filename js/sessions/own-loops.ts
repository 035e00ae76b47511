// Tracks an "own loop", which the embedding program runs itself: its latest request's agent, and how to stop it.
// Such a loop has no place in the session's queue, so an abort reaches it only through the signal kept here.
import { BoundedMap } from "../lib/bounded-map.ts"

const MAX_SESSIONS = 10_000

interface Loop {
  controller: AbortController
  latest?: { agent: string; time: number }
  /** The loop was aborted in the middle of a turn, and has made no request since. */
  wasInterrupted?: boolean
}

export class OwnLoops {
  readonly #loops = new BoundedMap<string, Loop>(MAX_SESSIONS)

  /** A request after an abort starts a new turn, with a new signal. */
  startRequest(sessionID: string): AbortSignal {
    const knownLoop = this.#loops.get(sessionID)
    const loop =
      knownLoop && !knownLoop.controller.signal.aborted
        ? knownLoop
        : { controller: new AbortController(), latest: knownLoop?.latest }
    this.#loops.delete(sessionID)
    this.#loops.set(sessionID, loop)
    return loop.controller.signal
  }

  recordAgent(sessionID: string, agent: string): void {
    const loop = this.#loops.get(sessionID)
    if (loop) loop.latest = { agent, time: Date.now() }
  }

  /** The agent of the latest request, if that was made at `time` or later. */
  agentSince(sessionID: string, time: number): string | undefined {
    const latest = this.#loops.get(sessionID)?.latest
    return latest && latest.time >= time ? latest.agent : undefined
  }

  abortSignal(sessionID: string): AbortSignal | undefined {
    return this.#loops.get(sessionID)?.controller.signal
  }

  throwIfInterrupted(sessionID: string): void {
    const loop = this.#loops.get(sessionID)
    if (loop?.wasInterrupted) loop.controller.signal.throwIfAborted()
  }

  abort(sessionID: string, isMidTurn: boolean): void {
    const loop = this.#loops.get(sessionID)
    if (!loop) return
    if (isMidTurn) loop.wasInterrupted = true
    loop.controller.abort()
  }

  close(): void {
    for (const { controller } of this.#loops.values()) controller.abort()
  }
}
