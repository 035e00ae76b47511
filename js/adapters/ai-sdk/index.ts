// The AI SDK adapter: a host with a model behind it. It uses only the host's public API.
import { EventEmitter, on } from "node:events"
import type * as Api from "../../../ai-sdk.js"
import type { Backend, Host } from "../../../index.js"
import { createId } from "../../id.ts"
import { createHost } from "../../index.ts"
import { failure } from "./failure.ts"
import { submit } from "./prompt.ts"
import { Queue } from "./queue.ts"
import { createMiddleware, findAgent } from "./request.ts"
import type { Run, StreamPart } from "./step.ts"
import { listTools, taskTool } from "./task.ts"
import { toHostTools, toToolSet } from "./tools.ts"
import { Turns } from "./turn.ts"

export const createAgent: typeof Api.createAgent = async (options) => {
  checkOptions(options)
  const {
    model: _model,
    resolveModel: _resolve,
    limit: _limit,
    system: _system,
    settings: _settings,
    maxSteps: _steps,
    ...hostOptions
  } = options
  const tools = { task: taskTool(() => host), ...(await toHostTools(options.tools)) }
  const host: Host = await createHost({ ...hostOptions, tools })
  const setup = { host, options }
  const turns = new Turns(setup)

  const backend: Backend = {
    // Streamed, as in OpenCode, so that plugins can watch a child session work.
    prompt: (turn) => turns.answer(turn, () => {}),
    summarize: (sessionID, { auto }) => turns.requestCompaction(sessionID, auto).then(() => false),
    ...options.backend,
    abort(sessionID) {
      turns.abort(sessionID)
      return options.backend?.abort?.(sessionID)
    },
  }
  host.sessions.attach(backend)

  // A prompt waits here and not in the host, where the running turn would see it and answer it.
  const prompts = new Queue()
  const start = (given: string | Api.Prompt, show?: Run["show"]): Pick<Api.TurnStream, "sessionID" | "result"> => {
    const prompt = typeof given === "string" ? { prompt: given } : { ...given }
    const sessionID = prompt.sessionID ?? createId("ses")
    return {
      sessionID,
      result: prompts.run(sessionID, prompt.abortSignal, () => submit(setup, turns, { ...prompt, sessionID }, show)),
    }
  }
  const sharedID = createId("ses")
  const close = (): Promise<void> => {
    turns.abort()
    return host.close()
  }

  return {
    host,
    generate: (prompt) => start(prompt).result,
    stream(prompt) {
      const feed = new EventEmitter()
      const turn = start(prompt, (part) => feed.emit("part", part))
      const end = (): boolean => feed.emit("end")
      turn.result.then(end, end)
      return {
        ...turn,
        fullStream: read(feed, turn.result, (part) => [part]),
        textStream: read(feed, turn.result, (part) => (part.type === "text-delta" ? [part.text] : [])),
      }
    },
    compact: (sessionID) => prompts.run(sessionID, undefined, () => turns.compact(sessionID)),
    async tools({ sessionID = sharedID, agent } = {}) {
      const { name } = findAgent(host, agent)
      return toToolSet(host, await listTools(host, name), { sessionID, agent: name })
    },
    middleware: ({ sessionID = sharedID, agent } = {}) => createMiddleware(setup, { sessionID, agent }),
    close,
    [Symbol.asyncDispose]: close,
  }
}

/** Listens from now on, so that a reader who comes late misses nothing. */
function read<Item>(
  feed: EventEmitter,
  result: Promise<unknown>,
  pick: (part: StreamPart) => Item[],
): AsyncIterable<Item> {
  const parts = on(feed, "part", { close: ["end"] })
  return (async function* () {
    for await (const [part] of parts) yield* pick(part)
    await result
  })()
}

function checkOptions(options: Api.AgentOptions | undefined): void {
  const { model, maxSteps = 1, limit } = options ?? {}
  if (typeof model?.doStream !== "function") {
    throw failure(
      "option-invalid",
      "`model` is not a language model.",
      'Pass a provider\'s model, such as `openai("gpt-5")` or `gateway("openai/gpt-5")`.',
    )
  }
  if (typeof maxSteps !== "number" || !(maxSteps >= 1)) {
    throw failure("option-invalid", `\`maxSteps\` is ${String(maxSteps)}.`, "Pass a number from 1 up, or `Infinity`.")
  }
  if (limit !== undefined && !(limit?.output > 0 && limit.context > limit.output)) {
    throw failure(
      "option-invalid",
      "`limit` leaves no room for a prompt.",
      "Pass `{ context, output }` in tokens, with `context` the larger.",
    )
  }
}
