// Shared by `trigger` and `emit`: opens a host for sample values, and prints what each plugin did with them.
import type { Diagnostic, Host } from "../../index.js"
import type { Builders } from "../testing/builders.ts"
import type { Context } from "./context.ts"
import { duration, indent, type Page } from "./page.ts"

/** The result of calling one plugin. */
export interface Step {
  plugin: string
  milliseconds: number
  error?: Diagnostic
}

export async function openSampleHost(context: Context, build: Builders): Promise<Host> {
  let host: Host | undefined
  context.showLogs()
  host = await context.open({ audit: true, backend: { sessions: build.sessions(() => host) } })
  return host
}

/** `rows` says what the plugin did. `nothing` is printed if there are no rows and no error. */
export function renderStep(
  page: Page,
  { plugin, milliseconds, error }: Step,
  rows: string[][],
  nothing: string,
): string {
  const heading = `${page.paint("bold", page.path(plugin))}  ${page.paint("dim", duration(milliseconds))}`
  const details = [page.table(rows), error && page.diagnostic(error)].filter(Boolean).join("\n")
  return `${heading}\n${indent(details || page.paint("dim", nothing))}`
}
