// Emits events that say which plugin refused or changed a call. Hooks are watched only while those events have a
// listener.
import type { Around } from "../hooks/chains.ts"
import type { Events } from "../hooks/events.ts"
import { toText } from "./result.ts"

const REFUSED = "host.tool.refused"
const CHANGED = "host.tool.changed"

export type Listeners = Pick<Events, "emit" | "hasListener">

export function attributeChanges(events: Listeners, hook: string, call: object, output: object): Around | undefined {
  if (!events.hasListener(REFUSED) && !events.hasListener(CHANGED)) return undefined
  return async ({ plugin }, run) => {
    const properties = { ...call, hook, plugin }
    const before = toText(output)
    try {
      await run()
    } catch (error) {
      events.emit({ type: REFUSED, properties: { ...properties, error } })
      throw error
    }
    if (toText(output) === before) return
    const { status, effect = status } = output as { status?: string; effect?: string }
    const isDenied = effect === "deny"
    events.emit({ type: isDenied ? REFUSED : CHANGED, properties })
  }
}
