// Locks sessions with advisory locks, which the server frees when their connection ends. All locks of a pool share one
// connection. With one per lock, enough running turns would leave none to write with.
import { createHash } from "node:crypto"
import type { Pool, PoolClient } from "../../../types/postgres.js"
import { KeyedQueue } from "../../lib/keyed-queue.ts"

export function lockNumber(...names: string[]): string {
  return createHash("sha256").update(JSON.stringify(names)).digest().readBigInt64BE().toString()
}

const locksByPool = new WeakMap<Pool, Locks>()

export function locksFor(pool: Pool): Locks {
  if (!locksByPool.has(pool)) locksByPool.set(pool, new Locks(pool))
  return locksByPool.get(pool)!
}

/** Often enough that no server or proxy takes the connection for idle, and that a turn soon learns of a lost lock. */
const HEARTBEAT_MS = 250
/** Counted in beats and not by the clock, so that a blocked thread does not look like a silent server. */
const MAX_MISSED_HEARTBEATS = 40
/** A short wait for a connection is normal in a small pool, and is no reason to give up locks. */
const MAX_CROWDED_HEARTBEATS = 1

interface Lock {
  /**
   * Optional locks may be held for as long as their host is open, so they alone must not get in the embedding
   * program's way.
   */
  isOptional: boolean
  onLost(): void
}

class Locks {
  readonly #pool: Pool
  readonly #queue = new KeyedQueue()
  /** Tracked here because the server would grant the same connection a lock twice. */
  readonly #heldLocks = new Map<string, Lock>()
  /** Locks that nobody wants but that the connection may have, because a request for them failed. */
  readonly #orphanedLocks = new Set<string>()
  /** Kept while any lock is held. */
  #client: PoolClient | undefined
  #heartbeat: ReturnType<typeof setInterval> | undefined
  #missedHeartbeats = 0
  /** The beats in a row at which someone was waiting for the pool. */
  #crowdedHeartbeats = 0
  /** The queued connection check, which concurrent callers share. */
  #nextCheck: Promise<void> | undefined

  constructor(pool: Pool) {
    this.#pool = pool
  }

  take(number: string, lock: Lock): Promise<(() => Promise<void>) | undefined> {
    return this.#enqueue(async () => {
      if (this.#heldLocks.has(number)) return undefined
      if (this.#orphanedLocks.has(number)) await this.#unlock(number)
      if (!(await this.#callLockFunction("pg_try_advisory_lock", number))) return undefined
      this.#heldLocks.set(number, lock)
      return () =>
        this.#enqueue(async () => {
          if (this.#heldLocks.get(number) !== lock) return
          this.#heldLocks.delete(number)
          // If the unlock fails, the heartbeat tries again or the connection is ended.
          await this.#unlock(number).catch(() => {})
        })
    })
  }

  async isHeld(number: string): Promise<boolean> {
    if (this.#heldLocks.has(number)) return true
    // A shared lock keeps two concurrent checks from mistaking each other for the holder. It ends with the statement.
    const { rows } = await this.#pool.query("SELECT pg_try_advisory_xact_lock_shared($1) AS granted", [number])
    return !(rows[0] as { granted: boolean }).granted
  }

  /** Resolves once the connection has answered, or its locks have been reported as lost. */
  check(): Promise<void> {
    this.#nextCheck ??= this.#enqueue(async () => {
      this.#nextCheck = undefined
      const client = this.#client
      if (!client) return
      try {
        await this.#query(client, "SELECT 1")
        for (const number of this.#orphanedLocks) await this.#unlock(number)
      } catch (error) {
        if (this.#client === client) throw error
      }
    })
    return this.#nextCheck
  }

  #enqueue<Result>(work: () => Promise<Result>): Promise<Result> {
    return this.#queue.run("", () => {
      this.#client?.ref?.()
      return work().finally(() => this.#afterWork())
    })
  }

  #afterWork(): void {
    if (this.#heldLocks.size === 0) return this.#releaseClient()
    for (const { isOptional } of this.#heldLocks.values()) if (!isOptional) return
    // Optional locks give way to others who need the connection, and do not keep the process alive.
    if (this.#crowdedHeartbeats > MAX_CROWDED_HEARTBEATS) this.#dropConnection()
    else this.#client?.unref?.()
  }

  async #unlock(number: string): Promise<void> {
    await this.#callLockFunction("pg_advisory_unlock", number)
    this.#orphanedLocks.delete(number)
  }

  /** A failed query does not drop the other locks. A broken connection is detected by its error event. */
  async #callLockFunction(call: string, number: string): Promise<boolean> {
    const client = this.#client ?? (await this.#connect())
    try {
      const [row] = await this.#query(client, `SELECT ${call}($1) AS granted`, [number])
      return (row as { granted: boolean }).granted
    } catch (error) {
      if (this.#client === client) this.#orphanedLocks.add(number)
      throw error
    }
  }

  async #query(client: PoolClient, text: string, values?: unknown[]): Promise<unknown[]> {
    const { rows } = await client.query(text, values)
    if (this.#client !== client) throw new Error("the connection has ended")
    this.#missedHeartbeats = 0
    return rows
  }

  async #connect(): Promise<PoolClient> {
    const client = await this.#pool.connect()
    client.on("error", this.#dropConnection)
    this.#client = client
    this.#missedHeartbeats = 0
    this.#crowdedHeartbeats = 0
    this.#heartbeat = setInterval(() => this.#onHeartbeat(), HEARTBEAT_MS).unref()
    return client
  }

  #onHeartbeat(): void {
    const { waitingCount = 0, ending } = this.#pool
    this.#crowdedHeartbeats = waitingCount > 0 || ending ? this.#crowdedHeartbeats + 1 : 0
    this.#missedHeartbeats++
    if (this.#missedHeartbeats > MAX_MISSED_HEARTBEATS) this.#dropConnection()
    else this.check().catch(() => {})
  }

  #releaseClient(): void {
    // Ending the connection frees whatever it still has.
    if (this.#orphanedLocks.size > 0) return this.#dropConnection()
    clearInterval(this.#heartbeat)
    this.#client?.off("error", this.#dropConnection)
    this.#client?.release()
    this.#client = undefined
  }

  readonly #dropConnection = (): void => {
    const client = this.#client
    const lostLocks = [...this.#heldLocks.values()]
    clearInterval(this.#heartbeat)
    this.#client = undefined
    this.#heldLocks.clear()
    this.#orphanedLocks.clear()
    // A dying connection may raise another error, which must not affect the next connection.
    client?.on("error", () => {})
    client?.off("error", this.#dropConnection)
    client?.release(/* destroy */ true)
    for (const { onLost } of lostLocks) onLost()
  }
}
