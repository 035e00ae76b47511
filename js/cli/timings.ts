// `--timings`: where each plugin's time went.
import type { Host, Timing } from "../../index.js"
import { count, duration, type Page } from "./page.ts"

/** Lists the timings, slowest first. Load time appears as the hook "(load)". */
export function listTimings(host: Host): Timing[] {
  const loads = host.plugins.flatMap(({ spec: plugin, loadTime: milliseconds }) =>
    milliseconds === undefined ? [] : { plugin, hook: "(load)", calls: 1, milliseconds },
  )
  return [...loads, ...host.timings()].toSorted((a, b) => b.milliseconds - a.milliseconds)
}

export function renderTimings(page: Page, timings: Timing[]): string {
  const rows = timings.map(({ plugin, hook, calls, milliseconds }) => [
    page.path(plugin),
    hook,
    page.paint("dim", count(calls, "call")),
    duration(milliseconds),
  ])
  return page.table(rows) || "No plugin has run."
}

/** Returns a function that tells how long the plugin has spent in the hook since this call. */
export function stopwatch(host: Host, plugin: string, hook: string): () => number {
  const read = () =>
    host
      .timings()
      .reduce((sum, each) => sum + (each.plugin === plugin && each.hook === hook ? each.milliseconds : 0), 0)
  const start = read()
  return () => read() - start
}
