// Lists the services that the SDK routes use: those that dialects get, and a few more.
import type { Host } from "../../index.js"
import type { Log } from "../diagnostics/journal.ts"
import type { HostServices } from "../dialects/services.ts"
import type { Emit } from "../formats/events.ts"

export interface ServerDeps extends Omit<HostServices, "plugin" | "sessionApi"> {
  project: Host["project"]
  emit: Emit
  log: Log
}
