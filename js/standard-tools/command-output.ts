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
  readonly #retainedLength: number
  #recentOutput = ""
  #totalBytes = 0
  #isSaving = false
  #savedPath: string | undefined
  #hasStoppedSaving = false

  constructor(policy: Policy, report: Report) {
    this.#policy = policy
    this.#report = report
    this.#limits = policy.outputLimits()
    this.#retainedLength = Math.max(this.#limits.bytes, PREVIEW_LENGTH) + 1
  }

  append(text: string): void {
    this.#recentOutput += text
    this.#totalBytes += Buffer.byteLength(text)
    if (this.#isSaving) this.#save(text)
    else if (this.#totalBytes > this.#limits.bytes) this.#startSaving()
    if (this.#recentOutput.length > this.#retainedLength * 2)
      this.#recentOutput = this.#recentOutput.slice(-this.#retainedLength)
  }

  /** For `metadata.output`. */
  get preview(): string {
    if (this.#recentOutput.length <= PREVIEW_LENGTH) return this.#recentOutput
    return `...\n\n${this.#recentOutput.slice(-PREVIEW_LENGTH).toWellFormed()}`
  }

  /** Returns the text for the model. A command's last lines usually matter most, so truncation keeps those. */
  finish(): { text: string; truncated: boolean; outputPath?: string } {
    const tail = this.#tail()
    if (Buffer.byteLength(tail) === this.#totalBytes) return { text: tail, truncated: false }
    if (!this.#isSaving) this.#startSaving()
    const outputPath = this.#savedPath
    if (!outputPath) return { text: `...output truncated...\n\n${tail}`, truncated: true }
    const savedLabel = this.#hasStoppedSaving ? "Start of the output" : "Full output"
    return {
      text: `...output truncated...\n\n${savedLabel} saved to: ${outputPath}\n\n${tail}`,
      truncated: true,
      outputPath,
    }
  }

  #tail(): string {
    const lastLines = Buffer.from(this.#recentOutput.split("\n").slice(-this.#limits.lines).join("\n"))
    if (lastLines.length <= this.#limits.bytes) return lastLines.toString()
    // The cut may fall within a character, and within a line. A part of a line is kept only if it is the last.
    const lastBytes = lastLines.toString("utf8", lastLines.length - this.#limits.bytes).replace(/^\uFFFD+/, "")
    const completeLines = lastBytes.slice(lastBytes.indexOf("\n") + 1)
    return completeLines || lastBytes
  }

  #startSaving(): void {
    this.#isSaving = true
    this.#save(this.#recentOutput)
  }

  /** Writing synchronously holds back a command that prints faster than the disk can take. */
  #save(text: string): void {
    if (this.#hasStoppedSaving) return
    try {
      this.#savedPath ??= this.#policy.createOutputFile()
      appendFileSync(this.#savedPath, text)
      this.#hasStoppedSaving = this.#totalBytes > MAX_SAVED_MIB * 2 ** 20
    } catch (error) {
      this.#hasStoppedSaving = true
      this.#report({
        severity: "warning",
        code: "tool-output-unsaved",
        message: `a command's long output cannot be saved, so only its end is passed on: ${describeThrown(error)}`,
        help: "Make room in the data folder, or set XDG_DATA_HOME.",
      })
    }
  }
}
