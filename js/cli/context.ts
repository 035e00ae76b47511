// The context that each command gets: it opens the project's host, and prints with the config's secrets masked.
import { isAbsolute, resolve } from "node:path"
import type { Diagnostic, Host, HostOptions, LogEntry } from "../../index.js"
import { SERVICE } from "../diagnostics/journal.ts"
import { maskSecrets } from "../host/open.ts"
import { createHost } from "../host/index.ts"
import { readSettings } from "../integrations/opencode2/options.ts"
import { makePlan, placeToEnvironment } from "../native/plan.ts"
import { Page } from "./page.ts"
import { thrownToDiagnostic } from "./thrown.ts"
import { renderTimings, listTimings } from "./timings.ts"
import type { Flags, Invocation } from "./invocation.ts"
import { mapText, printable, wantsColor } from "./style.ts"

/** If loading takes longer than this, a progress message is printed. */
const SLOW_LOAD_MS = 1500

export class Context {
  readonly flags: Flags
  readonly directory: string
  readonly interactive: boolean
  /** Where diagnostics go as they arise. */
  onDiagnostic = (diagnostic: Diagnostic): void => this.note(diagnostic, (page, shown) => page.diagnostic(shown))
  /** Where the plugins' log entries go. */
  onLog?: (entry: LogEntry) => void
  readonly #stdout: Page
  readonly #stderr: Page
  readonly #json: boolean
  #opened?: { host: Host; close(): Promise<void> }
  /** Output that is held back while the host opens, since only the host knows which values are secret. */
  #pendingOutput?: (() => void)[]

  constructor(
    { command, flags }: Invocation,
    /** Fires on a process signal, or when stdout is closed. */
    readonly stopped: AbortSignal,
  ) {
    const { stdin, stdout, stderr } = process
    this.flags = flags
    this.directory = resolve(flags.directory ?? ".")
    this.interactive = Boolean(stdin.isTTY && stderr.isTTY)
    this.#json = Boolean(flags.json) && command !== "mcp"
    this.#stdout = new Page(wantsColor(stdout), stdout.columns)
    this.#stderr = new Page(wantsColor(stderr), stderr.columns)
  }

  /** Without a flag, the option is the one that the config gives the bridge. */
  async claudeCodeOption(): Promise<HostOptions["claudeCode"]> {
    const { claudeCode, claudePlugin } = this.flags
    if (claudePlugin) return { plugins: claudePlugin.map((folder) => resolve(folder)) }
    if (claudeCode) return true
    const environment = placeToEnvironment({ directory: this.directory })
    // If this fails, opening the host fails too, and reports the reason.
    const plan = await makePlan({ environment, install: "inspect" }).catch(() => undefined)
    return readSettings(plan?.bridgeEntries ?? []).options.claudeCode
  }

  async open(options: HostOptions = {}): Promise<Host> {
    const opened = await this.openWith(async (defaults) => {
      const host = await createHost({ mcp: false, ...defaults, ...options })
      return { host, close: () => host.close() }
    })
    return opened.host
  }

  /** Opens anything that holds a host. It is closed when the command ends. */
  async openWith<Opened extends { host: Host; close(): Promise<void> }>(
    open: (defaults: HostOptions) => Promise<Opened>,
  ): Promise<Opened> {
    const pendingOutput: (() => void)[] = []
    this.#pendingOutput = pendingOutput
    const timer = setTimeout(() => this.progress("Loading plugins…"), SLOW_LOAD_MS)
    try {
      const { directory, flags, log } = this
      const timings = flags.timings ? "exact" : undefined
      const { offline, disable } = flags
      const required = flags.required === false ? false : undefined
      const opening = open({
        directory,
        claudeCode: await this.claudeCodeOption(),
        offline,
        disable,
        required,
        timings,
        isolate: true,
        watch: false,
        onLog: log,
      })
      const opened = await this.unlessStopped(opening)
      this.#opened = opened
      return opened
    } finally {
      clearTimeout(timer)
      this.#pendingOutput = undefined
      if (this.#opened) for (const print of pendingOutput) print()
    }
  }

  async close(): Promise<void> {
    await this.#opened?.close()
    if (this.#opened && this.flags.timings) this.note(listTimings(this.#opened.host), renderTimings)
  }

  showLogs(): void {
    this.onLog = (entry) => this.note(entry, (page, shown) => page.log(shown))
  }

  untilStopped(): Promise<void> {
    const { stopped } = this
    return new Promise((resolve) => (stopped.aborted ? resolve() : stopped.addEventListener("abort", () => resolve())))
  }

  unlessStopped<Value>(work: Promise<Value>): Promise<Value> {
    return Promise.race([work, this.untilStopped().then(() => Promise.reject(this.stopped.reason))])
  }

  /** Prints a result on stdout: as one line of JSON, or rendered. */
  print<Data>(data: Data, render: (page: Page, shown: Data) => string): void {
    const text = this.#json
      ? JSON.stringify(mapText(data, this.#mask))
      : render(this.#stdout, this.#maskAndEscape(data))
    process.stdout.write(`${text}\n`)
  }

  /** Prints on stderr. */
  note<Data>(data: Data, render: (page: Page, shown: Data) => string): void {
    process.stderr.write(`${render(this.#stderr, this.#maskAndEscape(data))}\n`)
  }

  progress(message: string): void {
    this.note(message, (page, shown) => page.paint("dim", shown))
  }

  fail(error: unknown): void {
    const diagnostic = thrownToDiagnostic(error)
    if (this.#json) this.print({ diagnostics: [diagnostic] }, () => "")
    else this.note(diagnostic, (page, shown) => page.diagnostic(shown))
  }

  /** The host's `onLog`. */
  readonly log = (entry: LogEntry): void => {
    if (entry.service === "stdout" || entry.service === "stderr") process.stderr.write(`${entry.message}\n`)
    else if (entry.service !== SERVICE) this.#printOnceOpen(() => this.onLog?.(entry))
    else if (entry.extra && "severity" in entry.extra)
      this.#printOnceOpen(() => this.onDiagnostic(entry.extra as Diagnostic))
    else if (entry.level !== "debug") this.progress(entry.message)
  }

  #printOnceOpen(print: () => void): void {
    if (this.#pendingOutput) this.#pendingOutput.push(print)
    else print()
  }

  readonly #mask = (text: string, key: string): string =>
    !this.#opened || isHostText(text, key) ? text : maskSecrets(this.#opened.host, text)

  #maskAndEscape<Data>(data: Data): Data {
    return mapText(data, (text, key) => printable(this.#mask(text, key)))
  }
}

/**
 * Whether the host produced this text, which then needs no masking. Otherwise a config that uses `{env:HOME}` would
 * garble every path.
 */
function isHostText(text: string, key: string): boolean {
  if (["file", "entry", "location", "directory"].includes(key)) return isAbsolute(text)
  if (["spec", "plugin"].includes(key)) return text.startsWith("file:///")
  return (
    ["action", "status", "severity"].includes(key) && /^(allow|deny|loaded|failed|skipped|error|warning)$/.test(text)
  )
}
