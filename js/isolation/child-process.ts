// Manages one child process: tracks its calls, detects a blocked thread, and finds the plugin to blame when it dies.
import { type Diagnostic, describeThrown, hostClosed, HostError, type Report } from "../diagnostics/error.ts"
import type { Owner } from "../hooks/instance.ts"
import { readAmount, readDiagnostic, MAX_MESSAGE, MAX_UNREAD, readPosition, readText } from "./rpc/limits.ts"
import { readLines } from "./rpc/lines.ts"
import { RpcChannel } from "./rpc/channel.ts"
import type { ChildMethods, HostMethods } from "./rpc/protocol.ts"
import { type Ticket, ProgressFile } from "./rpc/progress-file.ts"
import { SendQueue } from "./rpc/send-queue.ts"
import { type Launch, Subprocess } from "./launch.ts"

/** A call that runs plugin code. */
export interface PendingCall {
  /** The module and the function address of each step. */
  steps: { module: number; address: string }[]
  onStep?(index: number): void
  /** How long this call may block the child's thread, if that is longer than the default. */
  timeoutMs?: number
}

export interface ChildExit {
  error: HostError
  /** The id of the module that is blamed. */
  culprit?: number
  /** The addresses of the culprit's functions that were running. */
  addresses: string[]
}

export interface ChildDeps extends Launch {
  report: Report
  /** How long the child may block its thread while a call waits. */
  timeoutMs: number
  ownerOf(module: number): Owner | undefined
  /** Called when a plugin has replaced its hooks. */
  changed: HostMethods["changed"]
  died(exit: ChildExit): void
}

const TICK_MS = 10
const PING_EVERY_MS = 100
/** How long the child gets to exit. It is also the shortest time for which the child may block its thread. */
const GRACE_MS = 1000

export class Child {
  readonly channel: RpcChannel<ChildMethods>
  /** Set once the child has ended: the error with which its calls are rejected. */
  exitError: HostError | undefined
  /** A pending health check. Present while it is unknown whether the child still responds. */
  healthCheck: Promise<void> | undefined
  readonly #deps: ChildDeps
  readonly #progress = new ProgressFile()
  readonly #process: Subprocess
  readonly #sendQueue: SendQueue
  readonly #calls = new Map<Ticket, PendingCall>()
  /** Which module called `process.exit` and where, if the child reported that before it ended. */
  #reportedExit: { module: number; position: object } | undefined
  /** Runs while calls are in flight, and so keeps the host's process alive for them. */
  #ticker: NodeJS.Timeout | undefined
  /**
   * Milliseconds since the child last responded. They are counted in ticks, to leave out time when the host's own
   * thread was blocked.
   */
  #silentMs = 0
  #isPingPending = false
  #idleWaiters: (() => void)[] = []

  constructor(entry: string, deps: ChildDeps) {
    this.#deps = deps
    try {
      this.#process = new Subprocess(entry, this.#progress.descriptor, deps)
    } catch (error) {
      this.#progress.close()
      throw error
    }
    const { channel, ended } = this.#process
    // A ping waits behind the queued calls, so a child that is still reading those calls counts as responsive.
    this.#sendQueue = new SendQueue(channel, () => {
      this.#silentMs = 0
    })
    this.channel = new RpcChannel({
      methods: this.#methods(),
      checksLimits: true,
      send: (line, isReply) => {
        this.#sendQueue.send(line, isReply)
        if (this.#sendQueue.queuedReplyLength > MAX_UNREAD)
          this.stop("was stopped, because it left too many replies unread")
      },
      onCall: () => {
        this.#ticker ??= setInterval(() => this.#tick(), TICK_MS)
      },
    })
    readLines(channel, MAX_MESSAGE, (line, isWholeLine) => this.#receive(line, isWholeLine))
    channel.on("close", () => {
      // The child has probably died, and its exit status is about to arrive.
      this.checkHealth()
      setTimeout(() => this.stop("was stopped, because it closed its channel"), GRACE_MS).unref()
    })
    void ended.then((reason) => {
      this.stop(`ended early, with ${reason}`, { isHalted: true })
      this.#rejectCalls(this.exitError!)
      this.#progress.close()
    })
  }

  get lastErrorLine(): string {
    return this.#process.lastErrorLine
  }

  /** Tracks a call while it runs. `call` must send the ticket to the child. */
  async send(pending: PendingCall, call: (ticket: Ticket) => Promise<unknown>): Promise<unknown> {
    const ticket = this.#progress.issue()
    this.#calls.set(ticket, pending)
    try {
      return await call(ticket)
    } finally {
      this.#calls.delete(ticket)
      this.#progress.release(ticket)
      this.#silentMs = 0
    }
  }

  /** Cancels a call that has timed out, unless it has already ended. */
  abandon(ticket: Ticket): void {
    if (!this.#calls.has(ticket)) return
    void this.channel.call("abandon", [ticket])
    this.checkHealth()
  }

  /**
   * Pings the child, and makes new calls wait for the answer. A call that timed out may have blocked the child's
   * thread.
   */
  checkHealth(): void {
    if (this.healthCheck || this.exitError) return
    const settle = (): void => {
      this.healthCheck = undefined
    }
    this.healthCheck = this.channel.call("ping", []).then(settle, settle)
  }

  /** Resolves once no call is in flight. */
  idle(): Promise<void> {
    return new Promise((resolve) => {
      if (this.channel.pending === 0) resolve()
      else this.#idleWaiters.push(resolve)
    })
  }

  /**
   * Kills the child after a fault. `reason` completes the sentence "the process ...". `isHalted` means that the child
   * has run nothing since the fault, so the plugin that ran last is to blame.
   */
  stop(reason: string, { isHalted = false } = {}): void {
    if (this.exitError) return
    const { module, addresses } = this.#findCulprit(isHalted)
    const owner = this.#deps.ownerOf(module!)
    const error = new HostError({ ...endedEarlyDiagnostic(reason, owner), ...this.#reportedExit?.position })
    this.#rejectCalls(error)
    this.#process.kill()
    this.#deps.died({ error, culprit: owner && module, addresses })
  }

  /** Lets the child run its exit handlers, and resolves once it has gone. */
  async close(): Promise<void> {
    this.exitError ??= hostClosed()
    void this.channel.call("exit", [])
    const timer = setTimeout(() => this.#process.kill(), GRACE_MS)
    await this.#process.ended
    clearTimeout(timer)
  }

  #rejectCalls(reason: HostError): void {
    this.exitError = reason
    this.channel.close(reason)
    this.#sendQueue.clear()
    this.#becomeIdle()
  }

  #methods(): HostMethods {
    const { log, report, changed } = this.#deps
    return {
      log({ service, level, message, extra }) {
        const texts = { service: readText(service) ?? "plugin", level: readText(level) ?? "info" }
        if (typeof message === "string") log({ ...texts, message, ...(extra !== undefined && { extra }) })
      },
      report: (diagnostic) => report(readDiagnostic(diagnostic)),
      changed,
      exiting: (module, position) => {
        this.#reportedExit = { module: readAmount(module), position: readPosition(position) }
      },
    }
  }

  #receive(line: string, isWholeLine: boolean): void {
    try {
      if (isWholeLine) this.channel.receive(line)
      // A shorter fragment is a message that was cut off when the child died.
      else if (line.length === MAX_MESSAGE) throw new Error(`it is longer than ${MAX_MESSAGE} characters`)
    } catch (error) {
      // The parser's message would quote the line, which may hold a credential.
      const cause = error instanceof SyntaxError ? "it is not JSON" : describeThrown(error)
      this.stop(`was stopped, because the host cannot take what it sent (${cause})`)
    }
  }

  /** Reports the current step of each call, and pings or stops a child that has gone silent. */
  #tick(): void {
    if (this.channel.pending === 0) return this.#becomeIdle()
    let timeoutMs = this.#deps.timeoutMs
    if (this.#calls.size > 0) this.#progress.read()
    for (const [ticket, pending] of this.#calls) {
      timeoutMs = Math.max(timeoutMs, pending.timeoutMs ?? 0)
      const step = this.#progress.stepOf(ticket) ?? 0
      if (pending.steps[step]) pending.onStep?.(step)
    }
    this.#silentMs += TICK_MS
    if (this.#silentMs > Math.max(GRACE_MS, timeoutMs))
      this.stop("was stopped, because its thread was held past the deadline", { isHalted: true })
    else if (this.#silentMs >= PING_EVERY_MS && !this.#isPingPending) void this.#ping()
  }

  async #ping(): Promise<void> {
    this.#isPingPending = true
    await this.channel.call("ping", []).catch(() => {})
    this.#isPingPending = false
    this.#silentMs = 0
  }

  #becomeIdle(): void {
    clearInterval(this.#ticker)
    this.#ticker = undefined
    this.#silentMs = 0
    for (const resolve of this.#idleWaiters.splice(0)) resolve()
  }

  /**
   * Blames the plugin that called `process.exit`, else the one that was running, else the only one with a call in
   * flight.
   */
  #findCulprit(isHalted: boolean): { module?: number; addresses: string[] } {
    this.#progress.read()
    const runningSteps = [...this.#calls].flatMap(
      ([ticket, { steps }]) => steps[this.#progress.stepOf(ticket) ?? -1] ?? [],
    )
    const suspects = new Set(runningSteps.map((step) => step.module))
    // Module ids start at 1, so 0 also means that no module is known.
    let module = this.#reportedExit?.module
    if (!module && isHalted) module = this.#progress.running()
    if (!module) module = suspects.size === 1 ? runningSteps[0]!.module : undefined
    return { module, addresses: runningSteps.filter((step) => step.module === module).map((step) => step.address) }
  }
}

function endedEarlyDiagnostic(reason: string, owner: Owner | undefined): Diagnostic {
  return {
    severity: "error",
    code: "ended-early",
    message: `${owner ? `while running ${owner.name}, ` : ""}the plugins' process ${reason}`,
    ...(owner && { plugin: owner.plugin, file: owner.file }),
    help: "Look for a call of process.exit, an endless loop, a crash or a lack of memory, or disable the plugin.",
  }
}
