// Decides whether one version of OpenCode would load a plugin. The plugin is listed as that version lists it, loaded
// under the audit, and examined.
import type { Diagnostic, HostOptions, PluginInfo } from "../../../index.js"
import type { OpenCodeFacts } from "../../dialects/dialect.ts"
import { inspectionOf } from "../../dialects/inspection.ts"
import { createHost } from "../../host/index.ts"
import { currentGeneration } from "../../host/open.ts"
import { examine } from "../examine.ts"
import { inAuthorsTerms } from "./paths.ts"
import type { Subject } from "./subject.ts"

export interface Verdict extends Pick<PluginInfo, "entry" | "hooks" | "tools"> {
  version: number
  /** Whether the plugin is written for this version. Also true if it fails too early to tell. */
  intended: boolean
  loads: boolean
  /** Why it does not load, in one line. */
  reason?: string
  diagnostics: Diagnostic[]
}

export async function judge(
  subject: Subject,
  opencode: OpenCodeFacts,
  { options, onLog }: Pick<HostOptions, "onLog"> & { options?: object },
): Promise<Verdict> {
  const { project, spec, env } = subject
  project.write({ "opencode.json": opencode.toConfig(spec, options) })
  const host = await createHost({
    directory: project.directory,
    env,
    isolate: true,
    audit: true,
    watch: false,
    mcp: false,
    onLog,
  })
  // A verdict does not depend on how busy the machine is.
  const isRelevant = (each: Diagnostic) =>
    each.code !== "slow" && !(subject.kind === "file" && isAboutFileLocation(each))
  const inspection = await inspectionOf(currentGeneration(host).instances)?.describe()
  const found = (await examine(host)).filter(isRelevant)
  const plugin = host.plugins[0]!
  const traps = inspection?.traps.map((trap) => ({ ...trap, plugin: plugin.spec, file: plugin.entry })) ?? []
  const verdict = toVerdict(opencode, { ...plugin, hooks: inspection?.hooks ?? plugin.hooks }, [...found, ...traps])
  return inAuthorsTerms(subject, verdict)
}

/** Adds the silent mistakes that show only in the author's folder, or only by comparing the versions' verdicts. */
export async function addTraps({ kind, path }: Subject, opencode: OpenCodeFacts, verdicts: Verdict[]): Promise<void> {
  const verdict = verdicts.find(({ version }) => version === opencode.version)
  if (!verdict?.loads || !verdict.entry || !opencode.findTraps) return
  const { entry } = verdict
  const isSharedEntry = verdicts.some((other) => other !== verdict && other.loads && other.entry === entry)
  const folder = kind === "package" ? path : undefined
  verdict.diagnostics.push(...(await opencode.findTraps({ folder, entry, isSharedEntry })))
}

function toVerdict(
  { version, whyNotWrittenFor }: OpenCodeFacts,
  plugin: PluginInfo,
  diagnostics: Diagnostic[],
): Verdict {
  const { status, entry, hooks, tools } = plugin
  const unintendedVerdict = (reason?: string) => ({
    version,
    intended: false,
    loads: false,
    reason,
    hooks: [],
    tools: [],
    diagnostics: [],
  })
  const skip =
    status === "skipped" ? diagnostics.find(({ code }) => ["unsupported", "plugin-engine"].includes(code)) : undefined
  const mismatch = whyNotWrittenFor(plugin, skip?.stage)
  if (mismatch || skip) return unintendedVerdict(mismatch ?? plugin.reason)

  const fault = diagnostics.find(({ code }) => ["opencode-refuses", "plugin-failed"].includes(code))
  const reason = (fault?.message ?? plugin.reason)?.split("\n")[0]
  const loads = status === "loaded" && !fault
  return { version, intended: true, loads, ...(!loads && { reason }), entry, hooks, tools, diagnostics }
}

/** A file is judged as it would be in a plugin folder, wherever it lies now. */
function isAboutFileLocation({ code, stage }: Diagnostic): boolean {
  return code.startsWith("opencode-") && stage === "resolve"
}
