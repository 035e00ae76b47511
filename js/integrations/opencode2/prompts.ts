// Runs `chat.message` for each prompt that OpenCode accepts, whether from the user, a subagent or a plugin.
import { isDeepStrictEqual } from "node:util"
import type { HookOutput, Session, UserMessage } from "../../../index.js"
import { HostError } from "../../diagnostics/error.ts"
import { parseModel, UNKNOWN_MODEL } from "../../formats/messages.ts"
import { modelToV1, modelToV2 } from "../../formats/opencode2/agents.ts"
import { toStoredMessage } from "../../formats/opencode2/messages.ts"
import {
  metadataToV1Fields,
  partsToPrompt,
  promptToParts,
  v1FieldsToMetadata,
} from "../../formats/opencode2/prompts.ts"
import { applyToolSwitches, ruleToExpandedV2 } from "../../formats/opencode2/rules.ts"
import { chatMessageInput } from "../../hooks/inputs.ts"
import type { PromptEvent } from "./api.ts"
import type { Bridge } from "./bridge.ts"
import { expandTypedCommand } from "./commands.ts"

type AgentAndModel = Pick<UserMessage, "agent" | "model">

export async function connectPrompts(bridge: Bridge): Promise<void> {
  await bridge.opencode.session.hook("prompt", (event) =>
    handlePrompt(bridge, event).catch(async (error: unknown) => {
      // OpenCode shows nothing of what a prompt hook throws.
      if (error instanceof HostError && error.diagnostic.code === "permission-denied")
        await bridge.notices.reportNow(event.sessionID, error.diagnostic)
      throw error
    }),
  )
}

async function handlePrompt(bridge: Bridge, event: PromptEvent): Promise<void> {
  const { host, mirror, sessions, transforms } = bridge
  const { sessionID, messageID } = event
  await transforms.settled()
  await mirror.ensureLoaded(sessionID)
  const session = (await sessions.get(sessionID))!

  // A prompt from a plugin's client may name its own agent and model.
  const { texts, ...requested } = metadataToV1Fields(event.metadata)
  const current = await currentAgentAndModel(bridge, session)
  const agent = requested.agent ?? current.agent
  const newAgentModel = agent === current.agent ? undefined : configuredModel(bridge, agent)
  const model = requested.model ?? newAgentModel ?? current.model

  const time = { created: Date.now() }
  const message: UserMessage = {
    ...requested,
    id: messageID,
    sessionID,
    role: "user",
    time,
    agent,
    model: { ...model },
  }
  await expandTypedCommand(bridge, sessionID, event.prompt)
  const output = { message, parts: toStoredMessage(message, promptToParts(event.prompt, texts)).parts }
  // In this case the gate has replaced the prompt, and will refuse the request with a reason that the user can see.
  const isBlocked = host.plugins.some(({ blocks }) => blocks?.includes("model requests"))
  if (!isBlocked) {
    const { variant, ...modelName } = model
    const input = chatMessageInput({ sessionID, agent, model: modelName, messageID, variant })
    await host.trigger("chat.message", input, output as HookOutput<"chat.message">)
  }

  const { info, parts } = toStoredMessage({ ...output.message, id: messageID, sessionID }, output.parts)
  Object.assign(event.prompt, partsToPrompt(parts, event.prompt))
  event.metadata = { ...event.metadata, ...v1FieldsToMetadata(info, parts) }
  await applyToSession(bridge, session, current, info)
  mirror.undelivered.add(messageID)
  mirror.addMessage({ info, parts })
}

async function currentAgentAndModel(bridge: Bridge, session: Session): Promise<AgentAndModel> {
  const agent = session.agent ?? bridge.host.agents()[0]?.name ?? "build"
  if (session.model) return { agent, model: modelToV1(session.model) }
  const { data: defaultModel } = await bridge.opencode.model.default()
  return { agent, model: configuredModel(bridge, agent) ?? (defaultModel ? modelToV1(defaultModel) : UNKNOWN_MODEL) }
}

function configuredModel({ config }: Bridge, agent: string): UserMessage["model"] | undefined {
  const { model: name, variant } = config.after.agent?.[agent] ?? {}
  const model = parseModel(name)
  return model && { ...model, ...(variant && { variant }) }
}

/** In version 1 each message has its own agent, model and tools. In version 2 they belong to the session. */
async function applyToSession(
  { opencode }: Bridge,
  session: Session,
  current: AgentAndModel,
  message: UserMessage,
): Promise<void> {
  const { sessionID, agent, tools } = message
  const model = modelToV2(message.model)
  const isNewAgent = agent !== current.agent
  if (isNewAgent) await opencode.session.switchAgent({ sessionID, agent })
  if (isNewAgent || !isDeepStrictEqual(modelToV1(model), current.model))
    await opencode.session.switchModel({ sessionID, model })
  if (!tools) return
  const permissions = applyToolSwitches(session.permission?.map(ruleToExpandedV2) ?? [], tools)
  await opencode.session.update({ sessionID, permissions })
}
