// Keeps the embedding program's back ends. If several have a member, the one that was attached last is used.
import type { Backend, Session } from "../../index.js"

export class Backends {
  #layers: { backend: Backend }[] = []

  constructor(backend: Backend | undefined) {
    if (backend) this.attach(backend)
  }

  attach(backend: Backend): () => void {
    const layer = { backend }
    this.#layers.push(layer)
    return () => {
      this.#layers = this.#layers.filter((other) => other !== layer)
    }
  }

  /** A fallback answers only what no other back end does. */
  attachFallback(backend: Backend): void {
    this.#layers.unshift({ backend })
  }

  /** A method comes bound, so a back end may be an instance of a class. */
  get<Name extends keyof Backend>(name: Name): Backend[Name] {
    const owner = this.#layers.findLast(({ backend }) => backend[name])?.backend
    const member = owner?.[name]
    return (typeof member === "function" ? member.bind(owner) : member) as Backend[Name]
  }

  /** Finds a session in the embedding program's own store. */
  async session(id: string): Promise<Session | undefined> {
    const agentStore = this.get("sessions")
    return agentStore?.get ? agentStore.get(id) : (await agentStore?.list?.())?.find((session) => session.id === id)
  }
}
