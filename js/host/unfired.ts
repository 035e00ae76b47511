// Warns, once for each plugin, about the hooks that the embedding program never fires.
import type { Report } from "../diagnostics/error.ts"
import { OPTIONAL_HOOKS } from "../hooks/instance.ts"
import type { Watchdog } from "../hooks/watchdog.ts"
import type { Generation } from "./generation.ts"

export class UnfiredHooks {
  readonly #watchdog: Watchdog
  readonly #report: Report
  /** For each integration, the generation that was last checked. */
  readonly #checkedGenerations = new Map<string, WeakRef<Generation>>()
  #onlySource: string | undefined

  constructor(watchdog: Watchdog, report: Report) {
    this.#watchdog = watchdog
    this.#report = report
  }

  /** Ignores other sources from now on, because `by` lists every hook that is never fired. */
  listenOnlyTo(by: string): void {
    this.#onlySource = by
  }

  /** Skips any hook that has already run, because the embedding program must be triggering it directly. */
  warn(generation: Generation, hooks: string[], by: string): void {
    if (this.#onlySource !== undefined && by !== this.#onlySource) return
    if (this.#checkedGenerations.get(by)?.deref() === generation) return
    this.#checkedGenerations.set(by, new WeakRef(generation))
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
