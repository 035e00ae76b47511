// How the errors that the real clients throw are classified.
import { createAnthropic } from "@ai-sdk/anthropic"
import { createOpenAI } from "@ai-sdk/openai"
import { Anthropic } from "@anthropic-ai/sdk"
import { streamText } from "ai"
import { OpenAI } from "openai"
import { describe, expect, test } from "vitest"
import { classifyError } from "../../js/formats/provider-errors.ts"
import { namedEvent } from "./mock/shared.js"

const settings = (fetch) => ({ apiKey: "none", baseURL: "http://provider.invalid", maxRetries: 0, fetch })
const messages = [{ role: "user", content: "Go" }]

async function readStream(model) {
  for await (const part of streamText({ model, messages, maxRetries: 0, onError() {} }).fullStream)
    if (part.type === "error") throw part.error
}

const clients = {
  "Anthropic's client": (fetch) =>
    new Anthropic(settings(fetch)).messages.stream({ model: "m", max_tokens: 1, messages }).finalMessage(),
  "OpenAI's client": (fetch) =>
    new OpenAI(settings(fetch)).responses.stream({ model: "m", input: "Go" }).finalResponse(),
  "the AI SDK on Anthropic": (fetch) => readStream(createAnthropic(settings(fetch))("m")),
  "the AI SDK on OpenAI": (fetch) => readStream(createOpenAI(settings(fetch))("m")),
}

describe.each(Object.entries(clients))("with %s", (_name, send) => {
  const classify = (fetch) => send(fetch).then(() => "no error", classifyError)
  const refuse = (status, type, message, headers) => async () =>
    Response.json({ type: "error", error: { type, code: type, message } }, { status, headers })

  test.each([
    [529, "overloaded_error", "Overloaded", "overloaded", true],
    [500, "api_error", "Could not read the file", "overloaded", true],
    [429, "rate_limit_error", "Too many tokens, please wait", "overloaded", true],
    [429, "insufficient_quota", "You exceeded your current quota", "other", false],
    [429, "tokens", "Request too large for gpt-5 in org on tokens per min (TPM)", "too-long", false],
    [400, "invalid_request_error", "prompt is too long: 210000 tokens > 200000 maximum", "too-long", false],
    [400, "context_length_exceeded", "Shorten it", "too-long", false],
    [413, "request_too_large", "Request exceeds the maximum size", "payload-too-large", false],
    [400, "invalid_request_error", "messages.0.content.1.image.source.base64: exceeds 5 MB", "bad-media", false],
    [400, "invalid_request_error", "Invalid `signature` in `thinking` block", "bad-signature", false],
    [400, "invalid_encrypted_content", "It could not be verified", "bad-signature", false],
    [400, "invalid_request_error", "Invalid schema for function 'read': 'file' is missing", "other", false],
    [400, "invalid_request_error", "No such inference profile", "other", false],
    [401, "authentication_error", "invalid x-api-key", "auth", false],
  ])("%i %s: %s", async (status, type, message, kind, isRetryable) => {
    expect(await classify(refuse(status, type, message))).toEqual({ kind, status, isRetryable })
  })

  test.each([
    [{ "retry-after": "3" }, 3000],
    [{ "retry-after": "3", "retry-after-ms": "250" }, 250],
    [{ "retry-after": "Wed, 21 Oct 2015 07:28:00 GMT" }, 0],
    [{ "retry-after": "soon" }, undefined],
  ])("the headers %j ask for a wait of %s ms", async (headers, retryAfterMs) => {
    expect((await classify(refuse(429, "rate_limit_error", "Wait", headers))).retryAfterMs).toBe(retryAfterMs)
  })

  test.each([
    ["overloaded_error", "Overloaded", "overloaded"],
    ["server_error", "Sorry", "overloaded"],
    ["context_length_exceeded", "Your input exceeds the context window", "too-long"],
  ])("%s inside a stream", async (type, message, kind) => {
    const event = namedEvent("error", { sequence_number: 0, error: { type, code: type, message } })
    const fetch = async () => new Response(event, { headers: { "content-type": "text/event-stream" } })
    expect(await classify(fetch)).toMatchObject({ kind, isRetryable: kind === "overloaded" })
  })

  test("a lost connection may be retried", async () => {
    const cause = Object.assign(new Error("read ECONNRESET"), { code: "ECONNRESET" })
    expect(await classify(() => Promise.reject(new TypeError("fetch failed", { cause })))).toEqual({
      kind: "other",
      isRetryable: true,
    })
  })
})

test("any other value is not retried", () => {
  const cyclic = new Error("No such file")
  cyclic.cause = cyclic
  for (const value of [undefined, null, 7, "no", cyclic, new DOMException("Stopped", "AbortError")])
    expect(classifyError(value)).toEqual({ kind: "other", isRetryable: false })
})
