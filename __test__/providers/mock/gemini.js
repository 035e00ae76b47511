// Google's Gemini API, for a Gemini 3 model.
import { BROKEN_IMAGE, dataEvent, demand, sign } from "./shared.js"

const FINISH_REASONS = { stop: "STOP", calls: "STOP", length: "MAX_TOKENS", filtered: "SAFETY" }
const STATUSES = { 429: "RESOURCE_EXHAUSTED", 503: "UNAVAILABLE" }
const SIGNATURE = sign("gemini")

export default {
  path: /^\/google\/models\/.*:streamGenerateContent/,
  callID: (number) => `gemini-${number}`,
  tooLong: { message: "The input token count (1200000) exceeds the maximum number of tokens allowed (1048576)." },
  errorBody: ({ status, message }) => ({
    error: { code: status, message, status: STATUSES[status] ?? "INVALID_ARGUMENT" },
  }),

  check({ contents }) {
    for (const [index, { parts }] of contents.entries()) {
      demand(parts.length > 0, "contents.parts must not be empty.")
      const calls = parts.filter((part) => part.functionCall)
      const results = contents[index + 1]?.parts.filter((part) => part.functionResponse) ?? []
      demand(calls.length === results.length, "The number of function response parts must equal that of call parts.")
      if (calls.length > 0) {
        demand(contents[index - 1]?.role === "user", "A function call turn must come immediately after a user turn.")
        demand(calls[0].thoughtSignature, "Function call is missing a thought_signature in functionCall parts.")
      }
      for (const { thoughtSignature = SIGNATURE, inlineData } of parts) {
        const isValid = [SIGNATURE, "skip_thought_signature_validator"].includes(thoughtSignature)
        demand(isValid, "Corrupted thought signature.")
        demand(inlineData?.data !== BROKEN_IMAGE, "Unable to process input image.", { isExpected: true })
      }
    }
  },

  *stream({ thought, text, calls, ending }) {
    const chunk = (parts, rest) => ({ candidates: [{ content: { role: "model", parts }, ...rest }] })
    if (thought) yield dataEvent(chunk([{ text: thought, thought: true }]))
    if (text) yield dataEvent(chunk([{ text }]))
    // Of parallel calls, only the first is signed.
    const parts = calls.map(({ id, name, input }, index) => ({
      functionCall: { id, name, args: input },
      ...(index === 0 && { thoughtSignature: SIGNATURE }),
    }))
    const usageMetadata = { promptTokenCount: 10, candidatesTokenCount: 5, totalTokenCount: 15 }
    yield dataEvent({ ...chunk(parts, { finishReason: FINISH_REASONS[ending] }), usageMetadata })
  },
}
