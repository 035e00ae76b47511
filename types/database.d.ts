import type { Awaitable } from "./backend.js"

/**
 * Stores a host's sessions, approvals and plugins' values. `/postgres` provides an implementation, and
 * `databaseContract` in `/testing` checks a custom one.
 *
 * It stores text without parsing it. All text that it receives is well-formed and has no NUL. A name to be stored (a
 * scope, id, section, space or key) has at most about 1,024 bytes.
 */
export interface Database {
  /**
   * Creates or migrates its tables, and rejects if they belong to another program or a newer release. `named` is true
   * if the scope comes from the `scope` option. A host without that option also opens the scopes where an earlier
   * release may have stored its data.
   */
  open(scope: string, options?: { named: boolean }): Awaitable<Connection>
  /** Replaces a host's default scope. */
  readonly scope?: string
}

/** Access to one scope of a database. Each change must be atomic, and may be retried after a failure. */
export interface Connection {
  /** The sessions, or only those with this parent, in any order. */
  list(parent?: string): Awaitable<SessionRow[]>
  /**
   * Reads a consistent snapshot of a session and its entries. If its revision equals `known`, the entries are omitted.
   */
  read(id: string, known?: string): Awaitable<SessionReading | undefined>
  /** Returns the session's previous revision, if it existed, even when the write is refused. */
  write(write: SessionWrite): Awaitable<string | undefined>
  /** Removes one session, if it is there, with its entries. */
  remove(id: string): Awaitable<void>
  /** Moves sessions here from another scope, except those whose ids are taken. Without it they are copied one by one. */
  take?(from: string, ids: string[]): Awaitable<void>
  /** The other scopes that have sessions. Named ones may be left out. An upgrade finds a repository's earlier ids by it. */
  scopes?(): Awaitable<string[]>
  /** The key-value spaces that have values. An upgrade finds a subfolder that stored only values by it. */
  spaces?(): Awaitable<string[]>
  /** Reads one value from a key-value space. */
  get(space: string, key: string): Awaitable<string | undefined>
  /** Stores one value, or removes it if `value` is `undefined`. */
  set(space: string, key: string, value: string | undefined): Awaitable<void>
  /** Lists keys and values, sorted by the keys' UTF-8 bytes. */
  scan(space: string, range: KeyRange & { prefix: string }): Awaitable<[key: string, value: string][]>
  /**
   * Takes a session's lock without waiting, and returns a function that releases it. Returns `undefined` while anyone
   * holds it, including this connection. A lock must be released when its process dies. If it is lost earlier, call
   * `onLost`.
   *
   * An `optional` lock may be held until the host closes, and the host works without it. If it takes up something
   * scarce, such as a pool's connection, give it up when others need that, and call `onLost`.
   */
  lock(id: string, onLost: () => void, options?: { optional: boolean }): Awaitable<(() => Awaitable<void>) | undefined>
  /** Called before a turn writes, for locks that can be lost unnoticed. Calls `onLost` for each lost lock. */
  checkLocks?(): Awaitable<void>
  /** Whether anyone holds the session's lock. */
  isLocked(id: string): Awaitable<boolean>
  /** Called after the host has closed and released its locks. */
  close?(): Awaitable<void>
}

/** A session without its entries. */
export interface SessionRow {
  id: string
  parent: string | null
  /** Changes on every write. */
  revision: string
  /** In milliseconds since 1970. */
  updated: number
  info: string
}

/** A message, a part or another piece of a session. */
export type SessionEntry = [section: string, key: string, value: string]

/** The result of `read`. */
export interface SessionReading {
  session: SessionRow
  /** In insertion order: an updated entry keeps its position. `null` if the entries were omitted. */
  entries: SessionEntry[] | null
}

/** The changes to one session. */
export interface SessionWrite {
  session: SessionRow
  /** The revision that the session must have, or `null` if it must be absent. Otherwise nothing at all is written. */
  expected: string | null
  /** The write need not wait for the disk, since a later one will. */
  provisional?: boolean
  /** Whether to create the session if it does not exist. If false, nothing is written for a missing session. */
  create: boolean
  /** Whether to replace an existing session's row. If false, only `revision` changes, and `updated` if it is later. */
  replace: boolean
  /** Entries to remove, before `entries` are written. A `null` key removes the whole section. */
  removals: [section: string, key: string | null][]
  /** Entries to add or replace. No entry appears twice. */
  entries: SessionEntry[]
}

/** Selects a range of keys. */
export interface KeyRange {
  /** Only those that start with this. */
  prefix?: string
  /** Only those that come after this one. */
  after?: string
  /** The maximum number of keys. Default: all. */
  limit?: number
}

/** One plugin's JSON values in one scope, kept in the `database` or else in memory. Calls take effect in order. */
export interface PluginStorage {
  /** A copy of the value, or `undefined`. */
  get(key: string): Promise<unknown>
  /** Resolves once it is stored. */
  set(key: string, value: unknown): Promise<void>
  /** Resolves once the value is removed. A missing key is not an error. */
  remove(key: string): Promise<void>
  /**
   * Lists entries, sorted by the keys' code points. If there are more than `limit`, pass `next` as `after` to get the
   * next page.
   */
  scan(range?: KeyRange): Promise<{ entries: { key: string; value: unknown }[]; next?: string }>
}
