// Registers transforms, which edit OpenCode's agents, commands and other domains. OpenCode applies its config files
// after the plugins' transforms, but in version 1 a `config` hook overrides the files. So each transform is registered
// twice: at once, and again after OpenCode has set up all plugins, which puts it after the files.
import type { EventFeed } from "./event-feed.ts"
import type { Domains, Editors, Registration } from "./api.ts"

export class Transforms {
  readonly #domains: Domains
  readonly #onError: (error: unknown) => void
  readonly #registerFunctions: (() => Promise<Registration>)[] = []
  readonly #afterSettled: (() => Promise<unknown>)[] = []
  #lastRegistrations: Registration[] = []
  #settled: Promise<void> | undefined

  constructor(domains: Domains, feed: EventFeed, onError: (error: unknown) => void) {
    this.#domains = domains
    this.#onError = onError
    feed.on(["plugin.updated"], () => this.#registerAgain())
  }

  async add<Domain extends keyof Editors>(domain: Domain, edit: (editor: Editors[Domain]) => void): Promise<void> {
    const register = () =>
      this.#domains[domain].transform((editor) => {
        try {
          edit(editor)
        } catch (error) {
          // If a transform throws, OpenCode turns off the whole bridge, including its guards.
          this.#onError(error)
        }
      })
    this.#registerFunctions.push(register)
    await register()
  }

  /** Runs `work` once, after OpenCode has applied its config files. */
  afterSettled(work: () => Promise<unknown>): void {
    this.#afterSettled.push(work)
  }

  /** Waits for the second registration. Starts it if `plugin.updated` has not fired yet, as may happen at the first prompt. */
  settled(): Promise<void> {
    return this.#settled ?? this.#registerAgain()
  }

  #registerAgain(): Promise<void> {
    const registerAll = async (): Promise<void> => {
      const previous = this.#lastRegistrations
      this.#lastRegistrations = await Promise.all(this.#registerFunctions.map((register) => register()))
      for (const registration of previous) await registration.dispose()
      for (const work of this.#afterSettled.splice(0)) await work().catch(this.#onError)
    }
    this.#settled = (this.#settled?.then(registerAll) ?? registerAll()).catch(this.#onError)
    return this.#settled
  }
}
