// Opens what the `database` option names, one scope at a time. A scope is a partition of the database, with its
// own sessions, approvals and plugin values. By default each checkout has one.
import type { Connection, Database } from "../../index.js"
import { withDatabaseErrors, retry } from "./failures.ts"
import { DatabaseFile } from "./file.ts"
import { checkName, escapeName } from "./names.ts"

export class Connections {
  readonly #database: string | Database
  readonly #timeoutMs: number
  readonly #opened = new Map<string, Connection>()
  /** Set once a scope of a SQLite file is open. All scopes share it. */
  file: DatabaseFile | undefined

  constructor(database: string | Database, timeoutMs: number) {
    this.#database = database
    this.#timeoutMs = timeoutMs
  }

  /** `named` says that the scope comes from the `scope` option. */
  async open(scope: string, named = false): Promise<Connection> {
    const openConnection = this.#opened.get(scope)
    if (openConnection) return openConnection
    const name = escapeName(checkName(scope))
    // Two processes may be making one file. A wrong path or address gets no better by waiting.
    const connection = await retry(this.#timeoutMs, () => this.#connect(name, named), ["database-busy"])
    this.#opened.set(scope, connection)
    return connection
  }

  /** The connections are closed together, because they may share what `close` frees. */
  async close(): Promise<void> {
    this.file?.close()
    await Promise.all(Array.from(this.#opened.values(), (connection) => withDatabaseErrors(() => connection.close?.())))
  }

  async #connect(name: string, named: boolean): Promise<Connection> {
    if (typeof this.#database !== "string") return this.#database.open(name, { named })
    this.file ??= new DatabaseFile(this.#database, { mayCreate: true })
    return this.file.connect(name)
  }
}
