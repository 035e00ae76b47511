// Tells a plugin that was removed from one whose file is only away for a moment, as it is while an editor saves by
// renaming or git switches branches.
import type { Plan } from "../native/plan.ts"

/** How long a plugin has to stay absent before a hot reload drops it. */
const GRACE_MS = 2000

export class AbsentPlugins {
  /** When each plugin that is absent now was first missed, by its spec. */
  #missedAt = new Map<string, number>()

  /** Notes the plugins that `next` lacks. Returns the milliseconds until all count as removed, or 0 if they do. */
  timeLeft(current: Plan, next: Plan): number {
    const now = performance.now()
    const present = new Set(next.plugins.map(({ identity, spec }) => identity ?? spec))
    // A plugin that failed to load counts too, since it may be refusing calls.
    const absent = current.plugins.filter(
      ({ identity, spec, status }) => status !== "skipped" && !present.has(identity ?? spec),
    )
    this.#missedAt = new Map(absent.map(({ spec }) => [spec, this.#missedAt.get(spec) ?? now]))
    return Math.max(0, ...Array.from(this.#missedAt.values(), (missedAt) => missedAt + GRACE_MS - now))
  }
}
