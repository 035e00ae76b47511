import { cpSync, mkdirSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { Client, StreamableHTTPClientTransport } from "@modelcontextprotocol/client"
import { StdioClientTransport } from "@modelcontextprotocol/client/stdio"
import { InMemoryTransport } from "@modelcontextprotocol/server"
import { createMcpHost } from "opencode-plugin-host/mcp"
import { describe, expect, onTestFinished, test } from "vitest"
import { commandPath, start } from "../support/command.js"
import { project } from "../support/project.js"

const files = {
  "opencode.json": { permission: { deploy: "ask", hidden: "deny", skill: { private: "deny" } } },
  ".opencode/skills/release/SKILL.md": "---\nname: release\ndescription: Cuts a release\n---\nTag it.",
  ".opencode/skills/private/SKILL.md": "---\nname: private\ndescription: Not for models\n---\n",
  ".opencode/plugins/noisy.js": `import { execSync } from "node:child_process"
    import { writeSync } from "node:fs"
    const print = () => {
      console.log("from console")
      writeSync(1, "from the descriptor")
      execSync(process.platform === "win32" ? "echo from a child" : "cat; echo from a child", { stdio: "inherit" })
    }
    const tool = (execute, args = {}) => ({ description: "A tool", args, execute })
    let calls = 0
    export const Noisy = async () => (print(), setInterval(() => {}, 1000), {
      dispose: async () => console.log("disposed"),
      "tool.execute.before": async (_, { args }) => {
        calls++
        if (args.name === "Eve") throw new Error("Eve is not welcome")
      },
      tool: {
        greet: tool(async ({ name }) => (print(), "Hello, " + name), { name: { type: "string" } }),
        deploy: tool(async () => "call " + calls),
        hidden: tool(async () => "seen"),
        draw: tool(async () => ({ output: "", attachments: [{ type: "file", mime: "image/png", url: "data:image/png;base64,AAAA" }, { type: "file", mime: "image/png", url: "data:image/png,%89PNG" }] })),
        slow: tool((_, { abort }) => new Promise((resolve) => {
          abort.addEventListener("abort", () => resolve(console.log("aborted")))
          console.log("started")
        })),
      },
    })`,
}

const text = ({ content }) => content[0].text
const names = async (client) => (await client.listTools()).tools.map(({ name }) => name).sort()

describe.each([
  ["2025", "legacy"],
  ["2026", { pin: "2026-07-28" }],
])("over stdio, in the protocol of %s", (_, mode) => {
  async function connect({ answer, ...options } = {}) {
    const place = project(files)
    const capabilities = answer ? { elicitation: { form: {} } } : {}
    const client = new Client(
      { name: "test", version: "1" },
      { capabilities, versionNegotiation: { mode }, ...options },
    )
    const server = { command: process.execPath, args: [commandPath, "mcp"], cwd: place.directory, env: place.env }
    const transport = new StdioClientTransport({ ...server, stderr: "pipe" })
    const seen = { stderr: "", errors: [] }
    transport.stderr.on("data", (chunk) => (seen.stderr += chunk))
    client.onerror = (error) => seen.errors.push(error)
    if (answer) client.setRequestHandler("elicitation/create", ({ params }) => answer(params))
    onTestFinished(() => client.close())
    await client.connect(transport)
    return { place, client, seen, call: (name, args, more) => client.callTool({ name, arguments: args }, more) }
  }

  test("lists and calls tools and skills beside a plugin that prints and reads stdin", async () => {
    const { client, call, seen } = await connect()
    expect(await names(client)).toEqual(["deploy", "draw", "greet", "skill", "slow"])
    const skill = (await client.listTools()).tools.find(({ name }) => name === "skill")
    expect(skill.description).toContain("Cuts a release")
    expect(skill.description).not.toContain("private")

    const long = "é日".repeat(5000)
    expect(text(await call("greet", { name: long }))).toBe(`Hello, ${long}`)
    expect(text(await call("skill", { name: "release" }))).toContain("Tag it.")
    expect((await call("draw")).content.slice(1)).toEqual(
      ["AAAA", "iVBORw=="].map((data) => ({ type: "image", mimeType: "image/png", data })),
    )
    expect(await call("greet", { name: "Eve" })).toMatchObject({
      isError: true,
      content: [{ text: "Eve is not welcome" }],
    })
    for (const name of ["hidden", "absent"]) expect(await call(name)).toMatchObject({ isError: true })
    expect(await call("deploy")).toMatchObject({
      isError: true,
      content: [{ text: expect.stringContaining("elicitation") }],
    })

    const cancel = new AbortController()
    const slow = call("slow", {}, { signal: cancel.signal }).catch(() => "cancelled")
    await expect.poll(() => seen.stderr).toContain("started")
    cancel.abort()
    await expect.poll(() => seen.stderr).toContain("aborted")
    expect(await slow).toBe("cancelled")
    expect(seen.stderr).toContain("from the descriptorfrom a child")
    expect(seen.errors).toEqual([])
  })

  test("asks through elicitation, and runs the hooks once for each call", async () => {
    const answers = [
      { action: "decline" },
      { action: "accept", content: {} },
      { action: "accept", content: { always: true } },
    ]
    const asked = []
    const { call } = await connect({ answer: ({ message }) => answers[asked.push(message) - 1] })
    expect(await call("deploy")).toMatchObject({ isError: true })
    for (const count of [2, 3, 4]) expect(text(await call("deploy"))).toBe(`call ${count}`)
    expect(asked).toEqual(Array(3).fill('Allow "deploy" for "*"?'))
  })

  test("notifies the client of a changed list after a reload", async () => {
    let listed = []
    const onChanged = (_error, tools) => (listed = tools.map(({ name }) => name))
    const { place, client } = await connect({ listChanged: { tools: { onChanged, debounceMs: 0 } } })
    await names(client)
    place.write({ ".opencode/tools/fresh.js": 'export default { description: "New", args: {}, execute: () => "" }' })
    await expect.poll(() => listed).toContain("fresh")
  })
})

test("the command closes its host and exits when stdin ends", async () => {
  const { child, ended } = start(project(files), ["mcp"])
  child.stdin.end()
  expect(await ended).toMatchObject({ code: 0, stdout: "", stderr: expect.stringContaining("disposed") })
})

test("a missing SDK is reported with the command that installs it", async () => {
  const place = project()
  const here = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))
  cpSync(here("dist"), join(place.root, "dist"), { recursive: true, filter: (path) => !path.endsWith(".node") })
  cpSync(here("package.json"), join(place.root, "package.json"))
  mkdirSync(join(place.root, "node_modules"))
  symlinkSync(here("node_modules/commander"), join(place.root, "node_modules/commander"), "junction")
  const { code, stderr } = await start(place, ["mcp"], { path: join(place.root, "dist/cli.js") }).ended
  expect(stderr).toContain("npm install @modelcontextprotocol/server")
  expect(code).toBe(1)
})

test("in process, an agent's rules apply and onPermission answers if the client cannot", async () => {
  const { directory, env } = project({
    "opencode.json": { agent: { safe: { permission: { rm: "deny", ls: "ask" } } } },
  })
  const tool = { description: "", args: {}, execute: () => "done" }
  const options = { directory, env, tools: { rm: tool, ls: tool }, onPermission: () => "once" }
  await expect(createMcpHost({ ...options, agent: "saef" })).rejects.toMatchObject({ code: "agent-unknown" })

  const mcp = await createMcpHost({ ...options, agent: "safe" })
  onTestFinished(() => mcp.close())
  const [near, far] = InMemoryTransport.createLinkedPair()
  const client = new Client({ name: "test", version: "1" })
  await mcp.createServer().connect(far)
  await client.connect(near)
  expect(await names(client)).not.toContain("rm")
  expect(text(await client.callTool({ name: "ls" }))).toBe("done")
})

test("a client gets progress and annotations, and hooks that never fire are reported", async () => {
  const execute = async (_args, { metadata }) => {
    metadata({ title: "Half way" })
    await new Promise((done) => setTimeout(done, 20))
    return "ok"
  }
  const slow = { description: "Slow", args: {}, annotations: { idempotentHint: true }, execute }
  const { directory, env } = project()
  const plugins = [async () => ({ "chat.params": async () => {} })]
  const mcp = await createMcpHost({ directory, env, watch: false, tools: { slow }, plugins })
  onTestFinished(mcp.close)
  const [near, far] = InMemoryTransport.createLinkedPair()
  const client = new Client({ name: "test", version: "1" })
  await Promise.all([mcp.createServer().connect(far), client.connect(near)])
  const hints = (await client.listTools()).tools.map(({ annotations }) => annotations)
  expect(hints).toMatchObject([{ readOnlyHint: true }, { idempotentHint: true }])
  const steps = []
  await client.callTool({ name: "slow" }, { onprogress: (step) => steps.push(step) })
  expect(steps).toEqual([{ progress: 1, message: "Half way" }])
  expect(mcp.host.diagnostics).toMatchObject([{ code: "hook-unfired" }])
})

test("the HTTP handler notifies a client of the 2026 protocol when the tools change", async () => {
  const { directory, env } = project()
  const mcp = await createMcpHost({ directory, env, watch: false })
  onTestFinished(mcp.close)
  const handler = mcp.createHandler()
  let listed = []
  const onChanged = (_error, tools) => (listed = tools.map(({ name }) => name))
  const options = { versionNegotiation: { mode: "auto" }, listChanged: { tools: { debounceMs: 0, onChanged } } }
  const client = new Client({ name: "test", version: "1" }, options)
  const fetch = (url, init) => handler.fetch(new Request(url, init))
  await client.connect(new StreamableHTTPClientTransport(new URL("http://server.invalid/mcp"), { fetch }))
  onTestFinished(() => client.close())
  expect(client.getProtocolEra()).toBe("modern")
  mcp.host.addTools({ added: { description: "", args: {}, execute: () => "" } })
  await expect.poll(() => listed).toContain("added")
})

test("a client's always holds for that client alone", async () => {
  const { directory, env } = project({ "opencode.json": { permission: { deploy: "ask" } } })
  const deploy = { description: "", args: {}, execute: () => "done" }
  const mcp = await createMcpHost({ directory, env, watch: false, tools: { deploy } })
  onTestFinished(mcp.close)
  const handler = mcp.createHandler()

  function inMemory() {
    const [near, far] = InMemoryTransport.createLinkedPair()
    void mcp.createServer().connect(far)
    return near
  }
  function overHttp(token) {
    const authInfo = token && { token, clientId: "same-app", scopes: [] }
    const fetch = (url, init) => handler.fetch(new Request(url, init), { authInfo })
    return new StreamableHTTPClientTransport(new URL("http://server.invalid/mcp"), { fetch })
  }
  /** Calls twice and answers "always". Gives the checkboxes of each question. */
  async function questions(transport, mode = "auto") {
    const options = { capabilities: { elicitation: { form: {} } }, versionNegotiation: { mode } }
    const client = new Client({ name: "test", version: "1" }, options)
    const asked = []
    client.setRequestHandler("elicitation/create", ({ params }) => {
      asked.push(Object.keys(params.requestedSchema.properties))
      return { action: "accept", content: { always: true } }
    })
    await client.connect(transport)
    for (let count = 0; count < 2; count++) expect(text(await client.callTool({ name: "deploy" }))).toBe("done")
    await client.close()
    return asked
  }

  expect(await questions(inMemory(), "legacy")).toEqual([["always"]])
  expect(await questions(inMemory(), "legacy")).toEqual([["always"]])
  expect(await questions(overHttp("ada"))).toEqual([["always"]])
  expect(await questions(overHttp("ada"))).toEqual([])
  expect(await questions(overHttp("bob"))).toEqual([["always"]])
  expect(await questions(overHttp())).toEqual([[], []])
})
