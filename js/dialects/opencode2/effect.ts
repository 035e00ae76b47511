// Runs a plugin that is written with Effects, using the copy of `effect` that the plugin itself would import.
import type * as Library from "effect"
import { importFor } from "../../loader/index.ts"
import { isPlain } from "../../lib/plain.ts"
import type { Form } from "./registry.ts"

type Effects = typeof Library
type Work = Library.Effect.Effect<unknown, unknown>

export interface EffectForm extends Form {
  /** Starts the plugin, and returns its cleanup function. */
  start(plugin: { effect?(context: unknown): unknown }, context: Record<string, unknown>): Promise<() => Promise<void>>
}

const DATA_MEMBERS = ["app", "location", "options"]

export function importEffect(entry: string): Promise<Effects> {
  return importFor("effect", entry) as Promise<Effects>
}

export function toStandardSchema({ Schema }: Effects, schema: object): object {
  return Schema.toStandardJSONSchemaV1(
    Schema.toStandardSchemaV1(schema as Parameters<typeof Schema.toStandardSchemaV1>[0]),
  )
}

/** A fiber that yields in a loop never becomes idle, and must not block startup. */
const MAX_STARTUP_TICKS = 100

/** Effect's usual scheduler, with a way to wait until every fiber has run as far as it can. */
function trackedScheduler({ Scheduler }: Effects): { scheduler: Library.Scheduler.Scheduler; idle(): Promise<void> } {
  const pending = new Set<NodeJS.Immediate>()
  const scheduler = new Scheduler.MixedScheduler("async", (task) => {
    const immediate = setImmediate(() => {
      pending.delete(immediate)
      task()
    })
    pending.add(immediate)
    return () => {
      pending.delete(immediate)
      clearImmediate(immediate)
    }
  })
  async function idle(): Promise<void> {
    for (let tick = 0; tick < MAX_STARTUP_TICKS && pending.size > 0; tick++) await new Promise(setImmediate)
  }
  return { scheduler, idle }
}

export function effectForm(library: Effects): EffectForm {
  const { Cause, Effect, Exit, Scope, Stream } = library
  const { scheduler, idle } = trackedScheduler(library)
  const scope = Scope.makeUnsafe()
  const lift = (work: () => Promise<unknown>): Work => Effect.tryPromise({ try: work, catch: (error) => error })

  async function settle(returned: unknown, signal?: AbortSignal): Promise<unknown> {
    if (!Effect.isEffect(returned)) return returned
    const exit = await Effect.runPromiseExit(Scope.provide(returned as Work, scope), { signal, scheduler })
    if (Exit.isSuccess(exit)) return exit.value
    throw Cause.squash(exit.cause)
  }

  function toEffectApi(member: unknown, name: string): unknown {
    if (typeof member !== "function" && !isPlain(member)) return member
    const nestedMembers = Object.fromEntries(
      Object.entries(member).map(([key, value]) => [key, toEffectApi(value, key)]),
    )
    if (typeof member !== "function") return nestedMembers
    if (name === "subscribe")
      return (...args: unknown[]) => Stream.suspend(() => Stream.fromAsyncIterable(member(...args), (error) => error))
    // `rpc` returns a client synchronously, and the client's methods return Effects.
    if (name === "rpc")
      return Object.assign((definition: unknown) => toEffectApi(member(definition), "client"), nestedMembers)
    const call = (...args: unknown[]): Work => lift(async () => member(...args))
    if (name !== "hook" && name !== "transform") return Object.assign(call, nestedMembers)
    // A registration ends with the scope that it was made in.
    const toEffectRegistration = (registration: unknown) => ({
      dispose: Effect.promise<void>((registration as { dispose(): Promise<void> }).dispose),
    })
    return (...args: unknown[]) =>
      Effect.acquireRelease(Effect.map(call(...args), toEffectRegistration), ({ dispose }) => dispose)
  }

  const close = async (exit: Library.Exit.Exit<unknown, unknown>) => void (await settle(Scope.close(scope, exit)))
  return {
    settle,
    lift,
    async start(plugin, context) {
      const entries = Object.entries(context).map(([name, member]) => [
        name,
        DATA_MEMBERS.includes(name) ? member : toEffectApi(member, name),
      ])
      try {
        await settle(plugin.effect!(Object.fromEntries(entries)))
      } catch (error) {
        await close(Exit.fail(error)).catch(() => {})
        throw error
      }
      // Fibers that the plugin has forked may subscribe to events, and must not miss the first event.
      await idle()
      return () => close(Exit.void)
    },
  }
}
