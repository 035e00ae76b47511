// Connects model requests and turns to the host's components. Their code is imported at first use.
import type {
  AgentInfo,
  CompactionRequest,
  Host,
  ModelRequest,
  PreparedCompaction,
  PreparedRequest,
  RunTurnOptions,
  TurnResult,
} from "../../index.js"
import { parseCommand } from "../commands/index.ts"
import { spanProviderName, traced } from "../diagnostics/tracing.ts"
import { messageText } from "../formats/messages.ts"
import type { RequestOrigin } from "../hooks/turn-points.ts"
import { createFetch } from "../providers/fetch.ts"
import type { Redirect } from "../providers/redirect.ts"
import type { RequestDeps } from "../requests/prepare.ts"
import type { WriterDeps } from "../requests/reply-writer.ts"
import type { TurnRunner } from "../turn/index.ts"
import type { HostComponents } from "./components.ts"

let requests: typeof import("../requests/prepare.ts") | undefined
const runners = new WeakMap<HostComponents, Promise<TurnRunner>>()

export async function prepare(components: HostComponents, request: ModelRequest): Promise<PreparedRequest> {
  // The signal comes first, so that an abort while the code loads is not lost.
  const signal = components.sessions.startRequest(request?.sessionID, request?.signal)
  requests ??= await import("../requests/prepare.ts")
  const { prepareRequest } = requests
  return runRequest(components, request, (deps) => prepareRequest(deps, request, signal))
}

export async function prepareCompaction(
  components: HostComponents,
  request: CompactionRequest,
): Promise<PreparedCompaction> {
  const { runCompactionHooks } = await import("../requests/compaction.ts")
  return runRequest(components, request, runCompactionHooks)
}

export async function beforeTurnEnd(
  { sessions, trigger }: HostComponents,
  sessionID: string,
  continuations: number,
): Promise<string[]> {
  const [last] = sessions.newestFirst(sessionID)
  if (last?.info.role !== "assistant" || last.info.error) return []
  const { id: messageID, agent, providerID, modelID } = last.info
  const input = {
    sessionID,
    agent,
    model: { providerID, id: modelID },
    parentID: sessions.get(sessionID)?.parentID,
    messageID,
    text: messageText(last),
    continuations,
    canContinue: true,
  }
  return (await trigger("turn.ending", input, { messages: [] })).messages
}

export async function runTurn(components: HostComponents, host: Host, options: RunTurnOptions): Promise<TurnResult> {
  // Until the turn has joined its session, only this signal hears of an abort.
  const aborted = options?.sessionID ? components.sessions.ownLoops.startRequest(options.sessionID) : undefined
  const runner = await loadTurnRunner(components, host)
  aborted?.throwIfAborted()
  return runner.runTurn(options)
}

export function loadTurnRunner(components: HostComponents, host: Host): Promise<TurnRunner> {
  const runner = runners.get(components) ?? createTurnRunner(components, host)
  runners.set(components, runner)
  return runner
}

async function createTurnRunner(components: HostComponents, host: Host): Promise<TurnRunner> {
  const [{ TurnRunner }, { prepareStep, requireAllowedProvider }, { loadInstructions }] = await Promise.all([
    import("../turn/index.ts"),
    import("../requests/prepare.ts"),
    import("../requests/instructions.ts"),
  ])
  const { generations, permissions, journal, auth } = components
  // Listing every rule of every agent is too slow for each step.
  const agentLists = new WeakMap<object, AgentInfo[]>()
  return new TurnRunner({
    ...writerDeps(components),
    host,
    turnCalls: permissions.turnCalls,
    report: journal.report,
    triggerTurnHook: components.trigger,
    isHooked: (hook) => generations.current.isHooked(hook),
    agents() {
      const agents = agentLists.get(generations.current) ?? host.agents()
      agentLists.set(generations.current, agents)
      return agents
    },
    hasTool: (id) => components.open().executor.registry.current.tools.has(id),
    parseCommand: (text) => parseCommand(generations.current, text),
    prepare: (request, question) => runRequest(components, request, (deps) => prepareStep(deps, request, question)),
    instructions: () => loadInstructions(generations.current.policy, journal.report),
    requireAllowedProvider: (providerID) => requireAllowedProvider(generations.current.policy, providerID),
    connection: (providerID) => auth.connection(providerID),
    fetchFor: (origin, redirect) => fetchFor(components, origin, redirect),
  })
}

function runRequest<Result>(
  components: HostComponents,
  request: ModelRequest,
  run: (deps: RequestDeps, request: ModelRequest) => Promise<Result>,
): Promise<Result> {
  const generation = components.open()
  const { config, policy, trigger, isHooked, executor, phases } = generation
  const deps: RequestDeps = {
    reply: { ...writerDeps(components), layout: components.layout },
    config,
    policy,
    trigger,
    isHooked,
    phases,
    tools: (agent) => executor.list(agent),
    fetchFor: (origin, redirect) => fetchFor(components, origin, redirect),
    report: components.journal.report,
    reportUnfired: (hooks, by) => components.unfired.warn(generation, hooks, by),
  }
  const attributes = {
    "gen_ai.conversation.id": request?.sessionID,
    "gen_ai.provider.name": spanProviderName(request?.model?.providerID),
    "gen_ai.request.model": request?.model?.modelID,
  }
  // The request counts as a call in flight, so that a reload does not dispose of plugins that it still needs.
  return components.calls.track(() => traced("prepare_request", attributes, () => run(deps, request)))
}

function writerDeps({ sessions, events, trigger, generations }: HostComponents): WriterDeps {
  return {
    sessions,
    emit: events.emit,
    trigger,
    toolNamed: (called) => generations.current.executor.registry.resolveName(called),
  }
}

function fetchFor(
  { trigger, generations, auth }: HostComponents,
  origin: RequestOrigin,
  redirect?: Redirect,
): typeof fetch {
  const isHooked = (hook: string): boolean => generations.current.isHooked(hook)
  return createFetch({ trigger, isHooked, connection: (providerID) => auth.connection(providerID) }, origin, redirect)
}
