// What a database costs. Targets, for a file: a turn of 40 tool calls at most 1.3 times as long as in memory; far fewer
// writes than deltas; a start with 10,000 sessions about as long as with none; a first request with 2,000 messages at most
// twice as long as in memory; and ten times the messages at most twelve times the time.
import assert from "node:assert/strict"
import { closeSync, fsyncSync, openSync, writeSync } from "node:fs"
import { join } from "node:path"
import { setImmediate as yielded } from "node:timers/promises"
import { convertArrayToReadableStream, MockLanguageModelV3 } from "ai/test"
import { createHost } from "opencode-plugin-host"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { postgres } from "opencode-plugin-host/postgres"
import pg from "pg"
import { figure, layOut, race, row, times } from "./measure.mjs"

const CALLS = 40
const place = { ...layOut({}), offline: true, watch: false }
const file = (name) => join(place.directory, `${name}.db`)
const tools = { look: { description: "Looks", args: {}, execute: async () => "A line of output.\n".repeat(50) } }
const pool = process.env.TEST_POSTGRES_URL && new pg.Pool({ connectionString: process.env.TEST_POSTGRES_URL })
const databases = { memory: undefined, file: file("turns"), ...(pool && { PostgreSQL: postgres(pool) }) }

/** A model that answers at once: with one call in each of 40 steps, and then with text. */
function instantModel() {
  const usage = { inputTokens: { total: 1 }, outputTokens: { total: 1 } }
  let steps = 0
  async function doStream() {
    const isLast = ++steps % (CALLS + 1) === 0
    // The input changes, since the third identical call in a row would need an approval.
    const call = { type: "tool-call", toolCallId: `c${steps}`, toolName: "look", input: `{"at":${steps}}` }
    const text = [
      { type: "text-start", id: "t" },
      { type: "text-delta", id: "t", delta: "Done." },
      { type: "text-end", id: "t" },
    ]
    const finish = { type: "finish", finishReason: { unified: isLast ? "stop" : "tool-calls" }, usage }
    return { stream: convertArrayToReadableStream([...(isLast ? text : [call]), finish]) }
  }
  return new MockLanguageModelV3({ doStream })
}

async function compare(work, turn, rounds) {
  const agents = []
  const contenders = {}
  for (const [name, database] of Object.entries(databases)) {
    const model = instantModel()
    const agent = await createAgent({ ...place, tools, database, model })
    agents.push(agent)
    contenders[name] = () => turn(agent, crypto.randomUUID()).then(() => (model.doStreamCalls.length = 0))
  }
  const { memory, ...stored } = await race(contenders, { rounds, warmUp: rounds >> 2 })
  const cells = Object.entries(stored).map(([name, ms]) => `${name} ${figure(ms)} ms, ${figure(ms / memory)}×`)
  row(work, `memory ${figure(memory)} ms`, ...cells)
  for (const agent of agents) await agent.close()
}

await compare(
  "an agent's turn of 40 calls",
  async (agent, sessionID) => {
    assert.equal((await agent.generate({ sessionID, prompt: "Go" })).messages.length, CALLS + 1)
  },
  31,
)

// The least that a turn can be, and so the most that storing it can show.
await compare(
  "a bare turn of 40 calls",
  async ({ host }, sessionID) => {
    const { parts } = await host.sessions.prompt(sessionID, "Go", async ({ reply }) => {
      for (let call = 0; call < CALLS; call++) await host.callTool("look", {}, { sessionID, messageID: reply.id })
    })
    assert.equal(parts.length, CALLS)
  },
  201,
)

{
  const model = { providerID: "p", modelID: "m" }
  const message = (at) => ({ role: at % 2 ? "user" : "assistant", content: [{ type: "text", text: `Message ${at}` }] })
  const hosts = { memory: await createHost(place), file: await createHost({ ...place, database: file("requests") }) }
  const request = (host, count) => async () => {
    const sessionID = crypto.randomUUID()
    await host.prepareRequest({ sessionID, model, messages: times(count, message) })
    await host.sessions.flush()
  }
  const { memory, stored, tenth } = await race(
    { memory: request(hosts.memory, 2000), stored: request(hosts.file, 2000), tenth: request(hosts.file, 200) },
    { rounds: 11 },
  )
  row(
    "a request of 2,000 messages",
    `memory ${figure(memory)} ms`,
    `file ${figure(stored)} ms, ${figure(stored / memory)}×`,
    `${figure(stored / tenth)}× the time of 200`,
  )
  for (const host of Object.values(hosts)) await host.close()
}

// The shortest turn is one write that waits for the disk. A bare write and fsync shows how much of that is the disk's.
{
  const hosts = { memory: await createHost(place), file: await createHost({ ...place, database: file("durable") }) }
  const turn = (host) => () => host.sessions.prompt(crypto.randomUUID(), "Hello", () => "Hello to you.")
  const descriptor = openSync(file("fsync"), "w")
  const sync = () => {
    writeSync(descriptor, Buffer.alloc(4096))
    fsyncSync(descriptor)
  }
  const { memory, stored, disk } = await race(
    { memory: turn(hosts.memory), stored: turn(hosts.file), disk: sync },
    { rounds: 201 },
  )
  row("a turn's durable write", `${figure(stored - memory)} ms`, `a bare fsync ${figure(disk)} ms`)
  closeSync(descriptor)
  for (const host of Object.values(hosts)) await host.close()
}

{
  let writes = 0
  const write = ({ expected }) => {
    writes++
    return expected ?? undefined
  }
  const counter = { list: () => [], read() {}, get() {}, set() {}, scan: () => [], lock: () => () => {}, write }
  const host = await createHost({ ...place, database: { open: () => counter } })
  const started = performance.now()
  await host.sessions.prompt("s", "Go", async ({ sessionID, reply }) => {
    for (let text = ""; text.length < 10_000; await yielded())
      host.sessions.putPart({ type: "text", id: "p", text: (text += "x"), sessionID, messageID: reply.id })
  })
  row("10,000 deltas", `${writes} writes in ${figure(performance.now() - started)} ms`)
  await host.close()
}

{
  const host = await createHost({ ...place, database: file("full") })
  for (const id of times(10_000, (at) => `s${at}`)) await host.sessions.prompt(id, "Hello", () => "Hello to you.")
  await host.close()
  const open = (database) => async () => (await createHost({ ...place, database })).close()
  const { none, empty, full } = await race(
    { none: open(), empty: open(file("empty")), full: open(file("full")) },
    { rounds: 101 },
  )
  row(
    "opening and closing",
    `no database ${figure(none)} ms`,
    `empty ${figure(empty)} ms`,
    `10,000 sessions ${figure(full)} ms, ${figure(full / empty)}×`,
  )
}
if (pool) await pool.end()
