// A plausible value for each documented event and each hook. The types keep the tables whole and in shape.
import { join } from "node:path"
import type { Event, EventOf, HookInput, HookName, HookOutput, Session } from "../../index.js"
import { createId } from "../formats/id.ts"
import { VERSION as version } from "../sessions/store.ts"
import { projectId } from "./project.ts"

/** What the samples refer to. */
export interface SampleContext {
  directory: string
  sessionID: string
  messageID: string
  partID: string
  callID: string
}

const agent = "build"
const providerID = "test"
const modelID = "test-model"
export const modelName = { providerID, modelID }

export function sampleSession({ sessionID: id, directory }: SampleContext): Session {
  const time = { created: Date.now(), updated: Date.now() }
  return { id, slug: "test-session", projectID: projectId, directory, title: "Test session", version, time }
}

function sampleMessage({ sessionID, messageID: id }: SampleContext) {
  return { id, sessionID, role: "user" as const, time: { created: Date.now() }, agent, model: { providerID, modelID } }
}

function samplePart({ sessionID, messageID, partID: id }: SampleContext) {
  return { id, sessionID, messageID, type: "text" as const, text: "Hello" }
}

function sampleRequest({ sessionID, messageID, callID }: SampleContext) {
  const patterns = ["ls"]
  const always = ["ls *"]
  return {
    id: createId("per"),
    sessionID,
    permission: "bash",
    patterns,
    always,
    metadata: {},
    tool: { messageID, callID },
  }
}

function sampleModel() {
  const media = () => ({ text: true, audio: false, image: false, video: false, pdf: false })
  const abilities = { temperature: true, reasoning: false, attachment: false, toolcall: true, interleaved: false }
  return {
    id: modelID,
    providerID,
    name: "Test model",
    api: { id: modelID, url: "", npm: "@ai-sdk/openai-compatible" },
    capabilities: { ...abilities, input: media(), output: media() },
    cost: { input: 0, output: 0, cache: { read: 0, write: 0 } },
    limit: { context: 200_000, output: 32_000 },
    status: "active" as const,
    options: {},
    headers: {},
    release_date: "2026-01-01",
  }
}

export function sampleEvents(context: SampleContext): { [Type in Event["type"]]?: EventOf<Type>["properties"] } {
  const { sessionID, messageID, partID } = context
  const file = join(context.directory, "index.ts")
  const info = sampleSession(context)
  return {
    "command.executed": { name: "test", sessionID, messageID, arguments: "" },
    "file.edited": { file },
    "file.watcher.updated": { file, event: "change" },
    "installation.updated": { version },
    "lsp.client.diagnostics": { serverID: "typescript", path: file },
    "lsp.updated": {},
    "message.part.removed": { sessionID, messageID, partID },
    "message.part.updated": { sessionID, part: samplePart(context), time: Date.now() },
    "message.removed": { sessionID, messageID },
    "message.updated": { sessionID, info: sampleMessage(context) },
    "permission.asked": sampleRequest(context),
    "permission.replied": { sessionID, requestID: createId("per"), reply: "once" },
    "server.connected": {},
    "session.compacted": { sessionID },
    "session.created": { sessionID, info },
    "session.deleted": { sessionID, info },
    "session.diff": { sessionID, diff: [] },
    "session.error": { sessionID, error: { name: "UnknownError", data: { message: "Something went wrong" } } },
    "session.idle": { sessionID },
    "session.status": { sessionID, status: { type: "idle" } },
    "session.updated": { sessionID, info },
    "todo.updated": { sessionID, todos: [] },
    "tui.command.execute": { command: "session.new" },
    "tui.prompt.append": { text: "Hello" },
    "tui.toast.show": { message: "Hello", variant: "info" },
    "vcs.branch.updated": { branch: "main" },
  }
}

export function sampleHooks(context: SampleContext): { [Name in HookName]: [HookInput<Name>, HookOutput<Name>] } {
  const { sessionID, messageID, partID, callID } = context
  const model = sampleModel()
  const message = sampleMessage(context)
  const parts = [samplePart(context)]
  const info = {
    id: providerID,
    name: "Test",
    source: "config" as const,
    env: [],
    options: {},
    models: { [modelID]: model },
  }
  // The published type nests the provider under `info`, and OpenCode passes it flat. Plugins read either.
  const chat = { sessionID, agent, model, provider: { ...info, info }, message }
  const call = { tool: "bash", sessionID, callID }
  const permission = { ...sampleRequest(context), type: "bash", pattern: ["ls"], title: "ls", messageID, callID }
  return {
    "chat.headers": [chat, { headers: {} }],
    "chat.message": [
      { sessionID, agent, model: message.model, messageID },
      { message, parts },
    ],
    "chat.params": [chat, { temperature: 1, topP: 1, topK: 0, maxOutputTokens: undefined, options: {} }],
    "command.execute.before": [{ command: "test", sessionID, arguments: "" }, { parts }],
    "experimental.chat.messages.transform": [{}, { messages: [{ info: message, parts }] }],
    "experimental.chat.system.transform": [{ sessionID, model }, { system: [] }],
    "experimental.compaction.autocontinue": [{ ...chat, overflow: false }, { enabled: true }],
    "experimental.provider.small_model": [{ provider: info }, {}],
    "experimental.session.compacting": [{ sessionID }, { context: [] }],
    "experimental.text.complete": [{ sessionID, messageID, partID }, { text: "" }],
    "permission.ask": [{ ...permission, time: message.time }, { status: "ask" }],
    "shell.env": [{ cwd: context.directory, sessionID, callID }, { env: {} }],
    "tool.definition": [{ toolID: "bash" }, { description: "", parameters: {} }],
    "tool.execute.after": [
      { ...call, args: {} },
      { title: "", output: "", metadata: {} },
    ],
    "tool.execute.before": [call, { args: {} }],
  }
}
