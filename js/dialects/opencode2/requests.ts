// The session hooks: a prompt on its way in, and a request on its way to the model.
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
    const typed = output.parts.filter((part) => part.type === "text").find(({ synthetic }) => !synthetic)
    if (isSynthetic(output.parts)) return
    const files = JSON.stringify(filesToV2(output.parts))
    const given: Prompt = { text: typed?.text ?? "", files: JSON.parse(files) }
    const mentioned = output.parts.flatMap((part) => (part.type === "agent" ? part.name : []))
    if (mentioned.length > 0) given.agents = mentioned.map((name) => ({ name }))
    const { metadata } = typed ?? {}
    const event = { sessionID, messageID: output.message.id, prompt: given, metadata, delivery: "steer" }
    const edited = (await fire(plugin, "session.prompt", event)).prompt
    const kept = (edited.agents ?? []).map(({ name }) => name)
    const isSame = kept.length === mentioned.length && kept.every((name) => mentioned.includes(name))
    if (!isSame || (edited as { skills?: unknown[] }).skills?.length || event.delivery !== "steer")
      plugin.warn({
        code: "unsupported",
        message: "changes a prompt's `agents`, `skills` or `delivery`, which has no effect",
      })
    const [text, ...attached] = promptToV1Parts({ ...edited, metadata: event.metadata, agents: [] }) as Part[]
    if (typed) Object.assign(typed, text)
    else if (text?.type === "text" && text.text) output.parts.unshift(text)
    if (JSON.stringify(filesToV2(attached)) !== files)
      output.parts = [...output.parts.filter(({ type }) => type !== "file"), ...attached]
  }

  async function editRequest(name: string, scope: RequestScope, output: RequestContext): Promise<void> {
    const back = backwards(output)
    const given = { ...scope, ...renamed(output, toVersion2) }
    const offered = Object.keys(given.tools)
    const event = await fire(plugin, name, { ...given, messages: withAssets(plugin, given.messages) })
    for (const tool of Object.keys(event.tools).filter((each) => !offered.includes(each)))
      plugin.warn({ code: "unsupported", message: `adds the tool "${tool}" to a request, which is left out` })
    Object.assign(output, renamed({ ...event, messages: withoutAssets(plugin, event.messages) }, back))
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

/** Undoes only what was renamed: the agent may have a tool called `shell`, or a `read` that takes `path`. */
function backwards({ tools, messages }: RequestContext): Names {
  const calls = messages.flatMap(({ content }) => content.filter((part) => part.type === "tool-call"))
  const own = [
    ...Object.entries(tools).map(([name, { input }]) => ({ name, input: input.properties })),
    ...calls,
  ].filter(({ name, input }) => toVersion1.name(name) !== name || toVersion1.args(name, input) !== input)
  const kept = new Set(own.map(({ name }) => name))
  return {
    name: (tool) => (kept.has(tool) ? tool : toVersion1.name(tool)),
    args: (tool, args) => (kept.has(tool) ? args : toVersion1.args(tool, args)),
    schema: (tool, schema) => (kept.has(tool) ? schema : toVersion1.schema(tool, schema)),
  }
}

function renamed({ system, messages, tools, options, result }: RequestContext, names: Names): RequestContext {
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
