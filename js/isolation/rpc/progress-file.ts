// Records which plugin the child is running, in a file that both processes hold open.
//
// A child that hangs or has crashed cannot send a message, but the host still has to know which plugin is to blame.
// Sending a message before each hook would undo the gain from batching hooks.
import { closeSync, openSync, readSync, unlinkSync, writeSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"

/**
 * Identifies a call in flight. The low bits are its slot in the file, and the high bits tell it from the slot's earlier
 * calls.
 */
export type Ticket = number

/** The ticket for code that runs outside any call, and for recording that no plugin is running. */
export const NO_CALL: Ticket = 0

const MAX_SLOTS = 2 ** 24
const MAX_SERIAL = 2 ** 28
// These are the positions of a slot's fields. `CLOCK` counts the writes, so the slot with the highest one is the
// newest.
const TICKET = 0
const STEP = 1
const MODULE = 2
const CLOCK = 3
const FIELDS = 4
const SLOT_BYTES = FIELDS * Float64Array.BYTES_PER_ELEMENT

const findSlot = (ticket: Ticket): number => ticket % MAX_SLOTS

/** Returns the function with which the child records its progress. Module 0 means that no plugin is running. */
export function progressWriter(descriptor: number): (ticket: Ticket, step: number, module: number) => void {
  const record = new Float64Array(FIELDS)
  return (ticket, step, module) => {
    record[TICKET] = ticket
    record[STEP] = step
    record[MODULE] = module
    record[CLOCK]!++
    try {
      writeSync(descriptor, record, 0, SLOT_BYTES, findSlot(ticket) * SLOT_BYTES)
    } catch {
      // On a full disk a crash cannot be attributed, which is better than failing the call.
    }
  }
}

/** The host's side: it assigns slots to calls, and reads what the child recorded. */
export class ProgressFile {
  readonly descriptor = openUnlinkedFile()
  readonly #freeSlots: number[] = []
  #slotCount = 1
  #serial = 0
  #records = new Float64Array()

  issue(): Ticket {
    this.#serial = (this.#serial + 1) % MAX_SERIAL
    return this.#serial * MAX_SLOTS + (this.#freeSlots.pop() ?? this.#slotCount++)
  }

  release(ticket: Ticket): void {
    this.#freeSlots.push(findSlot(ticket))
  }

  read(): void {
    this.#records = new Float64Array(this.#slotCount * FIELDS)
    readSync(this.descriptor, this.#records, 0, this.#records.byteLength, 0)
  }

  /** The step that the call had reached at the last `read()`, or `undefined` if it had not begun. */
  stepOf(ticket: Ticket): number | undefined {
    const offset = findSlot(ticket) * FIELDS
    return this.#records[offset + TICKET] === ticket ? this.#records[offset + STEP] : undefined
  }

  /** The module that was running at the last `read()`. */
  running(): number | undefined {
    const records = this.#records
    let newestOffset = 0
    for (let offset = 0; offset < records.length; offset += FIELDS)
      if (records[offset + CLOCK]! > records[newestOffset + CLOCK]!) newestOffset = offset
    return records[newestOffset + MODULE]
  }

  close(): void {
    closeSync(this.descriptor)
  }
}

/** Opens a temporary file and unlinks it. It prefers a folder in memory, where a write takes half the time. */
function openUnlinkedFile(folder = "/dev/shm"): number {
  const path = join(folder, `opencode-plugin-host-${Math.random().toString(36).slice(2)}`)
  try {
    const descriptor = openSync(path, "wx+", 0o600)
    unlinkSync(path)
    return descriptor
  } catch (error) {
    if (folder === tmpdir()) throw error
    return openUnlinkedFile(tmpdir())
  }
}
