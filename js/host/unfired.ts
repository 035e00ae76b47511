// Says, once for each plugin, which of its hooks the agent's way of using the host never fires.
import type { Report } from "../diagnostics/error.ts"
import { OPTIONAL_HOOKS } from "../hooks/instance.ts"
import type { Watchdog } from "../hooks/watchdog.ts"
import type { Generation } from "./generation.ts"

export class UnfiredHooks {
  readonly #watchdog: Watchdog
  readonly #report: Report
  /** For each integration, the generation that was last checked. */
  readonly #seen = new Map<string, WeakRef<Generation>>()
  #onlySource: string | undefined

  constructor(watchdog: Watchdog, report: Report) {
    this.#watchdog = watchdog
    this.#report = report
  }

  /** For an agent that knows all that it leaves out. */
  listenOnlyTo(by: string): void {
    this.#onlySource = by
  }

  /** A hook that has been called is one that the agent fires by hand. */
  tell(generation: Generation, hooks: string[], by: string): void {
    if (this.#onlySource !== undefined && by !== this.#onlySource) return
    if (this.#seen.get(by)?.deref() === generation) return
    this.#seen.set(by, new WeakRef(generation))
    const fired = new Set(this.#watchdog.timings().map(({ hook }) => hook))
    for (const { spec: plugin, hooks: registered } of generation.plugins) {
      const instance = generation.instances.find(({ owner }) => owner.plugin === plugin)
      const optional = [instance?.hooks.get(OPTIONAL_HOOKS)].flat()
      const unfired = registered.filter((hook) => hooks.includes(hook) && !fired.has(hook) && !optional.includes(hook))
      if (unfired.length === 0) continue
      const name = instance?.owner.name ?? plugin
      this.#report({
        severity: "warning",
        code: "hook-unfired",
        message: `${name} registers ${unfired.join(", ")}, which ${by} does not fire`,
        plugin,
        help: "What the plugin does there is not done, unless the agent calls host.trigger for it.",
      })
    }
  }
}
