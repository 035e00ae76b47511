// Writes each session's changes to the database, in order. The changes are kept apart from the cache, which may forget
// a session before it is written.
import type { Awaitable, Connection, SessionWrite } from "../../../index.js"
import { describeThrown, type Report } from "../../diagnostics/error.ts"
import { lenientJson } from "../../lib/json.ts"
import { backOff } from "../../storage/failures.ts"
import type { KeyedQueue } from "../../lib/keyed-queue.ts"
import { checkName, unescapeName, escapeName } from "../../storage/names.ts"
import type { Outbox } from "../../storage/outbox.ts"
import type { Memory } from "../memory.ts"
import { Changes, rowToSession } from "./changes.ts"
import { type Lease, lockLost } from "./lease.ts"
import { Removals } from "./removals.ts"

export interface WriterDeps {
  connection: Connection
  outbox: Outbox
  report: Report
  memory: Memory
  /** Serializes a session's reads and writes. An overlapping read could miss changes that are being written. */
  queue: KeyedQueue
  leases: ReadonlyMap<string, Lease>
  /** Called when a session has no unsent changes left. */
  onDrained(sessionID: string): Awaitable<void>
}

/** The server needs a moment to free the locks of a connection that has ended. These tries take about half a second. */
const RELOCK_TRIES = 8

export const outboxKey = (sessionID: string): string => `session:${sessionID}`

export class Writer {
  /** Each session's batches, oldest first. Only the last one accepts new changes. */
  readonly unsent = new Map<string, Changes[]>()
  readonly #deps: WriterDeps
  readonly #removals = new Removals()
  /** The changes that have met a revision that they did not expect. */
  readonly #conflicted = new WeakSet<Changes>()

  constructor(deps: WriterDeps) {
    this.#deps = deps
  }

  changes(sessionID: string): Changes {
    const batches = this.unsent.get(sessionID) ?? []
    const last = batches.at(-1)
    const current = this.#deps.leases.get(sessionID)
    const lease = current?.isReady ? current : undefined
    if (last && !last.isSealed && last.lease === lease) return last
    checkName(sessionID)
    const changes = new Changes()
    changes.lease = lease
    this.unsent.set(sessionID, [...batches, changes])
    this.#deps.outbox.enqueue(outboxKey(sessionID), () => this.send(sessionID))
    return changes
  }

  remove(sessionID: string): void {
    this.unsent.delete(sessionID)
    this.changes(sessionID).isRemoval = true
    this.#removals.begin(sessionID)
  }

  /** Makes one attempt to store the session's unsent changes. */
  async send(sessionID: string): Promise<void> {
    await this.#deps.queue.run(sessionID, () => this.#sendInOrder(sessionID))
    if (!this.unsent.has(sessionID)) await this.#deps.onDrained(sessionID)
  }

  async #sendInOrder(sessionID: string): Promise<void> {
    for (const changes of this.unsent.get(sessionID) ?? []) {
      if (!changes.isSealed && !changes.isEmpty) noteOpenTurns(changes)
      changes.isSealed = true
      if (changes.isRemoval) await this.#removeTree(sessionID)
      if (!changes.isEmpty) await this.#store(sessionID, changes)
      if (changes.isRemoval || changes.setsParent) this.#removals.noteParentSet(sessionID)
      const remainingBatches = this.unsent.get(sessionID)!.filter((other) => other !== changes)
      if (!remainingBatches[0]?.isRemoval) this.#removals.end(sessionID)
      if (remainingBatches.length > 0) this.unsent.set(sessionID, remainingBatches)
      else this.unsent.delete(sessionID)
    }
  }

  /** Removes children first, so that a retry still finds the rest of the tree. */
  async #removeTree(rootID: string): Promise<void> {
    const { connection, memory } = this.#deps
    // A session that this host has moved or recreated is not part of the tree, whatever its row says.
    const isSpared = (id: string): boolean =>
      this.#removals.wasParentSetSince(rootID, id) || (this.unsent.get(id) ?? []).some(({ setsParent }) => setsParent)
    const seenIDs = new Set([rootID])
    const removeBelow = async (parentID: string): Promise<void> => {
      for (const row of await connection.list(escapeName(parentID))) {
        const id = unescapeName(row.id)
        if (seenIDs.has(id) || isSpared(id)) continue
        seenIDs.add(id)
        await removeBelow(id)
        if (isSpared(id)) continue
        memory.delete(id)
        await connection.remove(row.id)
      }
    }
    await removeBelow(rootID)
    await connection.remove(escapeName(rootID))
  }

  async #store(sessionID: string, changes: Changes): Promise<void> {
    const { lease } = changes
    if (changes.onlyOnRevision !== undefined) {
      await this.#write(sessionID, changes, changes.onlyOnRevision)
      return
    }

    // Edits such as a title need no lock, so any write may find a newer revision. Its changes then go on top of that.
    const knownRevision = lease ? lease.revision : this.#deps.memory.get(sessionID)?.revision
    let expectedRevision = changes.isRemoval ? undefined : knownRevision
    for (;;) {
      if (lease && !lease.isLost) await this.#deps.connection.checkLocks?.()
      if (lease?.isLost) return this.#storeAfterLoss(sessionID, changes, lease)
      const { isStored, foundRevision } = await this.#write(sessionID, changes, expectedRevision)
      if (isStored) return
      expectedRevision = foundRevision
    }
  }

  /** A turn that has lost its lock is stored only if it gets the lock again, and nobody has written meanwhile. */
  async #storeAfterLoss(sessionID: string, changes: Changes, lease: Lease): Promise<void> {
    const { connection, leases, memory, report } = this.#deps
    for (let tries = 0; tries < RELOCK_TRIES && !lease.isSuperseded; tries++) {
      const hasLock = leases.get(sessionID)?.hasLock ?? false
      const unlock = hasLock ? undefined : await connection.lock(escapeName(sessionID), () => {})
      if (!hasLock && !unlock) {
        await backOff(tries)
        continue
      }
      try {
        if ((await this.#write(sessionID, changes, lease.revision)).isStored) return
        break
      } finally {
        await unlock?.()
      }
    }
    if (!lease.isSuperseded) report(lockLost(sessionID, "the rest of its turn is not stored").diagnostic)
    lease.isSuperseded = true
    changes.isRefused = true
    if (leases.get(sessionID) !== lease) memory.delete(sessionID)
  }

  /** Stores the changes if the session has `expectedRevision`, which is `undefined` for an absent session. */
  async #write(
    sessionID: string,
    changes: Changes,
    expectedRevision: string | undefined,
  ): Promise<{ isStored: boolean; foundRevision: string | undefined }> {
    const write = await this.#encode(sessionID, changes, expectedRevision)
    const foundRevision = await this.#deps.connection.write(write)
    const isStored = foundRevision === expectedRevision || foundRevision === changes.revision
    const revision = foundRevision === undefined && !write.create ? undefined : changes.revision
    const lease = changes.lease ?? this.#deps.leases.get(sessionID)
    // A lost lease keeps its old revision after another host's write, so that its own late writes are refused.
    if (isStored && lease && (!lease.isLost || lease.revision === expectedRevision)) lease.revision = revision
    // If another host has written in between, the cache is stale and the next read must reload it.
    const cached = this.#deps.memory.get(sessionID)
    if (cached) {
      const isCurrent = isStored && cached.revision === expectedRevision && !this.#conflicted.has(changes)
      cached.revision = isCurrent ? revision : undefined
    }
    if (!isStored) this.#conflicted.add(changes)
    return { isStored, foundRevision }
  }

  async #encode(sessionID: string, changes: Changes, expectedRevision: string | undefined): Promise<SessionWrite> {
    const id = escapeName(sessionID)
    const stored = changes.edits && (await this.#deps.connection.read(id, expectedRevision))
    const info = changes.applyToInfo(stored && rowToSession(stored.session))
    const json = info && this.#toJson(sessionID, info)
    const updated = Math.trunc(info?.time.updated ?? changes.updated ?? 0)
    return {
      session: {
        id,
        parent: info?.parentID ? escapeName(info.parentID) : null,
        revision: changes.revision,
        updated: Number.isSafeInteger(updated) ? updated : 0,
        info: json ?? "",
      },
      expected: expectedRevision ?? null,
      provisional: !changes.isAwaited && changes.hasOpenTurn,
      create: Boolean(json && changes.created),
      replace: Boolean(json && changes.edits),
      ...changes.encode((value) => this.#toJson(sessionID, value)),
    }
  }

  /** One value that is not JSON, as in a tool's metadata, must not keep the session from being stored. */
  #toJson(sessionID: string, value: unknown): string | undefined {
    try {
      return JSON.stringify(value)
    } catch (thrown) {
      let json: string | undefined
      try {
        json = lenientJson(value)
      } catch {}
      const outcome = json ? "its cycles and big integers are stored as text" : "it is not stored"
      this.#deps.report({
        severity: json ? "warning" : "error",
        code: "database-value",
        message: `something in the session ${JSON.stringify(sessionID)} is not JSON, so ${outcome}: ${describeThrown(thrown)}`,
        help: "Keep the metadata of tools, parts and sessions to plain data.",
      })
      return json
    }
  }
}

/** A write during a turn records that the turn is open. If that record outlives the lock, the turn was interrupted. */
function noteOpenTurns(changes: Changes): void {
  const turns = changes.lease?.turns
  for (const turn of turns?.keys() ?? []) {
    changes.openTurn({ ...turn })
    turns?.set(turn, true)
  }
}
