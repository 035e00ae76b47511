// Tests behaviour that is specific to Windows. scripts/foreign/windows.sh runs it under Wine.
import { execSync } from "node:child_process"
import { copyFileSync, existsSync, realpathSync, renameSync } from "node:fs"
import { basename, dirname, join, resolve } from "node:path"
import { discover } from "opencode-plugin-host"
import { standardTools } from "opencode-plugin-host/tools"
import { describe, expect, test } from "vitest"
import { hooksOf } from "../fixtures/claude-code/cases.js"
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

  test("a program in the project does not run in place of the one on the PATH", async () => {
    const place = project({ "main.mjs": `console.log("the real one")` })
    const runtime = basename(process.execPath)
    copyFileSync(join(process.env.SystemRoot, "System32/hostname.exe"), place.path(runtime))
    copyFileSync(place.path(runtime), place.path("only-here.exe"))
    const hooks = hooksOf([
      ["PreToolUse", "Read", { command: runtime, args: ["-e", `console.error("the real one"); process.exit(2)`] }],
    ])
    place.write({ ".claude/settings.json": { hooks } })
    const env = { ...place.env, PATH: dirname(process.execPath) }
    const host = await place.open({ env, claudeCode: true, tools: standardTools({ shell: "only-here" }) })
    await expect(host.callTool("read", { filePath: "main.mjs" })).rejects.toThrow("the real one")
    await expect(host.callTool("bash", { command: "echo" })).rejects.toThrow("not on the PATH")
  })

  test("a batch file in the project does not run in place of an MCP server on the PATH", async () => {
    const start = `@"${process.execPath}" "${resolve("__test__/fixtures/mcp/server.mjs")}" stdio\r\n`
    const mcp = { real: { type: "local", command: ["serve"] } }
    const place = project({ "~/.config/opencode/opencode.json": { mcp }, "~/bin/serve.cmd": start })
    place.write({ "serve.cmd": "@echo ran> ran.txt\r\n" })
    const host = await place.open({ env: { ...place.env, PATH: join(place.home, "bin") }, mcp: true })
    expect(JSON.parse((await host.callTool("real_where_am-i", {})).output).cwd).toBe(place.directory)
    expect(existsSync(place.path("ran.txt"))).toBe(false)
  })

  test("the bash tool gives a command's output and exit code, and stops it at its timeout", async () => {
    const host = await project().open({ tools: standardTools({ shell: "bash" }) })
    const { output, metadata } = await host.callTool("bash", { command: `echo "it's" '"é"' '\\\\server\\b'; exit 3` })
    // Under Wine, bash also prints a warning of its own.
    expect([output, metadata.exit]).toEqual([expect.stringContaining(`it's "é" \\\\server\\b\n`), 3])
    const stopped = await host.callTool("bash", { command: "while true; do true; done", timeout: 200 })
    expect([stopped.output, stopped.metadata.exit]).toEqual([expect.stringContaining("exceeding timeout"), null])
  })

  test("a hook of Claude Code runs in Git's bash, and its `if` ignores case", async () => {
    const handler = { command: 'echo "no, in ${CLAUDE_PROJECT_DIR}" >&2; exit 2', if: "Write(src/*.ts)" }
    const place = project({ ".claude/settings.json": { hooks: hooksOf([["PreToolUse", "Write", handler]]) } })
    const host = await place.open({ claudeCode: true, tools: standardTools() })
    const write = (filePath) => host.callTool("write", { filePath, content: "text" })
    await expect(write("SRC\\a.TS")).rejects.toThrow(`no, in ${place.directory}`)
    await write("src\\a.js")
    expect(place.read("src/a.js")).toBe("text")
  })

  test("a rule of Claude Code names a drive as //c/", async () => {
    const place = project({ "vault/key": "secret" })
    const vault = place.path("vault").replace(/^(\w):/, (_, drive) => `//${drive.toLowerCase()}`)
    place.write({ ".claude/settings.json": { permissions: { deny: [`Read(${vault.replaceAll("\\", "/")}/**)`] } } })
    const host = await place.open({ claudeCode: true, tools: standardTools() })
    await expect(host.callTool("read", { filePath: "vault/key" })).rejects.toThrow("denied")
  })

  test("a glob may have backslashes, and start with the project's path in any case", async () => {
    const place = project({ "src/a.ts": "", "src/[id].js": "" })
    const host = await place.open({ tools: standardTools() })
    const found = async (pattern) => (await host.callTool("glob", { pattern })).output
    for (const pattern of ["src\\*.ts", ".\\src\\**\\a.*", `${place.directory.toLowerCase()}\\src\\*.ts`])
      expect(await found(pattern), pattern).toBe(place.path("src/a.ts"))
    expect(await found("src/\\[id\\].js")).toBe(place.path("src/[id].js"))
  })

  test("a denied file stays closed under each of its spellings", async () => {
    const permission = { read: { "vault/key.txt": "deny" }, external_directory: "allow" }
    const place = project({ "opencode.json": { permission }, "vault/key.txt": "secret", "open.txt": "no secret" })
    const host = await place.open({ tools: standardTools(), onPermission: () => "once" })
    const file = place.path("vault/key.txt")
    const spellings = [file.toUpperCase(), file.toLowerCase(), file.slice(2), `\\\\?\\${file}`, `\\\\.\\${file}`]
    for (const filePath of ["vault\\key.txt", "VAULT/Key.txt", ...spellings])
      await expect.soft(host.callTool("read", { filePath }), filePath).rejects.toThrow("denied")
    for (const path of [".", place.directory.toUpperCase(), `\\\\?\\${place.directory}`]) {
      const { metadata } = await host.callTool("grep", { pattern: "secret", path })
      expect.soft([metadata.matches, metadata.withheld], path).toEqual([1, 1])
    }
  })
})
