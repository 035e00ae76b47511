// Records the turns that the caller's own loop runs outside `sessions.run`, so that they too are recovered after a
// crash.
// Such a loop may stop at any step without saying so, and must not keep other hosts out of its session. So its record
// names a lock of this host's own, which only shows that the host is alive.
import type { Awaitable, Connection } from "../../../index.js"
import type { HostError, Report } from "../../diagnostics/error.ts"
import { withDatabaseErrors } from "../../storage/failures.ts"
import type { Memory, OpenTurn } from "../memory.ts"
import type { Changes } from "./changes.ts"

/** A session has one such record, so a host that goes on with another's loop takes its record over. */
const TURN_ID = "loop"

type Unlock = () => Awaitable<void>

interface LoopDeps {
  connection: Connection
  report: Report
  memory: Memory
  changes(sessionID: string): Changes
}

export class LoopRecords {
  readonly lockName: string = `loop:${crypto.randomUUID()}`
  readonly #deps: LoopDeps
  readonly #turns = new Map<string, OpenTurn>()
  /** The sessions whose record has ended here and may still be in the database. They keep the lock held. */
  readonly #ending = new Set<string>()
  #lock: Promise<Unlock | undefined> | undefined
  #released = Promise.resolve()

  constructor(deps: LoopDeps) {
    this.#deps = deps
  }

  /** Resolves once the record is among the session's unsent changes. It does not reject. */
  async open(sessionID: string, promptID: string | undefined, time: number): Promise<void> {
    const since = this.#turns.get(sessionID)?.since ?? time
    const turn: OpenTurn = { id: TURN_ID, since, promptID, lock: this.lockName }
    this.#turns.set(sessionID, turn)
    this.#forgetStored(sessionID)
    const unlock = await (this.#lock ??= this.#takeLock())
    if (unlock && this.#turns.get(sessionID) === turn) this.#deps.changes(sessionID).openTurn(turn)
  }

  end(sessionID: string): void {
    if (!this.#turns.delete(sessionID)) return
    this.#ending.add(sessionID)
    this.#forgetStored(sessionID)
    this.#deps.changes(sessionID).closeTurn(TURN_ID)
  }

  /** A host that closes has not crashed, and another may go on with its loops. */
  endAll(): void {
    for (const sessionID of this.#turns.keys()) this.end(sessionID)
  }

  /** Called when all of a session's changes are stored. */
  async onStored(sessionID: string): Promise<void> {
    if (this.#ending.delete(sessionID) && this.#ending.size === 0 && this.#turns.size === 0) await this.release()
  }

  release(): Promise<void> {
    const lock = this.#lock
    this.#lock = undefined
    if (!lock) return this.#released
    this.#released = lock
      .then((unlock) => unlock && withDatabaseErrors(unlock))
      .catch((error: HostError) => this.#deps.report(error.diagnostic))
    return this.#released
  }

  /** If the lock cannot be taken, or is lost, the loop goes on and its next request tries again. */
  async #takeLock(): Promise<Unlock | undefined> {
    await this.#released
    const onLost = (): void => {
      this.#lock = undefined
      // Other hosts would take a record without its lock for a crash.
      this.endAll()
    }
    const { connection, report } = this.#deps
    const unlock = await withDatabaseErrors(() => connection.lock(this.lockName, onLost, { optional: true })).catch(
      (error: HostError) => void report(error.diagnostic),
    )
    if (!unlock) this.#lock = undefined
    return unlock
  }

  /** The record that was read from the database is being replaced, so its host's death no longer matters. */
  #forgetStored(sessionID: string): void {
    const cached = this.#deps.memory.get(sessionID)
    if (cached) cached.openTurns = cached.openTurns.filter(({ id }) => id !== TURN_ID)
  }
}
