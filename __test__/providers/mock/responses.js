// OpenAI's Responses API, for an organisation that stores nothing with OpenAI.
import { BROKEN_IMAGE, demand, IMAGE_TYPES, namedEvent, sameItems, sign } from "./shared.js"

const INCOMPLETE = { length: "max_output_tokens", filtered: "content_filter" }

export const openaiErrors = {
  tooLong: { message: "Your input exceeds the context window of this model.", code: "context_length_exceeded" },
  errorBody: ({ status, message, code = null }) => ({
    error: { message, type: status >= 500 ? "server_error" : "invalid_request_error", param: null, code },
  }),
}

export function checkImageURL(url) {
  const [, type, data] = /^data:([^;]*);base64,(.*)$/.exec(url) ?? []
  if (!type) return
  demand(IMAGE_TYPES.includes(type), "You uploaded an unsupported image.", { code: "invalid_image_format" })
  demand(data !== BROKEN_IMAGE, "The image data you provided does not represent a valid image.", { isExpected: true })
}

function checkReasoning(item, next, model) {
  demand(item.encrypted_content, `Item with id '${item.id}' not found. Items are not persisted.`, { status: 404 })
  demand(Array.isArray(item.summary), "Missing required parameter: 'summary'.")
  const isFollowed = next?.role === "assistant" || ["function_call", "reasoning"].includes(next?.type)
  demand(isFollowed, "Item of type 'reasoning' was provided without its required following item.")
  demand(item.encrypted_content === sign(model), "The encrypted content for item rs_1 could not be verified.", {
    code: "invalid_encrypted_content",
  })
}

export default {
  ...openaiErrors,
  path: /^\/openai\/responses/,
  callID: (number) => `call_${number}`,
  streamError: namedEvent("error", {
    sequence_number: 1,
    error: { type: "server_error", code: "server_error", message: "The server had an error.", param: null },
  }),

  check({ input, model, tools = [] }) {
    for (const { name } of tools) demand(/^[\w-]{1,64}$/.test(name), "Invalid 'tools[0].name'")
    for (const [index, item] of input.entries()) {
      demand(item.type !== "item_reference", `Item with id '${item.id}' not found.`, { status: 404 })
      demand((item.call_id ?? "").length <= 64, "Invalid 'call_id': string too long.")
      if (item.type === "reasoning") checkReasoning(item, input[index + 1], model)
      for (const part of [item.content, item.output].filter(Array.isArray).flat()) {
        if (part.type === "input_image") checkImageURL(part.image_url)
        const isOutput = part.type === "output_text"
        demand(isOutput === (item.role === "assistant"), `Invalid value: '${part.type}'.`)
      }
    }
    const idsOf = (type) => input.filter((item) => item.type === type).map((item) => item.call_id)
    demand(sameItems(idsOf("function_call"), idsOf("function_call_output")), "No tool output found for function call.")
  },

  *stream({ thought, text, calls, ending, number }, body) {
    const response = { id: `resp_${number}`, object: "response", created_at: 1, model: body.model, output: [] }
    yield namedEvent("response.created", { response: { ...response, status: "in_progress" } })
    const output = []
    const place = (item) => ({ output_index: output.indexOf(item), item_id: item.id })
    const add = (item, empty) => {
      output.push(item)
      return namedEvent("response.output_item.added", { ...place(item), item: { ...item, ...empty } })
    }
    const done = (item) => namedEvent("response.output_item.done", { ...place(item), item })
    if (thought) {
      const part = { type: "summary_text", text: thought }
      const encrypted = body.include?.includes("reasoning.encrypted_content") ? sign(body.model) : undefined
      const item = { type: "reasoning", id: `rs_${number}`, summary: [part], encrypted_content: encrypted }
      yield add(item, { summary: [], encrypted_content: undefined })
      const at = { ...place(item), summary_index: 0 }
      yield namedEvent("response.reasoning_summary_part.added", { ...at, part: { ...part, text: "" } })
      yield namedEvent("response.reasoning_summary_text.delta", { ...at, delta: thought })
      yield namedEvent("response.reasoning_summary_part.done", { ...at, part })
      yield done(item)
    }
    if (text) {
      const part = { type: "output_text", text, annotations: [] }
      const item = { type: "message", id: `msg_${number}`, role: "assistant", status: "completed", content: [part] }
      yield add(item, { content: [] })
      const at = { ...place(item), content_index: 0 }
      yield namedEvent("response.content_part.added", { ...at, part: { ...part, text: "" } })
      yield namedEvent("response.output_text.delta", { ...at, delta: text })
      yield done(item)
    }
    for (const { id, name, input } of calls) {
      const item = { type: "function_call", id: `fc_${id}`, call_id: id, name, status: "completed" }
      item.arguments = JSON.stringify(input)
      yield add(item, { arguments: "" })
      yield done(item)
    }
    const reason = INCOMPLETE[ending]
    const status = reason ? "incomplete" : "completed"
    const usage = {
      input_tokens: 10,
      input_tokens_details: { cached_tokens: 0 },
      output_tokens: 5,
      output_tokens_details: { reasoning_tokens: 0 },
    }
    yield namedEvent(`response.${status}`, {
      response: { ...response, status, output, usage, incomplete_details: reason ? { reason } : null },
    })
  },
}
