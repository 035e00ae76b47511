// Implements `rpc`: the methods and events that the version 2 plugins of one process offer to one another.
import { describeThrown } from "../../diagnostics/error.ts"
import { asJson } from "../../formats/opencode2/json.ts"
import type { Subscriptions } from "./events.ts"
import type { PluginHandle } from "./registry.ts"

export interface RpcDefinition {
  id: string
  methods: Record<string, { input?: object; output?: object; errors?: Record<string, object> }>
  events?: Record<string, { schema?: object }>
}

type Handlers = Record<string, (input: unknown, context: object) => unknown>
type CallOptions = { signal?: AbortSignal }

interface StandardSchema {
  "~standard": { validate(value: unknown): Promise<{ value?: unknown; issues?: { message: string }[] }> }
}

interface Service {
  definition: RpcDefinition
  handlers: Handlers
  plugin: PluginHandle
}

/** If several services have one id, the newest answers, so that a reload leaves no gap. */
interface ServiceRegistry {
  services: Set<Service>
  listeners: Set<Subscriptions>
}

class RpcError extends Error {
  readonly type: string
  readonly data: unknown

  constructor(type: string, message: string, data?: unknown) {
    super(message)
    this.type = type
    this.data = data
  }
}

const registries = new WeakMap<object, ServiceRegistry>()

export class Rpc {
  readonly #plugin: PluginHandle
  readonly #registry: ServiceRegistry
  readonly #subscriptions: Subscriptions

  /** Plugins with the same `group` reach one another. */
  constructor(plugin: PluginHandle, group: object, subscriptions: Subscriptions) {
    this.#plugin = plugin
    this.#subscriptions = subscriptions
    this.#registry = registries.get(group) ?? { services: new Set(), listeners: new Set() }
    registries.set(group, this.#registry)
    this.#registry.listeners.add(subscriptions)
  }

  /** Raises an event for every plugin of the group. */
  readonly publish = (type: string, data: unknown): void => {
    for (const listener of this.#registry.listeners) listener.publish([[type, structuredClone(data) as object]])
  }

  readonly register = async (definition: RpcDefinition, handlers: Handlers): Promise<object> => {
    const { services } = this.#registry
    const { lift } = this.#plugin.form
    const service = { definition, handlers, plugin: this.#plugin }
    services.add(service)
    const emit = async (name: string, data: object): Promise<void> => {
      const event = definition.events?.[name]
      if (!event) throw new Error(`"${definition.id}" declares no event "${name}".`)
      this.publish(
        `rpc.${definition.id}.${name}`,
        await validate(this.#plugin, event.schema, data, "rpc.invalid_event"),
      )
    }
    return {
      dispose: () => lift(async () => void services.delete(service)),
      events: { emit: (name: string, data: object = {}) => lift(() => emit(name, data)) },
    }
  }

  client({ id, methods }: RpcDefinition): object {
    const subscribe = (name: string, options?: CallOptions) =>
      this.#subscriptions.subscribe({ types: [`rpc.${id}.${name}`], signal: options?.signal })
    const on = (name: string, listener: (event: object) => unknown, options?: CallOptions) => {
      const stop = new AbortController()
      const signal = AbortSignal.any([stop.signal, options?.signal ?? stop.signal])
      void this.#listen(subscribe(name, { signal }), listener)
      return () => stop.abort()
    }
    const calls = Object.keys(methods).map((name) => [
      name,
      (input: unknown, options?: CallOptions) => this.#call(id, name, input, options),
    ])
    return { ...Object.fromEntries(calls), events: { subscribe, on } }
  }

  leave(): void {
    const { services, listeners } = this.#registry
    listeners.delete(this.#subscriptions)
    for (const service of services) if (service.plugin === this.#plugin) services.delete(service)
  }

  async #listen(events: AsyncIterable<object>, listener: (event: object) => unknown): Promise<void> {
    for await (const event of events) {
      try {
        await listener(event)
      } catch (error) {
        this.#plugin.warn({ code: "hook-failed", message: `failed in an rpc listener: ${describeThrown(error)}` })
      }
    }
  }

  async #call(id: string, name: string, input: unknown, options: CallOptions = {}): Promise<unknown> {
    const service = [...this.#registry.services].findLast(({ definition }) => definition.id === id)
    if (!service) throw new RpcError("rpc.unavailable", `No plugin offers "${id}".`)
    const { definition, handlers, plugin } = service
    const method = definition.methods[name]
    if (!method || !handlers[name]) throw new RpcError("rpc.method_not_found", `"${id}" has no method "${name}".`)
    const { signal = new AbortController().signal } = options
    const error = (type: string, message: string, data?: unknown) => new RpcError(type, message, data)
    const validInput = await validate(plugin, method.input, input, "rpc.invalid_input")
    let result: unknown
    try {
      result = await plugin.form.settle(handlers[name](validInput, { signal, error }), signal)
      if (result instanceof RpcError) throw result
    } catch (thrown) {
      signal.throwIfAborted()
      const errorSchema = thrown instanceof RpcError && method.errors?.[thrown.type]
      if (errorSchema) {
        await validate(plugin, errorSchema, thrown.data, "rpc.internal")
        throw thrown
      }
      plugin.warn({ code: "hook-failed", message: `failed in the rpc method "${name}": ${describeThrown(thrown)}` })
      throw new RpcError("rpc.internal", `"${name}" of "${id}" failed.`)
    }
    return validate(plugin, method.output, result, "rpc.invalid_output")
  }
}

/** `plugin` owns the schema, which is a Standard Schema, one of Effect's or a JSON Schema. */
async function validate(
  plugin: PluginHandle,
  schema: object | undefined,
  value: unknown,
  errorType: string,
): Promise<unknown> {
  if (!schema) return value
  if ("~standard" in schema) {
    const result = await (schema as StandardSchema)["~standard"].validate(value)
    if (result.issues) throw new RpcError(errorType, result.issues.map(({ message }) => message).join("; "))
    return result.value
  }
  if ("ast" in schema) return validate(plugin, await plugin.toStandardSchema(schema), value, errorType)
  const { Validator } = await import("@cfworker/json-schema")
  // The validator writes on the schema, and refuses values that JSON does not have.
  const { errors } = new Validator(asJson(schema), "2020-12").validate(asJson(value ?? null))
  if (errors.length > 0) throw new RpcError(errorType, errors.map(({ error }) => error).join(" "))
  return value
}
