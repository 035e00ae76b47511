// Anthropic's Messages API.
import { BROKEN_IMAGE, demand, hasDuplicates, IMAGE_TYPES, isBlank, namedEvent, sameItems, sign } from "./shared.js"

const BINDING_BETA = "thinking-binding-controls-2026-08-01"
const ERROR_TYPES = { 413: "request_too_large", 429: "rate_limit_error", 503: "overloaded_error" }
const STOP_REASONS = { stop: "end_turn", calls: "tool_use", length: "max_tokens", filtered: "refusal" }

const blocksOf = ({ content }) => (typeof content === "string" ? [{ type: "text", text: content }] : content)
const ofType = (blocks, type) => blocks.filter((block) => block.type === type)

/** The API joins consecutive messages of one role. */
function toTurns(messages) {
  const turns = []
  for (const message of messages) {
    if (turns.at(-1)?.role === message.role) turns.at(-1).blocks.push(...blocksOf(message))
    else turns.push({ role: message.role, blocks: [...blocksOf(message)] })
  }
  return turns
}

/** Newer models bind a thought to the system prompt, the tools and the messages before it. */
function signature({ model, system, tools }, turnsBefore, thought) {
  return model.includes("opus-5-5") ? sign(model, thought, system, tools, turnsBefore) : sign(model, thought)
}

function checkBlock(block, neighbours) {
  if (block.type === "text") {
    const isBetweenThoughts = neighbours.every((neighbour) => neighbour?.type === "thinking")
    demand(block.text !== "", "messages: text content blocks must be non-empty")
    demand(!isBlank(block.text) || isBetweenThoughts, "messages: text content blocks must contain non-whitespace text")
  }
  if (block.type === "image" && block.source.type === "base64") {
    demand(IMAGE_TYPES.includes(block.source.media_type), "image.source.base64.media_type: Input should be 'image/png'")
    demand(block.source.data !== BROKEN_IMAGE, "Could not process image", { isExpected: true })
  }
  if (block.type === "tool_use") {
    demand(/^[\w-]+$/.test(block.id), "tool_use.id: String should match pattern '^[a-zA-Z0-9_-]+$'")
    demand(block.input?.constructor === Object, "tool_use.input: Input should be a valid dictionary")
  }
  if (block.type === "tool_result") {
    demand(!block.is_error || block.content?.length > 0, "tool_result: content cannot be empty if `is_error` is true")
    if (Array.isArray(block.content)) for (const item of block.content) checkBlock(item, [undefined])
  }
}

function checkThoughts(body, turns, headers) {
  const dropsStale = body.thinking?.block_binding?.prefix_mismatch_behavior === "drop_block"
  if (dropsStale)
    demand(headers["anthropic-beta"]?.includes(BINDING_BETA), "thinking.block_binding: Extra inputs are not permitted")
  for (const [index, { blocks }] of turns.entries()) {
    demand(blocks.at(-1).type !== "thinking", "The final block in an assistant message cannot be `thinking`.")
    for (const block of ofType(blocks, "thinking")) {
      demand(block.signature, "thinking.signature: Field required")
      const isValid = block.signature === signature(body, turns.slice(0, index), block.thinking)
      demand(isValid || dropsStale, "Invalid `signature` in `thinking` block", { isExpected: true })
    }
  }
}

export default {
  path: /^\/anthropic\/v1\/messages/,
  callID: (number) => `toolu_${number}`,
  tooLong: { message: "prompt is too long: 210000 tokens > 200000 maximum" },
  errorBody: ({ status, message }) => ({
    type: "error",
    error: { type: ERROR_TYPES[status] ?? "invalid_request_error", message },
  }),
  streamError: namedEvent("error", { error: { type: "overloaded_error", message: "Overloaded" } }),

  check(body, headers) {
    demand(body.max_tokens > 0, "max_tokens: Field required")
    demand(JSON.stringify(body).split('"cache_control"').length <= 5, "A maximum of 4 blocks with cache_control")
    for (const { name, input_schema: schema } of body.tools ?? []) {
      demand(/^[\w-]{1,128}$/.test(name), "tools.0.name: String should match pattern")
      demand(!schema.anyOf && !schema.oneOf && !schema.allOf, "input_schema does not support a union at the top level")
    }
    for (const message of body.messages) demand(message.content.length > 0, "all messages must have non-empty content")
    const turns = toTurns(body.messages)
    demand(turns.at(-1)?.role === "user", "The conversation must end with a user message.")
    const calls = turns.flatMap(({ blocks }) => ofType(blocks, "tool_use"))
    demand(!hasDuplicates(calls.map(({ id }) => id)), "`tool_use` ids must be unique")
    for (const [index, { blocks }] of turns.entries()) {
      blocks.forEach((block, at) => checkBlock(block, [blocks[at - 1], blocks[at + 1]]))
      const called = ofType(turns[index - 1]?.blocks ?? [], "tool_use").map(({ id }) => id)
      const answered = blocks.slice(0, ofType(blocks, "tool_result").length).map((block) => block.tool_use_id)
      demand(sameItems(called, answered), "`tool_use` ids were found without `tool_result` blocks immediately after")
    }
    checkThoughts(body, turns, headers)
  },

  *stream({ thought, text, calls, ending }, body) {
    const usage = { input_tokens: 10, output_tokens: 5 }
    const message = { id: "msg_1", type: "message", role: "assistant", model: body.model, content: [], usage }
    yield namedEvent("message_start", { message })
    const blocks = []
    if (thought) {
      const deltas = [
        { type: "thinking_delta", thinking: thought },
        { type: "signature_delta", signature: signature(body, toTurns(body.messages), thought) },
      ]
      blocks.push({ start: { type: "thinking", thinking: "", signature: "" }, deltas })
    }
    if (text) blocks.push({ start: { type: "text", text: "" }, deltas: [{ type: "text_delta", text }] })
    for (const { id, name, input } of calls) {
      const deltas = [{ type: "input_json_delta", partial_json: JSON.stringify(input) }]
      blocks.push({ start: { type: "tool_use", id, name, input: {} }, deltas })
    }
    for (const [index, { start, deltas }] of blocks.entries()) {
      yield namedEvent("content_block_start", { index, content_block: start })
      for (const delta of deltas) yield namedEvent("content_block_delta", { index, delta })
      yield namedEvent("content_block_stop", { index })
    }
    yield (
      namedEvent("message_delta", { delta: { stop_reason: STOP_REASONS[ending] }, usage }) + namedEvent("message_stop")
    )
  },
}
