// An agent in front of the strict mock, on each client: the AI SDK's provider packages, and the official ones.
import { onTestFinished } from "vitest"
import { scriptedAgent, versions } from "../support/agent.js"
import { project } from "../support/project.js"
import { strictProviders } from "./mock/index.js"

export const OFFICIAL = "the official clients"
export const CLIENTS = [...versions, OFFICIAL]

export const MODELS = {
  claude: { providerID: "anthropic", modelID: "claude-sonnet-4-6" },
  "Claude with bound thoughts": { providerID: "anthropic", modelID: "claude-opus-5-5" },
  responses: { providerID: "openai", modelID: "gpt-5" },
  chat: { providerID: "openai", modelID: "gpt-4.1" },
  mistral: { providerID: "mistral", modelID: "mistral-large-latest" },
  gemini: { providerID: "google", modelID: "gemini-3-pro-preview" },
  bedrock: { providerID: "amazon-bedrock", modelID: "anthropic.claude-sonnet-4-6" },
}

/** The names in `MODELS` that a client can reach. */
export const modelsOn = (client) => Object.keys(MODELS).slice(0, client === OFFICIAL ? 3 : undefined)

/** A provider's package, in the major version that goes with this version of `ai`. */
export const importProvider = (version, name) => import(version === "ai" ? `@ai-sdk/${name}` : `${name}7`)

async function createResolver(version, url) {
  const [
    { createAnthropic },
    { createOpenAI },
    { createMistral },
    { createGoogleGenerativeAI },
    { createAmazonBedrock },
  ] = await Promise.all(
    ["anthropic", "openai", "mistral", "google", "amazon-bedrock"].map((name) => importProvider(version, name)),
  )
  const at = (path) => ({ apiKey: "none", baseURL: `${url}/${path}` })
  const openai = createOpenAI(at("openai"))
  const providers = {
    anthropic: createAnthropic(at("anthropic/v1")),
    openai: (modelID) => (modelID === MODELS.chat.modelID ? openai.chat(modelID) : openai.responses(modelID)),
    mistral: createMistral(at("mistral")),
    google: createGoogleGenerativeAI(at("google")),
    "amazon-bedrock": createAmazonBedrock({ ...at("bedrock"), region: "none" }),
  }
  return ({ providerID, modelID }) => providers[providerID](modelID)
}

async function openOnAiSdk(version, url, { maxRetries, ...options }) {
  const resolveModel = await createResolver(version, url)
  const { agent } = await scriptedAgent(version, [], {
    ...options,
    settings: { maxRetries },
    model: resolveModel(MODELS.claude),
    resolveModel,
  })
  return { agent, host: agent.host, resolveModel, runTurn: agent.generate }
}

/** The `send` functions are those of the examples. */
async function openOnOfficialClients(url, { files, hooks = {}, tools, maxRetries }) {
  const [{ Anthropic }, { OpenAI }, onAnthropic, onOpenAI] = await Promise.all([
    import("@anthropic-ai/sdk"),
    import("openai"),
    import("../../examples/frameworks/anthropic.ts"),
    import("../../examples/frameworks/openai.ts"),
  ])
  const host = await project(files, { git: false }).open({ tools, plugins: [async () => hooks] })
  const anthropic = new Anthropic({ apiKey: "none", baseURL: `${url}/anthropic` })
  const openai = new OpenAI({ apiKey: "none", baseURL: `${url}/openai` })
  const runTurn = (turn) =>
    turn.model.providerID === "anthropic"
      ? onAnthropic.runTurn(host, anthropic, { ...turn, maxRetries })
      : onOpenAI.runTurn(host, openai, { ...turn, maxRetries })
  return { host, runTurn }
}

/** `replies` is a function, or a list that tests may add to. When the list is empty, the answer is "Done". */
export async function openClient(client, replies, { limits, ...options } = {}) {
  const mock = await strictProviders(Array.isArray(replies) ? () => replies.shift() ?? "Done" : replies, limits)
  onTestFinished(mock.close)
  const opened = await (client === OFFICIAL
    ? openOnOfficialClients(mock.url, options)
    : openOnAiSdk(client, mock.url, options))
  return { ...opened, mock }
}

export const picture = (data, mime = "image/png") => ({ type: "file", mime, url: `data:${mime};base64,${data}` })

export const tools = {
  work: { description: "Work", args: {}, execute: async ({ size = 2 }) => "x ".repeat(size / 2) },
  look: { description: "Look", args: {}, execute: async () => ({ output: "", attachments: [picture("U0hPVA==")] }) },
  fail: { description: "Fail", args: {}, execute: () => Promise.reject(new Error("")) },
}
