// The instructions that plugins attach to one session. They are a field of the session, so they last as long as it does.
import type { Session } from "../../index.js"

export interface InstructionEntry {
  key: string
  value: unknown
}

type WithEntries = Partial<Session> & { instructionEntries?: InstructionEntry[] }

export function instructionEntries(session: WithEntries | undefined): InstructionEntry[] {
  return session?.instructionEntries ?? []
}

/** The change to a session that gives it these entries. */
export function withInstructionEntries(entries: InstructionEntry[]): WithEntries {
  return { instructionEntries: entries.toSorted((a, b) => (a.key < b.key ? -1 : 1)) }
}

export function instructionEntriesToSystem(session: WithEntries | undefined): string[] {
  return instructionEntries(session).map(
    ({ key, value }) => `Instructions from: ${key}\n${typeof value === "string" ? value : JSON.stringify(value)}`,
  )
}
