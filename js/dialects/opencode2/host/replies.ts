// Helpers that build the host's answers to a plugin's calls.
import { notFound } from "../../../diagnostics/refusal.ts"
import type { HostServices } from "../../services.ts"

export function located<Data>({ layout }: HostServices, data: Data): { location: object; data: Data } {
  return { location: { directory: layout.directory }, data }
}

export function found<Item>(kind: string, id: unknown, item: Item | undefined | false): Item {
  if (!item) throw notFound(`There is no ${kind} ${JSON.stringify(id)}.`)
  return item
}
