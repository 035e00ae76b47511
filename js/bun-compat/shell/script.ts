// Turns a template into a POSIX shell script in which no interpolated value is ever read as syntax.
// Values are assigned to variables before the command, and the command only refers to those.
import { type Binary, isBinary } from "../bytes.ts"
import { BunFile } from "../file.ts"

/** Memory that a command is redirected from or to. The shell sees it as a file, whose path is in `variable`. */
export type Redirect = { variable: string } & ({ from: Binary | Blob | Response } | { to: Binary })

type Context = "command" | "'" | '"' | "`" | "#" | "(" | "(("

export class Script {
  readonly redirects: Redirect[] = []
  readonly #variables = new Map<string, string>()
  #command = ""
  /** The last few characters of syntax. Looking at the whole command instead would flatten it again for each value. */
  #tail = ""
  /** What encloses the end of the command so far, innermost last. */
  readonly #contexts: Context[] = ["command"]
  /** Whether the command ends in a `\` or `$`, which would change the meaning of the next character. */
  #endsInPrefix = false

  constructor(template: TemplateStringsArray, values: unknown[]) {
    template.raw.forEach((syntax, index) => {
      this.#appendSyntax(syntax)
      if (index < values.length) this.#appendValue(values[index])
    })
  }

  assign(variable: string, text: string): void {
    this.#variables.set(variable, text)
  }

  toString(): string {
    const assignments = [...this.#variables].map(([name, text]) => `${name}='${text.replaceAll("'", "'\\''")}'\n`)
    return assignments.join("") + this.#command
  }

  #appendValue(value: unknown): void {
    if (Array.isArray(value)) {
      value.forEach((item, index) => {
        if (index > 0) this.#appendSyntax(" ")
        this.#appendValue(item)
      })
    } else if (isRaw(value)) {
      this.#appendSyntax(String(value.raw))
    } else if (value instanceof BunFile && value.name !== undefined) {
      this.#appendText(value.name)
    } else if (isBinary(value) || value instanceof Blob || value instanceof ReadableStream || isResponse(value)) {
      this.#appendRedirect(value)
    } else if (typeof value === "object" && value && (!value.toString || value.toString === {}.toString)) {
      throw new Error("Invalid JS object used in shell: turn it into a string first")
    } else {
      this.#appendText(String(value))
    }
  }

  #appendRedirect(value: Binary | Blob | Response | ReadableStream): void {
    const operator = this.#command.trimEnd().at(-1)
    const variable = this.#appendText("")
    if (operator === "<") {
      this.redirects.push({ variable, from: value instanceof ReadableStream ? new Response(value) : value })
    } else if (operator === ">" && isBinary(value)) {
      this.redirects.push({ variable, to: value })
    } else {
      throw new Error("In a shell command, a buffer belongs after < or >, and a blob, response or stream after <")
    }
  }

  /** Returns the name of the variable that holds the text. */
  #appendText(text: string): string {
    if (text.includes("\0")) {
      throw Object.assign(new TypeError("A shell argument must not hold null bytes"), { code: "ERR_INVALID_ARG_VALUE" })
    }
    // In these two places, bash evaluates a variable's content, command substitutions included.
    const isEvaluated = this.#contexts.includes("((") || />&\s*["']?$/.test(this.#tail)
    if (isEvaluated && !/^-?\d+$/.test(text)) {
      throw new TypeError("Only an integer can be interpolated into shell arithmetic or after >&")
    }
    this.#escapeTrailingPrefix()

    const variable = `__value${this.#variables.size}`
    this.assign(variable, text)
    this.#command += this.#contexts.at(-1) === "'" ? `'${reference(variable)}'` : reference(variable)
    this.#tail = "}"
    return variable
  }

  #appendSyntax(syntax: string): void {
    for (const character of syntax) {
      // Bun gives `$[`, `$'` and `$"` no meaning.
      if (this.#tail.endsWith("$") && `['"`.includes(character)) this.#escapeTrailingPrefix()
      this.#updateContext(character)
      this.#command += character
      this.#tail = (this.#tail + character).slice(-32)
    }
  }

  #escapeTrailingPrefix(): void {
    if (this.#endsInPrefix) this.#command = `${this.#command.slice(0, -1)}\\${this.#command.at(-1)}`
    this.#endsInPrefix = false
  }

  /** Tracks the quotes, comments and parentheses that the next character of syntax opens or closes. */
  #updateContext(character: string): void {
    const contexts = this.#contexts
    const context = contexts.at(-1)
    const prefix = this.#endsInPrefix ? this.#tail.at(-1) : undefined
    this.#endsInPrefix = false

    if (context === "'" || context === "#") {
      if (character === (context === "#" ? "\n" : "'")) contexts.pop()
    } else if (prefix === "\\") {
      return
    } else if (character === "\\" || character === "$") {
      this.#endsInPrefix = !(prefix === "$" && character === "$")
    } else if (character === '"' || character === "`") {
      if (context === character) contexts.pop()
      else contexts.push(character)
    } else if (character === "(" && (context !== '"' || prefix === "$")) {
      contexts.push(context === "(" && this.#tail.endsWith("(") ? "((" : "(")
    } else if (character === ")" && (context === "(" || context === "((")) {
      contexts.pop()
    } else if (context !== '"' && (character === "'" || (character === "#" && this.#atWordStart()))) {
      contexts.push(character)
    }
  }

  #atWordStart(): boolean {
    return /(^|(?<!\\)[\s;&|(])$/.test(this.#tail.slice(-2))
  }
}

/** Unlike `"$name"`, this expands to exactly one word both inside and outside double quotes. */
function reference(variable: string): string {
  return `\${${variable}+"$${variable}"}`
}

function isRaw(value: unknown): value is { raw: unknown } {
  return typeof value === "object" && value !== null && "raw" in value
}

/** Touching `Response` makes Node load its HTTP client, which a mere string should not pay for. */
function isResponse(value: unknown): value is Response {
  return typeof value === "object" && value instanceof Response
}
