// Wraps the native core's SQLite file. Every call is synchronous.
import { existsSync, realpathSync } from "node:fs"
import { resolve } from "node:path"
import { hostError, HostError } from "../diagnostics/error.ts"
import { addon } from "../native/addon.ts"
import type { Outcome } from "../native/generated/binding.ts"
import { unescapeName } from "./names.ts"
import type { FullConnection } from "./full-connection.ts"

/** Matches a URL, a URL without its scheme, or the `host=... password=...` form of a PostgreSQL address. */
const ADDRESS = /\w\w:\/\/|^\W*(postgres(ql)?|sqlite|file):|^[\w.-]{2,}:.*@|(^|[\s;])(host|dbname|user|password)\s*=/i

export class DatabaseFile {
  readonly #native = new (addon().DatabaseFile)()
  readonly #path: string

  /** Without `mayCreate`, a file of an earlier format is not migrated either. */
  constructor(path: string, { mayCreate }: { mayCreate: boolean }) {
    checkPath(path)
    this.#path = resolve(path)
    unwrap(this.#native.open(this.#path, mayCreate))
  }

  realPath(): string {
    return realpathSync.native(this.#path)
  }

  /** The scopes that have anything in the file. */
  scopes(): string[] {
    return unwrap(this.#native.scopes()).map(unescapeName)
  }

  /** `scope` is an escaped name. The connection ends when the file is closed. */
  connect(scope: string): FullConnection {
    const file = this.#native
    return {
      list: (parent) => unwrap(file.list(scope, parent)),
      read: (id, known) => unwrap(file.read(scope, id, known)) ?? undefined,
      write: (write) => unwrap(file.write(scope, write)) ?? undefined,
      remove: (id) => unwrap(file.remove(scope, id)),
      take: (from, ids) => unwrap(file.take(scope, from, ids)),
      scopes: () => unwrap(file.scopes()),
      spaces: () => unwrap(file.spaces(scope)),
      get: (space, key) => unwrap(file.get(scope, space, key)) ?? undefined,
      set: (space, key, value) => unwrap(file.set(scope, space, key, value)),
      scan: (space, range) => unwrap(file.scan(scope, space, range)),
      lock: (id) => (unwrap(file.lock(scope, id)) ? () => file.unlock(scope, id) : undefined),
      isLocked: (id) => unwrap(file.isLocked(scope, id)),
    }
  }

  close(): void {
    this.#native.close()
  }
}

/** The message never repeats an address, which may hold a password. */
function checkPath(path: string): void {
  if (path.trim() === ":memory:") {
    const help = "Leave out the option `database` to keep sessions in memory."
    throw hostError("option-invalid", 'the database must be the path of a file, not ":memory:"', help)
  }
  // Only a shell expands `~`. The file would end up in a folder of that name, inside the project.
  if (/^~[/\\]/.test(path) && !existsSync(path)) {
    const help = 'Build the path with `homedir()` from "node:os".'
    throw hostError("option-invalid", "the path of the database starts with `~`, which is not expanded", help)
  }
  if (ADDRESS.test(path)) {
    const help = 'For PostgreSQL, give createHost `database: postgres(pool)`, from "opencode-plugin-host/postgres".'
    throw hostError("option-invalid", "the database must be the path of a file, not an address", help)
  }
}

function unwrap<Value>(outcome: Outcome<Value>): Value {
  if ("Err" in outcome) throw new HostError(outcome.Err)
  return outcome.Ok
}
