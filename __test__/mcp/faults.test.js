// A server's fault costs at most one call or one tool.
import { resolve } from "node:path"
import { expect, test } from "vitest"
import { project } from "../support/project.js"
import { eventually, mcpToolIds, outputOf, textResult } from "./support.js"

const command = [process.execPath, resolve("__test__/fixtures/mcp/faulty-server.mjs")]

async function openFaulty(config) {
  const logs = []
  const place = project({ "opencode.json": { mcp: { s: { type: "local", command } }, ...config } })
  const host = await place.open({ mcp: true, onLog: ({ message }) => logs.push(message) })
  return { host, logs }
}

test("a bad schema, a clash of ids or a failed listing leaves the other tools working", async () => {
  const { host, logs } = await openFaulty()
  expect(host.diagnostics).toMatchObject([
    { code: "tool-invalid", message: expect.stringContaining('"badInput"') },
    { code: "tool-invalid", message: expect.stringMatching(/"a\.b".*another tool has the id "s_a_b"/) },
  ])
  expect(await outputOf(host, "s_a_b")).toBe("underscore")
  expect(await outputOf(host, "s_badOutput")).toBe("found")
  expect(await outputOf(host, "s_untyped")).toBe("ran")

  const before = await mcpToolIds(host)
  await host.callTool("s_breakListing", {})
  await eventually(() => expect(logs).toContainEqual(expect.stringContaining("the listing failed")))
  expect(await mcpToolIds(host)).toEqual(before)
})

test("large replies, long log lines and floods of notifications are bounded", async () => {
  const { host, logs } = await openFaulty()
  expect(await outputOf(host, "s_large", { bytes: 11e6 })).toContain("truncated")
  await expect(host.callTool("s_large", { bytes: 34e6 })).rejects.toThrow("limit of 32 MiB")

  await host.callTool("s_shout", {})
  await eventually(() => expect(logs).toContainEqual(expect.stringMatching(/^\.{4096}… \(line truncated\)$/)))

  let updates = 0
  host.on("message.part.updated", () => updates++)
  await host.callTool("s_flood", {})
  await eventually(async () => expect(await mcpToolIds(host)).toContain("s_flooded"))
  expect(Number(await outputOf(host, "s_listings"))).toBeLessThan(100)
  expect(updates).toBeLessThan(500)
})

test("structured data reaches the model once", async () => {
  const { host } = await openFaulty()
  const structuredContent = { rows: ["kettle"] }
  const cases = [
    [{ ...textResult("1 row"), structuredContent }, '1 row\n\n{"rows":["kettle"]}'],
    [{ content: [], structuredContent }, '{"rows":["kettle"]}'],
    [{ ...textResult('{ "rows": ["kettle"] }'), structuredContent }, '{ "rows": ["kettle"] }'],
    [{ ...textResult("plain"), structuredContent: { result: "plain" } }, "plain"],
    [{ ...textResult("done"), structuredContent: {} }, "done"],
    [{ ...textResult("done"), structuredContent: { rows: [] } }, 'done\n\n{"rows":[]}'],
    [{ ...textResult("3"), structuredContent: { count: 3 } }, '3\n\n{"count":3}'],
  ]
  for (const [result, output] of cases) expect(await outputOf(host, "s_echo", result)).toBe(output)
})

test("experimental.mcp_timeout bounds a call", async () => {
  const { host } = await openFaulty({ experimental: { mcp_timeout: 50 } })
  await expect(host.callTool("s_hang", {})).rejects.toMatchObject({ data: { timeout: 50 } })
})
