// The host as the model and the tools of an agent of the OpenAI Agents SDK.
import { type AgentInputItem, assistant, type Model, tool, user } from "@openai/agents"
import type { Host, ModelMessage, ModelPart, ModelRequest } from "opencode-plugin-host"

/** Spread what it gives into `new Agent({ … })`. */
export async function withPlugins(host: Host, inner: Model, scope: Pick<ModelRequest, "sessionID" | "model">) {
  const model: Model = {
    async getResponse(given) {
      const items = typeof given.input === "string" ? [user(given.input)] : given.input
      const system = [given.systemInstructions ?? ""]
      const request = await host.prepareRequest({ ...scope, system, messages: toHost(items) })
      const systemInstructions = request.system.join("\n")
      const input = request.messages.flatMap(fromHost)
      const sent = inner.getResponse({ ...given, systemInstructions, input })
      const answer = await sent.catch((error) => request.fail(error).then(() => Promise.reject(error)))
      const reply = await request.finish(toHost(answer.output)[0] ?? { role: "assistant", content: [] })
      return { ...answer, output: fromHost(reply) }
    },
    getStreamedResponse() {
      throw new Error("This example does not stream.")
    },
  }
  const tools = (await host.tools({ forModel: true })).map(({ id: name, description, parameters }) => {
    const execute = async (args: unknown, _run: unknown, details?: { toolCall?: { callId: string } }) =>
      (await host.callTool(name, args, { sessionID: scope.sessionID, callID: details?.toolCall?.callId })).output
    const options = { name, description, parameters: parameters as never, strict: false as const, execute }
    // By default the model is not told why a call was refused, and the hyphens of a name are changed.
    return { ...tool({ ...options, errorFunction: (_run, refusal) => String(refusal) }), name }
  })
  return { model, tools }
}

/** The text and the calls of one reply are items of their own, and make one message. */
function toHost(items: AgentInputItem[]): ModelMessage[] {
  const messages: ModelMessage[] = []
  for (const item of items) {
    const isUsers = "role" in item && item.role !== "assistant"
    const role = isUsers ? "user" : item.type === "function_call_result" ? "tool" : "assistant"
    if (role === "user" || messages.at(-1)?.role !== role) messages.push({ role, content: [] })
    messages.at(-1)!.content.push(...toParts(item))
  }
  return messages
}

function toParts(item: AgentInputItem): ModelPart[] {
  if ("role" in item) return [{ type: "text", text: textOf(item.content) }]
  if (item.type !== "function_call" && item.type !== "function_call_result") return []
  const call = { id: item.callId, name: item.name }
  if (item.type === "function_call") return [{ ...call, type: "tool-call", input: JSON.parse(item.arguments || "{}") }]
  return [{ ...call, type: "tool-result", result: { type: "text", value: textOf(item.output) } }]
}

function fromHost({ role, content }: ModelMessage): AgentInputItem[] {
  return content.flatMap((part): AgentInputItem[] => {
    if (part.type === "text") return [role === "user" ? user(part.text) : assistant(part.text)]
    if (part.type !== "tool-call" && part.type !== "tool-result") return []
    const call = { callId: part.id, name: part.name, status: "completed" } as const
    if (part.type === "tool-call") return [{ ...call, type: "function_call", arguments: JSON.stringify(part.input) }]
    return [{ ...call, type: "function_call_result", output: String(part.result.value) }]
  })
}

function textOf(content: unknown): string {
  if (Array.isArray(content)) return content.map(textOf).join("")
  return typeof content === "string" ? content : (Object(content).text ?? "")
}
