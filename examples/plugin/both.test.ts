import { createTestHost } from "opencode-plugin-host/testing"
import { expect, test } from "vitest"
import plugin from "./both.ts"

test.each([1, 2] as const)("keeps a key from the model in OpenCode %i", async (version) => {
  await using kit = await createTestHost(plugin, { version, departures: "fail" })

  const turn = await kit.turn("Show me the key", [{ tool: "read", args: { filePath: "a.pem" }, result: "PRIVATE" }])

  expect(turn.calls).toEqual([{ tool: "read", error: "That file holds a secret" }])
  expect(JSON.stringify(turn.requests[0]?.system)).toContain("may not be read")
})

test("refuses a key under OpenCode 2's own names", async () => {
  await using kit = await createTestHost(plugin, { version: 2 })

  const reading = kit.fire("tool.execute.before", { tool: "read", input: { path: "a.pem" } })

  await expect(reading).rejects.toThrow("holds a secret")
})
