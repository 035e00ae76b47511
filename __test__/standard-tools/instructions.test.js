import { symlinkSync } from "node:fs"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { expect, onTestFinished, test } from "vitest"
import { isolate, onWindows, project } from "../support/project.js"
import { scriptedModel } from "../support/scripted-model.js"

const tools = { read: { description: "An agent's own", args: {}, execute: () => "text" } }
const files = { "AGENTS.md": "ROOT", "a/AGENTS.md": "OUTER", "a/b/CLAUDE.md": "INNER" }
const marksIn = (text) => text.match(/ROOT|OUTER|INNER|SECRET/g) ?? []

async function marksOfRead(host, filePath, sessionID = filePath) {
  return marksIn((await host.callTool("read", { filePath }, { sessionID })).output)
}

test("a folder's instructions come once in a session, with any read tool", async () => {
  const host = await project(files).open({ tools })
  expect(await marksOfRead(host, "file", "s")).toEqual([])
  expect(await marksOfRead(host, "a/AGENTS.md", "s")).toEqual([])
  expect(await marksOfRead(host, "a/b/c/file", "s")).toEqual(["INNER", "OUTER"])
  expect(await marksOfRead(host, "a/file", "s")).toEqual([])
  expect(await marksOfRead(host, "a/file", "other")).toEqual(["OUTER"])
})

test("they come once for parallel reads, and again after a compaction", async () => {
  const { directory, env } = project(files)
  const reads = { calls: ["a/1", "a/2"].map((filePath) => ["read", { filePath }]) }
  const endpoint = await scriptedModel([reads, reads, "Done.", "A summary.", reads, "Done."])
  onTestFinished(endpoint.close)
  const model = createOpenAICompatible({ name: "scripted", baseURL: endpoint.url })("model")
  const agent = await createAgent({ model, tools, directory, env, isolate, offline: true, watch: false })
  onTestFinished(agent.close)
  const { sessionID } = await agent.generate("Go")
  await agent.compact(sessionID)
  await agent.generate({ sessionID, prompt: "More" })
  for (const request of [endpoint.requests[2], endpoint.requests[5]])
    expect(marksIn(JSON.stringify(request.messages))).toEqual(["ROOT", "OUTER"])
})

test("they are left out where the host reads no instructions, or does not trust the project", async () => {
  const place = project(files)
  for (const options of [{ instructions: false }, { trust: () => false }])
    expect(await marksOfRead(await place.open({ tools, ...options }), "a/file")).toEqual([])
})

test.skipIf(onWindows)("a link sends no file twice, and none that is protected or outside the project", async () => {
  const place = project({
    "AGENTS.md": "ROOT",
    ".env": "SECRET",
    "~/key": "SECRET",
    "denied/AGENTS.md": "SECRET",
    "opencode.json": { permission: { read: { "denied/*.md": "deny" } }, instructions: ["again/AGENTS.md"] },
    ...Object.fromEntries(["again", "twice", "env", "out"].map((folder) => [`${folder}/file`, ""])),
  })
  for (const [folder, target] of Object.entries({ again: "AGENTS.md", twice: "AGENTS.md", env: ".env", out: "~/key" }))
    symlinkSync(place.path(target), place.path(`${folder}/AGENTS.md`))
  const host = await place.open({ tools })
  expect(marksIn((await host.instructions()).join("\n"))).toEqual(["ROOT"])
  for (const folder of ["twice", "env", "out", "denied"]) expect(await marksOfRead(host, `${folder}/file`)).toEqual([])
})

test("a listed file that is missing is reported, and a glob that matches nothing is not", async () => {
  const config = { instructions: ["here.md", "gone.md", "rules/*.md"] }
  const host = await project({ "opencode.json": config, "here.md": "Here." }).open()
  expect(host.diagnostics).toMatchObject([
    { code: "instructions-missing", message: expect.stringContaining('"gone.md"'), line: 4 },
  ])
})
