// The host as a middleware of LangChain's `createAgent`. A thread is a session.
import { AIMessage, type BaseMessage, createMiddleware, HumanMessage, SystemMessage, ToolMessage } from "langchain"
import type { Host, ModelMessage, ModelPart, ModelRequest } from "opencode-plugin-host"

/** Give the agent's own tools to the host, which then offers and runs them all. */
export function pluginMiddleware(host: Host, model: ModelRequest["model"]) {
  return createMiddleware({
    name: "OpenCodePlugins",
    async wrapModelCall(given, send) {
      const sessionID = given.runtime.configurable?.thread_id ?? "default"
      const system = [given.systemMessage.text]
      const messages = given.messages.map(toHost)
      const request = await host.prepareRequest({ sessionID, model, system, messages })
      try {
        const answer = await send({
          ...given,
          systemMessage: new SystemMessage(request.system.join("\n")),
          messages: request.messages.flatMap(fromHost),
          tools: request.tools.map(({ id: name, description, parameters }) => ({
            type: "function",
            function: { name, description, parameters },
          })),
          modelSettings: { ...given.modelSettings, options: { headers: request.headers } },
        })
        return new AIMessage({ ...answer, content: textOf(await request.finish(toHost(answer))) })
      } catch (error) {
        return request.fail(error).then(() => Promise.reject(error))
      }
    },
    wrapToolCall({ toolCall: { id = "", name, args }, runtime }) {
      const sessionID = runtime.configurable?.thread_id ?? "default"
      return host.callTool(name, args, { sessionID, callID: id, abort: runtime.signal }).then(
        ({ output }) => new ToolMessage({ tool_call_id: id, name, content: output }),
        (refusal) => new ToolMessage({ tool_call_id: id, name, content: String(refusal), status: "error" }),
      )
    },
  })
}

function toHost(message: BaseMessage): ModelMessage {
  if (ToolMessage.isInstance(message)) {
    const { tool_call_id: id, name = "", text: value, status } = message
    const result = status === "error" ? ({ type: "error", value } as const) : ({ type: "text", value } as const)
    return { role: "tool", content: [{ type: "tool-result", id, name, result }] }
  }
  const content: ModelPart[] = [{ type: "text", text: message.text }]
  if (!AIMessage.isInstance(message)) return { role: "user", content }
  for (const { id = "", name, args } of message.tool_calls ?? [])
    content.push({ type: "tool-call", id, name, input: args })
  return { role: "assistant", content }
}

function fromHost(message: ModelMessage): BaseMessage[] {
  if (message.role === "user") return [new HumanMessage(textOf(message))]
  const calls = message.content.filter((part) => part.type === "tool-call")
  const tool_calls = calls.map(({ id, name, input }) => ({ id, name, args: Object(input) }))
  if (message.role === "assistant") return [new AIMessage({ content: textOf(message), tool_calls })]
  return message.content
    .filter((part) => part.type === "tool-result")
    .map(({ id, name, result }) => new ToolMessage({ tool_call_id: id, name, content: String(result.value) }))
}

const textOf = ({ content }: ModelMessage) => content.map((part) => (part.type === "text" ? part.text : "")).join("")
