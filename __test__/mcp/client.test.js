// Starting, calling and stopping the config's MCP servers.
import { resolve } from "node:path"
import { createMcpHandler } from "@modelcontextprotocol/server"
import { expect, test } from "vitest"
import { createServer } from "../fixtures/mcp/server.mjs"
import { onWindows, project } from "../support/project.js"
import { eventually, mcpToolIds, serve } from "./support.js"

const script = resolve("__test__/fixtures/mcp/server.mjs")
const local = (more) => ({ type: "local", command: [process.execPath, script, "stdio"], ...more })
const processInfo = async (host, name) => JSON.parse((await host.callTool(`${name}_where_am-i`, {})).output)
const expectExit = (pid) => eventually(() => expect(() => process.kill(pid, 0)).toThrow())

test("without the mcp option, servers get one warning and do not start", async () => {
  const mcp = { a: local(), b: local(), off: { enabled: false } }
  const host = await project({ "opencode.json": { mcp } }).open()
  expect(host.diagnostics).toMatchObject([{ code: "mcp-off", message: expect.stringMatching(/: a, b$/) }])
  expect(await mcpToolIds(host)).toEqual([])
})

test("a server that a config hook adds has its tools listed, guarded and kept current until close", async () => {
  const seen = []
  const logs = []
  const plugin = async () => ({
    config: async (config) => void (config.mcp = { "my.srv": local({ environment: { MARK: "x" } }) }),
    "tool.execute.before": async ({ tool }) => void seen.push(tool),
  })
  const place = project({ "opencode.json": { permission: { my_srv_exit: "deny" } } })
  const host = await place.open({ mcp: true, plugins: [plugin], onLog: (entry) => logs.push(entry) })
  expect(await mcpToolIds(host)).toHaveLength(6)
  const { pid, ...rest } = await processInfo(host, "my_srv")
  expect([rest, seen]).toEqual([{ cwd: place.directory, mark: "x" }, ["my_srv_where_am-i"]])
  expect(logs).toMatchObject([{ service: "mcp.my.srv", message: "ready" }])
  await expect(host.callTool("my_srv_exit", {})).rejects.toMatchObject({ code: "permission-denied" })
  await expect(host.callTool("my_srv_fail", {})).rejects.toThrow("it went wrong")
  expect((await host.callTool("my_srv_picture", {})).attachments).toMatchObject([{ url: "data:image/png;base64,AAAA" }])
  await expect(host.callTool("my_srv_hang", {}, { abort: AbortSignal.timeout(50) })).rejects.toThrow()
  await host.callTool("my_srv_grow", {})
  await eventually(async () => expect(await mcpToolIds(host)).toContain("my_srv_grown"))
  await host.close()
  await expectExit(pid)
})

test("a server that fails to start is reported, and the others work", async () => {
  const mcp = {
    absent: { type: "local", command: ["no-such-program"] },
    silent: { type: "local", command: [process.execPath, "-e", "process.stdin.resume()"], timeout: 300 },
    malformed: { type: "local", command: "a b" },
    working: local({ timeout: 2 ** 40 }),
  }
  const host = await project({ "opencode.json": { mcp } }).open({ mcp: true })
  const failed = () => host.diagnostics.map(({ message }) => /"(\w+)"/.exec(message)[1]).sort()
  expect(failed()).toEqual(["absent", "malformed", "silent"])
  expect(host.diagnostics[0]).toMatchObject({ code: "mcp-failed", line: expect.any(Number) })
  expect(host.mcp.status().map(({ status }) => status)).toEqual(["failed", "failed", "failed", "connected"])
  const { pid } = await processInfo(host, "working")
  await host.reload()
  expect((await processInfo(host, "working")).pid).toBe(pid)
  expect(failed()).toEqual(["absent", "malformed", "silent"])
})

test("a local server that exits fails its running call, keeps its tools and is restarted", async () => {
  const host = await project({ "opencode.json": { mcp: { s: local() } } }).open({ mcp: true })
  const { pid } = await processInfo(host, "s")
  await expect(host.callTool("s_exit", {})).rejects.toThrow('"s" went away before it replied')
  expect(host.diagnostics).toMatchObject([{ code: "mcp-failed", message: expect.stringContaining("output: ready") }])
  expect(await mcpToolIds(host)).toHaveLength(6)
  await eventually(() => expect(host.mcp.status()).toEqual([{ name: "s", status: "connected" }]))
  expect(host.diagnostics).toEqual([])
  expect((await processInfo(host, "s")).pid).not.toBe(pid)
})

test("listing resources restarts a server that has exited", async () => {
  const host = await project({ "opencode.json": { mcp: { s: local() } } }).open({ mcp: true })
  await expect(host.callTool("s_exit", {})).rejects.toThrow("went away")
  const resources = await host.mcp.resources()
  expect(resources).toMatchObject([{ name: `Process ${(await processInfo(host, "s")).pid}` }])
})

/** A launcher whose server ignores both the end of its input and SIGTERM. */
const stubborn = { type: "local", command: ["sh", "-c", '"$@"; true', "sh", process.execPath, script, "stubborn"] }

test.skipIf(onWindows)("close ends a server that a launcher started, even if it ignores SIGTERM", async () => {
  const host = await project({ "opencode.json": { mcp: { s: stubborn } } }).open({ mcp: true })
  const { pid } = await processInfo(host, "s")
  await host.close()
  await expectExit(pid)
})

test.skipIf(onWindows)("a server ends when the agent is killed", async () => {
  const { stdout } = await project({ "opencode.json": { mcp: { s: stubborn } } }).run(`
    const host = await api.createHost({ mcp: true, offline: true, watch: false })
    const { output } = await host.callTool("s_where_am-i", {})
    process.stdout.write(output, () => process.kill(process.pid, "SIGKILL"))`)
  await expectExit(JSON.parse(stdout).pid)
})

test("a remote server gets its headers, and a project that is not fully trusted starts no server", async () => {
  const tokens = new Set()
  const handler = createMcpHandler(createServer)
  const { url } = await serve((request) => {
    tokens.add(request.headers.get("authorization"))
    return handler.fetch(request)
  })
  const place = project({ "opencode.json": { mcp: { far: { type: "remote", url, headers: { authorization: "t" } } } } })
  expect(await mcpToolIds(await place.open({ mcp: true, trust: () => "data" }))).toEqual([])
  expect(tokens.size).toBe(0)
  expect((await processInfo(await place.open({ mcp: true }), "far")).pid).toBe(process.pid)
  expect([...tokens]).toEqual(["t"])
})

test("a local server of the 2026 protocol works with and without the protocol setting", async () => {
  const command = [process.execPath, script, "modern"]
  const mcp = { unset: local({ command }), auto: local({ command, protocol: "auto" }) }
  const host = await project({ "opencode.json": { mcp } }).open({ mcp: true })
  expect(host.diagnostics).toEqual([])
  for (const name of Object.keys(mcp)) {
    await host.callTool(`${name}_grow`, {})
    await eventually(async () => expect(await mcpToolIds(host)).toContain(`${name}_grown`))
  }
})

test("a project's entry under mcp.servers replaces the global one, unless the project is not trusted", async () => {
  const global = { type: "remote", url: "http://global.invalid", headers: { key: "secret" }, enabled: false }
  const own = { type: "remote", url: "http://project.invalid" }
  const place = project({
    "~/.config/opencode/opencode.json": { mcp: { shared: global } },
    "opencode.json": { mcp: { servers: { shared: own } } },
  })
  expect((await place.open({ mcp: false })).config.mcp).toEqual({ shared: own })
  expect((await place.open({ mcp: false, trust: () => "data" })).config.mcp).toEqual({ shared: global })
})

test("servers under another agent's key get a warning", async () => {
  const host = await project({ "opencode.json": { mcpServers: { db: { command: "node" } } } }).open({ mcp: true })
  expect(host.diagnostics).toMatchObject([{ code: "config-key", message: expect.stringContaining("mcpServers") }])
})

test.each([{ enable: false }, { Enabled: false }, { enabled: "false" }, { disabled: true }])(
  "a server with %j stays off, with a warning",
  async (miswritten) => {
    const host = await project({ "opencode.json": { mcp: { db: local(miswritten) } } }).open({ mcp: true })
    expect(host.diagnostics).toMatchObject([{ code: "config-key", help: 'Write "enabled": false.' }])
    expect(await mcpToolIds(host)).toEqual([])
  },
)

test("a server's `env` gets a warning, and a `disabled` that is false gets none", async () => {
  const mcp = { db: local({ env: { MODE: "read" }, disabled: false }) }
  const host = await project({ "opencode.json": { mcp } }).open({ mcp: false })
  expect(host.diagnostics).toMatchObject([{ code: "config-key", help: "Rename it to `environment`." }])
})
