// A guard refuses a call by throwing, and its message reaches the model unchanged. The message of a crash, such as a
// `TypeError`, explains nothing, so the bridge adds the name of the plugin that crashed.
import type { Host } from "../../../index.js"
import { HostError } from "../../diagnostics/error.ts"
import type { Owner } from "../../hooks/instance.ts"
import { currentGeneration } from "../../host/open.ts"
import { diagnoseThrown } from "../../plugins/diagnose.ts"

const CRASH_TYPES = [TypeError, ReferenceError, RangeError, SyntaxError]

/** Like `host.trigger`. For the hooks around a tool that OpenCode runs. */
export function triggerAttributingCrashes<Output>(
  host: Host,
  hook: string,
  input: object,
  output: Output,
): Promise<Output> {
  return currentGeneration(host).trigger(hook, input, output, (owner, call) =>
    call().catch((error: unknown) => Promise.reject(attributeIfCrash(owner, hook, error))),
  )
}

/** For tools that the host runs. Returns a function that maps an error from `host.callTool` to the error to throw. */
export function createCrashAttributor(host: Host): (error: unknown) => unknown {
  const attributed = new WeakMap<Error, unknown>()
  host.on("host.tool.refused", ({ properties: { plugin, hook, error } }) => {
    const instance = currentGeneration(host).instances.find(({ owner }) => owner.plugin === plugin)
    if (instance && error instanceof Error) attributed.set(error, attributeIfCrash(instance.owner, hook, error))
  })
  return (error) => (error instanceof Error && attributed.get(error)) || error
}

function attributeIfCrash(owner: Owner, hook: string, error: unknown): unknown {
  if (!CRASH_TYPES.some((kind) => error instanceof kind)) return error
  return new HostError({ ...diagnoseThrown(owner, hook, error), excerpt: undefined })
}
