// What `prepareRequest` costs on a long history that the agent keeps itself.
// Targets: a file at most 2x memory, ten times the messages at most 12x, and one more request about 2x `JSON.stringify`,
// or with a history hook one copy of the history more.
import { join } from "node:path"
import { createHost } from "opencode-plugin-host"
import { figure, layOut, median, race, row, times } from "./measure.mjs"

const model = { providerID: "p", modelID: "m" }
const FILLER = "A line of text. ".repeat(64)

const message = (role, words) => ({ role, content: [{ type: "text", text: [words, FILLER].join(" ") }] })
const history = (count) => times(count, (at) => message(at % 2 ? "assistant" : "user", at))

const place = layOut({})
const inMemory = await createHost({ ...place, watch: false })
const onFile = await createHost({ ...place, watch: false, database: join(place.directory, "sessions.db") })
let sessions = 0

/** Medians of a first request, and of the write that follows it. Each session is removed before the next is timed. */
async function firstRequests(cases) {
  const samples = cases.map(() => ({ request: [], write: [] }))
  for (let round = -2; round < 9; round++) {
    for (const [at, [host, count]] of cases.entries()) {
      const request = { sessionID: `s${++sessions}`, model, messages: history(count) }
      const started = performance.now()
      await host.prepareRequest(request)
      const prepared = performance.now()
      await host.sessions.flush()
      if (round >= 0) samples[at].request.push(prepared - started)
      if (round >= 0) samples[at].write.push(performance.now() - prepared)
      host.sessions.remove(request.sessionID)
      await host.sessions.flush()
    }
  }
  return samples.map(({ request, write }) => ({ request: median(request), write: median(write) }))
}

const [smallInMemory, memory, smallOnFile, file] = await firstRequests([
  [inMemory, 200],
  [inMemory, 2000],
  [onFile, 200],
  [onFile, 2000],
])
row(
  "First request, 2,000 messages",
  `${figure(file.request)} ms on a file`,
  `${figure(file.request / memory.request)}x memory`,
  `then ${figure(file.write)} ms to write`,
)
row(
  "Ten times the messages",
  `${figure(memory.request / smallInMemory.request)}x in memory`,
  `${figure(file.request / smallOnFile.request)}x on a file`,
)

const idleHook = async () => ({ "experimental.chat.messages.transform": async () => {} })
const hooked = await createHost({ ...place, watch: false, plugins: [idleHook] })

const oneMore = (host, messages) => async () => {
  messages.push(message("user", messages.length))
  const request = await host.prepareRequest({ sessionID: "long", model, messages })
  messages.push(await request.finish(message("assistant", messages.length)))
}
const messages = history(2000)
const next = await race(
  {
    request: oneMore(inMemory, messages),
    withHook: oneMore(hooked, history(2000)),
    stringify: () => JSON.stringify(messages),
    copy: () => structuredClone(messages),
  },
  { rounds: 41, warmUp: 10 },
)
row(
  "One more request and finish",
  `${figure(next.request)} ms`,
  `${figure(next.request / next.stringify)}x JSON.stringify`,
)
row(
  "The same with a history hook",
  `${figure(next.withHook)} ms`,
  `${figure(next.withHook / next.stringify)}x JSON.stringify`,
  `${figure(next.withHook / (2 * next.stringify + next.copy))}x two of those and a structuredClone`,
)

await Promise.all([inMemory.close(), onFile.close(), hooked.close()])
