// What one warm test case costs on the testing kit: open, use a hook, a tool and an event, close. Target: under 20 ms.
import assert from "node:assert/strict"
import { createTestHost } from "opencode-plugin-host/testing"
import { figure, race, row } from "./measure.mjs"

const inline = async ({ client, $ }) => ({
  "tool.execute.before": async () => {},
  tool: { note: { description: "Keeps a note", args: {}, execute: async () => "Kept note 1" } },
  async event({ event }) {
    if (event.type !== "session.idle") return
    await client.tui.showToast({ body: { message: await $`git status --porcelain`.text(), variant: "info" } })
  },
})

async function testCase(plugin) {
  const kit = await createTestHost(plugin, { files: { "a.ts": "" }, shell: { "git status *": " M a.ts\n" } })
  assert.equal((await kit.callTool("note", { text: "Use tabs" })).output, "Kept note 1")
  await kit.emit("session.idle")
  assert.equal(kit.toasts.length, 1)
  await kit.close()
}

const file = new URL("../examples/plugin/careful.ts", import.meta.url)
const result = await race({ inline: () => testCase(inline), file: () => testCase(file) }, { rounds: 101, warmUp: 10 })
row(
  "a test on the kit",
  `${figure(result.inline)} ms for a function`,
  `${figure(result.file)} ms for a TypeScript file`,
)
