// Under Node the installer is npm, and under Bun it is Bun.
import { existsSync, mkdirSync, readdirSync, readFileSync, renameSync, rmSync, symlinkSync } from "node:fs"
import { delimiter, dirname, join } from "node:path"
import { install } from "opencode-plugin-host"
import { afterAll, beforeAll, beforeEach, expect, onTestFinished, test } from "vitest"
import { npm12 } from "../../runtimes/index.mjs"
import { command } from "../support/command.js"
import { project } from "../support/project.js"
import { startRegistry } from "../support/registry.js"

const PACKAGES = "~/.cache/opencode/packages"
const plugin = (word) => ({
  "index.js": `export default async () => ({ "shell.env": (_, output) => void output.push("${word}") })`,
})
const manifest = (name, version = "1.0.0", more) => ({ name, version, type: "module", main: "index.js", ...more })
const said = (host) => host.trigger("shell.env", {}, [])
const START = `const host = await api.createHost({ watch: false }); console.log(JSON.stringify([await host.trigger("shell.env", {}, []), host.diagnostics]))`

let registry
beforeAll(async () => {
  registry = await startRegistry()
  const scripts = { postinstall: "touch $HOME/script-ran" }
  await registry.publish(manifest("demo", "1.0.0", { scripts }), plugin("demo"))
  await registry.publish(manifest("@team/guard"), plugin("guard"))
  await registry.publish(manifest("word"), { "index.js": `export default "word"` })
})
afterAll(() => registry.stop())
beforeEach(() => void Object.assign(registry, { requests: [], fault: undefined }))

const listing = (specs, files, options) =>
  project(
    { "~/.npmrc": `registry=${registry.url}\nfetch-retries=0\n`, "opencode.json": { plugin: specs }, ...files },
    options,
  )

test("a package installs at start, with progress and without scripts; a warm start needs no registry or installer", async () => {
  const place = listing(["demo"], { ".opencode/plugins/a.js": `import "never-published"` })
  const logs = []
  const host = await place.open({ offline: false, onLog: ({ message }) => logs.push(message) })
  expect([await said(host), host.plugins[0].version, logs[0]]).toEqual([["demo"], "1.0.0", "installing demo@latest"])
  expect([readdirSync(place.path(PACKAGES)), existsSync(place.path("~/script-ran"))]).toEqual([["demo@latest"], false])
  registry.requests = []
  const { stdout } = await place.run(START, { env: { ...place.env, PATH: "/nowhere" } })
  expect(JSON.parse(stdout)).toMatchObject([["demo"], [{ code: "plugin-failed" }]])
  expect(registry.requests).toEqual([])
})

test("offline, a missing package is an immediate error and no request", async () => {
  const host = await listing(["demo"], { ".opencode/package.json": { dependencies: { word: "1" } } }).open()
  expect(host.plugins).toMatchObject([{ status: "failed" }])
  expect(host.diagnostics).toMatchObject([
    { code: "not-installed" },
    { code: "not-installed", stage: "install", line: 3 },
  ])
  expect(registry.requests).toEqual([])
})

test("eight processes share one install of a scoped package, from the registry and token in the project's .npmrc", async () => {
  const npmrc = `@team:registry=${registry.url}\n${registry.url.slice("http:".length)}:_authToken=\${TOKEN}\n`
  const place = project(
    { "opencode.json": { plugin: ["@team/guard@^1"] }, ".npmrc": npmrc },
    { env: { TOKEN: registry.token } },
  )
  const runs = await Promise.all(Array.from({ length: 8 }, () => place.run(START)))
  expect(runs.map(({ stdout }) => stdout)).toEqual(Array(8).fill('[["guard"],[]]\n'))
  expect(registry.requests.filter((url) => url.endsWith(".tgz"))).toHaveLength(1)
  expect(existsSync(place.path(`${PACKAGES}/@team/guard@^1/.npmrc`))).toBe(false)
})

test("a config directory's dependencies are there before the first import, and nothing else is written or lost", async () => {
  const place = listing([], {
    ".opencode/package.json": { dependencies: { word: "^1.0.0", local: "file:../local" } },
    ".opencode/node_modules/by-hand/index.js": "",
    "local/package.json": manifest("local"),
    "local/index.js": `export default "local"`,
    ".opencode/plugins/a.js": `import word from "word"; import local from "local"; export default () => ({ "shell.env": (_, output) => output.push(word, local) })`,
  })
  const before = place.read(".opencode/package.json")
  expect(await said(await place.open({ offline: false }))).toEqual(["word", "local"])
  expect([readdirSync(place.path(".opencode")).sort(), place.read(".opencode/package.json")]).toEqual([
    ["node_modules", "package.json", "plugins"],
    before,
  ])
  expect(existsSync(place.path(".opencode/node_modules/by-hand"))).toBe(true)
  expect((await install(place)).packages).toMatchObject([{ status: "cached" }])
})

test("an install takes nothing from behind a link, and leaves pnpm's links whole", async () => {
  const place = listing([], {
    ".opencode/package.json": { dependencies: { word: "^1.0.0" } },
    "shared/@scope/kept/index.js": "shared",
    "shared/.pnpm/linked/index.js": "pnpm",
  })
  const modules = place.path(".opencode/node_modules")
  symlinkSync(place.path("shared"), modules)
  expect((await install(place)).diagnostics).toMatchObject([{ message: expect.stringContaining("it is a link") }])
  expect(readdirSync(place.path("shared")).sort()).toEqual([".pnpm", "@scope"])

  rmSync(modules)
  place.write({ ".opencode/node_modules/.pnpm/linked/index.js": "pnpm" })
  symlinkSync(".pnpm/linked", `${modules}/linked`)
  symlinkSync(place.path("shared/@scope"), `${modules}/@scope`)
  expect((await install(place)).packages).toMatchObject([{ status: "installed" }])
  const kept = [".opencode/node_modules/linked", ".opencode/node_modules/@scope/kept", "shared/@scope/kept"]
  expect(kept.map((folder) => place.read(`${folder}/index.js`))).toEqual(["pnpm", "shared", "shared"])
})

test.each([
  ["the installer at hand", []],
  ["npm 12", npm12],
])("with %s, git addresses, tarballs and aliases install into folders that any system can name", async (_, path) => {
  const repository = project({
    "package.json": manifest("from-git", "1.0.0", { scripts: { prepare: "touch $HOME/script-ran" } }),
    ...plugin("git"),
  })
  repository.git("add", ".")
  repository.git("commit", "--message=first")
  const tarball = registry.pack(manifest("from-tarball"), plugin("tarball"))
  const place = listing([
    `git+file://${repository.directory}#main`,
    tarball,
    `${registry.url}demo/-/demo-1.0.0.tgz`,
    "other@npm:demo@1",
  ])
  place.env.PATH = [...path, place.env.PATH].join(delimiter)
  const host = await place.open({ offline: false })
  expect([host.diagnostics, await said(host)]).toEqual([[], ["git", "tarball", "demo", "demo"]])
  expect([readdirSync(place.path(PACKAGES)).join(""), existsSync(place.path("~/script-ran"))]).toEqual([
    expect.stringMatching(/^[\w-]+$/),
    false,
  ])
  expect(await said(await place.open())).toHaveLength(4)
})

test.skipIf(process.versions.bun)("what the user's npm settings refuse stays refused", async () => {
  const place = listing([`${registry.url.replace("127.0.0.1", "localhost")}demo/-/demo-1.0.0.tgz`])
  place.env.PATH = [...npm12, place.env.PATH].join(delimiter)
  const { diagnostics } = await install({ ...place, env: { ...place.env, npm_config_allow_remote: "none" } })
  expect(diagnostics).toMatchObject([{ message: expect.stringContaining("EALLOWREMOTE") }])
  expect((await install(place)).packages).toMatchObject([{ status: "installed" }])
})

test.each([
  [{ NODE_ENV: "production" }],
  [{ npm_config_omit: "dev", npm_config_workspace: "agent", npm_config_global: "true", npm_config_dry_run: "true" }],
])("what the agent was started with changes no install: %o", async (env) => {
  const files = {
    "package.json": { workspaces: [".opencode/**"] },
    ".opencode/package.json": { devDependencies: { word: "1" } },
  }
  const place = listing(["demo"], files, { env })
  expect((await install(place)).diagnostics).toEqual([])
  expect(place.read(".opencode/node_modules/word/index.js")).toContain("word")
  expect(existsSync(place.path("node_modules"))).toBe(false)
})

test("the registry may be set in npm's global file", async () => {
  const place = project({ "opencode.json": { plugin: ["demo"] }, "~/global/etc/npmrc": `registry=${registry.url}` })
  place.write({ "~/.npmrc": `prefix=${place.path("~/global")}\nfetch-retries=0` })
  expect(await said(await place.open({ offline: false }))).toEqual(["demo"])
})

test("two projects that list one name from two registries each run their own", async () => {
  const other = await startRegistry()
  onTestFinished(() => other.stop())
  await other.publish(manifest("demo"), plugin("the other"))
  const usual = listing(["demo"])
  const [first, second] = [registry, other].map(({ url }) =>
    project({ "opencode.json": { plugin: ["demo"] }, ".npmrc": `registry=${url}` }, { env: usual.env }),
  )
  for (const offline of [false, true]) {
    const words = []
    for (const place of [second, usual, first]) words.push(...(await said(await place.open({ offline }))))
    expect(words).toEqual(["the other", "demo", "demo"])
  }
})

test.each([
  ["@opencode-ai/plugin", "0.0.0-gone", "warning"],
  ["gone", "file:../gone", "error"],
])(
  "a dependency that cannot be installed is named, and the others still install: %s",
  async (name, asked, severity) => {
    const place = listing([], { ".opencode/package.json": { dependencies: { demo: "1", [name]: asked, word: "1" } } })
    const problem = { severity, code: "install-failed", message: expect.stringContaining(`(needed: ${name})`) }
    for (const start of ["first", "second"]) {
      expect((await install(place)).diagnostics, start).toMatchObject([problem])
      expect(readdirSync(place.path(".opencode/node_modules"))).toEqual(expect.arrayContaining(["demo", "word"]))
    }
  },
)

test("`effect` is installed for the first plugin that imports it undeclared, in the SDK's own release", async () => {
  const sdk = JSON.parse(readFileSync(new URL("../../node_modules/@opencode-ai/plugin/package.json", import.meta.url)))
  await registry.publish(manifest("effect", sdk.dependencies.effect), { "index.js": `export const word = "effect"` })
  const place = listing([], { ".opencode/plugins/a.js": plugin("plain")["index.js"] })
  await place.open({ offline: false })
  expect(registry.requests.filter((url) => url.endsWith(".tgz"))).toEqual([])

  place.write({
    ".opencode/plugins/b.js": `import { word } from "effect"; export default () => ({ "shell.env": (_, output) => output.push(word) })`,
  })
  for (const offline of [false, true]) expect(await said(await place.open({ offline }))).toEqual(["plain", "effect"])
})

test("a moving tag stays until an update is asked for, and a failed update loses nothing", async () => {
  await registry.publish(manifest("moving"), plugin("old"))
  const place = listing(["moving@latest", "demo@1.0.0"])
  await install(place)
  await registry.publish(manifest("moving", "1.1.0"), plugin("new"))
  const host = await place.open({ offline: false })
  expect(host.plugins[0].version).toBe("1.0.0")

  registry.fault = (request, response) => request.url.endsWith(".tgz") && response.writeHead(404).end()
  expect(await install({ ...place, update: true })).toMatchObject({
    packages: [{ status: "failed", version: "1.0.0" }, { status: "cached" }],
    diagnostics: [{ code: "install-failed" }],
  })
  registry.fault = undefined
  expect((await install({ ...place, update: true })).packages[0]).toMatchObject({
    status: "updated",
    previous: "1.0.0",
    version: "1.1.0",
  })
  await host.reload()
  expect([host.plugins[0].version, await said(host)]).toEqual(["1.1.0", ["new", "demo"]])
})

test.each([
  ["drops each connection", (request) => request.socket.destroy()],
  ["fails", (_, response) => response.writeHead(503).end()],
])("an update fails while the registry %s, whatever the installer has cached", async (_, fault) => {
  const place = listing(["demo"])
  await install(place)
  expect((await command(place, "install", "--update")).code).toBe(0)
  registry.fault = fault
  const { code, stdout, stderr } = await command(place, "install", "--update")
  expect([code, stdout]).toEqual([1, expect.stringContaining("so the installed version stays")])
  expect(stderr).not.toContain("up to date")
})

test.each([
  ["stalls", () => true],
  ["fails", (_, response) => response.writeHead(500).end()],
  [
    "cuts a download short",
    (request, response) =>
      request.url.endsWith(".tgz") &&
      response.writeHead(200, { "content-length": 999 }).write("\x1f", () => response.destroy()) !== undefined,
  ],
])("after a registry that %s, the next start works", async (_, fault) => {
  const place = listing(["demo"])
  registry.fault = fault
  const host = await place.open({ offline: false, timeouts: { install: 2500 } })
  expect(host.diagnostics).toMatchObject([{ code: "install-failed", plugin: "demo" }])
  registry.fault = undefined
  expect(await said(await place.open({ offline: false }))).toEqual(["demo"])
})

test.each([
  ["the manifest", (url) => url === "/demo"],
  ["the download", (url) => url.endsWith(".tgz")],
])("after a process killed during %s, the next start works", async (_, isStage) => {
  const place = listing(["demo"])
  const killer = new AbortController()
  registry.fault = (request, response) => {
    if (!isStage(request.url)) return false
    killer.abort()
    return response.writeHead(404).end()
  }
  expect((await place.run(START, { signal: killer.signal })).stdout).toBe("")
  registry.fault = undefined
  expect(await said(await place.open({ offline: false }))).toEqual(["demo"])
})

test("an update that was killed between its two renames is undone, even offline", async () => {
  const place = listing(["demo"])
  let workshop
  const staging = place.path("~/.cache/opencode/plugin-host/staging")
  registry.fault = () => void (workshop = join(staging, readdirSync(staging)[0], "previous"))
  await install(place)
  mkdirSync(dirname(workshop))
  renameSync(place.path(`${PACKAGES}/demo@latest`), workshop)
  expect(await said(await place.open())).toEqual(["demo"])
})

test("an unwritable cache is reported, and a secret in a spec is not", async () => {
  const spec = `${registry.url}{env:TOKEN}/gone.tgz`
  const secret = await listing([spec], {}, { env: { TOKEN: "s3cret-token" } }).open({ offline: false })
  expect(secret.plugins).toMatchObject([{ spec, status: "failed" }])
  expect(JSON.stringify([secret.plugins, secret.diagnostics])).not.toContain("s3cret")
  const blocked = await listing(["demo"], { "~/.cache": "a file" }).open({ offline: false })
  expect(blocked.diagnostics).toMatchObject([{ code: "install-failed", help: expect.stringContaining("writable") }])
})
