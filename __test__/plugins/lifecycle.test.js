// Opening, reloading and closing, and a session's work, when they overlap or something misbehaves.
import { cpSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath, pathToFileURL } from "node:url"
import { describe, expect, test } from "vitest"
import { scriptedAgent } from "../support/agent.js"
import { connect } from "../support/client.js"
import { project } from "../support/project.js"

const root = fileURLToPath(new URL("../..", import.meta.url))
const codes = (host) => host.diagnostics.map(({ code }) => code)
const never = () => new Promise(() => {})

function gate() {
  const made = {}
  return Object.assign(made, { passed: new Promise((resolve) => (made.open = resolve)) })
}

/** A plugin whose factory has this body, in which `say` writes to the log. */
const saying = (body) => `export default async ({ client }) => {
  const say = (message) => client.app.log({ service: "said", level: "info", message })
  ${body}
}`
const hearing = (log) => ({ onLog: ({ service, message }) => service === "said" && log.push(message) })

describe("opening, reloading and closing", () => {
  const FILE = ".opencode/plugins/p.js"

  test("a close during a slow reload settles both, and disposes of each instance once", async () => {
    const log = []
    const place = project({ [FILE]: saying(`return { dispose: () => say("old") }`) })
    const host = await place.open(hearing(log))
    place.write({
      [FILE]: saying(`say("entered")
        const { existsSync } = await import("node:fs")
        while (!existsSync(${JSON.stringify(place.path("go"))})) await new Promise((done) => setTimeout(done, 50))
        return { dispose: () => say("new") }`),
    })
    const reloading = host.reload()
    await expect.poll(() => log).toEqual(["entered"])
    const closing = host.close()
    place.write({ go: "" })
    await Promise.all([reloading, closing])
    expect(log.toSorted()).toEqual(["entered", "new", "old"])
    expect(codes(host)).toEqual([])
  })

  test("an instance whose event handler never settles is disposed after the close timeout", async () => {
    const log = []
    const place = project({
      [FILE]: saying(`return { event: () => new Promise(() => {}), dispose: () => say("old") }`),
    })
    const host = await place.open({ timeouts: { close: 200 }, ...hearing(log) })
    host.emit({ type: "tick", properties: {} })
    place.write({ [FILE]: "export default () => ({})" })
    await host.reload()
    await expect.poll(() => log).toEqual(["old"])
  })

  test("a factory sees the config of the reload that runs it", async () => {
    const models = []
    const asking = saying(`return say((await client.config.get()).data.model), {}`)
    const place = project({ [FILE]: asking, "opencode.json": { model: "a/old" } })
    const host = await place.open(hearing(models))
    place.write({ [FILE]: `${asking}\n// edited`, "opencode.json": { model: "a/new" } })
    await host.reload()
    expect(models).toEqual(["a/old", "a/new"])
  })

  test("a factory that returns after its deadline is disposed then", async () => {
    const log = []
    const late = gate()
    const plugin = () => late.passed.then(() => ({ dispose: () => log.push("disposed") }))
    const host = await project().open({ plugins: [plugin], timeouts: { load: 100 } })
    expect(host.plugins[0].status).toBe("failed")
    late.open()
    await expect.poll(() => log).toEqual(["disposed"])
    await host.close()
    expect(log).toEqual(["disposed"])
  })

  test.for([
    "{ line: 1, column: 1, file: 7 }",
    "{ file: 'x', line: -1, column: {} }",
    "{ file: '\\ud800', line: 1 }",
    "7",
  ])("an error with the position %s fails only its plugin", async (position) => {
    const host = await project({
      ".opencode/plugins/a.js": `throw Object.assign(new Error("odd"), { position: ${position} })`,
      ".opencode/plugins/b.js": "export default () => ({})",
    }).open()
    expect(host.plugins.map(({ status }) => status)).toEqual(["failed", "loaded"])
    expect(host.diagnostics[0].message).toContain("odd")
  })

  test("once the watchdog's thread has panicked, calls that need a deadline are refused", async () => {
    const binary = readdirSync(join(root, "dist")).find((name) => name.endsWith(".node"))
    // The core's own tests show that a panic raises this alarm.
    const { stdout, stderr } = await project().run(`
      import { createRequire } from "node:module"
      const addon = createRequire(import.meta.url)(${JSON.stringify(join(root, "dist", binary))})
      const { Watchdog } = addon
      let raise
      addon.Watchdog = function (limits, onAlarm) { return new Watchdog(limits, (raise = onAlarm)) }
      const host = await api.createHost({ plugins: [() => ({ "shell.env": () => new Promise(() => {}) })], timeouts: { hook: 60000 } })
      const call = () => host.trigger("shell.env", {}, {}).catch((error) => error.code)
      const inFlight = call()
      raise({ kind: "failed", diagnostic: { severity: "error", code: "panic", message: "a panic" } })
      console.log(await inFlight, await call(), host.diagnostics.map(({ code }) => code).join())
      await host.close()`)
    expect([stdout, stderr]).toEqual(["panic panic panic\n", "opencode-plugin-host: error: a panic\n"])
  })

  const DEEP = 50_000
  test.for([
    ["brackets", `${"[".repeat(DEEP)}${"]".repeat(DEEP)}`],
    ["operators", `${"!".repeat(DEEP)}1`],
    ["arrows", `${"() => ".repeat(DEEP)}1`],
    ["types", `1 as ${"Array<".repeat(DEEP)}1${">".repeat(DEEP)}`],
  ])("TypeScript with %s nested too deeply fails only its plugin", async ([, expression]) => {
    const { code, stdout } = await project({
      ".opencode/plugins/a.ts": `const deep = ${expression}\nexport default () => ({ deep })`,
      ".opencode/plugins/b.ts": "export default () => ({})",
    }).run(`const host = await api.createHost()
      console.log(host.plugins.map(({ status }) => status).join())
      await host.close()`)
    expect([code, stdout]).toEqual([0, "failed,loaded\n"])
  })

  test("two copies of the package in one process each reload", async () => {
    const place = project({
      [FILE]: `import { word } from "../word.js"\nexport default () => ({ "shell.env": (_, seen) => seen.push(word) })`,
      ".opencode/word.js": `export const word = "first"`,
    })
    cpSync(join(root, "dist"), join(place.root, "copy/dist"), { recursive: true })
    cpSync(join(root, "package.json"), join(place.root, "copy/package.json"))
    symlinkSync(join(root, "node_modules"), join(place.root, "copy/node_modules"), "junction")
    const { stdout, stderr } = await place.run(`
      import { writeFileSync } from "node:fs"
      const other = await import(${JSON.stringify(pathToFileURL(join(place.root, "copy/dist/index.js")))})
      const hosts = [await api.createHost(), await other.createHost()]
      for (const [at, word] of [[1, "second"], [0, "third"], [1, "fourth"]]) {
        writeFileSync(".opencode/word.js", "export const word = " + JSON.stringify(word))
        await hosts[at].reload()
        console.log(...(await hosts[at].trigger("shell.env", {}, [])))
      }
      await Promise.all(hosts.map((host) => host.close()))`)
    expect([stdout, stderr]).toEqual(["second\nthird\nfourth\n", ""])
  })

  test("a handler that awaits a toast for every event is stopped and named", async () => {
    async function toaster({ client }) {
      return { event: () => client.tui.showToast({ body: { message: "again", variant: "info" } }) }
    }
    const host = await project().open({ plugins: [toaster] })
    host.emit({ type: "tick", properties: {} })
    await host.settled()
    expect(host.diagnostics).toMatchObject([{ code: "event-loop", help: expect.stringContaining("toaster") }])
  })
})

describe("a session's work", () => {
  test("a result is stored after any amount of progress", async () => {
    function execute(_, { metadata }) {
      for (let done = 0; done < 50_000; done++) metadata({ metadata: { done } })
      return "finished"
    }
    const { host } = await connect({}, { tools: { busy: { description: "", args: {}, execute } } })
    const reply = await host.sessions.prompt("s", "go", async ({ sessionID, reply: { id } }) => {
      await host.callTool("busy", {}, { sessionID, messageID: id })
    })
    expect(reply.parts).toMatchObject([{ state: { status: "completed", output: "finished" } }])
    expect(codes(host)).toEqual([])
  })

  test("a call rejects as soon as it is aborted, though its tool ignores the signal", async () => {
    const controller = new AbortController()
    const reason = new Error("enough")
    const execute = () => {
      controller.abort(reason)
      return never()
    }
    const host = await project().open({ tools: { deaf: { description: "", args: {}, execute } } })
    await expect(host.callTool("deaf", {}, { abort: controller.signal })).rejects.toBe(reason)
  })

  async function compacting() {
    const asked = gate()
    const answer = gate()
    const { agent, events } = await scriptedAgent("ai", [
      "hello",
      () => {
        asked.open()
        return answer.passed
      },
    ])
    const { sessionID } = await agent.generate("hi")
    const summary = agent.compact(sessionID)
    await asked.passed
    return { sessions: agent.host.sessions, sessionID, summary, answer, events }
  }

  test("a session is busy while it is compacted", async () => {
    const { sessions, sessionID, summary, answer } = await compacting()
    expect(sessions.status(sessionID).type).toBe("busy")
    answer.open("in short")
    expect([await summary, sessions.status(sessionID).type]).toEqual(["in short", "idle"])
  })

  test("a session that is removed while it is compacted stays removed", async () => {
    const { sessions, sessionID, summary, answer, events } = await compacting()
    sessions.remove(sessionID)
    answer.open("in short")
    await expect(summary).rejects.toThrow(/abort/i)
    await new Promise((resolve) => setTimeout(resolve, 50))
    expect([sessions.list(), events.at(-1).type]).toEqual([[], "session.deleted"])
  })

  test("createAgent goes on with a session that the back end keeps", async () => {
    const info = { id: "msg_0", sessionID: "kept", role: "user", time: { created: 1 } }
    const sessions = {
      get: (id) => (id === "kept" ? { id, title: "Kept", time: { created: 1, updated: 1 } } : undefined),
      messages: (id) => (id === "kept" ? [{ info, parts: [{ type: "text", text: "My name is Ada." }] }] : undefined),
    }
    const { agent, requests } = await scriptedAgent("ai", ["Ada."], { backend: { sessions } })
    await agent.generate({ sessionID: "kept", prompt: "Who am I?" })
    expect(requests[0].messages.map(({ content }) => content)).toEqual(["My name is Ada.", "Who am I?"])
  })
})

describe("code is parsed", () => {
  test("what only looks like an import or like Bun's API is left as text", async () => {
    const text = `import "./absent.js"; Bun.file; import.meta.dir; require("./absent.js")`
    const host = await project({
      ".opencode/plugins/p.ts": `// import "./absent.js"
        const text: string = ${JSON.stringify(text)}, pattern = /import.meta.dir|Bun.x/
        export default () => ({ "shell.env": (_, seen) => seen.push(text, pattern.source, \`\${typeof Bun.file}\`) })`,
    }).open()
    expect(await host.trigger("shell.env", {}, [])).toEqual([text, "import.meta.dir|Bun.x", "function"])
  })

  test("an import behind a comment or an escape is followed on a reload", async () => {
    const place = project({
      ".opencode/plugins/p.js": `import { word } from /* here */ "../w\\x6frd.js"
        export default () => ({ "shell.env": (_, seen) => seen.push(word) })`,
      ".opencode/word.js": `export const word = "first"`,
    })
    const host = await place.open()
    place.write({ ".opencode/word.js": `export const word = "second"` })
    await host.reload()
    expect(await host.trigger("shell.env", {}, [])).toEqual(["second"])
  })

  test("an imported JSONC file is never run", async () => {
    const host = await project({
      ".opencode/plugins/p.js": `import data from "../data.jsonc"\nexport default () => ({ data })`,
      ".opencode/data.jsonc": `{ "a": (globalThis.jsoncRan = true) }`,
    }).open()
    expect([host.plugins[0].status, globalThis.jsoncRan]).toEqual(["failed", undefined])
  })

  // Plugins' CommonJS is compiled through this, which is no public API. It is known to work on Node 20 and 24.
  test.skipIf(process.versions.bun)("Node has Module.prototype._compile", () => {
    expect(process.getBuiltinModule("node:module").prototype._compile).toBeTypeOf("function")
  })
})

test("each diagnostic code in the table is raised somewhere", () => {
  const sources = ["js", "src"]
    .flatMap((folder) => readdirSync(join(root, folder), { recursive: true }).map((name) => join(root, folder, name)))
    .filter((file) => /\.(ts|rs)$/.test(file) && !/generated|code\.rs$/.test(file))
    .map((file) => readFileSync(file, "utf8"))
    .join()
  const listed = [...readFileSync(join(root, "types/codes.d.ts"), "utf8").matchAll(/\| "([a-z-]+)"/g)].map(
    ([, code]) => code,
  )
  const inRust = (code) => `Code::${code.replace(/(?:^|-)(.)/g, (_, letter) => letter.toUpperCase())}`
  expect(listed.length).toBeGreaterThan(50)
  expect(listed.filter((code) => !sources.includes(`"${code}"`) && !sources.includes(inRust(code)))).toEqual([])
})
