// Reads a host's project into a plan and a policy, after asking the `trust` option about it.
import type { HostOptions } from "../../index.js"
import { HostError } from "../diagnostics/error.ts"
import type { Journal } from "../diagnostics/journal.ts"
import { dialectOptions } from "../dialects/index.ts"
import { preloadLoader } from "../loader/index.ts"
import type { Environment, Review, Trust } from "../native/generated/data.ts"
import { makePlan, placeToEnvironment, type Plan, reviewProject } from "../native/plan.ts"
import { loadPolicy, type Policy } from "../native/policy.ts"
import { findMisspeltNames } from "./disabled-names.ts"

/** What the files say, before any plugin has run. */
export interface ProjectState {
  readonly plan: Plan
  readonly policy: Policy
}

const SKIPS_CONFIG = Symbol("skipUnusableConfig")

/** The bridge spreads this into its options. A config file that cannot be used is then left out, and listed in the plan. */
export const SKIP_UNUSABLE_CONFIG: object = { [SKIPS_CONFIG]: true }

const LEVELS: Trust[] = ["none", "data", "full"]

/**
 * The scope's name for the Rust core, which keeps saved output apart by it. The `database` option may name a scope too.
 */
function namedScope({ scope, database }: HostOptions): string | undefined {
  const names = new Set([typeof database === "object" ? database.scope : undefined, scope])
  names.delete(undefined)
  return names.size > 0 ? JSON.stringify([...names]) : undefined
}

export class Planner {
  readonly environment: Environment
  readonly #options: HostOptions
  readonly #journal: Journal
  #answer: { fingerprint: string; trust: Trust } | undefined

  constructor(options: HostOptions, journal: Journal) {
    this.environment = { ...placeToEnvironment(options), scope: namedScope(options), dialects: dialectOptions(options) }
    this.#options = options
    this.#journal = journal
  }

  /**
   * With `previous`, rejects if going on would take guards or rules away by accident. A person takes time to answer, and
   * so does an install, so the project is looked at again after each, and what has changed is asked about again.
   */
  async read(previous?: ProjectState, askAgainIfRefused = false): Promise<ProjectState> {
    const project = await this.#review()
    project?.diagnostics.forEach(this.#journal.report)
    const trust = project ? await this.#askForTrust(project, askAgainIfRefused) : "full"
    const hasChanged = async () => trust !== "none" && (await this.#review())?.fingerprint !== project?.fingerprint
    if (previous?.plan.approved && LEVELS.indexOf(trust) < LEVELS.indexOf(previous.plan.approved.trust))
      throw new Error("the project has changed, and the change is not trusted")
    if (await hasChanged()) return this.read(previous)
    const plan = await this.#plan(trust, project?.digests)
    const regression = previous && plan.native.regressionSince(previous.plan.native)
    if (regression) throw new HostError(regression)
    const policy = await loadPolicy(plan, undefined, previous?.policy)
    return (await hasChanged()) ? this.read(previous) : { plan, policy }
  }

  /** Reads the project again, with saved output under the scope of `folder` and not that of its checkout. */
  readInScopeOf(folder: string): Promise<ProjectState> {
    this.environment.scope = folder
    return this.read()
  }

  async #review(): Promise<Review | null | undefined> {
    return this.#options.trust && reviewProject(this.environment, this.#options.instructions ?? true)
  }

  /** Asks only about a project that has changed. */
  async #askForTrust({ directory, sources, fingerprint }: Review, askAgainIfRefused: boolean): Promise<Trust> {
    const known = this.#answer
    if (known?.fingerprint === fingerprint && (known.trust !== "none" || !askAgainIfRefused)) return known.trust
    const answer = await this.#options.trust!({ directory, sources, fingerprint })
    let trust: Trust = "none"
    if (answer === true) trust = "full"
    else if (answer === "data") trust = "data"
    this.#answer = { fingerprint, trust }
    return trust
  }

  async #plan(trust: Trust, digests?: Review["digests"]): Promise<Plan> {
    const { audit, disable, offline, timeouts, enforce, instructions = true } = this.#options
    const install = offline ? "offline" : "missing"
    const installTimeout = timeouts?.install ?? timeouts?.load
    const request = {
      environment: this.environment,
      trust,
      enforce: enforce?.permission,
      disable,
      instructions,
      onlyVersion1: this.#options.versions?.length === 1,
      skipUnusableConfig: SKIPS_CONFIG in this.#options,
      install,
      installTimeout,
    } as const
    const planning = makePlan({ ...request, trackCode: true }, this.#journal.log)
    if (!this.#options.isolate) preloadLoader()
    const plan = await planning
    this.#journal.mask = (text) => plan.native.mask(text)
    // The plugins of a project that is not trusted are unknown, and a name may be meant for one of those.
    const misspelt = trust === "full" ? await findMisspeltNames(plan, request) : []
    const diagnostics = [...plan.diagnostics, ...misspelt]
    return {
      ...plan,
      diagnostics,
      approved: { trust, digests },
      ...(audit && { departures: plan.native.departures() }),
    }
  }
}
