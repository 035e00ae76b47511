// The editor that a transform is given, over one section of the config.
import { type PluginHandle, replay } from "./registry.ts"

// oxlint-disable-next-line typescript/no-explicit-any -- the config's sections, each in its own shape
export type Config = Record<string, any>

/** Gives the ids of the items that the transforms touched. */
export function edit<Each>(plugin: PluginHandle, domain: string, items: Map<string, Each>, more: object): Set<string> {
  const before = new Map(Array.from(items, ([id, item]) => [id, JSON.stringify(item)]))
  replay(plugin, domain, {
    list: () => [...items.values()],
    get: (id: string) => items.get(id),
    update: (id: string, update: (item: Each) => void) => void (items.has(id) && update(items.get(id)!)),
    remove: (id: string) => void items.delete(id),
    ...more,
  })
  return new Set([...before.keys(), ...items.keys()].filter((id) => before.get(id) !== JSON.stringify(items.get(id))))
}
