// Holds one session's database lock, which all of this host's work in that session shares.
import type { Awaitable, Connection } from "../../../index.js"
import { hostError, type HostError } from "../../diagnostics/error.ts"
import { unlessAborted } from "../../lib/abort.ts"
import { withDatabaseErrors, backOff } from "../../storage/failures.ts"
import { escapeName } from "../../storage/names.ts"
import type { OpenTurn } from "../memory.ts"

export interface LeaseEvents {
  /** Called once the lock is acquired. Reloads the session and returns its revision. */
  load(): Promise<string | undefined>
  onLost(): void
}

export function lockLost(sessionID: string, outcome: string): HostError {
  const message = `the lock on the session ${JSON.stringify(sessionID)} was lost, so ${outcome}`
  return hostError("database-lock-lost", message, "Send the prompt again once the database can be reached.")
}

export class Lease {
  /** The work that has the lock or waits for it, each with the function that aborts it. */
  readonly users = new Map<OpenTurn, () => void>()
  /** The turns that have not ended, each with whether the database has been told of it. */
  readonly turns = new Map<OpenTurn, boolean>()
  /** The lock was taken and the session is read. */
  isReady = false
  /** The lock ended by itself, so another host may have it. */
  isLost = false
  /** After the loss another host went on with the session, so nothing more of this lease is stored. */
  isSuperseded = false
  /** The stored revision, as of the last read or write under this lease. */
  revision: string | undefined
  #isReleased = false
  #unlock: (() => Awaitable<void>) | undefined
  readonly #firstTry: Promise<boolean>
  readonly #acquired: Promise<void>

  constructor(connection: Connection, sessionID: string, events: LeaseEvents) {
    const onLost = (): void => {
      this.isLost = true
      events.onLost()
    }
    const tryAcquire = async (): Promise<boolean> => {
      this.#unlock = await withDatabaseErrors(() => connection.lock(escapeName(sessionID), onLost))
      if (!this.#unlock) return false
      if (this.#isReleased) await this.release()
      else this.revision = await events.load()
      this.isReady = true
      return true
    }
    this.#firstTry = tryAcquire()
    this.#acquired = this.#firstTry.then(async (isAcquired) => {
      for (let tries = 0; !isAcquired && !this.#isReleased; tries++) {
        await backOff(tries)
        if (!this.#isReleased) isAcquired = await tryAcquire()
      }
    })
    this.#acquired.catch(() => {})
  }

  get hasLock(): boolean {
    return this.#unlock !== undefined && !this.isLost
  }

  /** An abort cancels only a wait for another holder. If the lock is free, the turn starts and handles the abort. */
  async wait(abort: AbortSignal): Promise<void> {
    if (!(await this.#firstTry)) await unlessAborted(abort, this.#acquired)
  }

  async release(): Promise<void> {
    const unlock = this.#unlock
    this.#unlock = undefined
    this.#isReleased = true
    if (unlock) await withDatabaseErrors(unlock)
  }
}
