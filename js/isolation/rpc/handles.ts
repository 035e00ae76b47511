// Tracks the functions and abort signals that one side of the channel exposes to the other. Each handle is released
// when the other side's proxy is garbage collected.
import { onAbort } from "../../lib/abort.ts"
import type { Callable, RemoteReferences } from "./kinds.ts"
import { MAX_SIGNALS, notSerializable } from "./limits.ts"

/**
 * A one-way message about a handle. "release": the proxy of a function was collected. "abort": an exposed signal has
 * aborted. "unshare": an exposed signal was collected, so it can never abort.
 */
export type Notice = "release" | "abort" | "unshare"

interface OtherSide {
  call(id: number, args: unknown[]): Promise<unknown>
  notify(notice: Notice, id: number, reason?: unknown): void
}

export class HandleTable implements RemoteReferences {
  readonly #otherSide: OtherSide
  readonly #bind: (callable: Callable) => Callable
  readonly #exposedFunctions = new Map<number, { callable: Callable; end?: () => unknown }>()
  readonly #exposedSignals = new WeakMap<AbortSignal, number>()
  readonly #remoteSignals = new Map<number, AbortController>()
  readonly #finalizer = new FinalizationRegistry<[Notice, number]>((notice) => this.#otherSide.notify(...notice))
  #lastId = 0

  constructor(otherSide: OtherSide, bind = (callable: Callable) => callable) {
    this.#otherSide = otherSide
    this.#bind = bind
  }

  exposeFunction(callable: Callable, end?: () => unknown): number {
    this.#exposedFunctions.set(++this.#lastId, { callable: this.#bind(callable), end })
    return this.#lastId
  }

  findFunction(id: number): Callable | undefined {
    return this.#exposedFunctions.get(id)?.callable
  }

  remoteFunction(handle: number): (...args: unknown[]) => Promise<unknown> {
    // A string would name one of the other side's RPC methods.
    const id = Number(handle)
    const proxy = (...args: unknown[]) => withAsyncIterator(markHandled(this.#otherSide.call(id, args)))
    this.#finalizer.register(proxy, ["release", id])
    return proxy
  }

  exposeSignal(signal: AbortSignal): number {
    const existingId = this.#exposedSignals.get(signal)
    if (existingId) return existingId
    const id = ++this.#lastId
    this.#exposedSignals.set(signal, id)
    this.#finalizer.register(signal, ["unshare", id])
    onAbort(signal, () => this.#otherSide.notify("abort", id, signal.reason))
    return id
  }

  remoteSignal(id: number): AbortSignal {
    if (this.#remoteSignals.size >= MAX_SIGNALS) throw notSerializable(`${MAX_SIGNALS} signals are in use`)
    const controller = this.#remoteSignals.get(id) ?? new AbortController()
    this.#remoteSignals.set(id, controller)
    return controller.signal
  }

  onNotice(notice: Notice, id: number, reason?: unknown): void {
    if (notice === "release") {
      const end = this.#exposedFunctions.get(id)?.end
      if (end) void markHandled(Promise.resolve().then(end))
      return void this.#exposedFunctions.delete(id)
    }
    if (notice === "abort") this.#remoteSignals.get(id)?.abort(reason)
    this.#remoteSignals.delete(id)
  }

  /** Releases every handle and aborts every signal, because the other side has gone. */
  close(reason: Error): void {
    for (const id of this.#exposedFunctions.keys()) this.onNotice("release", id)
    for (const id of this.#remoteSignals.keys()) this.onNotice("abort", id, reason)
  }
}

/**
 * Marks a promise as handled. Its caller may think that the function is synchronous, and an unhandled rejection would
 * end the process.
 */
export function markHandled<Result>(promise: Promise<Result>): Promise<Result> {
  promise.catch(() => {})
  return promise
}

/** Lets `for await (const event of subscribe())` work, although a remote function always returns a promise. */
function withAsyncIterator(result: Promise<unknown>): Promise<unknown> {
  return Object.assign(result, { [Symbol.asyncIterator]: iterateResult })
}

async function* iterateResult(this: Promise<AsyncIterable<unknown>>): AsyncGenerator<unknown> {
  yield* await this
}
