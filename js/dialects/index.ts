// The registry of dialects. No code outside this folder knows which ones exist.
import type { HostOptions, Plugin } from "../../index.js"
import { claudeCode } from "./claude-code/dialect.ts"
import type { Dialect, Found, GivenPlugin, ImportedModule, OpenCodeFacts, ToFactory } from "./dialect.ts"
import { opencode1 } from "./opencode1/index.ts"
import { withAuthorSupport } from "./opencode2/authors/index.ts"
import { opencode2 } from "./opencode2/dialect.ts"

/** The first to claim a plugin runs it. Version 1 claims every module, so it comes last. */
const DIALECTS: Dialect[] = [claudeCode, withAuthorSupport(opencode2), opencode1]

/** Marks a placeholder function, and holds the real plugin and its options. */
const WITH_OPTIONS = Symbol("plugin with options")

export function dialectNamed(name: unknown): Dialect | undefined {
  return DIALECTS.find((dialect) => dialect.name === name)
}

/** Oldest first. */
export function opencodeVersions(): OpenCodeFacts[] {
  return DIALECTS.flatMap(({ opencode }) => opencode ?? []).sort((a, b) => a.version - b.version)
}

/** The options that switch dialects on, by the dialect's name, as discovery takes them. */
export function dialectOptions(options: HostOptions): Record<string, unknown> {
  return Object.fromEntries(
    DIALECTS.flatMap(({ name, option }) => (option && options[option] ? [[name, options[option]]] : [])),
  )
}

/** The host options that load a folder as a plugin, unless it is one of OpenCode's, which a config lists. */
export function optionsToLoad(path: string): HostOptions | undefined {
  return DIALECTS.map((dialect) => dialect.optionsFor?.(path)).find(Boolean)
}

export function detectDialect(module: ImportedModule, toFactory?: ToFactory): Found & { dialect?: Dialect } {
  for (const dialect of DIALECTS) {
    const found = dialect.detect?.(module, toFactory)
    if (found) return { ...found, dialect }
  }
  return { factories: [] }
}

/** Returns nothing if the value is a plugin in no dialect. */
export function adoptPlugin(plugin: unknown, toFactory?: ToFactory): (GivenPlugin & { dialect: Dialect }) | undefined {
  if (typeof plugin === "function" && WITH_OPTIONS in plugin) {
    const wrapped = plugin[WITH_OPTIONS] as { plugin: unknown; options?: Record<string, unknown> }
    const adopted = adoptPlugin(wrapped.plugin, toFactory)
    return (
      adopted && {
        ...adopted,
        factory: (context, _options, update) => adopted.factory(context, wrapped.options, update),
      }
    )
  }
  for (const dialect of DIALECTS) {
    const adopted = dialect.adopt?.(plugin, toFactory)
    if (adopted) return { ...adopted, dialect }
  }
  return undefined
}

/** Makes an entry for the `plugins` option, which has no place for a plugin's options. */
export function withOptions(plugin: unknown, options: Record<string, unknown> | undefined): Plugin {
  return Object.assign(async () => ({}), { [WITH_OPTIONS]: { plugin, options } })
}
