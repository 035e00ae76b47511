// Finds the message and source position of an error from plugin code, or from the runtime that loaded it.
import { inspect } from "../diagnostics/error.ts"
import type { Position, Runtime } from "./runtime.ts"

export type Failure = { message: string } & Partial<Position>

interface Thrown {
  name?: unknown
  message?: unknown
  stack?: unknown
  errors?: unknown
  /** On Bun's build messages, and on the loader's own errors. */
  position?: Partial<Record<keyof Position, unknown>> | null
}

export const FRAME = /^(?:\s+at (?:async )?(?:.*? \()??)?((?:file:|\/|[A-Za-z]:\\).*?):(\d+)(?::(\d+))?\)?$/gm

export function describeFailure(error: unknown, trace: Runtime["trace"]): Failure {
  if (typeof error !== "object" || error === null) return { message: String(error) }
  const { message, stack, errors, position } = error as Thrown
  // Bun gathers a file's syntax errors, and the later ones tend to follow from the first.
  if (Array.isArray(errors) && (errors[0] as Thrown | undefined)?.position) return describeFailure(errors[0], trace)

  const cause = { message: typeof message === "string" && message ? message : describeValue(error) }
  const ownPosition = position && positionIn(position)
  if (ownPosition) return { ...cause, ...ownPosition }
  for (const [, file, line, column] of typeof stack === "string" ? stack.matchAll(FRAME) : []) {
    const found = trace({ file: file!, line: Number(line), column: column ? Number(column) : undefined })
    if (found) return { ...cause, ...found }
  }
  return cause
}

/** A plugin's own errors may have a `position` too, and mean anything by it. */
function positionIn({ file, line, column }: NonNullable<Thrown["position"]>): Position | undefined {
  const count = (value: unknown) => (typeof value === "number" && value >>> 0 === value ? value : undefined)
  return typeof file === "string" && file ? { file, line: count(line), column: count(column) } : undefined
}

function describeValue(value: object): string {
  return value instanceof Error ? value.name : inspect(value, { breakLength: Infinity })
}
