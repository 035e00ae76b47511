// The Effect form of a plugin, run with the copy of `effect` that the plugin itself would import.
import type * as Library from "effect"
import { importFor } from "../../loader/index.ts"
import { isPlain } from "../../lib/plain.ts"
import type { Form } from "./registry.ts"

type Effects = typeof Library
type Work = Library.Effect.Effect<unknown, unknown>

export interface EffectForm extends Form {
  /** Gives the cleanup. */
  start(plugin: { effect?(context: unknown): unknown }, context: Record<string, unknown>): Promise<() => Promise<void>>
}

const DATA = ["app", "location", "options"]

export function importEffect(entry: string): Promise<Effects> {
  return importFor("effect", entry) as Promise<Effects>
}

export function toStandardSchema({ Schema }: Effects, schema: object): object {
  return Schema.toStandardJSONSchemaV1(
    Schema.toStandardSchemaV1(schema as Parameters<typeof Schema.toStandardSchemaV1>[0]),
  )
}

/** A fiber that yields in a loop never comes to rest, and must not hold up the start. */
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

  function lifted(member: unknown, name: string): unknown {
    if (typeof member !== "function" && !isPlain(member)) return member
    const within = Object.fromEntries(Object.entries(member).map(([key, value]) => [key, lifted(value, key)]))
    if (typeof member !== "function") return within
    if (name === "subscribe")
      return (...args: unknown[]) => Stream.suspend(() => Stream.fromAsyncIterable(member(...args), (error) => error))
    // It gives a client at once, whose methods give Effects.
    if (name === "rpc") return Object.assign((definition: unknown) => lifted(member(definition), "client"), within)
    const call = (...args: unknown[]): Work => lift(async () => member(...args))
    if (name !== "hook" && name !== "transform") return Object.assign(call, within)
    // A registration ends with the scope that it was made in.
    const withEnd = (registration: unknown) => ({
      dispose: Effect.promise<void>((registration as { dispose(): Promise<void> }).dispose),
    })
    return (...args: unknown[]) => Effect.acquireRelease(Effect.map(call(...args), withEnd), ({ dispose }) => dispose)
  }

  const close = async (exit: Library.Exit.Exit<unknown, unknown>) => void (await settle(Scope.close(scope, exit)))
  return {
    settle,
    lift,
    async start(plugin, context) {
      const entries = Object.entries(context).map(([name, member]) => [
        name,
        DATA.includes(name) ? member : lifted(member, name),
      ])
      try {
        await settle(plugin.effect!(Object.fromEntries(entries)))
      } catch (error) {
        await close(Exit.fail(error)).catch(() => {})
        throw error
      }
      // The fibers that it has forked may subscribe to events, and must not miss the first one.
      await idle()
      return () => close(Exit.void)
    },
  }
}
