// The turns that OpenCode 1 recorded, played to `createAgent`. __test__/bridge plays them inside OpenCode 2.
import { expect, test } from "vitest"
import { play } from "../support/turns/play.js"
import { loadRecordings } from "../support/turns/recordings.js"

const { cases, recorded } = await loadRecordings(1)

test.each(Object.keys(cases).filter((name) => cases[name].only?.includes("host") ?? true))("%s", async (name) => {
  expect(await play(cases[name], "host")).toEqual(recorded[name])
})
