// What one plugin has registered, in order, under names such as "tool.transform" and "session.context".
import type { Diagnostic } from "../../diagnostics/error.ts"

// oxlint-disable-next-line typescript/no-explicit-any -- each name has its own
export type Callback = (given: any) => unknown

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
  // oxlint-disable-next-line typescript/no-explicit-any -- JSON, in the shape that the call has in OpenCode 2
  ask(call: string, input?: object): Promise<any>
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
export async function fire<Event>({ registry, form }: PluginHandle, name: string, event: Event): Promise<Event> {
  for (const callback of registry.callbacks(name)) await form.settle(callback(event))
  return event
}

export function replay({ registry }: PluginHandle, domain: string, editor: object): void {
  for (const callback of registry.callbacks(`${domain}.transform`)) callback(editor)
}
