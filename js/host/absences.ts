// Tells a plugin or a config file that was removed from one that is only away for a moment, as it is while an editor
// saves by renaming or git switches branches.
import type { Plan } from "../native/plan.ts"

/** How long something has to stay absent before a hot reload drops its guards and rules. */
const GRACE_MS = 500

export class Absences {
  /** When each thing that is absent now was first missed. */
  #missedAt = new Map<string, number>()

  /** Notes what `next` lacks. Returns the milliseconds until all of that counts as removed, or 0 if it does. */
  timeLeft(current: Plan, next: Plan): number {
    const now = performance.now()
    const present = new Set(sourcesOf(next.plugins, next.configFiles))
    // A plugin that failed to load counts too, since it may be refusing calls.
    const inForce = current.plugins.filter(({ status }) => status !== "skipped")
    const absent = sourcesOf(inForce, current.configFiles).filter((source) => !present.has(source))
    this.#missedAt = new Map(absent.map((source) => [source, this.#missedAt.get(source) ?? now]))
    return Math.max(0, ...Array.from(this.#missedAt.values(), (missedAt) => missedAt + GRACE_MS - now))
  }
}

function sourcesOf(plugins: Plan["plugins"], configFiles: string[]): string[] {
  return [...plugins.map(({ identity, spec }) => identity ?? spec), ...configFiles]
}
