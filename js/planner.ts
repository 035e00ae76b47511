// Makes a host's plans, each after the project has been through `trust`.
import type { HostOptions, LogEntry } from "../index.js"
import { makePlan, type NativePlace, nativePlace, type Plan, reviewProject } from "./native.ts"

export class Planner {
  readonly place: NativePlace
  readonly #options: HostOptions
  readonly #log: (entry: LogEntry) => void
  #answer: { fingerprint: string; trusted: boolean } | undefined

  constructor(options: HostOptions, log: (entry: LogEntry) => void) {
    this.place = nativePlace(options)
    this.#options = options
    this.#log = log
  }

  /** Asks only about a project that has changed. A person takes time to answer, so it is looked at again afterwards. */
  async isTrusted(askAgainIfRefused: boolean): Promise<boolean> {
    const project = this.#options.trust && (await reviewProject(this.place))
    if (!project) return true
    if (project.fingerprint === this.#answer?.fingerprint && (this.#answer.trusted || !askAgainIfRefused))
      return this.#answer.trusted
    const { fingerprint } = project
    this.#answer = { fingerprint, trusted: (await this.#options.trust!(project)) === true }
    return this.#answer.trusted && this.isTrusted(false)
  }

  plan(trusted: boolean): Promise<Plan> {
    const { disable, offline, timeouts } = this.#options
    const installTimeout = timeouts?.install ?? timeouts?.load
    return makePlan(
      {
        place: this.place,
        trusted,
        disable,
        install: offline ? "offline" : "missing",
        installTimeout,
        trackCode: true,
      },
      this.#log,
    )
  }
}
