// The Chat Completions API, as OpenAI and Mistral each serve it.
import { checkImageURL, openaiErrors } from "./responses.js"
import { dataEvent, demand, hasDuplicates, sameItems } from "./shared.js"

const FINISH_REASONS = { stop: "stop", calls: "tool_calls", length: "length", filtered: "content_filter" }

function checkMessages(messages, checkID) {
  let waiting = []
  let answered = []
  for (const { role, content, tool_calls: calls = [], tool_call_id: answers } of [...messages, { role: "end" }]) {
    if (role === "tool") {
      answered.push(answers)
      continue
    }
    demand(sameItems(waiting, answered), "'tool_calls' must be followed by tool messages responding to each id.")
    waiting = calls.map(({ id }) => id)
    answered = []
    waiting.forEach(checkID)
    demand(!hasDuplicates(waiting), "Duplicate tool call id in assistant message")
    demand(role !== "assistant" || content?.length > 0 || calls.length > 0, "Assistant message must have content")
    for (const { image_url: image } of Array.isArray(content) ? content : [])
      if (image) checkImageURL(image.url ?? image)
  }
}

function* stream({ text, calls, ending }, { model }) {
  const chunk = (delta, finish_reason = null, rest = {}) =>
    dataEvent({ id: "chat_1", created: 1, model, choices: [{ index: 0, delta, finish_reason }], ...rest })
  yield chunk({ role: "assistant", content: "" })
  if (text) yield chunk({ content: text })
  for (const [index, { id, name, input }] of calls.entries())
    yield chunk({ tool_calls: [{ index, id, type: "function", function: { name, arguments: JSON.stringify(input) } }] })
  const usage = { prompt_tokens: 10, completion_tokens: 5, total_tokens: 15 }
  yield `${chunk({}, FINISH_REASONS[ending], { usage })}data: [DONE]\n\n`
}

export const openaiChat = {
  ...openaiErrors,
  path: /^\/openai\/chat\/completions/,
  callID: (number) => `call_${number}`,
  streamError: dataEvent(openaiErrors.errorBody({ status: 500, message: "The server had an error." })),
  check: ({ messages }) => checkMessages(messages, (id) => demand(id.length <= 40, "Invalid 'id': string too long.")),
  stream,
}

export const mistral = {
  path: /^\/mistral\/chat\/completions/,
  callID: (number) => String(number).padStart(9, "m"),
  tooLong: { message: "Prompt contains 140000 tokens, too large for model with 131072 maximum context length" },
  errorBody: ({ message }) => ({ object: "error", message, type: "invalid_request_error", param: null, code: null }),
  check({ messages }) {
    checkMessages(messages, (id) =>
      demand(/^[a-zA-Z0-9]{9}$/.test(id), `Tool call id was ${id} but must be a-z, A-Z, 0-9, with a length of 9.`),
    )
    const roles = messages.map(({ role }) => role).join()
    demand(!roles.includes("tool,user"), "Unexpected role 'user' after role 'tool'")
    demand(/(user|tool)$/.test(roles), "Expected last role User or Tool")
  },
  // Mistral has no content filter of this kind.
  stream: (reply, body) => stream({ ...reply, ending: reply.ending === "filtered" ? "length" : reply.ending }, body),
}
