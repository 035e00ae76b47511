// How a model's stream becomes the parts of `fullStream` and a stored reply.
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test"
import { describe, expect, test } from "vitest"
import { scriptedAgent, versions } from "../support/agent.js"

const usage = { inputTokens: { total: 3 }, outputTokens: { total: 2 } }
const finish = { type: "finish", finishReason: { unified: "stop", raw: "end_turn" }, usage }
const prose = (type, pieces, end) => [
  { type: `${type}-start`, id: "0" },
  ...pieces.map((delta) => ({ type: `${type}-delta`, id: "0", delta })),
  { type: `${type}-end`, id: "0", ...end },
]

describe.each(versions)("with %s", (version) => {
  test("a stream is shown in order and stored whole, and one without an end fails", async () => {
    const signed = { providerMetadata: { mock: { signature: "abc" } } }
    const whole = [
      { type: "stream-start", warnings: [] },
      { type: "response-metadata", id: "reply-1" },
      ...prose("reasoning", ["Hm"], signed),
      ...prose("text", ["One", "", " two"]),
      ...prose("text", ["Three"]),
      { type: "source", sourceType: "url", id: "s", url: "https://example.com/" },
      finish,
    ]
    const streams = [whole, prose("text", ["Half"])]
    const model = new MockLanguageModelV3({
      doStream: async () => ({ stream: convertArrayToReadableStream(streams.shift()) }),
    })
    const settings = { maxRetries: 0, headers: { "X-Team": "a" } }
    const { agent } = await scriptedAgent(version, [], { model, settings })

    const turn = agent.stream("Go")
    const parts = []
    for await (const part of turn.fullStream) parts.push(part)
    expect(parts.map(({ type, text }) => text ?? type).join("|")).toBe(
      "start-step|reasoning-start|Hm|reasoning-end|text-start|One| two|text-end|text-start|Three|text-end|source|finish-step",
    )
    expect(parts.at(-1)).toMatchObject({ finishReason: "stop", usage: { totalTokens: 5 }, response: { id: "reply-1" } })
    const [reply] = (await turn.result).messages
    expect(reply.parts.filter((part) => "text" in part).map(({ text, metadata }) => [text, metadata])).toEqual([
      ["Hm", signed.providerMetadata],
      ["One two", undefined],
      ["Three", undefined],
    ])
    // A user agent here would replace the one that the provider was given.
    expect(model.doStreamCalls[0].headers).toEqual(settings.headers)

    await expect(agent.generate("Again")).rejects.toThrow("ended before it was complete")
  })
})
