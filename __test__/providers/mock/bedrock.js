// Amazon Bedrock's ConverseStream API.
import { crc32 } from "node:zlib"
import { BROKEN_IMAGE, demand, hasDuplicates, isBlank, sameItems, sign } from "./shared.js"

const STOP_REASONS = { stop: "end_turn", calls: "tool_use", length: "max_tokens", filtered: "content_filtered" }
const STRING_HEADER = 7

function uint32(value) {
  const bytes = Buffer.alloc(4)
  bytes.writeUInt32BE(value)
  return bytes
}

/** One message in AWS's binary event stream: two lengths, the headers and the payload, with two checksums. */
function frame(type, payload) {
  const headers = Buffer.concat(
    Object.entries({ ":message-type": "event", ":event-type": type }).flatMap(([name, value]) =>
      [[name.length], name, [STRING_HEADER, 0, value.length], value].map((piece) => Buffer.from(piece)),
    ),
  )
  const body = Buffer.from(JSON.stringify(payload))
  const withChecksum = (...pieces) => Buffer.concat([...pieces, uint32(crc32(Buffer.concat(pieces)))])
  const prelude = withChecksum(uint32(headers.length + body.length + 16), uint32(headers.length))
  return withChecksum(prelude, headers, body)
}

const idsOf = (message, kind) => message?.content.flatMap((block) => block[kind]?.toolUseId ?? []) ?? []

export default {
  path: /^\/bedrock\/model\/.*\/converse-stream/,
  contentType: "application/vnd.amazon.eventstream",
  callID: (number) => `tooluse_${number}`,
  tooLong: { message: "Input is too long for requested model." },
  errorBody: ({ message }) => ({ message }),

  check({ messages, toolConfig }) {
    const calls = messages.flatMap((message) => idsOf(message, "toolUse"))
    demand(toolConfig || calls.length === 0, "The toolConfig field must be defined when using toolUse blocks.")
    demand(!hasDuplicates(calls), "The toolUse blocks contain duplicate Ids.")
    for (const id of calls) demand(/^[\w-]{1,64}$/.test(id), "toolUseId failed to satisfy constraint")
    for (const [index, message] of messages.entries()) {
      demand(message.role === (index % 2 ? "assistant" : "user"), "A conversation must alternate between roles.")
      demand(message.content.length > 0, "The content field in the Message object is empty.")
      const isAnswered = sameItems(idsOf(messages[index - 1], "toolUse"), idsOf(message, "toolResult"))
      demand(isAnswered, "Expected toolResult blocks for each toolUse block.")
      for (const { text, image, reasoningContent } of message.content) {
        demand(text === undefined || !isBlank(text), "The text field in the ContentBlock object is blank.")
        demand(image?.source.bytes !== BROKEN_IMAGE, "Could not process image", { isExpected: true })
        const thought = reasoningContent?.reasoningText
        demand(
          !thought || thought.signature === sign("bedrock", thought.text),
          "Invalid `signature` in `thinking` block",
        )
      }
    }
  },

  *stream({ thought, text, calls, ending }) {
    yield frame("messageStart", { role: "assistant" })
    const blocks = []
    if (thought) {
      const pieces = [{ text: thought }, { signature: sign("bedrock", thought) }]
      blocks.push({ deltas: pieces.map((reasoningContent) => ({ reasoningContent })) })
    }
    if (text) blocks.push({ deltas: [{ text }] })
    for (const { id, name, input } of calls)
      blocks.push({
        start: { toolUse: { toolUseId: id, name } },
        deltas: [{ toolUse: { input: JSON.stringify(input) } }],
      })
    for (const [contentBlockIndex, { start, deltas }] of blocks.entries()) {
      if (start) yield frame("contentBlockStart", { contentBlockIndex, start })
      for (const delta of deltas) yield frame("contentBlockDelta", { contentBlockIndex, delta })
      yield frame("contentBlockStop", { contentBlockIndex })
    }
    const usage = { inputTokens: 10, outputTokens: 5, totalTokens: 15 }
    yield Buffer.concat([frame("messageStop", { stopReason: STOP_REASONS[ending] }), frame("metadata", { usage })])
  },
}
