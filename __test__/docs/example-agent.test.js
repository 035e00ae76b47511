import { execFile } from "node:child_process"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { expect, onTestFinished, test } from "vitest"
import { openAgent } from "../../examples/agent/agent.ts"
import { said } from "../support/agent.js"
import { project } from "../support/project.js"
import { scriptedModel } from "../support/scripted-model.js"

const call = (tool, args) => ({ calls: [[tool, args]] })
const edit = (filePath, oldString, newString) => ["edit", { filePath, oldString, newString }]

test("the example reads, edits and runs commands, under the project's plugin and rules", async () => {
  const place = project({
    "notes.txt": "one two",
    "opencode.json": { permission: { bash: { "rm *": "deny" } } },
    ".opencode/plugins/env.js": `export default async () => ({ "shell.env": async (_, { env }) => { env.GREETING = "hello" } })`,
  })
  const endpoint = await scriptedModel([
    call("read", { filePath: "notes.txt" }),
    {
      calls: [
        edit("notes.txt", "one", "$&"),
        edit("notes.txt", "two", "2"),
        edit("notes.txt", "", "lost"),
        edit("new/a.txt", "", "a"),
      ],
    },
    call("bash", { command: "echo $GREETING; exit 3" }),
    call("bash", { command: "rm notes.txt" }),
    "Done.",
  ])
  onTestFinished(endpoint.close)
  const agent = await openAgent(
    { baseURL: endpoint.url, model: "any", apiKey: "key" },
    { directory: place.directory, env: place.env, offline: true, watch: false },
  )
  onTestFinished(agent.close)
  const edited = []
  agent.host.on("file.edited", ({ properties }) => edited.push(properties.file))

  expect((await agent.generate("Tidy up")).text).toBe("Done.")
  expect(endpoint.requests[0].headers.authorization).toBe("Bearer key")
  expect(said(endpoint.requests[4], "tool")).toEqual([
    expect.stringContaining("1: one two"),
    "Edit applied successfully.",
    "Edit applied successfully.",
    expect.stringContaining("oldString cannot be empty"),
    "Edit applied successfully.",
    "hello\n",
    expect.stringContaining("rm *"),
  ])
  expect(place.read("notes.txt")).toBe("$& 2")
  expect(edited.sort()).toEqual(["new/a.txt", "notes.txt", "notes.txt"].map(place.path))
})

test.runIf(process.versions.bun || process.features.typescript)(
  "the example chats, and asks for permission",
  async () => {
    const place = project({ "opencode.json": { permission: { bash: "ask" } } })
    const endpoint = await scriptedModel([call("bash", { command: "echo ran" }), "All done.", "A summary."])
    onTestFinished(endpoint.close)
    const main = fileURLToPath(new URL("../../examples/agent/main.ts", import.meta.url))
    const running = promisify(execFile)(process.execPath, [main, endpoint.url, "any"], {
      cwd: place.directory,
      env: place.env,
      timeout: 50_000,
    })
    running.child.stdin.end("Run it\ny\n/compact\n")
    expect((await running).stdout).toMatch(/\[bash\] {"command":"echo ran"}[^]*All done\.\n[^]*A summary\./)
    expect(said(endpoint.requests[1], "tool")).toEqual(["ran\n"])
  },
)
