// An OpenAI-compatible endpoint on loopback that gives prepared replies in order, and keeps what it was sent.
import { once } from "node:events"
import { createServer } from "node:http"
import { json } from "node:stream/consumers"

/**
 * A reply is text, or `{ text?, reasoning?, calls?: [[tool, args]], tokens?, status?, hang? }`, or a function
 * from the request's body to one of those. With `hang`, the response stays open after its text.
 */
export async function scriptedModel(replies) {
  const waiting = [...replies]
  const requests = []
  const server = createServer(async (request, response) => {
    const body = await json(request)
    const number = requests.push({ ...body, headers: request.headers })
    const next = waiting.shift() ?? { status: 400, text: "the script has ended" }
    const given = typeof next === "function" ? await next(body) : next
    const {
      text,
      reasoning,
      calls = [],
      tokens = 10,
      status = 200,
      hang,
    } = typeof given === "string" ? { text: given } : given
    response.writeHead(status, {
      "content-type": body.stream && status === 200 ? "text/event-stream" : "application/json",
    })
    if (status !== 200) return response.end(JSON.stringify({ error: { message: text } }))

    const tool_calls = calls.map(([name, args], index) => ({
      index,
      id: `call_${number}_${index}`,
      type: "function",
      function: { name, arguments: JSON.stringify(args) },
    }))
    const finish_reason = calls.length > 0 ? "tool_calls" : "stop"
    const usage = { prompt_tokens: tokens, completion_tokens: 5, total_tokens: tokens + 5 }
    if (!body.stream) {
      const message = { role: "assistant", content: text, reasoning_content: reasoning, tool_calls }
      return hang || response.end(JSON.stringify({ choices: [{ index: 0, message, finish_reason }], usage }))
    }
    const send = (choice, rest) =>
      response.write(`data: ${JSON.stringify({ choices: [{ index: 0, delta: {}, ...choice }], ...rest })}\n\n`)
    if (reasoning) send({ delta: { reasoning_content: reasoning } })
    for (const content of text?.split(/(?= )/) ?? []) send({ delta: { content } })
    if (hang) return
    if (calls.length > 0) send({ delta: { tool_calls } })
    send({ finish_reason }, { usage })
    response.end("data: [DONE]\n\n")
  }).listen(0, "127.0.0.1")
  await once(server, "listening")
  return {
    url: `http://127.0.0.1:${server.address().port}/v1`,
    requests,
    close() {
      server.closeAllConnections()
      server.close()
    },
  }
}
