import { createTestHost } from "opencode-plugin-host/testing"
import { expect, test } from "vitest"
import { Careful } from "./careful.ts"

test("refuses to read a key, and logs it", async () => {
  await using kit = await createTestHost(Careful)

  const reading = kit.trigger("tool.execute.before", { tool: "read" }, { args: { filePath: "server.pem" } })

  await expect(reading).rejects.toThrow("holds a secret")
  expect(kit.logs).toEqual([{ service: "careful", level: "warn", message: "refused server.pem" }])
})

test("takes what counts as a secret from its options, when loaded as OpenCode loads it", async () => {
  await using kit = await createTestHost(new URL("careful.ts", import.meta.url), { options: { secret: "^vault/" } })
  const read = (filePath: string) => kit.trigger("tool.execute.before", { tool: "read" }, { args: { filePath } })

  await expect(read("vault/token")).rejects.toThrow("holds a secret")
  await expect(read("server.pem")).resolves.toEqual({ args: { filePath: "server.pem" } })
})

test("tells of uncommitted work when the session goes idle", async () => {
  await using kit = await createTestHost(Careful, { shell: { "git status *": " M a.ts\n?? b.ts\n" } })

  await kit.emit("session.idle")

  expect(kit.commands).toEqual(["git status --porcelain"])
  expect(kit.toasts).toEqual([{ message: "Uncommitted files: 2", variant: "warning" }])
})

test("carries the notes that were approved through compaction", async () => {
  await using kit = await createTestHost(Careful, {
    config: { permission: { notes: "ask" } },
    permissions: ["once", "reject"],
  })

  await kit.callTool("note", { text: "Use tabs" })
  await expect(kit.callTool("note", { text: "Use spaces" })).rejects.toThrow()

  expect(await kit.trigger("experimental.session.compacting")).toEqual({ context: ["Use tabs"] })
})
