// Starts a plugin with a context that records what it registers, and adds an `Inspection` to its hooks.
import type * as Library from "effect"
import { createId } from "../../../formats/id.ts"
import { isRecord } from "../../../lib/plain.ts"
import { type Factory, INSPECTION, type Inspection } from "../../dialect.ts"
import { effectForm, importEffect } from "../effect.ts"
import { isHookName } from "../hook-names.ts"
import type { Definition } from "../index.ts"
import { type Callback, PROMISES } from "../registry.ts"
import { withMember } from "./index.ts"
import { sampleHookEvent } from "./samples.ts"
import { Subscription } from "./subscription.ts"
import { hookTraps } from "./traps.ts"

type Effects = typeof Library
type Members = Record<string, unknown>
type Method = (...args: unknown[]) => unknown

interface Registration {
  name: string
  callback: Callback
  /** Limits a session hook to one provider's requests. */
  providerID?: string
}

export async function inspect(
  definition: Definition,
  entry: string,
  factoryFor: (watched: Definition) => Factory,
  [context, options, update]: Parameters<Factory>,
): ReturnType<Factory> {
  const form = definition.setup ? "setup" : "effect"
  const effects = form === "effect" ? await importEffect(entry) : undefined
  const { settle } = effects ? effectForm(effects) : PROMISES
  const recorder = new Recorder(effects)
  const { registrations, subscriptions } = recorder

  const inspection: Inspection = {
    describe: () => ({
      hooks: [
        ...new Set(Array.from(registrations, ({ name }) => name)),
        ...(subscriptions.length > 0 ? ["event.subscribe"] : []),
      ],
      traps: [...registrations].flatMap(({ name, callback }) => hookTraps(name, callback)),
    }),
    async fire(hook, sessionID, complete) {
      const matching = [...registrations].filter(({ name }) => name === hook && !name.endsWith(".transform"))
      if (matching.length === 0) {
        const hookNames = inspection.describe().hooks.filter((name) => !/\.(transform|subscribe)$/.test(name))
        throw new TypeError(`The plugin has no hook "${hook}". It has: ${hookNames.join(", ") || "none"}.`)
      }
      const event = complete(sampleHookEvent(hook, sessionID, context.directory))
      const provider = isRecord(event.model) ? event.model.providerID : undefined
      for (const { callback, providerID = provider } of matching)
        if (providerID === provider) await settle(callback(event))
      return event
    },
    async emit(type, data) {
      const event = { id: createId("evt"), created: Date.now(), type, location: { directory: context.directory }, data }
      await Promise.all(subscriptions.map((subscription) => subscription.deliver(event)))
    },
  }

  const watched = withMember(definition, form, (pluginContext: Members) =>
    definition[form]!(recorder.watch(pluginContext)),
  )
  const withInspection = (hooks: ReadonlyMap<string, unknown>) => new Map(hooks).set(INSPECTION, inspection)
  const hooks = await factoryFor(watched)(context, options, (changed) => update(withInspection(changed)))
  return hooks && withInspection(hooks)
}

class Recorder {
  readonly registrations = new Set<Registration>()
  readonly subscriptions: Subscription[] = []
  /** Present for a plugin in the Effect form. */
  readonly #effects: Effects | undefined

  constructor(effects: Effects | undefined) {
    this.#effects = effects
  }

  watch(context: Members): Members {
    const domains = Object.entries(context).map(([name, domain]) => [
      name,
      name !== "options" && isRecord(domain) ? this.#watchDomain(name, domain) : domain,
    ])
    return Object.fromEntries(domains)
  }

  #watchDomain(domain: string, members: Members): Members {
    const { hook, transform, subscribe } = members as Record<string, Method | undefined>
    const watched = { ...members }
    if (hook) {
      watched.hook = (name: string, callback: Callback, scope?: { providerID?: string }) => {
        const registering = hook(name, callback, scope)
        // OpenCode never calls a misspelt hook, so `check` must not list it and a test must not fire it.
        if (!isHookName(domain, name)) return registering
        return this.#record({ name: `${domain}.${name}`, callback, providerID: scope?.providerID }, registering)
      }
    }
    if (transform)
      watched.transform = (callback: Callback) =>
        this.#record({ name: `${domain}.transform`, callback }, transform(callback))
    if (subscribe)
      watched.subscribe = (filter?: { types?: string[] }) => this.#subscribe(subscribe(filter), filter?.types)
    return watched
  }

  /** `registering` is the promise or the Effect that the real context has returned. */
  #record(registration: Registration, registering: unknown): unknown {
    const remove = () => void this.registrations.delete(registration)
    if (!this.#effects) {
      return (registering as Promise<{ dispose(): Promise<void> }>).then((real) => {
        this.registrations.add(registration)
        return { dispose: () => real.dispose().finally(remove) }
      })
    }
    const { Effect } = this.#effects
    return Effect.map(registering as Library.Effect.Effect<{ dispose: Library.Effect.Effect<void> }>, (real) => {
      this.registrations.add(registration)
      return { dispose: Effect.ensuring(real.dispose, Effect.sync(remove)) }
    })
  }

  #subscribe(source: unknown, types: string[] | undefined): unknown {
    const open = (events: AsyncIterable<object>): Subscription => {
      const subscription = new Subscription(events, types)
      this.subscriptions.push(subscription)
      return subscription
    }
    if (!this.#effects) return open(source as AsyncIterable<object>)
    const { Stream } = this.#effects
    const events = () => Stream.toAsyncIterable(source as Library.Stream.Stream<object>)
    return Stream.suspend(() => Stream.fromAsyncIterable(open(events()), (error) => error))
  }
}
