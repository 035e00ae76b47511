// Tests behaviour that is specific to Windows. scripts/foreign/windows.sh runs it under Wine.
import { execSync } from "node:child_process"
import { existsSync, realpathSync, renameSync } from "node:fs"
import { discover } from "opencode-plugin-host"
import { describe, expect, test } from "vitest"
import { connect } from "../support/client.js"
import { project } from "../support/project.js"
import { record } from "../support/watching.js"

describe.runIf(process.platform === "win32")("on Windows", () => {
  test("variable names are case-insensitive", async () => {
    const place = project({ "opencode.json": { username: "{env:some_name}" } }, { env: { Some_Name: "found" } })
    expect((await discover(place)).config.username).toBe("found")
  })

  test("a rename that changes only the case is a removal and an addition", async () => {
    const place = project({ "a.txt": "" })
    const { lines } = record(await place.open({ watch: true }))
    place.write({ ready: "" })
    await expect.poll(() => lines).toContain("add ready")
    // In two steps, since Wine ignores such a rename.
    renameSync(place.path("a.txt"), place.path("../between"))
    renameSync(place.path("../between"), place.path("A.txt"))
    await expect.poll(() => lines.filter((line) => line.endsWith(".txt")).sort()).toEqual(["add A.txt", "unlink a.txt"])
  })

  test("outside a repository the worktree is /, as in OpenCode", async () => {
    expect((await project({}, { git: false }).open()).worktree).toBe("/")
  })

  test("a project on a share keeps the path that people write, and loads its plugins", async ({ skip }) => {
    const place = project({ ".opencode/plugins/a.ts": "export default async (): Promise<object> => ({})" })
    const directory = `\\\\localhost\\${place.directory.replace(":", "$")}`
    skip(!existsSync(directory) || realpathSync.native(directory) !== directory, "the drive is not shared")
    const host = await place.open({ directory })
    expect([host.directory, host.plugins[0].status, host.diagnostics]).toEqual([directory, "loaded", []])
  })

  test("a listed package is installed, and loads", async () => {
    const place = project({
      "source/package.json": { name: "packed", version: "1.0.0", type: "module", main: "index.js" },
      "source/index.js": "export default async () => ({})",
    })
    place.write({ "opencode.json": { plugin: [`packed@file:${place.path("source/packed-1.0.0.tgz")}`] } })
    execSync("npm pack", { cwd: place.path("source"), stdio: "ignore" })
    const host = await place.open({ offline: false })
    expect([host.diagnostics, host.plugins[0].status, host.plugins[0].version]).toEqual([[], "loaded", "1.0.0"])
  })

  test("$ passes a value on as one word", async () => {
    const { $ } = (await connect()).context
    expect(await $`echo ${`it's "a" C:\\b $HOME`}`.text()).toBe(`it's "a" C:\\b $HOME\n`)
  })

  test.skipIf(process.versions.bun)("$ on Node says what to install where there is no Git", async () => {
    const { run, env } = project()
    const script = `const plugin = ({ $ }) => $\`echo\`.then(null, ({ message }) => (console.log(message), {}))
      await api.createHost({ plugins: [plugin], offline: true, watch: false })`
    const { stdout } = await run(script, { env: { ...env, PATH: "", OPENCODE_GIT_BASH_PATH: "" } })
    expect(stdout).toContain("Install Git for Windows")
  })
})
