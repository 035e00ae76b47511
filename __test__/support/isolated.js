// Opens isolated hosts, and inspects their processes.
import { readFileSync } from "node:fs"
import { project } from "./project.js"

/** `plugins` maps each plugin's name to its source. `logs` collects every log entry. */
export async function openPlugins(plugins, { files, env, ...options } = {}) {
  const sources = Object.entries(plugins).map(([name, source]) => [`.opencode/plugins/${name}.js`, source])
  const place = project({ ...Object.fromEntries(sources), ...files }, { git: false, env })
  const logs = []
  const host = await place.open({ isolate: true, onLog: (entry) => logs.push(entry), ...options })
  return {
    place,
    host,
    logs,
    said: (service) => logs.filter((entry) => entry.service === service).map(({ message }) => message),
    problems: (code) => host.diagnostics.filter((diagnostic) => diagnostic.code === code),
  }
}

/** A zombie has ended, whether or not anybody is left to collect it. */
export function isRunning(pid) {
  try {
    process.kill(pid, 0)
    return process.platform !== "linux" || !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
  } catch {
    return false
  }
}
