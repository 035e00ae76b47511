// Finds the cause and the place of whatever plugin code threw, or a runtime threw about it.
import { readFileSync } from "node:fs"
import { inspect } from "../diagnostics.ts"
import type { Position, Runtime } from "./runtime.ts"

export type Failure = { message: string } & Partial<Position>

interface Thrown {
  name?: unknown
  message?: unknown
  stack?: unknown
  errors?: unknown
  /** On Bun's build messages, and on the loader's own errors. */
  position?: Position | null
}

const FRAME = /^(?:\s+at (?:async )?(?:.*? \()??)?((?:file:|\/|[A-Za-z]:\\).*?):(\d+)(?::(\d+))?\)?$/gm

export function describeFailure(error: unknown, trace: Runtime["trace"]): Failure {
  if (typeof error !== "object" || error === null) return { message: String(error) }
  const { message, stack, errors, position } = error as Thrown
  // Bun gathers a file's syntax errors, and the later ones tend to follow from the first.
  if (Array.isArray(errors) && (errors[0] as Thrown | undefined)?.position) return describeFailure(errors[0], trace)

  const cause = { message: typeof message === "string" && message ? message : describeValue(error) }
  if (position?.file) return { ...cause, file: position.file, line: position.line, column: position.column }
  for (const [, file, line, column] of typeof stack === "string" ? stack.matchAll(FRAME) : []) {
    const found = trace({ file: file!, line: Number(line), column: column ? Number(column) : undefined })
    if (found) return { ...cause, ...found }
  }
  return cause
}

function describeValue(value: object): string {
  return value instanceof Error ? value.name : inspect(value, { breakLength: Infinity })
}

export function positionAt(file: string, textBefore: string): Position {
  const lines = textBefore.split("\n")
  return { file, line: lines.length, column: lines.at(-1)!.length + 1 }
}

/** Where `importer` names `specifier`. Resolvers are not told, so it is looked up in the text. */
export function positionOfImport(importer: string, specifier: string): Position {
  try {
    const source = readFileSync(importer, "utf8")
    const imports = source.matchAll(/(?<=\b(?:from|import|require)\s*\(?\s*)(["'`])(.*?)\1/g)
    for (const found of imports) if (found[2] === specifier) return positionAt(importer, source.slice(0, found.index))
  } catch {
    // The file has gone since it was loaded; its name is still worth having.
  }
  return { file: importer }
}
