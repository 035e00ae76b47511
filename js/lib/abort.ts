// Helpers for abort signals, and for waiting on work that may ignore its signal.

const SETTLE_TIMEOUT_MS = 100

/** Adding a listener is slower the more listeners a signal has, so all callers of `onAbort` share one. */
const listeners = new WeakMap<AbortSignal, Set<() => void>>()

/** Calls `listener` when the signal fires, or now if it already has. Returns a function that removes the listener. */
export function onAbort(signal: AbortSignal, listener: () => void): () => void {
  if (signal.aborted) listener()
  const signalListeners = listeners.get(signal) ?? new Set()
  if (!listeners.has(signal))
    signal.addEventListener("abort", () => signalListeners.forEach((notify) => notify()), { once: true })
  signalListeners.add(listener)
  listeners.set(signal, signalListeners)
  return () => void signalListeners.delete(listener)
}

/** Rejects with the signal's reason as soon as it fires. */
export function unlessAborted<Result>(signal: AbortSignal, work: Promise<Result>): Promise<Result> {
  return new Promise((resolve, reject) => {
    const stop = onAbort(signal, () => reject(signal.reason))
    work.then(resolve, reject).then(stop)
  })
}

/**
 * Waits briefly for calls in flight, and returns whether they ended. The wait is bounded because one of them may itself
 * be waiting for the caller.
 */
export function settlesSoon(calls: Promise<unknown>, timeoutMs = SETTLE_TIMEOUT_MS): Promise<boolean> {
  return new Promise((resolve) => {
    const timer = setTimeout(resolve, timeoutMs, false)
    void calls.then(() => {
      clearTimeout(timer)
      resolve(true)
    })
  })
}
