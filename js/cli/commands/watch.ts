// `watch`: prints events, logs, problems and reloads as they happen, each formatted as an event.
import type { Diagnostic, Event, LogEntry, PluginInfo, ReloadedEvent } from "../../../index.js"
import type { Context } from "../context.ts"
import { count, type Page } from "../page.ts"

type WatchEvent =
  | Event
  | { type: "host.ready"; properties: { directory: string; plugins: PluginInfo[] } }
  | { type: "host.log"; properties: LogEntry }
  | { type: "host.diagnostic"; properties: Diagnostic }

export async function watch(context: Context): Promise<boolean> {
  const print = (event: WatchEvent) => context.print(event, render)
  context.onLog = (properties) => print({ type: "host.log", properties })
  context.onDiagnostic = (properties) => print({ type: "host.diagnostic", properties })
  const host = await context.open({ watch: true, hotReload: true, audit: true })
  host.on("*", print)
  print({ type: "host.ready", properties: { directory: host.directory, plugins: host.plugins } })
  await context.untilStopped()
  return true
}

function render(page: Page, event: WatchEvent): string {
  return `${page.paint("dim", new Date().toTimeString().slice(0, 8))} ${describe(page, event)}`
}

function describe(page: Page, { type, properties }: WatchEvent): string {
  switch (type) {
    case "host.ready": {
      const loaded = properties.plugins.filter(({ status }) => status === "loaded").length
      return `Watching ${properties.directory} with ${count(loaded, "plugin")}. Ctrl-C stops.`
    }
    case "host.log":
      return page.log(properties)
    case "host.diagnostic":
      return page.diagnostic(properties)
    case "host.reloaded":
      return `${page.paint("green", "reloaded")} ${describeReload(page, properties)}`
    case "file.watcher.updated":
      return `${page.paint("cyan", type)} ${properties.event} ${page.path(String(properties.file))}`
    default:
      return `${page.paint("cyan", type)} ${JSON.stringify(properties)}`
  }
}

function describeReload(page: Page, changes: ReloadedEvent["properties"]): string {
  const plugins = (["added", "changed", "removed"] as const).flatMap((how) =>
    changes[how].map((spec) => `${page.path(spec)} (${how})`),
  )
  return [...plugins, ...(["config", "tools", "skills"] as const).filter((part) => changes[part])].join(", ")
}
