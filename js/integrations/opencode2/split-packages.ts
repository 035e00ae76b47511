// Finds the packages that have one entry file for version 1 and another for version 2. OpenCode runs the second, so
// the bridge must not run the first. The host detects only a plugin that has both versions in the same file.
import { realpathSync, statSync } from "node:fs"
import { dirname, join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import type { BridgeOptions } from "../../../types/server.js"
import { unlessAborted } from "../../lib/abort.ts"
import { isRecord } from "../../lib/plain.ts"
import type { Plugin as Planned } from "../../native/generated/data.ts"
import { makePlan, placeToEnvironment, type Plan } from "../../native/plan.ts"
import { readJsonFile } from "../../lib/json.ts"

/** OpenCode 2 runs on Bun. */
declare const Bun: { resolveSync(specifier: string, fromDirectory: string): string }

const DEFAULT_IMPORT_TIMEOUT_MS = 10_000

export interface SplitPackage {
  planned: Planned
  /** A plan in which the package is not disabled. Only such a plan knows which hooks the package has. */
  plan: Plan
  /** The name that selects it in the `disable` option. */
  name: string
  /** The id of its version 2 plugin. */
  id: string
}

export async function findSplitPackages(directory: string, options: BridgeOptions): Promise<SplitPackage[]> {
  const { disable, offline, timeouts } = options
  const installTimeout = timeouts?.install ?? timeouts?.load
  const request = {
    environment: placeToEnvironment({ directory }),
    disable,
    installTimeout,
    onlyVersion1: true,
    skipUnusableConfig: true,
  }
  let plan = await makePlan({ ...request, install: "inspect" })
  if (!offline && plan.plugins.some(({ status }) => status === "missing"))
    plan = await makePlan({ ...request, install: "missing" })

  const found: SplitPackage[] = []
  for (const planned of plan.plugins) {
    const v2Entry = findSeparateV2Entry(planned)
    const id = v2Entry && (await importPluginID(v2Entry, timeouts?.load ?? DEFAULT_IMPORT_TIMEOUT_MS))
    if (id) found.push({ planned, plan, id, name: isLocal(planned) ? fileURLToPath(planned.spec) : planned.name })
  }
  return found
}

function isLocal({ spec }: Planned): boolean {
  return spec.startsWith("file:///")
}

/** OpenCode 2 imports a package's `./server`, or else its root. */
function findSeparateV2Entry(planned: Planned): string | undefined {
  const { status, entry, foundByVersion2 } = planned
  if (status !== "ready" || !entry || !foundByVersion2) return undefined
  const folder = isLocal(planned) ? fileURLToPath(planned.spec) : findPackageFolder(entry)
  // A plugin that is a single file has no second entry.
  if (!statSync(folder, { throwIfNoEntry: false })?.isDirectory()) return undefined
  const { name, exports } = readManifest(folder)
  const specifiers = typeof name === "string" && exports ? [`${name}/server`, name] : ["./server", "./index"]
  for (const specifier of specifiers) {
    // An installed package without `exports` has `main` as its root, and version 1 uses that too.
    if (specifier === "./index" && !isLocal(planned)) break
    const file = tryResolve(specifier, folder)
    if (file) return file === realpathSync(entry) ? undefined : file
  }
  return undefined
}

/** A nested package.json that only sets `type` has no name. */
function findPackageFolder(entry: string): string {
  let folder = dirname(entry)
  while (!readManifest(folder).name && dirname(folder) !== folder) folder = dirname(folder)
  return folder
}

function readManifest(folder: string): { name?: unknown; exports?: unknown } {
  try {
    const manifest = readJsonFile(join(folder, "package.json"))
    return isRecord(manifest) ? manifest : {}
  } catch {
    return {}
  }
}

function tryResolve(specifier: string, folder: string): string | undefined {
  try {
    return realpathSync(Bun.resolveSync(specifier, folder))
  } catch {
    return undefined
  }
}

/** Returns nothing if the file is no version 2 plugin or cannot be imported. OpenCode cannot run it then either. */
async function importPluginID(file: string, timeoutMs: number): Promise<string | undefined> {
  try {
    const importing: Promise<{ default?: unknown }> = import(pathToFileURL(file).href)
    const { default: plugin } = await unlessAborted(AbortSignal.timeout(timeoutMs), importing)
    const isV2 = isRecord(plugin) && typeof (plugin.setup ?? plugin.effect) === "function"
    return isV2 && typeof plugin.id === "string" ? plugin.id : undefined
  } catch {
    return undefined
  }
}
