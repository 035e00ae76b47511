// The quick run. __test__/stress/provider-faults.test.js has the long one, which also waits for retries.
import { test } from "vitest"
import { CLIENTS } from "./clients.js"
import { playSessions } from "./random-sessions.js"

test.each(CLIENTS)("on %s, a session still answers after random faults and changes of model", (client) =>
  playSessions(client, { seeds: [1, 2, 3], turns: 20, maxRetries: 0 }),
)
