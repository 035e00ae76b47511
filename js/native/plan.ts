// Asks the Rust core for a plan: the merged config of a directory, and the plugins and tool files to load.
import { homedir, tmpdir } from "node:os"
import { resolve } from "node:path"
import type * as api from "../../index.js"
import type { Log } from "../diagnostics/journal.ts"
import { addon } from "./addon.ts"
import { ownFile } from "./files.ts"
import type * as binding from "./generated/binding.ts"
import type { Departure, Description, Mode, Environment, Review, Trust } from "./generated/data.ts"
import { job } from "./job.ts"

export interface Plan extends Description {
  native: binding.Plan
  /** What `trust` approved. Present in a host's plan. `digests` is absent if `trust` was not called. */
  approved?: { trust: Trust; digests?: Review["digests"] }
  /** Present with the `audit` option: the differences from OpenCode that were found in the plugins' source. */
  departures?: Departure[]
  /** The config as read from the files. Hooks may change the `config` object, but not this text. */
  configJson: string
}

export interface PlanRequest {
  environment: Environment
  install: Mode
  installTimeout?: number
  trust?: Trust
  enforce?: unknown
  disable?: string[]
  instructions?: boolean
  onlyVersion1?: boolean
  skipUnusableConfig?: boolean
  /** Whether the plan's modules will be imported. */
  trackCode?: boolean
}

/** Collects the directories and environment variables for the core, which never reads them from the process. */
export function placeToEnvironment({ directory = ".", env: variables = process.env }: api.Place): Environment {
  const env: Record<string, string> = {}
  for (const [name, value] of Object.entries(variables)) if (value != null) env[name] = String(value).toWellFormed()
  const home = (process.platform === "win32" && env.USERPROFILE) || env.HOME || homedir()
  return { directory: resolve(directory), home: resolve(home), temp: env.TMPDIR || tmpdir(), env }
}

export async function makePlan(request: PlanRequest, log?: Log): Promise<Plan> {
  const {
    environment,
    trust = "full",
    enforce = {},
    disable = [],
    instructions = false,
    onlyVersion1 = false,
    skipUnusableConfig = false,
    trackCode = false,
  } = request
  const install = {
    mode: request.install,
    timeout: toFiniteTimeout(request.installTimeout),
    bun: process.versions.bun && process.execPath,
    own: ownFile("plugin-sdk"),
  }
  const native = await job<binding.Plan>(
    (report) =>
      addon().plan(
        { environment, trust, enforce, disable, install, instructions, onlyVersion1, skipUnusableConfig },
        trackCode,
        report,
      ),
    log,
  )
  const description = native.describe()
  return { ...description, native, configJson: JSON.stringify(description.config) }
}

/** Lists the project's files that need trust. Resolves to `null` if there are none. */
export function reviewProject(environment: Environment, withInstructions: boolean): Promise<Review | null | undefined> {
  return job((report) => addon().review(environment, withInstructions, report))
}

/** JSON has no `Infinity`. */
export function toFiniteTimeout(milliseconds: number | undefined): number | undefined {
  return milliseconds === Infinity ? Number.MAX_VALUE : milliseconds
}
