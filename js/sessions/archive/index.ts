// Keeps sessions in a database, with a cache in memory. A read returns the stored session plus this host's unsent
// changes. The archive emits no events.
import type { Awaitable, Connection, Session, SessionReading, SessionRow } from "../../../index.js"
import { hostClosed, type HostError, type Report } from "../../diagnostics/error.ts"
import { withDatabaseErrors } from "../../storage/failures.ts"
import { APPROVALS } from "../../storage/approvals.ts"
import { KeyedQueue } from "../../lib/keyed-queue.ts"
import { checkName, unescapeName, escapeName } from "../../storage/names.ts"
import type { Outbox } from "../../storage/outbox.ts"
import { Cache, type Conversation, type OpenTurn } from "../memory.ts"
import type { Ticket } from "../runner.ts"
import { assemble, type Changes, decode, rowToSession } from "./changes.ts"
import { Lease, lockLost } from "./lease.ts"
import { LoopRecords } from "./loops.ts"
import { abortTurn } from "./recovery.ts"
import { outboxKey, Writer } from "./writer.ts"

export interface ArchiveDeps {
  connection: Connection
  /** Whether the database is synchronous, so that a synchronous read can load a session. */
  isFile: boolean
  outbox: Outbox
  report: Report
}

export class Archive {
  readonly memory = new Cache((sessionID) => this.#leases.has(sessionID))
  readonly loops: LoopRecords
  readonly #deps: ArchiveDeps
  readonly #queue = new KeyedQueue()
  readonly #leases = new Map<string, Lease>()
  readonly #writer: Writer
  #isClosed = false

  constructor(deps: ArchiveDeps) {
    this.#deps = deps
    this.loops = new LoopRecords({ ...deps, memory: this.memory, changes: (sessionID) => this.changes(sessionID) })
    const onDrained = async (sessionID: string): Promise<void> => {
      await Promise.all([this.#releaseIfUnused(sessionID), this.loops.onStored(sessionID)])
    }
    this.#writer = new Writer({ ...deps, memory: this.memory, queue: this.#queue, leases: this.#leases, onDrained })
  }

  /** Whether a remote database may have a session, or some of it, that was never loaded. */
  needsLoading(sessionID: unknown): sessionID is string {
    if (this.#deps.isFile || typeof sessionID !== "string") return false
    return this.#mayBeStale(sessionID) && this.memory.get(sessionID)?.revision === undefined
  }

  /** Returns the batch in which to record the session's next change. */
  changes(sessionID: string): Changes {
    return this.#writer.changes(sessionID)
  }

  remove(sessionID: string): void {
    this.loops.end(sessionID)
    this.#writer.remove(sessionID)
  }

  /** Reads without waiting: the current session from a file, and the cached one from a remote database. */
  find(sessionID: string): Conversation | undefined {
    if (typeof sessionID !== "string") return undefined
    if (this.#deps.isFile && this.#mayBeStale(sessionID)) void this.#read(sessionID)
    else if (!this.memory.get(sessionID)) this.#updateCache(sessionID, undefined)
    return this.memory.get(sessionID)
  }

  async load(sessionID: string): Promise<void> {
    if (!this.#mayBeStale(sessionID)) return
    await withDatabaseErrors(() =>
      this.#queue.run(sessionID, () => (this.#mayBeStale(sessionID) ? this.#read(sessionID) : undefined)),
    )
  }

  /** Returns `undefined` if the database cannot be listed synchronously. */
  list(parentID?: string): Session[] | undefined {
    return this.#deps.isFile && !this.#isClosed ? (this.#list(parentID) as Session[]) : undefined
  }

  async loadList(parentID?: string): Promise<Session[] | undefined> {
    return this.#isClosed ? undefined : withDatabaseErrors(() => this.#list(parentID))
  }

  /** Writes all unsent changes, or only those of one session and the approvals. */
  async flush(sessionID?: string): Promise<void> {
    const refusedID = await this.#flush(sessionID)
    if (refusedID !== undefined) throw lockLost(refusedID, "its last changes are not stored")
  }

  /** Runs `work` under the session's lock, on the session as it is stored, and settles once its changes are stored. */
  async withLock<Result>(
    sessionID: string,
    ticket: Ticket,
    work: () => Promise<Result>,
    stop: () => void,
  ): Promise<Result> {
    if (this.#isClosed) throw hostClosed()
    const lease = this.#leases.get(checkName(sessionID)) ?? this.#newLease(sessionID)
    if (lease.isLost) throw lockLost(sessionID, "no turn starts until the aborted one has ended")
    const turn: OpenTurn = {
      id: crypto.randomUUID(),
      since: Date.now(),
      get promptID() {
        return ticket.promptID
      },
    }
    const store = async (): Promise<void> => {
      const wasAborted = ticket.abort.aborted
      if (lease.turns.get(turn)) this.changes(sessionID).closeTurn(turn.id)
      lease.turns.delete(turn)
      await this.#flush(sessionID)
      // An aborted turn already reports a failure. Any other turn must not look as if it had been stored.
      if (lease.isSuperseded && !wasAborted) throw lockLost(sessionID, "its turn is not stored")
    }
    lease.turns.set(turn, false)
    lease.users.set(turn, stop)
    try {
      await lease.wait(ticket.abort)
      return await work().finally(store)
    } finally {
      lease.turns.delete(turn)
      lease.users.delete(turn)
      await this.#releaseIfUnused(sessionID)
    }
  }

  /** Releases all locks. Later reads use only the cache. */
  async close(): Promise<void> {
    this.#isClosed = true
    await Promise.all(Array.from(this.#leases, ([sessionID, lease]) => this.#release(sessionID, lease)))
    await this.loops.release()
  }

  /** Returns the id of a session whose changes were refused, if there is one. */
  async #flush(sessionID: string | undefined): Promise<string | undefined> {
    const { unsent } = this.#writer
    const ids = sessionID === undefined ? [...unsent.keys()] : [sessionID]
    const awaitedChanges = ids.flatMap((id) => (unsent.get(id) ?? []).map((changes) => ({ id, changes })))
    for (const { changes } of awaitedChanges) changes.isAwaited = true
    await this.#deps.outbox.flush(sessionID === undefined ? undefined : [outboxKey(sessionID), APPROVALS])
    return awaitedChanges.find(({ changes }) => changes.isRefused)?.id
  }

  #newLease(sessionID: string): Lease {
    const load = async (): Promise<string | undefined> => {
      // The rest of a turn that lost its lock is stored or refused first, so that the new turn does not build on it.
      if (this.#writer.unsent.get(sessionID)?.some((changes) => changes.lease)) await this.#writer.send(sessionID)
      await this.#queue.run(sessionID, () => this.#read(sessionID, { hasLock: true }))
      return this.memory.get(sessionID)?.revision
    }
    const lease: Lease = new Lease(this.#deps.connection, sessionID, {
      load: () => withDatabaseErrors(load),
      onLost: () => {
        this.#deps.report(lockLost(sessionID, "its turn is aborted").diagnostic)
        for (const stop of lease.users.values()) stop()
        void this.#releaseIfUnused(sessionID)
      },
    })
    this.#leases.set(sessionID, lease)
    return lease
  }

  /** The lock is kept while a turn's changes are tried again, or another host would treat that turn as interrupted. */
  async #releaseIfUnused(sessionID: string): Promise<void> {
    const lease = this.#leases.get(sessionID)
    if (!lease || lease.users.size > 0) return
    const hasUnsent = this.#writer.unsent.get(sessionID)?.some((changes) => changes.lease === lease)
    if (!hasUnsent || lease.isLost) await this.#release(sessionID, lease)
  }

  /** A failure to unlock is only reported, because the turn's changes are already stored. */
  async #release(sessionID: string, lease: Lease): Promise<void> {
    this.#leases.delete(sessionID)
    if (lease.isSuperseded) this.memory.delete(sessionID)
    await lease.release().catch((error: HostError) => this.#deps.report(error.diagnostic))
  }

  #mayBeStale(sessionID: string): boolean {
    return !this.#isClosed && !this.#leases.get(sessionID)?.isReady
  }

  /** Whether this host has made the session and not stored it yet, so that only the cache has it. */
  #isNew(sessionID: string): boolean {
    const cached = this.memory.get(sessionID)
    if (!cached || cached.revision !== undefined) return false
    return this.#writer.unsent.get(sessionID)?.[0]?.created !== undefined
  }

  #read(sessionID: string, { hasLock = false } = {}): Awaitable<unknown> {
    return andThen(this.#refresh(sessionID), (conversation) =>
      andThen(this.#withoutLivingLoop(conversation?.openTurns ?? []), (turns) => {
        if (turns.length === 0) return undefined
        // The turns may have finished between the read and a lock check, so the session is read again.
        const readAgain = () =>
          andThen(this.#refresh(sessionID), (latest) =>
            hasLock ? this.#recover(latest, turns) : this.#recoverUnlocked(latest, turns),
          )
        if (hasLock) return readAgain()
        return andThen(this.#deps.connection.isLocked(escapeName(sessionID)), (isLocked) =>
          isLocked ? undefined : readAgain(),
        )
      }),
    )
  }

  /** Leaves out the turn of the caller's own loop, if its host is still alive. */
  #withoutLivingLoop(turns: OpenTurn[]): Awaitable<OpenTurn[]> {
    const lock = turns.find((turn) => turn.lock !== undefined)?.lock
    if (lock === undefined) return turns
    return andThen(lock === this.loops.lockName || this.#deps.connection.isLocked(lock), (isAlive) =>
      isAlive ? turns.filter((turn) => turn.lock !== lock) : turns,
    )
  }

  #refresh(sessionID: string): Awaitable<Conversation | undefined> {
    const cached = this.memory.get(sessionID)
    return andThen(this.#deps.connection.read(escapeName(sessionID), cached?.revision), (reading) => {
      // Rebuilding a new session from its unsent changes on every change would take quadratic time.
      if (!reading && this.#isNew(sessionID)) return this.memory.get(sessionID)
      if (reading?.entries !== null) return this.#updateCache(sessionID, reading)
      if (this.memory.get(sessionID) !== cached) return this.#refresh(sessionID)
      return this.memory.write(cached!, () => cached)
    })
  }

  #updateCache(sessionID: string, reading: SessionReading | undefined): Conversation | undefined {
    const unsent = this.#writer.unsent.get(sessionID) ?? []
    const info = withUnsentChanges(reading?.session, unsent)
    if (!info) {
      this.memory.delete(sessionID)
      return undefined
    }
    const sections = decode(reading?.entries ?? [])
    for (const changes of unsent) changes.applyTo(sections)
    const conversation = assemble(info, sections)
    conversation.revision = reading?.session.revision
    conversation.status = this.memory.get(sessionID)?.status ?? conversation.status
    return this.memory.write(conversation, () => conversation)
  }

  /** Without the lock, the recovery is stored only if no host, not even the turn's own, has written since. */
  #recoverUnlocked(conversation: Conversation | undefined, turns: OpenTurn[]): void {
    if (!conversation) return
    const sessionID = conversation.info.id
    const hadUnsent = this.#writer.unsent.has(sessionID)
    this.#recover(conversation, turns)
    const [changes] = this.#writer.unsent.get(sessionID) ?? []
    if (hadUnsent || !changes) return
    changes.onlyOnRevision = conversation.revision
    changes.isSealed = true
  }

  #recover(conversation: Conversation | undefined, turns: OpenTurn[]): void {
    // The record of an own loop always has the same id.
    const isListed = ({ id, since, lock }: OpenTurn) =>
      turns.some((turn) => turn.id === id && turn.since === since && turn.lock === lock)
    for (const turn of conversation?.openTurns.filter(isListed) ?? []) {
      this.memory.write(conversation!, (cached) => {
        const changes = this.changes(cached.info.id)
        for (const { info, parts } of abortTurn(cached.info, cached.messages(), turn)) {
          for (const target of [cached, changes]) {
            target.putMessage(info)
            for (const part of parts) target.putPart(part)
          }
        }
        changes.closeTurn(turn.id)
        cached.openTurns = cached.openTurns.filter((other) => other !== turn)
      })
    }
  }

  #list(parentID: string | undefined): Awaitable<Session[]> {
    // A session that is written during the query could be missing from both the rows and the unsent changes.
    const unsentBefore = [...this.#writer.unsent]
    // A session that is moving to this parent still has its old parent in its row.
    const isGainingChild = unsentBefore.some(([, unsent]) => unsent.some(({ edits }) => edits?.parentID === parentID))
    const parent = isGainingChild ? undefined : parentID && escapeName(parentID)
    return andThen(this.#deps.connection.list(parent), (rows) => {
      const stored = new Map(rows.map((row) => [unescapeName(row.id), row]))
      const unsent = new Map([...unsentBefore, ...this.#writer.unsent])
      return [...new Set([...stored.keys(), ...unsent.keys()])]
        .flatMap((id) => withUnsentChanges(stored.get(id), unsent.get(id) ?? []) ?? [])
        .filter((info) => parentID === undefined || info.parentID === parentID)
        .sort((a, b) => b.time.updated - a.time.updated || (a.id < b.id ? 1 : -1))
    })
  }
}

function withUnsentChanges(row: SessionRow | undefined, unsent: Changes[]): Session | undefined {
  return unsent.reduce((info, changes) => changes.applyToInfo(info), row && rowToSession(row))
}

/** Like `then`, but synchronous for a plain value, so that the same code reads a file and a server. */
function andThen<Value, Next>(value: Awaitable<Value>, next: (value: Value) => Awaitable<Next>): Awaitable<Next> {
  const promised = value as PromiseLike<Value> | undefined
  return typeof promised?.then === "function" ? promised.then(next) : next(value as Value)
}
