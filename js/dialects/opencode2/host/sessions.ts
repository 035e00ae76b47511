// Answers the `session` calls of a plugin's context.
import type { PromptInput } from "../../../../index.js"
import { badRequest, checkShape, noBackend } from "../../../diagnostics/refusal.ts"
import {
  type InstructionEntry,
  instructionEntries,
  withInstructionEntries,
} from "../../../formats/instruction-entries.ts"
import { createId } from "../../../formats/id.ts"
import { messageText } from "../../../formats/messages.ts"
import { modelToV1 } from "../../../formats/opencode2/agents.ts"
import { messageToV2, turnOutcome } from "../../../formats/opencode2/messages.ts"
import { isSynthetic, promptToV1Parts } from "../../../formats/opencode2/prompts.ts"
import { ruleToV1 } from "../../../formats/opencode2/rules.ts"
import { sessionToV2, totalUsage } from "../../../formats/opencode2/sessions.ts"
import { isRecord } from "../../../lib/plain.ts"
import type { HostServices } from "../../services.ts"
import type { Calls, PromptCall, SessionInputs } from "./inputs.ts"
import { listSessions } from "./session-list.ts"

interface Receipt {
  id: string
  sessionID: string
  time: { created: number }
  type: "user" | "synthetic"
  payload: { text: string }
  delivery: string
}

const INSTRUCTION_KEY = /^[a-z0-9][a-z0-9._-]*$/
const MAX_INSTRUCTION_BYTES = 256 * 1024

/** For each host, by session and id, the prompts that may not be stored yet. */
const pendingReceipts = new WeakMap<HostServices["sessions"], Map<string, Receipt>>()

export const sessionCalls = {
  async "session.get"(host, { sessionID }) {
    const session = await host.sessionApi.get(sessionID)
    const [last] = host.sessions.newestFirst(session.id)
    const usage = !session.tokens && totalUsage(host.sessions.messages(session.id))
    return { ...sessionToV2(session), ...usage, outcome: last && turnOutcome(last) }
  },

  "session.list": listSessions,

  /** The plugin's side has refused any directory but the host's own. */
  async "session.move"(host, input) {
    checkShape("A move", input, { sessionID: "string", directory: "string" })
    const { id, directory } = await host.sessionApi.get(input.sessionID)
    if (directory !== host.layout.directory) host.sessions.update(id, { directory: host.layout.directory })
  },

  "host.runningSubagents": (host, { sessionID }) => runningSubagents(host, sessionID),

  async "session.create"(host, { permissions, ...fields }) {
    checkShape("A session", { permissions, ...fields }, { id: "string?", parentID: "string?", permissions: "array?" })
    const parent = fields.parentID ? await host.sessionApi.get(fields.parentID) : undefined
    const sessionFields = {
      metadata: parent?.metadata,
      ...fields,
      permission: permissions?.map(ruleToV1) ?? parent?.permission,
    }
    if (!fields.id) return sessionToV2(await host.sessionApi.create(sessionFields))
    if (await host.sessions.load(fields.id)) return sessionToV2(await host.sessionApi.get(fields.id))
    const { id, parentID, agent, model } = fields
    host.sessions.create({ id, parentID, agent, model })
    return sessionToV2(await host.sessionApi.update(id, sessionFields))
  },

  async "session.update"(host, { sessionID, title, metadata, permissions, archived }) {
    const time = archived === undefined ? undefined : { archived: archived ? Date.now() : 0 }
    await host.sessionApi.update(sessionID, { title, metadata, permission: permissions?.map(ruleToV1), time })
  },

  "session.remove": async (host, { sessionID }) => host.sessionApi.remove(sessionID),
  "session.switchAgent": async (host, { sessionID, agent }) =>
    void host.sessions.update((await host.sessionApi.get(sessionID)).id, { agent }),
  "session.switchModel": async (host, { sessionID, model }) =>
    void host.sessions.update((await host.sessionApi.get(sessionID)).id, { model }),

  async "session.context"(host, { sessionID }) {
    const messages = await host.sessionApi.messages(sessionID)
    const summary = messages.findLastIndex(
      ({ info }) => info.role === "assistant" && info.summary && info.finish && !info.error,
    )
    return messages.slice(Math.max(summary, 0)).flatMap(messageToV2)
  },

  "session.prompt": (host, input) => submitPrompt(host, input, "user"),
  "session.synthetic": (host, input) => submitPrompt(host, input, "synthetic"),

  async "session.command"(host, input) {
    const { sessionID, name, command = name, text = "", files } = input
    await host.sessionApi.get(sessionID)
    warnOfIgnored(host, "session.command", { agents: input.agents, skills: input.skills })
    const parts = promptToV1Parts({ text, files }).filter((part) => part.type === "file")
    return waitUntilPromptStored(host, sessionID, host.sessions.command(sessionID, { command, arguments: text, parts }))
  },

  async "session.generate"(host, input) {
    checkShape("A request for text", input, { sessionID: "string", prompt: "string" })
    const { id: sessionID, model } = await host.sessionApi.get(input.sessionID)
    const generate = host.backends.get("generate")
    if (!generate) throw noBackend("generate", "There is no model behind this host, so it cannot generate text.")
    return { text: await generate({ sessionID, prompt: input.prompt, model: model && modelToV1(model) }) }
  },

  "session.instructions.entry.list": async (host, { sessionID }) =>
    instructionEntries(await host.sessionApi.get(sessionID)),

  async "session.instructions.entry.put"(host, { sessionID, key, value }) {
    if (typeof key !== "string" || !INSTRUCTION_KEY.test(key))
      throw badRequest(`The key ${JSON.stringify(key)} must consist of lower-case letters, digits, ".", "_" and "-".`)
    if (value === undefined) throw badRequest("An instruction needs a `value`.")
    if (Buffer.byteLength(JSON.stringify(value)) > MAX_INSTRUCTION_BYTES)
      throw badRequest(`The instruction "${key}" is over the limit of 256 KiB.`)
    await replaceInstruction(host, sessionID, key, [{ key, value }])
  },

  "session.instructions.entry.remove": (host, { sessionID, key }) => replaceInstruction(host, sessionID, key, []),

  async "session.compact"(host, { sessionID }) {
    await host.sessionApi.compact(sessionID)
  },

  async "session.interrupt"(host, { sessionID }) {
    const interrupted = host.sessions.status(sessionID).type !== "idle"
    await host.sessionApi.abort(sessionID)
    return { interrupted }
  },

  async "session.wait"(host, { sessionID }) {
    await host.sessionApi.get(sessionID)
    await host.sessions.untilIdle(sessionID)
  },
} satisfies Calls<SessionInputs>

/** The host has no background shells or images, so child sessions are all that can still be at work. */
function runningSubagents({ sessions }: HostServices, rootID: string): object[] {
  function descendsFromRoot(sessionID: string | undefined, visited = new Set<string>()): boolean {
    if (sessionID === undefined || visited.has(sessionID)) return false
    return sessionID === rootID || descendsFromRoot(sessions.get(sessionID)?.parentID, visited.add(sessionID))
  }
  return Object.keys(sessions.statuses()).flatMap((id) => {
    const child = sessions.get(id)
    if (!child || !descendsFromRoot(child.parentID)) return []
    const [last] = sessions.newestFirst(id)
    const agent = last?.info.agent ?? child.agent ?? ""
    return { kind: "subagent", sessionID: child.parentID, childSessionID: id, agent, description: child.title }
  })
}

function warnOfIgnored(
  { report, plugin }: HostServices,
  call: string,
  lists: Record<string, unknown[] | undefined>,
): void {
  for (const name of Object.keys(lists).filter((each) => lists[each]?.length))
    report({ severity: "warning", code: "unsupported", message: `${call} ignores \`${name}\``, plugin })
}

async function replaceInstruction(
  host: HostServices,
  sessionID: string,
  key: string,
  added: InstructionEntry[],
): Promise<void> {
  await host.sessionApi.get(sessionID)
  // The entries are read and written with no `await` between, so that concurrent calls keep both of their entries.
  const others = instructionEntries(host.sessions.get(sessionID)).filter((entry) => entry.key !== key)
  host.sessions.update(sessionID, withInstructionEntries([...others, ...added]))
}

/**
 * Resolves once the message is stored. A running turn sees it at its next step. A repeated id adds no second message.
 */
async function submitPrompt(host: HostServices, input: PromptCall, type: "user" | "synthetic"): Promise<object> {
  checkShape("A prompt", input, { sessionID: "string", text: "string", files: "array?", id: "string?" })
  const { sessionID, text, resume = true, delivery = "steer", id = createId("msg") } = input
  const { sessions, backends } = host
  warnOfIgnored(host, "session.prompt", { skills: input.skills })
  const { model } = await host.sessionApi.get(sessionID)
  const receipt: Receipt = { id, sessionID, time: { created: Date.now() }, type, payload: { text }, delivery }
  const pending = pendingReceipts.get(sessions) ?? new Map<string, Receipt>()
  const key = `${sessionID} ${id}`
  const earlier = pending.get(key) ?? findStoredReceipt(host, receipt)
  if (earlier && earlier.type !== type) throw badRequest(`The id ${id} is that of another kind of message.`)
  if (earlier) return earlier
  const note = { type: "text", text, synthetic: true, metadata: input.metadata } as const
  const parts: PromptInput["parts"] = type === "user" ? promptToV1Parts(input) : [note]
  // If the embedding program runs its own loop, its next model request includes the message.
  const joinsNextRequest =
    !backends.get("prompt") && (type === "synthetic" || sessions.status(sessionID).type !== "idle")
  const modelFields = model && { model: { providerID: model.providerID, modelID: model.id }, variant: model.variant }
  const prompt = { messageID: id, parts, ...modelFields, noReply: !resume || joinsNextRequest }
  const queued = delivery === "queue" && sessions.isRunning(sessionID)
  const turn = sessions.start(sessionID, prompt, undefined, { queued, precedesPrompt: true })
  const forget = () => pending.delete(key)
  pendingReceipts.set(sessions, pending.set(key, receipt))
  turn.then(forget, forget)
  if (queued) turn.catch((thrown: unknown) => host.sessionApi.announceFailure(sessionID, thrown))
  else await waitUntilPromptStored(host, sessionID, turn)
  return receipt
}

function findStoredReceipt({ sessions }: HostServices, receipt: Receipt): Receipt | undefined {
  const message = sessions.message(receipt.sessionID, receipt.id)
  if (!message) return undefined
  if (message.info.role !== "user") throw badRequest(`The id ${receipt.id} is that of a reply.`)
  const type = isSynthetic(message.parts) ? "synthetic" : "user"
  return { ...receipt, time: message.info.time, type, payload: { text: messageText(message) } }
}

/** Waits until the turn has stored its prompt, or has ended without one. */
async function waitUntilPromptStored(host: HostServices, sessionID: string, turn: Promise<unknown>): Promise<void> {
  let stop = (): void => {}
  const stored = new Promise<void>((resolve) => {
    stop = host.on("*", (event) => {
      const info = isRecord(event.properties) && event.properties.info
      if (event.type === "message.updated" && isRecord(info) && info.sessionID === sessionID && info.role === "user")
        resolve()
    })
  })
  await Promise.race([stored, turn]).finally(stop)
  turn.catch((thrown: unknown) => host.sessionApi.announceFailure(sessionID, thrown))
}
