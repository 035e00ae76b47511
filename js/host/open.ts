// Opens a host, and answers the public API from its components.
import type * as api from "../../index.js"
import { listCommands } from "../commands/index.ts"
import { HostError } from "../diagnostics/error.ts"
import { Journal } from "../diagnostics/journal.ts"
import { traced } from "../diagnostics/tracing.ts"
import { sendableTool } from "../requests/sendable.ts"
import { failPendingCall, withLoopSignal } from "../sessions/tool-calls.ts"
import type { TurnRunner } from "../turn/index.ts"
import { parseArguments } from "../tools/parse-arguments.ts"
import { checkTools } from "../tools/registry.ts"
import type { Generation } from "./generation.ts"
import { checkOptions, misnamedOptions } from "./options.ts"
import { type HostComponents, type WrapContext, createComponents } from "./components.ts"
import { Planner } from "./planner.ts"
import { publicSessions } from "./sessions.ts"
import { blocksTools } from "./suspensions.ts"
import { beforeTurnEnd, loadTurnRunner, prepare, prepareCompaction, runTurn } from "./requests.ts"

const opened = new WeakMap<api.Host, HostComponents>()

export function openHost(options: api.HostOptions, wrap?: WrapContext): Promise<api.Host> {
  return traced("load", {}, () => load(options, wrap))
}

async function load(options: api.HostOptions, wrap?: WrapContext): Promise<api.Host> {
  checkOptions(options)
  const journal = new Journal(options.onLog)
  misnamedOptions(options).forEach(journal.report)
  const planner = new Planner(options, journal)
  const startedAt = Date.now()
  const [project, isolation] = await Promise.all([
    planner.read(),
    options.isolate && import("../isolation/child-runtime.ts"),
  ])
  const stored = options.database
    ? await (await import("./database.ts")).openDatabase(options, project.plan.layout, journal.report)
    : undefined
  let first = project
  try {
    // Only the database knows that a folder was opened before `git init` above it.
    if (stored?.subfolder) first = await planner.readInScopeOf(stored.subfolder)
  } catch (error) {
    await stored?.close()
    throw error
  }
  const optional = { stored, Isolated: isolation ? isolation.ChildRuntime : undefined, wrap }
  const deps = createComponents(options, journal, planner, first, optional)
  try {
    if (stored) await deps.permissions.reloadApprovals()
    await deps.generations.start(startedAt)
  } catch (error) {
    await deps.close()
    throw error
  }
  const host = createPublicApi(deps, options)
  opened.set(host, deps)
  return host
}

/** For the command line, which shows more of a host than its API does. */
export function currentGeneration(host: api.Host): Generation {
  return opened.get(host)!.generations.current
}

/** For the integrations that bring models of their own. */
export function getTurnRunner(host: api.Host): Promise<TurnRunner> {
  return loadTurnRunner(opened.get(host)!, host)
}

/** Puts placeholders back in the place of the values that the host's config substituted. */
export function maskSecrets(host: api.Host, text: string): string {
  return currentGeneration(host).plan.native.mask(text)
}

function createPublicApi(deps: HostComponents, options: api.HostOptions): api.Host {
  const { layout, generations, events, sessions, permissions, calls, open } = deps
  let closing: Promise<void> | undefined
  const close = (): Promise<void> => (closing ??= deps.close())
  const inSession = <Result>(context: api.CallContext | undefined, call: (closed: AbortSignal) => Promise<Result>) => {
    const id = context?.sessionID
    // A loop that goes on after its turn was aborted must run no more tools.
    if (id !== undefined) sessions.throwIfAborted(id)
    return sessions.needsLoading(id) ? sessions.refresh(id).then(() => calls.track(call)) : calls.track(call)
  }
  const afterCall = (id: string) => (output: api.ToolOutput) => {
    if (id === "bash") deps.unfired.warn(generations.current, ["shell.env"], "the agent's bash tool")
    return output
  }
  const host: api.Host = {
    directory: layout.directory,
    worktree: layout.worktree,
    project: deps.project,
    auth: deps.auth,
    mcp: deps.mcp.api,
    sessions: publicSessions(sessions, typeof options.database === "object", deps.journal.report),
    storage: (plugin) => deps.values.forPlugin(plugin),
    get config() {
      return generations.current.config
    },
    get plugins() {
      return generations.current.plugins
    },
    get diagnostics() {
      return deps.journal.withLoadDiagnostics(generations.current.diagnostics)
    },
    get providers() {
      return [...generations.current.providers]
    },
    trigger: deps.trigger,
    emit(event) {
      if (typeof event?.type !== "string") throw new TypeError("An event needs a `type`, as in { type, properties }.")
      const { part } = (event.properties ?? {}) as { part?: api.Part }
      if (event.type === "message.part.updated" && part?.id) sessions.putPartSilently(part)
      events.emit(event)
    },
    on: (type, listener) => deps.on(type, listener as (event: object) => unknown),
    settled: () => events.settled(),
    async tools({ agent, forModel } = {}) {
      const { executor, policy } = open()
      return forModel ? (await executor.list(agent ?? policy.defaultAgent())).map(sendableTool) : executor.list(agent)
    },
    addTools(tools) {
      checkTools(tools)
      open()
      return deps.dynamicTools.add({ source: "builtin", tools: { ...tools }, isFinal: options.enforce?.tools })
    },
    prepareRequest: (request) => prepare(deps, request),
    prepareCompaction: (request) => prepareCompaction(deps, request),
    beforeTurnEnd: (sessionID, { continuations = 0 } = {}) => beforeTurnEnd(deps, sessionID, continuations),
    runTurn: (turn) => runTurn(deps, host, turn),
    reportUnfired(hooks, by, { complete } = {}) {
      if (complete) deps.unfired.listenOnlyTo(by)
      deps.unfired.warn(generations.current, hooks, by)
    },
    async callTool(id, args, context) {
      const call = (closed: AbortSignal) =>
        open()
          .executor.call(id, parseArguments(args), withLoopSignal(sessions, context ?? {}, closed), closed)
          .catch((error: unknown) => {
            if (error instanceof HostError && error.code === "tool-unknown")
              failPendingCall(sessions, context ?? {}, error)
            throw error
          })
      return inSpan("execute_tool", id, context, () => inSession(context, call)).then(afterCall(id))
    },
    check(id, args, { agent } = {}) {
      const { suspensions, executor } = generations.current
      return suspensions.some(blocksTools) ? { action: "deny" } : executor.check(id, parseArguments(args), agent)
    },
    async authorize(id, args, context) {
      const admit = (closed: AbortSignal) =>
        open().executor.authorize(
          id,
          parseArguments(args),
          withLoopSignal(sessions, context ?? {}, closed),
          closed,
          () => open().executor,
        )
      const call = await inSpan("authorize_tool", id, context, () => inSession(context, admit))
      return { ...call, finish: (result, how) => call.finish(result, how).then(afterCall(id)) }
    },
    skills: ({ agent } = {}) => generations.current.policy.skills(agent),
    skillsPrompt: ({ agent } = {}) => generations.current.policy.skillsPrompt(agent),
    async instructions() {
      const { loadInstructions } = await import("../requests/instructions.ts")
      return (await loadInstructions(generations.current.policy, deps.journal.report)).filter(Boolean)
    },
    commands: () => listCommands(generations.current),
    agents() {
      const { policy, contributions } = generations.current
      return policy
        .agents()
        .map((agent) =>
          contributions.agents[agent.name]?.hiddenFromModels ? { ...agent, hiddenFromModels: true } : agent,
        )
    },
    permission: (permission, pattern, { agent } = {}) =>
      permissions.decide(generations.current.policy, permission, pattern, agent),
    explain: (key) => generations.current.policy.explain(key),
    timings: () => deps.watchdog.timings(),
    reload: () => generations.reload(true),
    close,
    [Symbol.asyncDispose]: close,
  }
  return host
}

function inSpan<Result>(
  operation: string,
  tool: string,
  context: api.CallContext | undefined,
  work: () => Promise<Result>,
): Promise<Result> {
  const attributes = {
    "gen_ai.operation.name": operation,
    "gen_ai.tool.name": tool,
    "gen_ai.tool.call.id": context?.callID,
    "gen_ai.conversation.id": context?.sessionID,
  }
  return traced(`${operation} ${String(tool)}`, attributes, work)
}
