// References: folders beside the project that the model may want to read.
import { deepCopy, isRecord } from "../../lib/plain.ts"
import type { Config } from "./config-sections.ts"
import { edit } from "./edit.ts"
import type { PluginHandle } from "./registry.ts"

const HEADING = "These folders are references for this project. Read them where they are relevant:"

export function transformReferences(plugin: PluginHandle, config: Config): void {
  const references = new Map(Object.entries(config.references ?? {}))
  const add = (name: string, source: object): void => void references.set(name, deepCopy({ ...source }))
  for (const name of edit(plugin, "reference", references, { list: () => [...references], add }).changed()) {
    const reference = references.get(name)
    if (isRecord(reference) && reference.repository)
      plugin.warn({ code: "unsupported", message: `adds the Git reference "${name}", which this host does not clone` })
  }
  config.references = Object.fromEntries(references)
}

/** As in OpenCode, the model is told only of the references that have a description. */
export async function describeReferences(
  plugin: PluginHandle,
  _input: unknown,
  { system }: { system: string[] },
): Promise<void> {
  // Another plugin has listed them all already.
  if (system.some((text) => text.startsWith(HEADING))) return
  const listed = (await plugin.callHost("reference.list")).data
  const lines = listed.flatMap(({ name, path, description }) =>
    description ? `- ${JSON.stringify({ name, path, description })}` : [],
  )
  if (lines.length > 0) system.push([HEADING, ...lines].join("\n"))
}
