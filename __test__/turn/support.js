// Scripted replies for `host.runTurn`.
export const model = { providerID: "stub", modelID: "stub" }

export const says = (text, rest) => ({ role: "assistant", content: [{ type: "text", text }], ...rest })

/** Each call is `[name, input]`. */
export const calls = (...all) => ({
  role: "assistant",
  content: all.map(([name, input = {}]) => ({ type: "tool-call", id: crypto.randomUUID(), name, input })),
})

export const failure = (status, message) =>
  Object.assign(new Error(message), { status, headers: new Headers({ "retry-after-ms": "0" }) })

/** A reply is a message, an error to throw, or a function of the request. After the last one the model says "Done". */
export function script(...replies) {
  const requests = []
  async function send(request) {
    const next = replies[requests.push(request) - 1] ?? says("Done")
    const reply = typeof next === "function" ? await next(request) : next
    if (reply instanceof Error) throw reply
    return reply
  }
  return Object.assign(send, { requests })
}

/** A tool that keeps the arguments of its calls in `runs`. */
export function recordingTool(...names) {
  const runs = []
  const args = Object.fromEntries(names.map((name) => [name, { type: "string" }]))
  return { description: "Runs.", args, runs, execute: (given) => `run ${runs.push(given)}` }
}

const partsOf = ({ messages }, type) => messages.flatMap(({ content }) => content.filter((part) => part.type === type))

export const textsOf = (request) => partsOf(request, "text").map(({ text }) => text)
export const resultsOf = (request) => partsOf(request, "tool-result").map(({ result }) => result.value)

export const storedTexts = (host, sessionID) =>
  host.sessions
    .messages(sessionID)
    .flatMap(({ parts }) => parts.flatMap((part) => (part.type === "text" ? part.text : [])))
