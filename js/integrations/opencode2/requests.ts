// Runs the hooks of a model request: tool definitions, history, system prompt, parameters and headers.
import type { HookOutput } from "../../../index.js"
import { runDefinitionHooks } from "../../formats/tool-definition.ts"
import { toVersion1, toVersion2 } from "../../formats/opencode2/names.ts"
import { chatRequestInput, type RequestFacts, systemTransformInput, toolDefinitionInput } from "../../hooks/inputs.ts"
import type { ModelRequest } from "./api.ts"
import { BodyOptions } from "./body-options.ts"
import type { Bridge } from "./bridge.ts"
import { isChanged } from "./config-changes.ts"
import { HISTORY_HOOK, transformHistory } from "./history.ts"
import { TitlePrompts } from "./title-prompts.ts"

export async function connectRequests(bridge: Bridge): Promise<void> {
  const { opencode, hasHook } = bridge
  const titlePrompts = new TitlePrompts()
  const bodyOptions = new BodyOptions()
  const setsParameters = hasHook("chat.params") || isChanged(bridge.config, "agent")

  async function setSystemAndParameters(request: ModelRequest): Promise<void> {
    const facts = await describeRequest(bridge, request)
    await transformSystem(bridge, request, facts)
    if (!setsParameters) return
    const providerOptions = await setParameters(bridge, request, facts)
    bodyOptions.record(facts, facts.model.api.npm, providerOptions)
  }

  async function prepareRequest(request: ModelRequest): Promise<void> {
    if (hasHook("tool.definition")) await defineTools(bridge, request)
    // Transforming the history also puts in the texts that `experimental.text.complete` edited.
    if (hasHook(HISTORY_HOOK) || hasHook("experimental.text.complete")) {
      const original = request.messages
      request.messages = await transformHistory(bridge, request)
      titlePrompts.record(request.sessionID, original, request.messages)
    }
    await addInstructions(bridge, request)
    await setSystemAndParameters(request)
  }

  for (const kind of ["context", "compaction", "generate"] as const) await opencode.session.hook(kind, prepareRequest)
  await opencode.session.hook("title", async (request) => {
    if (hasHook(HISTORY_HOOK))
      request.messages = (await titlePrompts.rewrite(request)) ?? (await transformHistory(bridge, request))
    await setSystemAndParameters(request)
  })
  if (setsParameters) await bodyOptions.connect(opencode)
  if (hasHook("chat.headers")) await connectHeaders(bridge)
}

async function connectHeaders(bridge: Bridge): Promise<void> {
  await bridge.opencode.session.hook("model.request", async (request) => {
    const input = chatRequestInput(await describeRequest(bridge, request))
    const { headers } = await bridge.host.trigger("chat.headers", input, { headers: {} })
    for (const [name, value] of Object.entries(headers)) {
      for (const existing of Object.keys(request.headers))
        if (existing.toLowerCase() === name.toLowerCase()) delete request.headers[existing]
      if (value !== undefined) request.headers[name] = String(value)
    }
  })
}

export async function describeRequest(
  { catalogue, mirror }: Bridge,
  request: Pick<ModelRequest, "sessionID" | "agent" | "model">,
): Promise<RequestFacts> {
  const { sessionID, agent = "title" } = request
  await mirror.ensureLoaded(sessionID)
  const message = structuredClone(mirror.lastPrompt(sessionID))
  return { sessionID, agent, message, ...(await catalogue.describe(request.model)) }
}

async function defineTools({ host, toolNames }: Bridge, { tools = {} }: ModelRequest): Promise<void> {
  // `host.tools` runs the `tool.definition` hooks for the plugins' tools.
  const hostTools = await host.tools()
  for (const [name, offered] of Object.entries(tools)) {
    const { tool: toolID } = toolNames.toV1(name)
    const pluginTool = toolNames.isPluginTool(name) && hostTools.find(({ id }) => id === toolID)
    if (pluginTool) {
      Object.assign(offered, { description: pluginTool.description, input: pluginTool.parameters })
      continue
    }
    const { description, parameters } = await runDefinitionHooks(
      (output) => host.trigger("tool.definition", toolDefinitionInput(toolID), output),
      offered.description,
      toVersion1.schema(name, offered.input),
    )
    Object.assign(offered, { description, input: toVersion2.schema(toolID, parameters) })
  }
}

/** Adds the instruction files that a `config` hook added, and the prompt's own `system` text. */
async function addInstructions({ host, config, mirror }: Bridge, { system, sessionID }: ModelRequest): Promise<void> {
  function isMissing(instruction: string): boolean {
    // The first line names the file, in both versions.
    const heading = instruction.slice(0, instruction.indexOf("\n") + 1)
    return !system.some(({ text }) => text.includes(heading))
  }
  const added = isChanged(config, "instructions") ? (await host.instructions()).filter(isMissing) : []
  for (const text of [...added, mirror.lastPrompt(sessionID).system]) if (text) system.push({ type: "text", text })
}

/** The hooks get the system prompt as one entry. If they do not change that, its blocks keep their cache markers. */
async function transformSystem({ host }: Bridge, request: ModelRequest, facts: RequestFacts): Promise<void> {
  const original = request.system.map(({ text }) => text).join("\n")
  const input = systemTransformInput(facts)
  const { system } = await host.trigger("experimental.chat.system.transform", input, { system: [original] })
  const toBlocks = (texts: string[]) =>
    texts.filter(Boolean).map((text) => ({ type: "text" as const, text: String(text) }))
  request.system = system[0] === original ? [...request.system, ...toBlocks(system.slice(1))] : toBlocks(system)
}

/** Starts from the agent's settings, which a `config` hook may have set. Returns the provider-specific options. */
async function setParameters({ host, config }: Bridge, request: ModelRequest, facts: RequestFacts): Promise<object> {
  const agent = config.after.agent?.[facts.agent] && host.agents().find(({ name }) => name === facts.agent)
  const { temperature, topP, topK, maxTokens, ...options } = request.options
  const output = await host.trigger("chat.params", chatRequestInput(facts), {
    temperature: temperature ?? (facts.model.capabilities.temperature ? agent?.temperature : undefined),
    topP: topP ?? agent?.topP,
    topK,
    maxOutputTokens: maxTokens,
    options: { ...agent?.options, ...options },
  } as HookOutput<"chat.params">)
  const { options: providerOptions, maxOutputTokens, ...sampling } = output
  const settings = Object.entries({ ...providerOptions, ...sampling, maxTokens: maxOutputTokens })
  request.options = Object.fromEntries(settings.filter(([, value]) => value !== undefined))
  return providerOptions
}
