// Runs the hooks of one plugin or settings file.
import { randomUUID } from "node:crypto"
import { mkdirSync, rmSync, statSync, writeFileSync } from "node:fs"
import { describeThrown } from "../../diagnostics/error.ts"
import type { Forecast } from "../../hooks/instance.ts"
import { onAbort } from "../../lib/abort.ts"
import type { HostServices } from "../services.ts"
import { type Answer, readAnswer } from "./answer.ts"
import type { Definition, EventName, Hook } from "./definition.ts"
import { commandLine, type Launch, post, readExports, runProcess } from "./handlers.ts"
import {
  compileMatcher,
  decidesCalls,
  failsClosed,
  GUARD_EVENTS,
  type HookEvent,
  meetsCondition,
  runsInBackground,
} from "./matching.ts"
import { findScriptFault } from "./mistakes.ts"
import type { Sessions } from "./sessions.ts"
import { folderVariables, hookEnvironment, optionVariables, type Variables } from "./variables.ts"

interface CompiledHook extends Hook {
  matches(subject: string): boolean
}

const DEFAULT_TIMEOUT_S = 600
const MAX_TIMEOUT_S = 86_400
/** A host waits only briefly for `dispose`. */
const SESSION_END_TIMEOUT_S = { usual: 1.5, most: 3 }

export class HookRunner {
  readonly name: string
  readonly services: HostServices
  readonly #definition: Definition
  readonly #sessions: Sessions
  readonly #hooks: CompiledHook[]
  readonly #running = new Map<AbortController, Promise<unknown>>()
  #env: Variables | undefined
  #isClosed = false

  constructor(definition: Definition, services: HostServices, sessions: Sessions) {
    this.name = definition.name
    this.services = services
    this.#definition = definition
    this.#sessions = sessions
    this.#hooks = (definition.hooks ?? []).map((hook) => this.#compile(hook))
  }

  get hasBackgroundHooks(): boolean {
    return this.#hooks.some(runsInBackground)
  }

  has(...events: EventName[]): boolean {
    return this.#hooks.some(({ event }) => events.includes(event))
  }

  /** Runs the matching hooks in parallel, and never rejects. `started` keeps a repeated handler from running twice. */
  run(event: HookEvent, started = new Set<string>()): Promise<Answer[]> {
    const answers: Promise<Answer>[] = []
    for (const hook of this.#matching(event)) {
      const key = JSON.stringify([this.#definition.root, hook.handler, hook.unsupported])
      if (started.has(key)) continue
      started.add(key)
      answers.push(this.#answer(hook, event))
    }
    return Promise.all(answers)
  }

  /** What is known of the matching hooks' answers without running them. */
  forecast(event: HookEvent): Forecast[] {
    const hooks = this.#matching(event).filter((hook) => hook.unsupported || decidesCalls(hook))
    return hooks.map((hook) => {
      const fault = hook.unsupported
        ? `${hook.unsupported} is not supported`
        : findScriptFault(hook, this.#definition, this.services)
      const refusal = fault && `a ${hook.event} hook of ${this.name} refuses the call: ${fault}`
      return { hook: hook.event, file: hook.file, ...(hook.line && { line: hook.line }), ...(refusal && { refusal }) }
    })
  }

  /** Ends the hooks that are running now. */
  async interrupt(): Promise<void> {
    for (const controller of this.#running.keys()) controller.abort(new Error("its plugin was closed"))
    await Promise.allSettled(this.#running.values())
  }

  close(): Promise<void> {
    this.#isClosed = true
    return this.interrupt()
  }

  #matching(event: HookEvent): CompiledHook[] {
    return this.#hooks.filter(
      (hook) =>
        hook.event === event.name &&
        (event.subject === undefined || hook.matches(event.subject)) &&
        meetsCondition(hook, event, this.services.layout),
    )
  }

  #compile(hook: Hook): CompiledHook {
    try {
      return { ...hook, matches: compileMatcher(hook.matcher) }
    } catch {
      const unsupported = `the matcher ${JSON.stringify(hook.matcher)}, which is no regular expression,`
      this.#warn(hook, `${unsupported} is not supported`)
      return { ...hook, unsupported, matches: () => true }
    }
  }

  async #answer(hook: Hook, event: HookEvent): Promise<Answer> {
    const isGuard = GUARD_EVENTS.includes(hook.event)
    if (hook.unsupported) return isGuard ? { block: `${hook.unsupported} is not supported (${citation(hook)})` } : {}
    if (runsInBackground(hook)) {
      void this.#runInBackground(hook, event)
      return {}
    }
    const answer = await this.#attempt(hook, event)
    if (answer.failure === undefined) return answer
    const refuses = failsClosed(hook) || (isGuard && (this.#isClosed || event.signal?.aborted))
    return refuses ? { block: `the hook at ${citation(hook)} failed: ${answer.failure}` } : {}
  }

  /** What such a hook says reaches the model with the next prompt. */
  async #runInBackground(hook: Hook, event: HookEvent): Promise<void> {
    const { context, block } = await this.#attempt(hook, { ...event, signal: undefined })
    const texts = [context, hook.handler.asyncRewake ? block : undefined]
    this.#sessions.stateOf(event.sessionID).pending.push(...texts.filter((text) => text !== undefined))
  }

  async #attempt(hook: Hook, event: HookEvent): Promise<Answer> {
    const controller = new AbortController()
    const stopListening = event.signal && onAbort(event.signal, () => controller.abort())
    if (this.#isClosed) controller.abort(new Error("its plugin was closed"))
    const running = this.#execute(hook, event, controller.signal)
    this.#running.set(controller, running)
    const answer = await running.catch((error: unknown): Answer => ({ failure: describeThrown(error) }))
    this.#running.delete(controller)
    stopListening?.()
    if (answer.failure && !controller.signal.aborted) this.#warn(hook, `a ${hook.event} hook failed: ${answer.failure}`)
    if (answer.warning) this.#warn(hook, `a ${hook.event} hook ${answer.warning}`)
    if (answer.notice) this.services.notify(this.name, answer.notice)
    return answer
  }

  async #execute({ handler }: Hook, event: HookEvent, signal: AbortSignal): Promise<Answer> {
    const { services } = this
    const definition = this.#definition
    const isCommand = handler.type === "command"
    if (!this.#env) {
      if (definition.data) mkdirSync(definition.data, { recursive: true })
      this.#env = hookEnvironment(definition, services)
    }
    const input = this.#sessions.hookInput(event, isCommand)
    const launch: Launch = {
      cwd: services.layout.directory,
      env: { ...this.#env, CLAUDE_CODE_SESSION_ID: input.session_id },
      input: `${JSON.stringify(input)}\n`,
      timeoutMs: Math.ceil(timeoutSeconds(event.name, handler.timeout) * 1000),
      signal,
      wrap: services.wrapCommand,
    }
    if (!isCommand) return readAnswer(event.name, await post(handler, launch))
    const command = commandLine(handler, folderVariables(definition, services), optionVariables(definition))
    if (event.name !== "SessionStart") return readAnswer(event.name, await runProcess(command, launch))

    const envFile = this.#sessions.privateFile(`${randomUUID()}.sh`)
    writeFileSync(envFile, "", { mode: 0o600 })
    try {
      const output = await runProcess(command, { ...launch, env: { ...launch.env, CLAUDE_ENV_FILE: envFile } })
      const env = statSync(envFile).size > 0 ? await readExports(envFile, launch) : undefined
      return { ...readAnswer(event.name, output), env }
    } finally {
      rmSync(envFile, { force: true })
    }
  }

  #warn({ file, line }: Hook, message: string): void {
    const { plugin, report } = this.services
    report({ severity: "warning", code: "hook-failed", message, plugin, file, ...(line && { line }) })
  }
}

function citation({ file, line }: Hook): string {
  return line ? `${file}:${line}` : file
}

function timeoutSeconds(event: EventName, written: unknown): number {
  const { usual, most } =
    event === "SessionEnd" ? SESSION_END_TIMEOUT_S : { usual: DEFAULT_TIMEOUT_S, most: MAX_TIMEOUT_S }
  return Math.min(Number(written) > 0 ? Number(written) : usual, most)
}
