import type { Database } from "./database.js"

/**
 * A `database` for `createHost`, on your program's own pool. Hosts that share it share their sessions.
 *
 * ```ts
 * const host = await createHost({ database: postgres(new pg.Pool()) })
 * ```
 */
export function postgres(pool: Pool, options?: PostgresOptions): Database

/**
 * Gives one scope's sessions, approvals and values to another, as `sessions move` does in a file. It rejects if a turn
 * is running or a session's id is taken. `left` counts the values that stay behind because their keys are taken.
 */
export function moveScope(
  pool: Pool,
  from: string,
  to: string,
  options?: Pick<PostgresOptions, "schema">,
): Promise<{ sessions: number; values: number; left: number }>

/** Options of {@link postgres}. */
export interface PostgresOptions {
  /** The schema to use, which must hold nothing else. It is created if missing. Default: "opencode_plugin_host". */
  schema?: string
  /**
   * Replaces the host's default scope as the key for all stored data. Each `scope` gets its own namespace within it.
   */
  project?: string
}

/**
 * The members of a `pg` pool that the host uses. One connection is held while any turn runs, so the pool needs at least
 * two.
 */
export interface Pool extends Queryable {
  connect(): Promise<PoolClient>
  readonly options?: { max?: number }
  readonly waitingCount?: number
  readonly ending?: boolean
}

/** The members of a pooled connection that the host uses. */
export interface PoolClient extends Queryable {
  release(destroy?: boolean): void
  ref?(): void
  unref?(): void
  on(event: "error", listener: () => void): unknown
  off(event: "error", listener: () => void): unknown
}

/** A pool or a connection. */
export interface Queryable {
  query(text: string, values?: unknown[]): Promise<{ rows: unknown[] }>
}
