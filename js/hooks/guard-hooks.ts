// Lists the hooks that make a plugin a guard, which is a plugin that can refuse or change a tool call or a model
// request. Finds the guard hooks that are registered wrongly and never called.
import type { GuardedCalls } from "../../index.js"
import type { Diagnostic } from "../diagnostics/error.ts"
import { type Instance, MISNAMED_HOOKS } from "./instance.ts"
import { addon } from "../native/addon.ts"
import { isRecord } from "../lib/plain.ts"

/** Stands for a `config` hook that sets permission rules. The core reports it under the same name. */
export const SETS_RULES = "config.rules"

/** Stands for a tool transform that removes or updates a tool. */
export const EDITS_TOOLS = "tools.edits"

/** The hooks that can guard each kind of call, under the host's names for them. */
export const GUARD_HOOKS: Record<GuardedCalls, string[]> = {
  "tool calls": [
    "tool.execute.before",
    "tool.execute.after",
    "permission.ask",
    "permission.evaluate",
    "shell.execute.before",
    SETS_RULES,
    EDITS_TOOLS,
  ],
  "model requests": [
    "chat.message",
    "command.execute.before",
    "experimental.chat.messages.transform",
    "request.transform",
    "compaction.transform",
  ],
}

export const ALL_CALLS: GuardedCalls[] = ["tool calls", "model requests"]

const ALL_GUARD_HOOKS = Object.values(GUARD_HOOKS).flat()

/** The key under which an instance lists its nested guard hooks. */
const NESTED_HOOKS = "v1.nested"

/** The key under which an instance lists the guard hooks that it reads from a member that does not exist. */
const UNDEFINED_HOOKS = "v1.undefined"

/** The words that appear in guessed names for a tool hook, such as `beforeToolExecute` or `PreToolUse`. */
const TOOL_HOOK_WORDS = new Set(["on", "before", "pre", "after", "post", "tool", "execute", "execution", "call", "use"])

let hookNames: Set<string> | undefined

function isHookName(key: string): boolean {
  hookNames ??= new Set(addon().hookNames())
  return hookNames.has(key)
}

export function callsGuardedBy(hooks: string[]): GuardedCalls[] {
  return ALL_CALLS.filter((calls) => GUARD_HOOKS[calls].some((hook) => hooks.includes(hook)))
}

export interface BrokenHook {
  /** The hook that was meant. */
  hook: string
  fault: Diagnostic
}

/** A map of hooks is replaced and never edited, so the result for one map can be cached. */
const brokenHooksCache = new WeakMap<Instance["hooks"], BrokenHook[]>()

/** Returns the guard hooks and `config` hooks that are misspelt, nested or of the wrong type. */
export function brokenHooks({ owner, hooks }: Instance): BrokenHook[] {
  const cached = brokenHooksCache.get(hooks)
  if (cached) return cached
  const broken: BrokenHook[] = []
  const add = (hook: string | null, written: string, help: string): void => {
    const isImportant = hook !== null && (hook === "config" || ALL_GUARD_HOOKS.includes(hook))
    // A plugin may register a second spelling beside the right one, for another version of OpenCode.
    if (!isImportant || typeof hooks.get(hook) === "function") return
    const message = `${owner.name} registers ${written}, which is never called`
    const { plugin, file } = owner
    broken.push({ hook, fault: { severity: "error", code: "hook-unknown", message, plugin, file, help } })
  }

  for (const [key, value] of hooks) {
    if (ALL_GUARD_HOOKS.includes(key)) add(key, `"${key}" as a value of type ${typeof value}`, "Make it a function.")
    else if (typeof value === "function" && !isHookName(key)) {
      const meant = addon().meantName(key) ?? guessToolHook(key)
      add(meant, `"${key}"`, `Rename it to "${meant}".`)
    }
  }
  for (const hook of namesUnder(hooks, NESTED_HOOKS))
    add(hook, `${hook} as nested objects`, `Write it as one key, "${hook}", at the top of the returned object.`)
  for (const misnamed of [hooks.get(MISNAMED_HOOKS)].flat().filter(isRecord))
    add(String(misnamed.meant), `the hook "${String(misnamed.written)}"`, "Correct its name or its domain.")
  for (const hook of namesUnder(hooks, UNDEFINED_HOOKS)) add(hook, `"${hook}" as undefined`, "Make it a function.")
  brokenHooksCache.set(hooks, broken)
  return broken
}

function guessToolHook(key: string): string | null {
  const words = key.split(/[._:-]|(?<=[a-z])(?=[A-Z])/).map((word) => word.toLowerCase())
  const isAboutTools = words.includes("tool") || words.includes("execute")
  if (!isAboutTools || !words.every((word) => TOOL_HOOK_WORDS.has(word))) return null
  if (words.includes("before") || words.includes("pre")) return "tool.execute.before"
  return words.includes("after") || words.includes("post") ? "tool.execute.after" : null
}

function namesUnder(hooks: Instance["hooks"], key: string): string[] {
  const names = hooks.get(key)
  return Array.isArray(names) ? names.map(String) : []
}

/**
 * Records the guard hooks that are written as in `{ tool: { execute: { before() {} } } }` or under `hooks`. This has to
 * be done where the plugin runs, because an isolated child sends only the members that a tool should have.
 */
export function markNestedHooks(hooks: Map<string, unknown>): void {
  const nestedHooks = ALL_GUARD_HOOKS.filter(
    (hook) => isFunctionAt(hooks, hook.split(".")) || isFunctionAt(hooks, ["hooks", hook]),
  )
  if (nestedHooks.length > 0) hooks.set(NESTED_HOOKS, nestedHooks)
}

/**
 * Records the guard hooks that are written as in `"tool.execute.before": guards.renamed` and turn out undefined.
 * A hook that the plugin switches off, as in `enabled ? guard : undefined`, is no mistake.
 */
export function markUndefinedHooks(hooks: Map<string, unknown>, returned: object, factory: unknown): void {
  const unregisteredHooks = ALL_GUARD_HOOKS.filter((hook) => Object.hasOwn(returned, hook) && !hooks.has(hook))
  if (unregisteredHooks.length === 0) return
  const code = String(factory)
  const undefinedHooks = unregisteredHooks.filter((hook) => {
    const key = new RegExp(`["']${hook.replaceAll(".", "\\.")}["']\\s*:`).exec(code)
    return key !== null && /^[\w$.]*\.[\w$]+$/.test(outlineOfValue(code.slice(key.index + key[0].length)))
  })
  if (undefinedHooks.length > 0) hooks.set(UNDEFINED_HOOKS, undefinedHooks)
}

/**
 * Returns the property value at the start of `code`, without its bracketed parts. Bun inlines a variable that is used
 * once, so there `guards.renamed` may read `{ … }.renamed` or `make().renamed`.
 */
function outlineOfValue(code: string): string {
  let outline = ""
  let depth = 0
  for (const character of code) {
    if (depth === 0 && ",}".includes(character)) break
    if ("([{".includes(character)) depth++
    else if (")]}".includes(character)) depth--
    else if (depth === 0) outline += character
  }
  return outline.trim()
}

function isFunctionAt(hooks: Instance["hooks"], [first = "", ...rest]: string[]): boolean {
  let value = hooks.get(first)
  try {
    for (const key of rest) value = isRecord(value) ? value[key] : undefined
  } catch {
    // A getter threw. Whoever needs that value reports it.
    return false
  }
  return typeof value === "function"
}
