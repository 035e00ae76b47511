// Raises the events for the files that a standard tool has changed.
import type { ToolCallContext } from "../../index.js"
import { getServices } from "../tools/services.ts"

export interface FileChange {
  file: string
  event: "add" | "change" | "unlink"
}

/** OpenCode's tools raise the watcher's event themselves, so plugins get it even where nothing is watched. */
export function announceChanges(context: ToolCallContext, changes: FileChange[]): void {
  const { events } = getServices(context)
  for (const { file, event } of changes)
    if (event !== "unlink") events.emit({ type: "file.edited", properties: { file } })
  for (const change of changes) events.emit({ type: "file.watcher.updated", properties: change })
}
