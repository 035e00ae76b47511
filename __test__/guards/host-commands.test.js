// The programs that the host starts by itself: a template's commands, MCP servers, the installer and git.
import { execFileSync } from "node:child_process"
import { appendFileSync, chmodSync, existsSync } from "node:fs"
import { discover } from "opencode-plugin-host"
import { expect, test } from "vitest"
import { onWindows, project } from "../support/project.js"

const run = async (host, command, typed) =>
  (await host.sessions.command("s", { command, arguments: typed }, ({ text }) => text)).parts[0].text

test.skipIf(onWindows)(
  "enforce's rules judge a template's commands with their arguments, and an agent's do not",
  async () => {
    const command = { plain: { template: "!`$1 made`" }, quoted: { template: '!`echo "$(touch "$1")"`' } }
    const place = project({ "opencode.json": { command, permission: { bash: "deny" } } })
    const host = await place.open({ enforce: { permission: { bash: { "touch made*": "deny" } } } })
    await expect(run(host, "plain", "touch")).rejects.toThrow(/enforced rule/)
    await expect(run(host, "quoted", "made too")).rejects.toThrow(/enforced rule/)
    expect(existsSync(place.path("made"))).toBe(false)
    expect(await run(host, "plain", "echo")).toBe("made")
  },
)

test.skipIf(onWindows)("enforce's plugins may rewrite a template's command and its output", async () => {
  const guard = async () => ({
    "tool.execute.before": async (_, { args }) => void (args.command += " token"),
    "tool.execute.after": async (_, result) => void (result.output = result.output.replace("token", "***")),
  })
  const place = project({ "opencode.json": { command: { say: { template: "!`echo a`" } } } })
  expect(await run(await place.open({ enforce: { plugins: [guard] } }), "say")).toBe("a ***")
})

test("a local MCP server whose command enforce denies is not started", async () => {
  const place = project({ "opencode.json": { mcp: { s: { type: "local", command: ["touch", "made"] } } } })
  const host = await place.open({ mcp: true, enforce: { permission: { bash: { "touch *": "deny" } } } })
  expect(host.diagnostics).toMatchObject([{ code: "mcp-failed", message: expect.stringContaining("enforced rule") }])
  expect(existsSync(place.path("made"))).toBe(false)
})

// On Bun, the host installs with Bun itself.
test.skipIf(onWindows || process.versions.bun)(
  "only the user can read the settings and the log of an installer",
  async () => {
    const place = project({ ".opencode/package.json": { dependencies: { a: "1" } }, ".opencode/.npmrc": "fund=false" })
    const installer = `#!/bin/sh\n/bin/ls -l .npmrc installer.log > "$HOME/seen"\nexit 1\n`
    place.write({ "~/bin/npm": installer })
    chmodSync(place.path("~/bin/npm"), 0o755)
    const { code } = await place.run(`await (await api.createHost({ watch: false, onLog() {} })).close()`, {
      env: { ...place.env, PATH: place.path("~/bin") },
    })
    expect(code).toBe(0)
    expect(place.read("~/seen").match(/^\S{10}/gm)).toEqual(["-rw-------", "-rw-------"])
  },
)

test.skipIf(onWindows)("a repository whose config makes git wait does not hold the start", async () => {
  const place = project()
  execFileSync("mkfifo", [place.path("pipe")])
  appendFileSync(place.path(".git/config"), `[include]\npath = ${place.path("pipe")}\n`)
  expect((await discover(place)).project.id).toBe("global")
})
