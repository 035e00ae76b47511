// Six providers' streaming APIs on loopback. Each refuses the requests that the real one is documented to refuse.
import { once } from "node:events"
import { createServer } from "node:http"
import { text as readText } from "node:stream/consumers"
import anthropic from "./anthropic.js"
import bedrock from "./bedrock.js"
import { mistral, openaiChat } from "./chat.js"
import gemini from "./gemini.js"
import responses from "./responses.js"
import { demand, Refusal } from "./shared.js"

export { BROKEN_IMAGE } from "./shared.js"

const APIS = [anthropic, bedrock, gemini, mistral, openaiChat, responses]
const BASE64_DATA = /[A-Za-z0-9+/]{2000,}/g
const LONE_SURROGATE = /\\ud[89a-f]/i

/**
 * `answer(request)` gives a text, or `{ thought, text, calls, ending, fault, status }`. A call is `[name, input, id?]`.
 * An ending is "length" or "filtered". A fault is "cut", for a stream that just ends, "reset" or "stream-error".
 * With a `status`, the request fails before any stream.
 *
 * `limits.context` is in characters without files, and `limits.body` in characters with them.
 */
export async function strictProviders(answer, limits = {}) {
  const requests = []
  let callCount = 0

  function check(api, request, raw) {
    const { context = Infinity, body = Infinity } = limits
    demand(raw.length <= body, "Request exceeds the maximum size", { status: 413, isExpected: true })
    demand(!LONE_SURROGATE.test(raw), "The request body is not valid JSON: no low surrogate in string")
    api.check(request.body, request.headers)
    const fits = raw.replace(BASE64_DATA, "").length <= context
    demand(fits, api.tooLong.message, { code: api.tooLong.code, isExpected: true })
  }

  async function respond(api, request, response) {
    const given = await answer(request)
    const { calls = [], fault, status, ...reply } = typeof given === "string" ? { text: given } : given
    if (status) throw new Refusal(reply.text ?? "Try again later", { status, isExpected: true })
    reply.calls = calls.map(([name, input, id = api.callID(++callCount)]) => ({ id, name, input }))
    reply.ending ??= calls.length > 0 ? "calls" : "stop"
    const chunks = [...api.stream({ ...reply, number: requests.length }, request.body)]
    // The last chunk is the one that says how the reply ended.
    if (fault) chunks.pop()
    if (fault === "stream-error" && api.streamError) chunks.push(api.streamError)
    const bytes = Buffer.concat(chunks.map((chunk) => Buffer.from(chunk)))
    response.writeHead(200, { "content-type": api.contentType ?? "text/event-stream" })
    if (fault === "reset") response.write(bytes, () => response.destroy())
    else response.end(bytes)
  }

  const server = createServer(async (incoming, response) => {
    const api = APIS.find(({ path }) => path.test(incoming.url))
    if (!api) return response.writeHead(404).end()
    const raw = await readText(incoming)
    const request = { url: incoming.url, headers: incoming.headers, body: JSON.parse(raw), raw }
    requests.push(request)
    try {
      check(api, request, raw)
      await respond(api, request, response)
    } catch (error) {
      // A body that a check cannot even read is malformed too.
      request.refusal = error instanceof Refusal ? error : new Refusal(String(error.stack))
      response.writeHead(request.refusal.status, { "content-type": "application/json", "retry-after-ms": "1" })
      response.end(JSON.stringify(api.errorBody(request.refusal)))
    }
  })
  await once(server.listen(0, "127.0.0.1"), "listening")

  return {
    url: `http://127.0.0.1:${server.address().port}`,
    requests,
    /** The refusals that a correct client would have avoided. */
    violations: () =>
      requests.flatMap(({ url, refusal }) => (refusal && !refusal.isExpected ? `${url}: ${refusal.message}` : [])),
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
}
