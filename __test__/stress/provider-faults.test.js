// The long run of __test__/providers/random-sessions.test.js. `SEED` is the first seed, and `SESSIONS` their number.
import { describe, test } from "vitest"
import { CLIENTS } from "../providers/clients.js"
import { playSessions } from "../providers/random-sessions.js"

const first = Number(process.env.SEED ?? 100)
const seeds = Array.from({ length: Number(process.env.SESSIONS ?? 20) }, (_, index) => first + index)

describe.runIf(process.env.STRESS === "long")("random provider faults", { timeout: 3_600_000 }, () => {
  test.each(CLIENTS)("on %s, every session still answers", (client) => playSessions(client, { seeds, turns: 40 }))
})
