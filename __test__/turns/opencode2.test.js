// The turns that OpenCode 2 recorded, played to `createAgent`.
import { expect, test } from "vitest"
import { play } from "../support/turns/play.js"
import { loadRecordings } from "../support/turns/recordings.js"

const { cases, recorded } = await loadRecordings(2)

test.for(Object.keys(cases))("%s", async (name) => {
  const { departure, ...turn } = cases[name]
  expect(await play(turn, "host")).toEqual({ ...recorded[name], ...departure?.(recorded[name]) })
})
