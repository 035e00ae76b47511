// A prepared statement that binds and returns values the way Bun's does.
import type { SQLInputValue, SQLOutputValue, StatementSync } from "node:sqlite"
import { withBunErrors } from "./error.ts"

export interface StatementOptions {
  /** A named parameter without a value is an error, instead of null. */
  strict?: boolean
  /** Integers are returned as bigints. */
  safeIntegers?: boolean
}

export interface Changes {
  changes: number
  lastInsertRowid: number | bigint
}

export class Statement {
  readonly #strict: boolean
  readonly #parameters: string[]
  #native?: StatementSync
  #safeIntegers: boolean
  #prototype: object = Object.prototype
  /** A call without values uses the last ones again. */
  #values: unknown[]

  constructor(native: StatementSync, options: StatementOptions, values: unknown[]) {
    // Node throws on a large integer unless it may return a bigint, and folds columns of the same name.
    native.setReadBigInts(true)
    native.setReturnArrays(true)
    native.setAllowBareNamedParameters(false)
    this.#native = native
    this.#parameters = parseParameterNames(native.sourceSQL)
    this.#strict = options.strict ?? false
    this.#safeIntegers = options.safeIntegers ?? false
    this.#values = values
  }

  get columnNames(): string[] {
    return this.#liveStatement.columns().map((column) => column.name)
  }

  get declaredTypes(): (string | null)[] {
    return this.#liveStatement.columns().map((column) => column.type)
  }

  get paramsCount(): number {
    return this.#parameters.length
  }

  get isFinalized(): boolean {
    return !this.#native
  }

  all(...values: unknown[]): object[] {
    const names = this.columnNames
    return this.values(...values).map((row) => this.#toObject(names, row))
  }

  get(...values: unknown[]): object | null {
    const row = withBunErrors(() => this.#liveStatement.get(...this.#bind(values)))
    return row ? this.#toObject(this.columnNames, this.#toArray(row)) : null
  }

  values(...values: unknown[]): unknown[][] {
    return withBunErrors(() => this.#liveStatement.all(...this.#bind(values))).map((row) => this.#toArray(row))
  }

  *iterate(...values: unknown[]): Generator<object> {
    const names = this.columnNames
    const rows = withBunErrors(() => this.#liveStatement.iterate(...this.#bind(values)))
    try {
      const nextRow = () => withBunErrors(() => rows.next())
      for (let row = nextRow(); !row.done; row = nextRow()) yield this.#toObject(names, this.#toArray(row.value))
    } finally {
      rows.return?.()
    }
  }

  [Symbol.iterator](): Generator<object> {
    return this.iterate()
  }

  run(...values: unknown[]): Changes {
    const { changes, lastInsertRowid } = withBunErrors(() => this.#liveStatement.run(...this.#bind(values)))
    return { changes: Number(changes), lastInsertRowid: this.#safeIntegers ? lastInsertRowid : Number(lastInsertRowid) }
  }

  as(rowClass: { prototype: object }): this {
    this.#prototype = rowClass.prototype
    return this
  }

  safeIntegers(enabled?: boolean): this | boolean {
    if (enabled === undefined) return this.#safeIntegers
    this.#safeIntegers = enabled
    return this
  }

  finalize(): void {
    this.#native = undefined
  }

  [Symbol.dispose](): void {
    this.finalize()
  }

  toString(): string {
    return this.#native?.expandedSQL ?? ""
  }

  get #liveStatement(): StatementSync {
    if (!this.#native) throw new Error("Statement has finalized")
    return this.#native
  }

  /** Node takes named parameters in an object and anonymous ones after it, where Bun takes either for any. */
  #bind(args: unknown[]): [Record<string, SQLInputValue>, ...SQLInputValue[]] {
    if (args.length > 0) this.#values = args
    const values = this.#toPositional(this.#values).map(toSql)
    const named = values.flatMap((value, index) => (this.#parameters[index] ? [[this.#parameters[index], value]] : []))
    return [Object.fromEntries(named), ...values.filter((_, index) => !this.#parameters[index])]
  }

  #toPositional(args: unknown[]): unknown[] {
    const [first] = args
    if (typeof first === "object" && first && !Array.isArray(first) && !ArrayBuffer.isView(first)) {
      return this.#parameters.map((name, index) => {
        // A key may leave out the name's `$`, `:` or `@`. An anonymous parameter is found by its position.
        const fallbackKey = name ? name.slice(1) : index
        const key = name in first ? name : fallbackKey
        if (this.#strict && !(key in first)) throw new Error(`Missing parameter "${key}"`)
        return Reflect.get(first, key)
      })
    }
    const values = Array.isArray(first) ? first : args
    if (values.length > 0 && values.length !== this.paramsCount) {
      throw new Error(`SQLite query expected ${this.paramsCount} values, received ${values.length}`)
    }
    return values
  }

  #toArray(row: object): unknown[] {
    const values = row as SQLOutputValue[]
    return this.#safeIntegers ? values : values.map((value) => (typeof value === "bigint" ? Number(value) : value))
  }

  #toObject(names: string[], row: unknown[]): object {
    return Object.setPrototypeOf(Object.fromEntries(names.map((name, index) => [name, row[index]])), this.#prototype)
  }
}

function toSql(value: unknown): SQLInputValue {
  // Node binds every number as a float, which a text column would store as "1.0".
  if (typeof value === "boolean" || Number.isSafeInteger(value)) return BigInt(value as boolean | number)
  return (value ?? null) as SQLInputValue
}

const tokens = /'[^']*'|"[^"]*"|`[^`]*`|\[[^\]]*\]|--[^\n]*|\/\*.*?\*\/|\w[\w$]*|(\?\d*|[$:@][\w$\P{ASCII}]+)/gsu

/** Each parameter's name by position, "" for an anonymous one. Node does not expose them. */
function parseParameterNames(sql: string): string[] {
  const names: string[] = []
  for (const [, name] of sql.matchAll(tokens)) {
    if (name === "?") names.push("")
    else if (name?.startsWith("?")) names[Number(name.slice(1)) - 1] ||= name
    else if (name && !names.includes(name)) names.push(name)
  }
  return Array.from(names, (name) => name ?? "")
}
