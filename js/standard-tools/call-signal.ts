// Combines a tool call's abort signal with the host's closing signal.
import type { ToolCallContext } from "../../index.js"
import { onAbort } from "../lib/abort.ts"
import { getServices } from "../tools/services.ts"

/** Runs `work` with a signal that fires when the call is aborted or the host closes. */
export async function withCallSignal<Result>(
  context: ToolCallContext,
  work: (signal: AbortSignal) => Promise<Result>,
): Promise<Result> {
  // `AbortSignal.any` would leave something on the host's long-lived signal for every call.
  const controller = new AbortController()
  const sources = [context.abort, getServices(context).closed].filter((source) => source !== undefined)
  const stops = sources.map((source) => onAbort(source, () => controller.abort(source.reason)))
  try {
    controller.signal.throwIfAborted()
    return await work(controller.signal)
  } finally {
    for (const stop of stops) stop()
  }
}
