// Tests that a new author's usual mistakes, in a plugin or in its test, do not pass unnoticed.
import { createTestHost } from "opencode-plugin-host/testing"
import { expect, onTestFinished, test, vi } from "vitest"

async function open(setup) {
  const kit = await createTestHost({ id: "mine", setup }, { version: 2 })
  onTestFinished(() => kit.close())
  return kit
}

function printedWarnings() {
  const warn = vi.spyOn(console, "warn").mockImplementation(() => {})
  onTestFinished(() => warn.mockRestore())
  return () => warn.mock.calls.join("\n")
}

test("a malformed script is refused", async () => {
  const kit = await open(() => {})
  await expect(kit.turn("Go", "Done")).rejects.toThrow("must be a list")
  await expect(kit.turn("Go", [new Error("429")])).rejects.toThrow("A step must be")
  await expect(kit.turn("Go", [[{ tool: "read", input: {} }]])).rejects.toThrow("has `input`")
  await expect(kit.turn("Go", [{ tool: "read", args: { filePath: "a" } }])).rejects.toThrow("needs a `result`")
})

test("a script may use version 2's names for a version 2 plugin", async () => {
  const config = { permission: { bash: { "rm *": "deny" } } }
  const kit = await createTestHost({ id: "mine", setup() {} }, { config })
  onTestFinished(() => kit.close())
  const { calls } = await kit.turn("Go", [
    { tool: "shell", args: { command: "rm a" }, result: "removed" },
    { tool: "read", args: { path: "a" }, result: ({ filePath }) => `read ${filePath}` },
  ])
  expect(calls).toEqual([
    { tool: "bash", error: expect.stringContaining("rm *") },
    { tool: "read", output: "read a" },
  ])
})

test("a guard that `setup` returns is reported, and refuses the calls that it would have seen", async () => {
  const printed = printedWarnings()
  const kit = await open(() => ({ "tool.execute.before"() {}, dispose() {} }))
  expect(kit.host.diagnostics.map(({ code }) => code)).toContain("hook-unknown")
  const { calls } = await kit.turn("Go", [{ tool: "read", args: { filePath: "a" }, result: "read" }])
  expect(calls).toEqual([{ tool: "read", error: expect.stringContaining("tool calls are refused") }])
  expect(printed()).toContain('returns the hook "tool.execute.before"')
  expect(printed()).not.toContain("dispose")
})

test("an async transform is reported only if it awaits or fails", async () => {
  const printed = printedWarnings()
  await open(async (ctx) => {
    await ctx.skill.transform(async () => {})
    await ctx.tool.transform(async (tools) => tools.remove(await Promise.resolve("shell")))
    await ctx.command.transform(async () => {
      throw new Error("broken")
    })
  })
  await vi.waitFor(() => expect(printed()).toContain("awaits in tool.transform"))
  expect(printed()).toContain("async command.transform that failed: broken")
  expect(printed()).not.toContain("skill.transform")
})

test("the `aisdk` hooks can be fired", async () => {
  const kit = await open(async (ctx) => {
    await ctx.aisdk.hook("sdk", (event) => void (event.sdk = { name: event.options.name, from: event.package }))
    await ctx.aisdk.hook("language", (event) => void (event.language = event.sdk.languageModel(event.model.id)))
  })
  expect((await kit.fire("aisdk.sdk")).sdk).toEqual({ name: "test", from: "test-provider" })
  expect((await kit.fire("aisdk.language", { model: { id: "fast" } })).language.modelId).toBe("fast")
})
