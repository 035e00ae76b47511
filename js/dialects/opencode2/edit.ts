// Runs a plugin's transforms with an editor over one section of the config.
import { type PluginHandle, runTransforms } from "./registry.ts"

export interface Editing {
  /** The promises of the `async` transforms. */
  running: Promise<unknown>[]
  /** The ids of the items that the transforms have added, changed or removed so far. */
  changed(): Set<string>
}

export function edit<Item>(
  plugin: PluginHandle,
  domain: string,
  items: Map<string, Item>,
  extraMethods: object,
): Editing {
  const before = new Map(Array.from(items, ([id, item]) => [id, JSON.stringify(item)]))
  const running = runTransforms(plugin, domain, {
    list: () => [...items.values()],
    get: (id: string) => items.get(id),
    update: (id: string, update: (item: Item) => void) => void (items.has(id) && update(items.get(id)!)),
    remove: (id: string) => void items.delete(id),
    ...extraMethods,
  })
  const changed = () =>
    new Set([...before.keys(), ...items.keys()].filter((id) => before.get(id) !== JSON.stringify(items.get(id))))
  return { running, changed }
}
