// Formats results for a terminal: colour, tables, short paths and diagnostics.
import { homedir } from "node:os"
import { sep } from "node:path"
import { fileURLToPath } from "node:url"
import { stripVTControlCharacters, styleText } from "node:util"
import type { Diagnostic, LogEntry } from "../../index.js"

type Color = "bold" | "dim" | "red" | "green" | "yellow" | "cyan"

const statusColors: Record<string, Color> = {
  failed: "red",
  deny: "red",
  error: "red",
  skipped: "yellow",
  missing: "yellow",
  ask: "yellow",
  warning: "yellow",
  warn: "yellow",
}

export class Page {
  readonly #shorthands = [
    [process.cwd() + sep, ""],
    [homedir() + sep, `~${sep}`],
  ] as const

  constructor(
    private readonly color: boolean,
    private readonly columns = Infinity,
  ) {}

  paint(color: Color, text: string): string {
    return this.color && text ? styleText(color, text, { validateStream: false }) : text
  }

  status(status: string): string {
    return this.paint(statusColors[status] ?? "green", status)
  }

  /** Shortens a path or a file URL, relative to the working or home directory. Other text is returned unchanged. */
  path(given: string): string {
    const path = /^file:\/\/\/(?!.*%([01]|2f|5c|7f))/i.test(given) ? fileURLToPath(given) : given
    const [prefix = "", shorthand = ""] = this.#shorthands.find(([prefix]) => path.startsWith(prefix)) ?? []
    return shorthand + path.slice(prefix.length)
  }

  /** As `file:line`, which terminals and editors follow. */
  position({ file, line, column }: Pick<Diagnostic, "file" | "line" | "column">): string {
    return file ? [this.path(file), line, column].filter(Boolean).join(":") : ""
  }

  /** One line for each row. In a terminal, the last column is cut to fit. */
  table(rows: string[][], { cut = false } = {}): string {
    const widths = (rows[0] ?? []).map((_, at) => rows.reduce((most, row) => Math.max(most, width(row[at] ?? "")), 0))
    const lines = rows.map((row) => {
      const cells = row.slice(0, -1).map((cell, at) => cell + " ".repeat(widths[at]! - width(cell) + 2))
      const start = cells.join("")
      const last = row.at(-1) ?? ""
      const room = Math.max(this.columns - width(start) - 2, 20)
      return (start + (cut && width(last) > room ? `${[...last].slice(0, room - 1).join("")}…` : last)).trimEnd()
    })
    return lines.join("\n")
  }

  /** A heading, and under it each fact that has a value. */
  facts(heading: string, facts: Record<string, string | undefined>): string {
    const rows = Object.entries(facts).flatMap(([label, fact]) => (fact ? [[this.paint("dim", label), fact]] : []))
    return `${heading}\n${indent(this.table(rows))}`.trimEnd()
  }

  log({ level, service, message, extra }: LogEntry): string {
    return `${this.status(level)} ${service}: ${message}${extra ? ` ${this.paint("dim", JSON.stringify(extra))}` : ""}`
  }

  diagnostic(diagnostic: Diagnostic): string {
    const { severity, message, plugin, excerpt, help } = diagnostic
    const position = this.position(diagnostic) || this.path(plugin ?? "")
    const heading = `${position && `${this.paint("bold", position)}: `}${this.status(severity)}: ${message}`
    const details = [excerpt, help && `${this.paint("cyan", "help")}: ${help}`]
    return [heading, ...details.flatMap((detail) => (detail ? indent(detail) : []))].join("\n")
  }
}

export function indent(text: string): string {
  return text.replace(/^(?=.)/gm, "  ")
}

export function count(number: number, noun: string): string {
  return `${number} ${noun}${number === 1 ? "" : "s"}`
}

export function duration(milliseconds: number): string {
  return `${milliseconds < 10 ? Number(milliseconds.toFixed(1)) : Math.round(milliseconds)} ms`
}

function width(text: string): number {
  return [...stripVTControlCharacters(text)].length
}
