// SQLite's failures, under the names that Bun gives them. Node reports only the number.

const primary = `OK ERROR INTERNAL PERM ABORT BUSY LOCKED NOMEM READONLY INTERRUPT IOERR CORRUPT NOTFOUND FULL CANTOPEN
PROTOCOL EMPTY SCHEMA TOOBIG CONSTRAINT MISMATCH MISUSE NOLFS AUTH FORMAT RANGE NOTADB`.split(/\s/)

/** The extended codes that programs branch on. Others go by their primary name. */
const extended: Record<string, string[]> = {
  BUSY: ["RECOVERY", "SNAPSHOT", "TIMEOUT"],
  CONSTRAINT: "CHECK COMMITHOOK FOREIGNKEY FUNCTION NOTNULL PRIMARYKEY TRIGGER UNIQUE VTAB ROWID PINNED DATATYPE".split(
    " ",
  ),
}

export class SQLiteError extends Error {
  override name = "SQLiteError"
  readonly code: string

  constructor(
    message: string,
    readonly errno: number,
  ) {
    super(message)
    const name = primary[errno & 0xff] ?? "ERROR"
    this.code = ["SQLITE", name, extended[name]?.[(errno >> 8) - 1]].filter(Boolean).join("_")
  }
}

export function withBunErrors<Result>(action: () => Result): Result {
  try {
    return action()
  } catch (error) {
    throw error instanceof Error && "errcode" in error ? new SQLiteError(error.message, Number(error.errcode)) : error
  }
}
