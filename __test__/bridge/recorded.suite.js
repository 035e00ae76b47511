// Inside OpenCode 2, version 1 plugins and their model see what they saw in OpenCode 1.
import { expect, test } from "vitest"
import { play } from "../support/turns/play.js"
import { loadRecordings } from "../support/turns/recordings.js"

const { cases, recorded } = await loadRecordings(1)

test.each(Object.keys(cases))("%s", async (name) => {
  expect(await play(cases[name], "bridge")).toEqual(recorded[name])
})
