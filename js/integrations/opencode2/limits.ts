// Describes what OpenCode 2 cannot support, by plugin and hook. Both the bridge and `doctor` report it.
import { basename } from "node:path"
import type { Diagnostic, Host, PluginInfo } from "../../../index.js"
import { SERVICE } from "../../diagnostics/journal.ts"
import { readPluginSource } from "./plugin-source.ts"

/** The version of OpenCode 2 in programs/package.json. */
export const TESTED_VERSION = "2.2.5"

export const TEXT_HOOK = "experimental.text.complete"

const SUPPORTED_CONFIG_KEYS = new Set([
  "agent",
  "command",
  "default_agent",
  "instructions",
  "mcp",
  "model",
  "permission",
  "provider",
  "skills",
  "small_model",
  // Version 1 reads these before the `config` hooks run, so a change to them has no effect there either.
  "mode",
  "plugin",
  "tools",
])

/** Version 1's events that the bridge cannot raise. */
const MISSING_EVENTS = [
  "lsp.client.diagnostics",
  "lsp.updated",
  "pty.created",
  "pty.deleted",
  "pty.exited",
  "pty.updated",
  "question.asked",
  "question.rejected",
  "question.replied",
  "session.diff",
]

/** Whether the config lists the bridge, by its name or by a path. */
export function listsBridge({ plugins }: Host): boolean {
  return plugins.some(({ spec, skipCause }) => spec.split("@")[0] === SERVICE || skipCause === "bridge")
}

/** For `doctor`, which runs no turn. It includes the limit that the bridge reports only when a hook edits a text. */
export function findBridgeLimits(host: Host): Diagnostic[] {
  const textPlugins = host.plugins.filter(({ hooks }) => hooks.includes(TEXT_HOOK))
  return [...textPlugins.map(({ spec }) => editedTextLimit(spec)), ...startupLimits(host)]
}

/** Returns the limits that can be told from the loaded plugins. */
export function startupLimits(host: Host): Diagnostic[] {
  return host.plugins.flatMap((plugin) => [
    ...commandLimit(host, plugin),
    ...eventLimit(plugin),
    ...configLimit(host, plugin),
  ])
}

export function editedTextLimit(spec: string): Diagnostic {
  return partialHook(spec, TEXT_HOOK, "later requests and the client get its text, but the user sees the model's own")
}

export function untestedVersionWarning(version: string): Diagnostic | undefined {
  if (version === TESTED_VERSION) return undefined
  const message = `the bridge was tested with OpenCode ${TESTED_VERSION}, and this is ${version}, so check that your plugins and guards still work`
  return { severity: "warning", code: "runtime-unsupported", message }
}

/**
 * OpenCode does not tell plugins which built-in command has run. Only the plugin's code shows whether that matters: a
 * hook for certain commands names them, and a hook that names none is meant for all.
 */
function commandLimit(host: Host, { spec, hooks, entry }: PluginInfo): Diagnostic[] {
  const hook = "command.execute.before"
  if (!hooks.includes(hook)) return []
  const source = entry ? readPluginSource(entry) : ""
  const mentionedCommands = host.commands().filter(({ name }) => isQuoted(source, name))
  if (mentionedCommands.length === 0)
    return [partialHook(spec, hook, "it does not fire for OpenCode's built-in commands, for skills or for MCP prompts")]
  const configured = host.config.command ?? {}
  const missed = mentionedCommands.filter(({ name }) => !Object.hasOwn(configured, name)).map(({ name }) => `/${name}`)
  return missed.length > 0 ? [partialHook(spec, hook, `it does not fire for ${formatList(missed)}`)] : []
}

/** An `event` hook gets every event, so only the plugin's code shows which ones it handles. */
function eventLimit({ spec, hooks, entry }: PluginInfo): Diagnostic[] {
  if (!hooks.includes("event") || !entry) return []
  const source = readPluginSource(entry)
  // A plugin may also select a family of events, as with `type.startsWith("pty.")`.
  const missed = MISSING_EVENTS.filter(
    (type) => isQuoted(source, type) || isQuoted(source, type.replace(/^(lsp|pty|question)\..*/, "$1.")),
  )
  return missed.length > 0 ? [partialHook(spec, "event", `it never gets ${formatList(missed)}`)] : []
}

function configLimit(host: Host, { spec, hooks, entry = spec }: PluginInfo): Diagnostic[] {
  if (!hooks.includes("config")) return []
  const ignored = Object.keys(host.config).filter(
    (key) => !SUPPORTED_CONFIG_KEYS.has(key) && host.explain(key).some(({ file }) => file === entry),
  )
  return ignored.length > 0
    ? [partialHook(spec, "config", `what it sets under ${formatList(ignored)} has no effect`)]
    : []
}

function partialHook(spec: string, hook: string, limit: string): Diagnostic {
  const name = spec.startsWith("file:") ? basename(spec) : spec
  const message = `${name}'s ${hook} hook is only partly supported in OpenCode 2: ${limit}`
  return { severity: "warning", code: "hook-partial", message, plugin: spec, stage: hook }
}

function isQuoted(source: string, text: string): boolean {
  return ['"', "'", "`"].some((quote) => source.includes(quote + text + quote))
}

function formatList(names: string[]): string {
  return names.map((name) => `\`${name}\``).join(", ")
}
