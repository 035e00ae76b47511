// Long sessions in which providers fail at random and the model keeps changing. Each must still answer at its end.
import { expect } from "vitest"
import { MODELS, modelsOn, openClient, picture, tools } from "./clients.js"
import { BROKEN_IMAGE } from "./mock/index.js"

const LIMITS = { context: 30_000, body: 120_000 }
const FILES = [
  picture("U01BTEw="),
  picture(BROKEN_IMAGE),
  picture("A".repeat(70_000)),
  picture("A".repeat(130_000)),
  picture("Qk0=", "image/bmp"),
  picture("UEs=", "application/zip"),
]
const FAULTS = [
  { status: 429 },
  { status: 503 },
  { status: 401, text: "The key has expired" },
  { status: 400, text: "Something is wrong" },
  { fault: "cut" },
  { fault: "reset" },
  { fault: "stream-error" },
  { ending: "length" },
  { ending: "filtered" },
  { isAborted: true },
]

function createRandom(seed) {
  let state = Math.imul(seed, 2_654_435_761)
  function next() {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0
    return state / 2 ** 32
  }
  return { chance: (odds) => next() < odds, pick: (items) => items[Math.floor(next() * items.length)] }
}

function randomReply({ chance, pick }) {
  const call = () => [
    pick(["work", "work", "look", "fail", "missing"]),
    { size: pick([2, 20, 8000, 40_000]) },
    pick([undefined, undefined, "call_0", "functions.work:0", "long".repeat(20)]),
  ]
  return {
    thought: pick([undefined, "Hm", "Let me see"]),
    text: pick([undefined, "Fine", "Fine", " \n", "Half an emoji \ud83d"]),
    calls: Array.from({ length: pick([0, 0, 0, 1, 1, 2]) }, call),
    ...(chance(0.25) && pick(FAULTS)),
  }
}

export async function playSessions(client, { seeds, turns, maxRetries }) {
  let answer
  const { mock, runTurn, host } = await openClient(client, () => answer(), { tools, limits: LIMITS, maxRetries })
  for (const seed of seeds) {
    const random = createRandom(seed)
    const sessionID = `seed-${seed}`
    const ask = (turn) => runTurn({ sessionID, model: MODELS[random.pick(modelsOn(client))], prompt: "Go", ...turn })
    answer = async () => {
      const reply = randomReply(random)
      if (reply.isAborted) void host.sessions.abort(sessionID)
      return reply
    }
    for (let turn = 0; turn < turns; turn++) {
      const files = random.chance(0.25) ? [random.pick(FILES)] : []
      // A turn may fail. What counts is that it leaves nothing behind that a provider would refuse.
      await ask({ files, agent: random.pick(["build", "plan"]) }).catch(() => {})
    }
    answer = () => "Still here"
    const lastAnswer = await ask().then(({ text }) => text, String)
    expect({ lastAnswer, violations: mock.violations() }, sessionID).toEqual({
      lastAnswer: "Still here",
      violations: [],
    })
    expect(host.sessions.status(sessionID).type, sessionID).toBe("idle")
    mock.requests.length = 0
  }
}
