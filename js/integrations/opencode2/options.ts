// The bridge's options. If the config lists the bridge several times, OpenCode passes the options of only one
// listing. So the bridge reads every listing from the config, and merges them.
import type { BridgeOptions } from "../../../types/server.js"
import { type Diagnostic, HostError } from "../../diagnostics/error.ts"
import { checkOptions } from "../../host/options.ts"
import type { BridgeEntry } from "../../native/generated/data.ts"
import { isRecord } from "../../lib/plain.ts"

const OPTION_NAMES = ["disable", "required", "offline", "timeouts", "claudeCode"]
const TIMEOUT_NAMES = ["load", "hook", "close", "install", "database"]

type Listing = Partial<BridgeEntry>

export interface Settings {
  /** For `createHost`. Its `required` is false or absent, so that one missing plugin does not stop the others. */
  options: BridgeOptions
  /** The `required` of each listing. All of them apply. */
  requirements: BridgeOptions["required"][]
  /** An option that cannot be used is left out, with an error. */
  errors: Diagnostic[]
}

export function readSettings(listings: Listing[]): Settings {
  const errors = new Map<string, Diagnostic>()
  const validOptions = listings.map(({ options = {}, origin }) => {
    const entries = Object.entries(isRecord(options) ? options : { options }).filter(([name, value]) => {
      const message = findProblem(name, value)
      if (message && !errors.has(message)) {
        const help = `Correct it. The bridge's options are ${OPTION_NAMES.map((option) => `\`${option}\``).join(", ")}.`
        errors.set(message, { severity: "error", code: "option-invalid", message, help, ...origin })
      }
      return !message
    })
    return Object.fromEntries(entries) as BridgeOptions
  })
  return {
    options: mergeStrictest(validOptions),
    requirements: validOptions.map(({ required }) => required),
    errors: [...errors.values()],
  }
}

function findProblem(name: string, value: unknown): string | undefined {
  if (!OPTION_NAMES.includes(name)) return `the bridge has no option \`${name}\``
  const unknown =
    name === "timeouts" && isRecord(value) && Object.keys(value).find((key) => !TIMEOUT_NAMES.includes(key))
  if (unknown) return `the bridge has no option \`timeouts.${unknown}\``
  try {
    checkOptions({ [name]: value })
    return undefined
  } catch (error) {
    if (error instanceof HostError) return `for the bridge, ${error.diagnostic.message}`
    throw error
  }
}

/** A listing that leaves an option out does not affect that option. */
function mergeStrictest(all: BridgeOptions[]): BridgeOptions {
  const timeouts: Record<string, number> = {}
  for (const [name, milliseconds] of all.flatMap((listing) => Object.entries(listing.timeouts ?? {})))
    timeouts[name] = Math.min(timeouts[name] ?? Infinity, milliseconds)
  // A plugin is disabled only if each of these listings disables it. `required: true` counts as an empty `disable`.
  const disablingListings = all.filter(({ disable, required }) => disable || required === true)
  const disable = disablingListings[0]?.disable?.filter((name) =>
    disablingListings.every((listing) => listing.disable?.includes(name)),
  )
  const requiredValues = all.map(({ required }) => required).filter((listing) => listing !== undefined)
  const required = requiredValues.length > 0 && requiredValues.every((listing) => listing === false) ? false : undefined
  const claudeCodeOptions = all.flatMap(({ claudeCode }) => claudeCode || [])
  const folders = new Set(claudeCodeOptions.flatMap((option) => (option === true ? [] : (option.plugins ?? []))))
  const claudeCode = claudeCodeOptions.length > 0 ? { plugins: [...folders] } : undefined
  return { disable, required, timeouts, claudeCode, offline: all.some(({ offline }) => offline) }
}
