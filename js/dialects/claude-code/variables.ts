// The variables that a plugin's commands get, and the placeholders for them in its files.
import type { HostServices } from "../services.ts"
import type { Definition } from "./definition.ts"

export type Variables = Record<string, string>

/** The folders that Claude Code, or Agent Plugins, fills in. */
export function folderVariables({ root, data, isPortable }: Definition, { layout }: HostServices): Variables {
  if (root === undefined || data === undefined) return { CLAUDE_PROJECT_DIR: layout.directory }
  if (isPortable) return { PLUGIN_ROOT: root, PLUGIN_DATA: data }
  return { CLAUDE_PROJECT_DIR: layout.directory, CLAUDE_PLUGIN_ROOT: root, CLAUDE_PLUGIN_DATA: data }
}

/** By the name of its placeholder, as in `${user_config.token}`. */
export function optionVariables({ options = {} }: Definition): Variables {
  return Object.fromEntries(Object.entries(options).map(([key, value]) => [`user_config.${key}`, String(value)]))
}

export function hookEnvironment(definition: Definition, services: HostServices): Variables {
  const options = Object.entries(definition.options ?? {}).map(([key, value]) => [
    `CLAUDE_PLUGIN_OPTION_${key.replace(/\W/g, "_").toUpperCase()}`,
    String(value),
  ])
  const settings = Object.entries(definition.env ?? {}).map(([key, value]) => [key, String(value)])
  return { ...services.env, ...Object.fromEntries([...settings, ...options]), ...folderVariables(definition, services) }
}

/** Replaces `${NAME}` and `${NAME:-default}`. A name that has no value and no default stays as it is. */
export function fillIn(text: string, variables: Variables): string {
  return text.replace(/\$\{([\w.]+)(?::-([^}]*))?\}/g, (whole, name: string, fallback?: string) =>
    Object.hasOwn(variables, name) ? variables[name]! : (fallback ?? whole),
  )
}

/** Like `fillIn` without defaults, for scripts and prose, where those belong to a shell. */
export function fillInKnown(text: string, variables: Variables): string {
  return text.replace(/\$\{([\w.]+)\}/g, (whole, name: string) =>
    Object.hasOwn(variables, name) ? variables[name]! : whole,
  )
}
