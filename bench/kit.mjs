// What one warm test case costs on the testing kit: open, use a hook, a tool and an event, close. Target: under 20 ms.
import assert from "node:assert/strict"
import { createTestHost } from "opencode-plugin-host/testing"

const [warmUps, runs, target] = [10, 100, 20]

const inline = async ({ client, $ }) => ({
  "tool.execute.before": async () => {},
  tool: { note: { description: "Keeps a note", args: {}, execute: async () => "Kept note 1" } },
  async event({ event }) {
    if (event.type !== "session.idle") return
    await client.tui.showToast({ body: { message: await $`git status --porcelain`.text(), variant: "info" } })
  },
})

async function testCase(plugin) {
  const started = performance.now()
  const kit = await createTestHost(plugin, { files: { "a.ts": "" }, shell: { "git status *": " M a.ts\n" } })
  assert.equal((await kit.callTool("note", { text: "Use tabs" })).output, "Kept note 1")
  await kit.emit("session.idle")
  assert.equal(kit.toasts.length, 1)
  await kit.close()
  return performance.now() - started
}

const subjects = {
  "a function": inline,
  "a TypeScript file": new URL("../examples/plugin/careful.ts", import.meta.url),
}
for (const [name, plugin] of Object.entries(subjects)) {
  const times = []
  for (let run = 0; run < warmUps + runs; run++) times.push(await testCase(plugin))
  const warm = times.slice(warmUps).sort((a, b) => a - b)
  const [median, slow] = [0.5, 0.95].map((share) => warm[Math.floor(runs * share)].toFixed(1))
  console.log(`kit case, plugin as ${name}: median ${median} ms, 95th percentile ${slow} ms (target ${target} ms)`)
}
