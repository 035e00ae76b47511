// Runs version 2's session hooks for incoming prompts, and for requests to the model.
import type { HookInput, ModelMessage, Part } from "../../../index.js"
import type { RequestContext, RequestScope } from "../../formats/request-context.ts"
import { type Renaming, toVersion1, toVersion2 } from "../../formats/opencode2/names.ts"
import { filesToV2, isSynthetic, promptToV1Parts } from "../../formats/opencode2/prompts.ts"
import type { Prompt } from "../../formats/opencode2/types.ts"
import type { InternalSubscribers } from "../../hooks/points.ts"
import { withAssets, withoutAssets } from "./media.ts"
import { fire, type PluginHandle } from "./registry.ts"

export function requestHooks(plugin: PluginHandle): InternalSubscribers & Record<string, unknown> {
  async function prompt({ sessionID }: HookInput<"chat.message">, output: { message: { id: string }; parts: Part[] }) {
    const userTextPart = output.parts.filter((part) => part.type === "text").find(({ synthetic }) => !synthetic)
    if (isSynthetic(output.parts)) return
    const filesJson = JSON.stringify(filesToV2(output.parts))
    const original: Prompt = { text: userTextPart?.text ?? "", files: JSON.parse(filesJson) }
    const mentioned = output.parts.flatMap((part) => (part.type === "agent" ? part.name : []))
    if (mentioned.length > 0) original.agents = mentioned.map((name) => ({ name }))
    const { metadata } = userTextPart ?? {}
    const event = { sessionID, messageID: output.message.id, prompt: original, metadata, delivery: "steer" }
    const edited = (await fire(plugin, "session.prompt", event)).prompt
    const keptNames = (edited.agents ?? []).map(({ name }) => name)
    const hasSameAgents = keptNames.length === mentioned.length && keptNames.every((name) => mentioned.includes(name))
    if (!hasSameAgents || (edited as { skills?: unknown[] }).skills?.length || event.delivery !== "steer")
      plugin.warn({
        code: "unsupported",
        message: "changes a prompt's `agents`, `skills` or `delivery`, which has no effect",
      })
    const [text, ...attached] = promptToV1Parts({ ...edited, metadata: event.metadata, agents: [] }) as Part[]
    if (userTextPart) Object.assign(userTextPart, text)
    else if (text?.type === "text" && text.text) output.parts.unshift(text)
    if (JSON.stringify(filesToV2(attached)) !== filesJson)
      output.parts = [...output.parts.filter(({ type }) => type !== "file"), ...attached]
  }

  async function editRequest(name: string, scope: RequestScope, output: RequestContext): Promise<void> {
    const toHostNames = reverseRenaming(output)
    const original = { ...scope, ...withRenamedTools(output, toVersion2) }
    const offered = Object.keys(original.tools)
    const event = await fire(plugin, name, { ...original, messages: withAssets(plugin, original.messages) })
    for (const tool of Object.keys(event.tools).filter((each) => !offered.includes(each)))
      plugin.warn({ code: "unsupported", message: `adds the tool "${tool}" to a request, which is left out` })
    Object.assign(output, withRenamedTools({ ...event, messages: withoutAssets(plugin, event.messages) }, toHostNames))
  }

  async function context({ kind, ...scope }: RequestScope, output: RequestContext): Promise<void> {
    const name = kind === "generate" ? "session.generate" : "session.context"
    if (registry.has(name)) await editRequest(name, scope, output)
  }

  async function title({ sessionID, model }: RequestScope, output: RequestContext): Promise<void> {
    const { system, messages, options, title: result } = output
    const event = await fire(plugin, "session.title", { sessionID, model, system, messages, options, result })
    Object.assign(output, {
      system: event.system,
      messages: event.messages,
      options: event.options,
      title: event.result,
    })
  }

  const { registry } = plugin
  return {
    "chat.message": registry.has("session.prompt") && prompt,
    "request.transform": registry.has("session.context", "session.generate") && context,
    "compaction.transform": registry.has("session.compaction") && editRequest.bind(undefined, "session.compaction"),
    "session.title": registry.has("session.title") && title,
  }
}

type Names = Pick<Renaming, "name" | "args" | "schema">

/**
 * Renames back only what was renamed. The embedding program may have a tool called `shell`, or a `read` that takes
 * `path`.
 */
function reverseRenaming({ tools, messages }: RequestContext): Names {
  const calls = messages.flatMap(({ content }) => content.filter((part) => part.type === "tool-call"))
  const alreadyV2 = [
    ...Object.entries(tools).map(([name, { input }]) => ({ name, input: input.properties })),
    ...calls,
  ].filter(({ name, input }) => toVersion1.name(name) !== name || toVersion1.args(name, input) !== input)
  const keptNames = new Set(alreadyV2.map(({ name }) => name))
  return {
    name: (tool) => (keptNames.has(tool) ? tool : toVersion1.name(tool)),
    args: (tool, args) => (keptNames.has(tool) ? args : toVersion1.args(tool, args)),
    schema: (tool, schema) => (keptNames.has(tool) ? schema : toVersion1.schema(tool, schema)),
  }
}

function withRenamedTools({ system, messages, tools, options, result }: RequestContext, names: Names): RequestContext {
  const inMessage = (message: ModelMessage): ModelMessage => ({
    ...message,
    content: message.content.map((part) => {
      if (part.type === "tool-result") return { ...part, name: names.name(part.name) }
      return part.type === "tool-call"
        ? { ...part, name: names.name(part.name), input: names.args(part.name, part.input) }
        : part
    }),
  })
  const entries = Object.entries(tools).map(([name, tool]) => [
    names.name(name),
    { ...tool, input: names.schema(name, tool.input) },
  ])
  return {
    system,
    messages: messages.map(inMessage),
    tools: Object.fromEntries(entries),
    options,
    ...(result && { result }),
  }
}
