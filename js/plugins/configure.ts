// Runs the `config` hooks, and records which plugin set what.
import type { Config } from "../../index.js"
import type { Diagnostic } from "../diagnostics/error.ts"
import type { Subscriber } from "../hooks/chains.ts"
import { type Contributions, noContributions } from "../hooks/contributions.ts"
import type { Instance } from "../hooks/instance.ts"
import type { Authorship, Edits } from "../native/generated/data.ts"
import { findMalformed, type Malformed } from "./config-rules.ts"
import { isContainer, type Snapshot, snapshot } from "./config-snapshot.ts"

export interface Configured {
  readonly config: Config
  readonly contributions: Contributions
  /** Absent if no hook changed anything. */
  readonly edits?: Edits
  readonly failures: ReadonlyMap<Instance, Diagnostic>
}

/**
 * Finding what a hook changed takes a snapshot of the whole config. These budgets limit how many values are copied, so
 * that the work stays linear. Once the budget is spent, several hooks share one snapshot and are cited together.
 */
const VALUES_AT_START = 200_000
const VALUES_PER_HOOK = 500

/** The hooks change `initialConfig` in place. `initialJson` is that config as JSON. */
export async function runConfigHooks(
  hooks: Subscriber[],
  initialConfig: Config,
  initialJson: string,
): Promise<Configured> {
  let config = initialConfig
  const failures = new Map<Instance, Diagnostic>()
  const contributions = noContributions()
  if (hooks.length === 0) return { config, contributions, failures }
  let contributed = snapshot(contributions, undefined)
  const authors: Authorship[] = []
  let lastSnapshot: Snapshot = { copy: JSON.parse(initialJson), size: 0, paths: [], unreadable: [] }
  let valueBudget = VALUES_AT_START
  let firstUnattributed = 0
  for (const [index, { instance, call }] of hooks.entries()) {
    await call(config, (problem) => failures.set(instance, problem), contributions)
    valueBudget += VALUES_PER_HOOK
    if (valueBudget < lastSnapshot.size && index < hooks.length - 1) continue
    const before = lastSnapshot.copy
    lastSnapshot = snapshot(config, before)
    contributed = snapshot(contributions, contributed.copy)
    valueBudget -= lastSnapshot.size + contributed.size
    if (lastSnapshot.unreadable.length > 0) {
      failures.set(instance, instance.diagnose("config", lastSnapshot.unreadable[0]))
      config = JSON.parse(JSON.stringify(lastSnapshot.copy))
    }
    for (const malformed of findMalformed(lastSnapshot.copy)) {
      const { path } = malformed
      const earlier = JSON.stringify(valueAt(before, path))
      if (earlier === JSON.stringify(valueAt(lastSnapshot.copy, path))) continue
      failures.set(instance, malformedRules(instance, malformed))
      // The earlier rules hold even with `required: false`, and later hooks get a config that they can use.
      for (const tree of [config, lastSnapshot.copy]) setAt(tree, path, earlier && JSON.parse(earlier))
    }
    const [firstFile, currentFile] = [hooks[firstUnattributed]!.instance, instance].map(
      ({ owner }) => owner.file ?? owner.plugin,
    )
    authors.push({
      file: firstUnattributed === index ? currentFile! : `a config hook, from ${firstFile} to ${currentFile}`,
      paths: lastSnapshot.paths,
      contributed: contributed.paths,
    })
    firstUnattributed = index + 1
  }
  const editedJson = JSON.stringify(lastSnapshot.copy)
  const isChanged = editedJson !== initialJson || authors.some((author) => author.contributed.length > 0)
  const edits = { config: editedJson, contributions: JSON.stringify(contributed.copy), authors }
  return { config, contributions, failures, edits: isChanged ? edits : undefined }
}

/** Whether a `config` hook failed by leaving rules that cannot be read. */
export function spoiledRules(failure: Diagnostic): boolean {
  return failure.code === "config-hook"
}

function malformedRules({ owner }: Instance, { path, expected }: Malformed): Diagnostic {
  return {
    severity: "error",
    code: "config-hook",
    message: `${owner.name} sets \`${path.join(".")}\` in its "config" hook to a value whose rules cannot be read`,
    plugin: owner.plugin,
    stage: "config",
    ...(owner.file && { file: owner.file }),
    help: `Set it to ${expected}.`,
  }
}

function valueAt(tree: unknown, path: string[]): unknown {
  return path.reduce((value, key) => (isContainer(value) ? value[key] : undefined), tree)
}

function setAt(tree: unknown, path: string[], value: unknown): void {
  const parent = valueAt(tree, path.slice(0, -1))
  if (!isContainer(parent)) return
  if (value === undefined) Reflect.deleteProperty(parent, path.at(-1)!)
  else Reflect.set(parent, path.at(-1)!, value)
}

const RULE_KEYS = ["permission", "permissions", "tools"]

/** The plugins whose `config` hooks changed a rule, each by its file or, if it has none, by its name. */
export function filesThatSetRules({ edits }: Configured): Set<string> {
  if (!edits) return new Set()
  const config: unknown = JSON.parse(edits.config)
  const holdsRules = (value: unknown): boolean =>
    isContainer(value) && Object.entries(value).some(([key, child]) => RULE_KEYS.includes(key) || holdsRules(child))
  const changesRules = (path: string[]): boolean =>
    path.some((key) => RULE_KEYS.includes(key)) || holdsRules(valueAt(config, path))
  // Every contributed agent comes with rules.
  const setsRules = ({ paths, contributed }: Authorship): boolean =>
    paths.some(changesRules) || contributed.some(([section]) => section === "agents")
  return new Set(edits.authors.filter(setsRules).map(({ file }) => file))
}
