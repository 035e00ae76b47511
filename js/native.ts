// The addon's discovery half, and the way in which all its background work reports back.
import { homedir, tmpdir } from "node:os"
import { resolve } from "node:path"
import type {
  Citation,
  Config,
  Diagnostic,
  DiscoveredPlugin,
  InstallReport,
  LogEntry,
  Place,
  TrustRequest,
} from "../index.js"
import { addon } from "./addon.ts"
import { HostError, SERVICE } from "./diagnostics.ts"

export { addon }

type Notice =
  | { kind: "log"; level: string; message: string }
  | { kind: "failed"; diagnostic: Diagnostic }
  | { kind: "done" }

/** Runs work on one of the addon's threads. `log` must not throw. */
export function job<Result>(
  start: (report: (notice: Notice, result: Result) => void) => void,
  log?: (entry: LogEntry) => void,
): Promise<Result> {
  return new Promise((done, fail) => {
    start((notice, result) => {
      if (notice.kind === "log") log?.({ service: SERVICE, level: notice.level, message: notice.message })
      else if (notice.kind === "failed") fail(new HostError(notice.diagnostic))
      else done(result)
    })
  })
}

export interface NativePlace {
  directory: string
  home: string
  temp: string
  env: Record<string, string>
}

/** Everything that the core would otherwise have to read from the process. */
export function nativePlace({ directory = ".", env: given = process.env }: Place): NativePlace {
  const env: Record<string, string> = {}
  for (const [name, value] of Object.entries(given)) if (value != null) env[name] = String(value).toWellFormed()
  const home = (process.platform === "win32" && env.USERPROFILE) || env.HOME || homedir()
  return { directory: resolve(directory), home: resolve(home), temp: env.TMPDIR || tmpdir(), env }
}

export interface Layout {
  directory: string
  worktree: string
  home: string
  projectId: string
  gitDir?: string
  branch?: string
  configDir: string
  dataDir: string
  stateDir: string
  cacheDir: string
  ownCacheDir: string
}

export interface PlannedPlugin extends DiscoveredPlugin {
  name: string
  identity?: string
  origin: Citation
  revision?: string
}

export interface Plan {
  native: NativePlan
  layout: Layout
  config: Config
  plugins: PlannedPlugin[]
  toolFiles: { name: string; entry: string }[]
  installs: InstallReport["packages"]
  revisions: Record<string, string>
  inputs: string[]
  diagnostics: Diagnostic[]
}

export interface NativePlan {
  describe(): Omit<Plan, "native">
  /** A config file that `previous` used, and that is now empty or unreadable. */
  lostSince(previous: NativePlan): Diagnostic | null
  /** Puts placeholders back in the place of substituted values. */
  mask(text: string): string
}

export interface PlanRequest {
  place: NativePlace
  install: "inspect" | "offline" | "missing" | "update"
  installTimeout?: number
  trusted?: boolean
  disable?: string[]
  /** Whether the plan's modules will be imported. */
  trackCode?: boolean
}

interface Discovery {
  plan(request: object, trackCode: boolean, report: unknown): void
  review(place: NativePlace, report: unknown): void
}

export async function makePlan(request: PlanRequest, log?: (entry: LogEntry) => void): Promise<Plan> {
  const { place, trusted = true, disable = [], trackCode = false } = request
  const install = {
    mode: request.install,
    timeout: finite(request.installTimeout),
    bun: process.versions.bun && process.execPath,
  }
  const native = await job<NativePlan>(
    (report) => addon<Discovery>().plan({ place, trusted, disable, install }, trackCode, report),
    log,
  )
  return { native, ...native.describe() }
}

/** `null` if the project brings nothing that needs trust. */
export function reviewProject(place: NativePlace): Promise<TrustRequest | null> {
  return job((report) => addon<Discovery>().review(place, report))
}

/** JSON has no `Infinity`. */
export function finite(milliseconds: number | undefined): number | undefined {
  return milliseconds === Infinity ? Number.MAX_VALUE : milliseconds
}
