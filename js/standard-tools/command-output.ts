// Collects what a command prints. Only the end stays in memory, and output past the limits streams into a file.
import { appendFileSync } from "node:fs"
import { describeThrown, type Report } from "../diagnostics/error.ts"
import type { OutputLimits } from "../native/generated/data.ts"
import type { Policy } from "../native/policy.ts"

const PREVIEW_LENGTH = 30_000
/** A command that prints without end must not fill the disk. */
const MAX_SAVED_MIB = 256

export class CommandOutput {
  readonly #policy: Policy
  readonly #report: Report
  readonly #limits: OutputLimits
  /** At least as many characters as the result or the preview can show. */
  readonly #keptLength: number
  #end = ""
  #totalBytes = 0
  #isSaving = false
  #savedPath: string | undefined
  #isSavedInPart = false

  constructor(policy: Policy, report: Report) {
    this.#policy = policy
    this.#report = report
    this.#limits = policy.outputLimits()
    this.#keptLength = Math.max(this.#limits.bytes, PREVIEW_LENGTH) + 1
  }

  append(text: string): void {
    this.#end += text
    this.#totalBytes += Buffer.byteLength(text)
    if (this.#isSaving) this.#save(text)
    else if (this.#totalBytes > this.#limits.bytes) this.#startSaving()
    if (this.#end.length > this.#keptLength * 2) this.#end = this.#end.slice(-this.#keptLength)
  }

  /** For `metadata.output`. */
  get preview(): string {
    if (this.#end.length <= PREVIEW_LENGTH) return this.#end
    return `...\n\n${this.#end.slice(-PREVIEW_LENGTH).toWellFormed()}`
  }

  /** What the model is told. A command's last lines usually matter most, so those are kept. */
  finish(): { text: string; truncated: boolean; outputPath?: string } {
    const tail = this.#tail()
    if (Buffer.byteLength(tail) === this.#totalBytes) return { text: tail, truncated: false }
    if (!this.#isSaving) this.#startSaving()
    const outputPath = this.#savedPath
    if (!outputPath) return { text: `...output truncated...\n\n${tail}`, truncated: true }
    const saved = this.#isSavedInPart ? "Start of the output" : "Full output"
    return {
      text: `...output truncated...\n\n${saved} saved to: ${outputPath}\n\n${tail}`,
      truncated: true,
      outputPath,
    }
  }

  #tail(): string {
    const lastLines = Buffer.from(this.#end.split("\n").slice(-this.#limits.lines).join("\n"))
    if (lastLines.length <= this.#limits.bytes) return lastLines.toString()
    // The cut may fall within a character, and within a line. A part of a line is kept only if it is the last.
    const cut = lastLines.toString("utf8", lastLines.length - this.#limits.bytes).replace(/^\uFFFD+/, "")
    const wholeLines = cut.slice(cut.indexOf("\n") + 1)
    return wholeLines || cut
  }

  #startSaving(): void {
    this.#isSaving = true
    this.#save(this.#end)
  }

  /** Writing synchronously holds back a command that prints faster than the disk can take. */
  #save(text: string): void {
    if (this.#isSavedInPart) return
    try {
      this.#savedPath ??= this.#policy.createOutputFile()
      appendFileSync(this.#savedPath, text)
      this.#isSavedInPart = this.#totalBytes > MAX_SAVED_MIB * 2 ** 20
    } catch (error) {
      this.#isSavedInPart = true
      this.#report({
        severity: "warning",
        code: "tool-output-unsaved",
        message: `a command's long output cannot be saved, so only its end is passed on: ${describeThrown(error)}`,
        help: "Make room in the data folder, or set XDG_DATA_HOME.",
      })
    }
  }
}
