// Refuses OpenCode's calls while a guard is missing. The bridge cannot stop OpenCode from starting, so whatever would
// make `createHost` reject becomes a refusal here.
import type { GuardedCalls } from "../../../index.js"
import { type Diagnostic, HostError } from "../../diagnostics/error.ts"
import type { Generation } from "../../host/generation.ts"
import type { Notices } from "./notices.ts"
import type { Context, PromptEvent } from "./api.ts"
import type { Settings } from "./options.ts"
import type { SplitPackage } from "./split-packages.ts"
import { V2PluginMonitor } from "./v2-plugins.ts"

const WITHHELD_PROMPT = "[This prompt was refused, because a plugin that may check prompts did not load.]"

interface Refusal {
  calls: GuardedCalls
  error: HostError
}

export class Gate {
  readonly #opencode: Context
  readonly #notices: Notices
  readonly #refusals: Refusal[] = []
  #v2Plugins: V2PluginMonitor | undefined

  constructor(opencode: Context, notices: Notices) {
    this.#opencode = opencode
    this.#notices = notices
  }

  refuse(calls: GuardedCalls, cause: Diagnostic): void {
    const error = new HostError({ ...cause, excerpt: undefined, message: `${calls} are refused: ${cause.message}` })
    this.#refusals.push({ calls, error })
  }

  /** Refuses calls for the version 1 guards that failed, and starts to watch the plugins that OpenCode runs itself. */
  watchPlugins(generation: Generation, settings: Settings, splitPackages: SplitPackage[]): void {
    this.#refusals.push(...generation.suspensions)
    const monitor = new V2PluginMonitor(this.#opencode, settings, generation, splitPackages)
    if (monitor.hasPlugins && settings.options.required !== false) this.#v2Plugins = monitor
  }

  /** Call it before the bridge adds other hooks, so that a refused call reaches no plugin. */
  async install(): Promise<void> {
    if (this.#refusals.length === 0 && !this.#v2Plugins) return
    for (const { error } of this.#refusals) this.#notices.report(error.diagnostic)
    const { tool, session } = this.#opencode
    await tool.hook("execute.before", () => this.#throwIfRefused("tool calls"))
    await session.hook("prompt", (event) => this.#withholdPrompt(event))
    for (const kind of ["context", "compaction", "generate", "title"] as const)
      await session.hook(kind, () => this.#throwIfRefused("model requests"))
  }

  async #throwIfRefused(calls: GuardedCalls): Promise<void> {
    const refusal = await this.#findRefusal(calls)
    if (refusal) throw refusal.error
  }

  /**
   * OpenCode shows nothing of what a prompt hook throws, so the request that follows is refused instead. The prompt
   * must not be stored meanwhile: it would be sent with a later request, and the missing plugin would never see it.
   */
  async #withholdPrompt({ prompt }: PromptEvent): Promise<void> {
    if (await this.#findRefusal("model requests"))
      Object.assign(prompt, { text: WITHHELD_PROMPT, files: [], agents: [] })
  }

  async #findRefusal(wanted: GuardedCalls): Promise<Refusal | undefined> {
    const refusals = [...this.#refusals, ...((await this.#v2Plugins?.suspensions()) ?? [])]
    for (const { error } of refusals) this.#notices.report(error.diagnostic)
    return refusals.find(({ calls }) => calls === wanted)
  }
}
