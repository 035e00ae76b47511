// What one plugin has registered, in order, under names such as "tool.transform" and "session.context".
import { types } from "node:util"
import { describeThrown, type Diagnostic } from "../../diagnostics/error.ts"
import { settlesSoon } from "../../lib/abort.ts"
import type { CallResult } from "./host/calls.ts"
import type { CallInputs, CallName } from "./host/inputs.ts"

/** The domains whose transforms can restrict a tool. The host waits for these, so that no restriction is lost. */
const GUARDING_DOMAINS = ["tool", "agent"]
/** The wait is bounded because a transform may itself be waiting for the list that it edits. */
const ASYNC_TRANSFORM_TIMEOUT_MS = 3000
const ASYNC_TRANSFORM_HELP = "Make the transform synchronous, and await what it needs in `setup`."

/** A plugin's hook, which gets an event, or its transform, which gets an editor. */
export type Callback = (given: object) => unknown

/** How a plugin's code says that something takes time: with a promise, or with an Effect. */
export interface Form {
  /** Waits for what its code has returned. */
  settle(returned: unknown, signal?: AbortSignal): Promise<unknown>
  /** Work of the host's, as its code expects to get it. */
  lift(work: () => Promise<unknown>): unknown
}

/** One plugin's registrations, and its connection to the host. */
export interface PluginHandle {
  id: string
  directory: string
  registry: Registry
  form: Form
  /** Aborts when the plugin is disposed of. */
  signal: AbortSignal
  /** Makes one of the calls that the host answers, by its name in the plugin's context. */
  callHost<Name extends CallName>(call: Name, input?: CallInputs[Name]): Promise<CallResult<Name>>
  /** Like `callHost`, for a call that the plugin's own code has made, whose input may be anything. */
  forwardToHost(call: string, input?: object): Promise<unknown>
  /** An Effect schema, as a Standard Schema. */
  toStandardSchema(schema: object): Promise<object>
  warn(diagnostic: Pick<Diagnostic, "code" | "message" | "help">): void
}

export const PROMISES: Form = { settle: async (returned) => returned, lift: (work) => work() }

export class Registry {
  /** The names of the hooks that were registered and never fire. */
  readonly unknownHooks = new Set<string>()
  #entries: { name: string; callback: Callback }[] = []
  readonly #onChange: (name: string) => Promise<void>

  constructor(onChange: (name: string) => Promise<void>) {
    this.#onChange = onChange
  }

  async add(name: string, callback: Callback): Promise<{ dispose(): Promise<void> }> {
    if (typeof callback !== "function") throw new TypeError(`${name} needs a function.`)
    const entry = { name, callback }
    this.#entries = [...this.#entries, entry]
    await this.#onChange(name)
    return {
      dispose: async () => {
        if (!this.#entries.includes(entry)) return
        this.#entries = this.#entries.filter((other) => other !== entry)
        await this.#onChange(name)
      },
    }
  }

  has(...names: string[]): boolean {
    return this.#entries.some(({ name }) => names.includes(name))
  }

  callbacks(wanted: string): Callback[] {
    return this.#entries.flatMap(({ name, callback }) => (name === wanted ? callback : []))
  }
}

/** Hands one object to each of a hook's callbacks in turn, and gives it. */
export async function fire<Event extends object>(
  { registry, form }: PluginHandle,
  name: string,
  event: Event,
): Promise<Event> {
  for (const callback of registry.callbacks(name)) await form.settle(callback(event))
  return event
}

/** Returns the promises of the `async` transforms. For a guarding domain, pass them to `waitForTransforms`. */
export function runTransforms(plugin: PluginHandle, domain: string, editor: object): Promise<unknown>[] {
  return plugin.registry.callbacks(`${domain}.transform`).flatMap((callback) => {
    const returned = callback(editor)
    if (!types.isPromise(returned)) return []
    void reportAsyncTransform(plugin, domain, returned)
    return [returned]
  })
}

/**
 * Resolves to an error if a transform rejects or takes too long. The caller applies the edits so far and then throws
 * it, so that the host treats the plugin as a failed guard if it may be one.
 */
export async function waitForTransforms(running: Promise<unknown>[]): Promise<Error | undefined> {
  if (running.length === 0) return undefined
  if (!(await settlesSoon(Promise.allSettled(running), ASYNC_TRANSFORM_TIMEOUT_MS)))
    return new Error(`an async transform did not end within ${ASYNC_TRANSFORM_TIMEOUT_MS} ms. ${ASYNC_TRANSFORM_HELP}`)
  return Promise.all(running).then(
    () => undefined,
    (cause: unknown) => new Error(describeThrown(cause), { cause }),
  )
}

/** OpenCode waits for no transform. There, an `async` one works only if it has ended by the time that it returns. */
async function reportAsyncTransform(plugin: PluginHandle, domain: string, running: Promise<unknown>): Promise<void> {
  const warn = (message: string) => plugin.warn({ code: "unsupported", message, help: ASYNC_TRANSFORM_HELP })
  const isAwaited = GUARDING_DOMAINS.includes(domain)
  const unfinished = Symbol("unfinished")
  try {
    if ((await Promise.race([running, Promise.resolve(unfinished)])) !== unfinished) return
    warn(`awaits in ${domain}.transform, so the edits after that are lost${isAwaited ? " in OpenCode" : ""}`)
  } catch (error) {
    if (!isAwaited) warn(`has an async ${domain}.transform that failed: ${describeThrown(error)}`)
  }
}
