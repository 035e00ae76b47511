// Tests what happens when the host has more to send than the child has read.
import { expect, test } from "vitest"
import { openPlugins } from "../support/isolated.js"
import { onWindows } from "../support/project.js"

const text = "x".repeat(8 * 2 ** 20)

test("40 calls of 8 MB at once wait for the pipe, and arrive in order", async () => {
  const measure = `let calls = 0
    export default () => ({ measure: ({ text }, output) => output.push(calls++, text.length) })`
  const { host } = await openPlugins({ measure })
  const outputs = await Promise.all(Array.from({ length: 40 }, () => host.trigger("measure", { text }, [])))
  expect(outputs).toEqual(Array.from({ length: 40 }, (_, index) => [index, text.length]))
  expect(host.diagnostics.filter(({ code }) => code !== "slow")).toEqual([])
})

// On Windows, a child whose thread is held cannot send its later requests, so the deadline stops it instead.
test.skipIf(onWindows)("a plugin that asks for more than it reads is stopped", async () => {
  const greedy = `export default () => ({ ask({ fetchText }) {
    for (let count = 0; count < 40; count++) fetchText()
    Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0)
  } })`
  const { host } = await openPlugins({ greedy })
  await expect(host.trigger("ask", { fetchText: () => text }, {})).rejects.toThrow("too many replies unread")
})
