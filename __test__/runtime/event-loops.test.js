// Tests that handlers which multiply their own events are cut off early, and that finite cascades are not.
import { expect, test } from "vitest"
import { project } from "../support/project.js"

test("a handler that shows two toasts for each event is cut off long before the general limit", async () => {
  let handled = 0
  async function doubler({ client }) {
    const toast = () => client.tui.showToast({ body: { message: "again", variant: "info" } })
    return {
      event() {
        handled++
        return Promise.all([toast(), toast()])
      },
    }
  }
  const host = await project().open({ plugins: [doubler], onLog() {} })
  host.emit({ type: "tick", properties: {} })
  await host.settled()
  // On a busy machine, the handler is also reported as slow.
  const errors = host.diagnostics.filter(({ severity }) => severity === "error")
  expect(errors).toMatchObject([{ code: "event-loop", help: expect.stringContaining("doubler") }])
  expect(handled).toBeLessThan(20_000)
})

test.each([
  ["a small tree", { roots: 1, children: 2, levels: 8 }, 511],
  ["many chains side by side", { roots: 1000, children: 1, levels: 8 }, 9000],
  ["many events that each fan out twice", { roots: 1000, children: 2, levels: 2 }, 7000],
])("no event is dropped from %s", async (_, { roots, children, levels }, total) => {
  const host = await project().open()
  let handled = 0
  host.on("step", async ({ properties: { level } }) => {
    handled++
    await new Promise(setImmediate)
    if (level === levels) return
    for (let child = 0; child < children; child++) host.emit({ type: "step", properties: { level: level + 1 } })
  })
  for (let root = 0; root < roots; root++) host.emit({ type: "step", properties: { level: 0 } })
  await host.settled()
  expect([handled, host.diagnostics]).toEqual([total, []])
})
