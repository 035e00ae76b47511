// Implements `bun:sqlite` over `node:sqlite`. If Node lacks that module, the import fails, which is the failure that
// plugins check for.
import { existsSync } from "node:fs"
import type { DatabaseSync } from "node:sqlite"
import { BoundedMap } from "../lib/bounded-map.ts"
import { SQLiteError, withBunErrors } from "./sqlite/error.ts"
import { type Changes, Statement, type StatementOptions } from "./sqlite/statement.ts"
import { unsupported } from "./unsupported.ts"

const MAX_CACHED_QUERIES = 20

const sqlite = process.getBuiltinModule("node:sqlite") as typeof import("node:sqlite") | undefined
if (!sqlite?.StatementSync.prototype.setReturnArrays) {
  throw new Error(`bun:sqlite needs the node:sqlite of Node 22.16 or later, and this is Node ${process.versions.node}.`)
}

export { SQLiteError, Statement }

export const constants = { SQLITE_OPEN_READONLY: 1, SQLITE_OPEN_READWRITE: 2, SQLITE_OPEN_CREATE: 4 }

type Options = StatementOptions & { readonly?: boolean; readwrite?: boolean; create?: boolean }

export class Database {
  static open(filename?: string, options?: Options | number): Database {
    return new Database(filename, options)
  }

  static deserialize(): never {
    throw unsupported("Database.deserialize()")
  }

  readonly filename: string
  readonly #native: DatabaseSync
  readonly #statementOptions: StatementOptions
  readonly #queries = new BoundedMap<string, Statement>(MAX_CACHED_QUERIES)

  constructor(filename = "", flags: Options | number = {}) {
    if (typeof filename !== "string") throw unsupported("Opening a database from a buffer")
    const options = typeof flags === "number" ? fromFlags(flags) : flags
    this.filename = filename.trim() || ":memory:"
    this.#statementOptions = options
    // Node always creates a file that it opens for writing.
    if (!(options.create ?? !options.readwrite) && this.filename !== ":memory:" && !existsSync(this.filename)) {
      throw new SQLiteError("unable to open database file", 14)
    }
    // Foreign keys and quoting follow SQLite's defaults in Bun, and stricter ones in Node.
    const settings = {
      enableForeignKeyConstraints: false,
      enableDoubleQuotedStringLiterals: true,
      allowExtension: true,
    }
    this.#native = withBunErrors(
      () => new sqlite!.DatabaseSync(this.filename, { ...settings, readOnly: !!options.readonly }),
    )
  }

  get inTransaction(): boolean {
    return this.#native.isTransaction
  }

  prepare(sql: string, ...values: unknown[]): Statement {
    return new Statement(
      withBunErrors(() => this.#native.prepare(sql)),
      this.#statementOptions,
      values,
    )
  }

  /** Like `prepare`, but the most recent statements are kept. */
  query(sql: string): Statement {
    const cached = this.#queries.get(sql)
    if (cached && !cached.isFinalized) return cached
    const statement = this.prepare(sql)
    this.#queries.set(sql, statement)
    return statement
  }

  /** Without values, `sql` may hold several statements. */
  run(sql: string, ...values: unknown[]): Changes {
    if (values.length > 0) return this.prepare(sql).run(...values)
    const counters = () => this.query("SELECT total_changes(), last_insert_rowid()").values()[0] as [number, number]
    const [before] = counters()
    withBunErrors(() => this.#native.exec(sql))
    const [after, lastInsertRowid] = counters()
    return { changes: Number(after - before), lastInsertRowid }
  }

  exec(sql: string, ...values: unknown[]): Changes {
    return this.run(sql, ...values)
  }

  transaction<Args extends unknown[], Result>(body: (...args: Args) => Result) {
    const atomically = this.#atomically.bind(this)
    const variant = (mode: string) =>
      function (this: unknown, ...args: Args): Result {
        return atomically(mode, () => body.apply(this, args))
      }
    return Object.assign(variant(""), {
      deferred: variant("DEFERRED"),
      immediate: variant("IMMEDIATE"),
      exclusive: variant("EXCLUSIVE"),
    })
  }

  loadExtension(path: string): void {
    this.#native.loadExtension(path)
  }

  serialize(): never {
    throw unsupported("Database.serialize()")
  }

  fileControl(): never {
    throw unsupported("Database.fileControl()")
  }

  clearQueryCache(): void {
    this.#queries.clear()
  }

  close(): void {
    this.clearQueryCache()
    if (this.#native.isOpen) this.#native.close()
  }

  [Symbol.dispose](): void {
    this.close()
  }

  #atomically<Result>(mode: string, body: () => Result): Result {
    const execute = (sql: string) => withBunErrors(() => this.#native.exec(sql))
    const nested = this.inTransaction
    execute(nested ? "SAVEPOINT nested" : `BEGIN ${mode}`)
    try {
      const result = body()
      execute(nested ? "RELEASE nested" : "COMMIT")
      return result
    } catch (error) {
      // Some failures roll the transaction back by themselves.
      if (this.inTransaction) execute(nested ? "ROLLBACK TO nested; RELEASE nested" : "ROLLBACK")
      throw error
    }
  }
}

export default Database

function fromFlags(flags: number): Options {
  return { readonly: !!(flags & constants.SQLITE_OPEN_READONLY), create: !!(flags & constants.SQLITE_OPEN_CREATE) }
}
