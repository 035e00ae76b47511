// Tracks which plugin's code is running in the child, so that a crash can be attributed to it.
import { AsyncLocalStorage } from "node:async_hooks"
import type { Callable } from "../rpc/kinds.ts"
import { PROGRESS_FILE } from "../rpc/protocol.ts"
import { NO_CALL, type Ticket, progressWriter } from "../rpc/progress-file.ts"

/** The module on whose behalf code is running. */
export interface Work {
  module: number
  /** The id of the host's call that started this work. */
  call?: number
}

const storage = new AsyncLocalStorage<Work>()
const writeProgress = progressWriter(PROGRESS_FILE)
let isClearScheduled = false

export const currentWork = (): Work | undefined => storage.getStore()

/** Runs `run` so that functions it sends to the host are attributed to the module. */
export function onBehalfOf(module: number | undefined, run: () => void): void {
  if (module === undefined) run()
  else storage.run({ module }, run)
}

/** Runs a module's code, and records in the progress file that it is running. */
export function runAsModule<Result>(work: Work, ticket: Ticket, step: number, run: () => Result): Result {
  writeProgress(ticket, step, work.module)
  // The record must last through the plugin's promise continuations, and no longer. A tick that a microtask queues runs
  // after all microtasks, and before any other callback.
  if (!isClearScheduled) queueMicrotask(() => process.nextTick(clearProgress))
  isClearScheduled = true
  return storage.run(work, run)
}

function clearProgress(): void {
  isClearScheduled = false
  writeProgress(NO_CALL, 0, 0)
}

/** Wraps a function so that its calls are attributed to the module that is running now. */
export function bindToCurrentModule(callable: Callable): Callable {
  const work = currentWork()
  if (!work) return callable
  return function (this: unknown, ...args) {
    return runAsModule(work, NO_CALL, 0, () => Reflect.apply(callable, this, args))
  }
}

/** Attributes timer callbacks to the plugin that set them. Timers are the usual way to run outside a call. */
export function attributeTimers(): void {
  for (const name of ["setTimeout", "setInterval", "setImmediate"]) {
    const apply = (start: Callable, self: unknown, [callback, ...rest]: unknown[]) =>
      Reflect.apply(start, self, [
        typeof callback === "function" ? bindToCurrentModule(callback as Callable) : callback,
        ...rest,
      ])
    Reflect.set(globalThis, name, new Proxy(Reflect.get(globalThis, name), { apply }))
  }
}
