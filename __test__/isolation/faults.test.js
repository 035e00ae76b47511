// Tests that an isolated host survives its plugins' faults, and keeps its tenants apart.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { describe, expect, onTestFinished, test } from "vitest"
import { isRunning, openPlugins } from "../support/isolated.js"
import { entryUrl, project } from "../support/project.js"

const onLinux = process.platform === "linux"

/** Refuses what its config tells it to, and signs what it lets through. */
const guard = `export default () => {
  let forbidden
  return {
    config(config) { forbidden = config.username },
    mine(input, output) { if (input.name === forbidden) throw new Error("forbidden"); output.push(process.pid) },
    quiet(_, output) { output.push(process.pid) },
  }
}`
/** Runs the code that it is given: in a hook, in a tool, or for an event. */
const runsCode = `const run = (code) => code && eval(\`(async () => { \${code} })()\`)
export default () => ({
  mine: ({ code }) => run(code),
  event: ({ event }) => run(event.properties.code),
  tool: { run: { description: "", args: {}, execute: ({ code }) => run(code) } },
})`
const bystander = `export default () => ({ mine() {} })`

async function open(options) {
  const files = { "opencode.json": { username: "Eve" }, ...options?.files }
  const opened = await openPlugins({ a: guard, b: runsCode, c: bystander }, { ...options, files })
  const { host } = opened
  const run = (code) => host.trigger("mine", { name: "Ada", code }, [])
  return { ...opened, run, culprit: host.plugins[1].spec, pid: async () => (await run())[0] }
}

const SLEEP = "await new Promise((done) => setTimeout(done, 30))"
const FOR_EVER = "await new Promise(() => {})"

describe("a fault refuses the calls in flight and names the plugin, and the next call has its guards", () => {
  const killed = process.platform === "win32" ? "exit code 1" : "SIGKILL"
  const limited = { isolate: { wrap: (command) => ["prlimit", "--core=0", "--data=800000000", ...command] } }
  test.for([
    ["an exit", "process.exit(3)", "exit code 3"],
    ["a crash", "process.kill(process.pid, 'SIGKILL')", killed],
    [
      "a crash after a wait",
      `await import("node:fs/promises").then((fs) => fs.stat(".")); process.kill(process.pid, 9)`,
      killed,
    ],
    ["a crash in a timer", `setTimeout(() => process.kill(process.pid, 9), 30); ${FOR_EVER}`, killed],
    ["a spin", "for (;;);", "held past the deadline", { timeouts: { hook: 1000 } }],
    ["a spin after a wait", `${SLEEP}; for (;;);`, "held past the deadline", { timeouts: { hook: 1000 } }],
    ...(onLinux
      ? [["running out of memory", "for (let a; ; ) a = { a, b: a, c: a, d: a, e: a, f: a }", "ended early", limited]]
      : []),
  ])("%s", async ([, code, cause, options]) => {
    const { host, run, pid, culprit, problems } = await open(options)
    const before = await pid()
    await expect(run(code)).rejects.toMatchObject({ diagnostic: { plugin: culprit } })
    await expect(host.trigger("mine", { name: "Eve" }, [])).rejects.toThrow("forbidden")
    expect(problems("ended-early")).toMatchObject([{ plugin: culprit, message: expect.stringContaining(cause) }])
    expect(await pid()).not.toBe(before)
    await expect.poll(() => isRunning(before)).toBe(false)
  })

  test("every call in flight is refused, and the error names the line of the exit", async () => {
    const { host, place } = await openPlugins({
      a: `export default () => ({ waits: () => new Promise(() => {}) })`,
      b: `export default () => ({ exits() {\n  process.exit() } })`,
    })
    const calls = await Promise.allSettled(["waits", "waits", "exits"].map((hook) => host.trigger(hook, {}, {})))
    const diagnostic = { code: "ended-early", file: place.path(".opencode/plugins/b.js"), line: 2 }
    expect(calls).toMatchObject(calls.map(() => ({ reason: { diagnostic } })))
  })

  test("a tool that spins, though it has no deadline of its own", async () => {
    const { host, culprit } = await open({ timeouts: { hook: 1000 } })
    await expect(host.callTool("run", { code: "for (;;);" })).rejects.toMatchObject({ diagnostic: { plugin: culprit } })
    expect((await host.callTool("run", { code: "return 'well'" })).output).toBe("well")
  })

  test("a crash in an event handler is blamed on that plugin only", async () => {
    const listening = `export default () => ({ event: () => new Promise(() => {}) })`
    const { host, problems } = await openPlugins({ a: listening, b: runsCode, c: listening })
    host.emit({
      type: "tick",
      properties: { code: "for (let at = 0; at < 9; at++) await null; process.kill(process.pid, 9)" },
    })
    await host.settled()
    expect(problems("ended-early")).toMatchObject([{ plugin: host.plugins[1].spec }])
  })

  test("a crash between calls fails no call", async () => {
    const { run, pid, culprit, problems } = await open()
    const [before] = await run("setTimeout(() => process.exit(), 30)")
    await expect.poll(() => problems("ended-early")).toMatchObject([{ plugin: culprit }])
    expect(await pid()).not.toBe(before)
  })

  test.each([
    ["exits in its import", "process.exit()"],
    ["spins in its import", "for (;;);"],
    ["crashes in its factory", "export default () => process.kill(process.pid, 9)"],
  ])("a plugin that %s fails alone", async (_, source) => {
    const { host } = await openPlugins({ a: guard, b: source, c: guard }, { timeouts: { load: 3000 } })
    expect(host.plugins.map(({ status }) => status)).toEqual(["loaded", "failed", "loaded"])
    expect(host.diagnostics.filter(({ code }) => code !== "slow")).toMatchObject([{ plugin: host.plugins[1].spec }])
    expect(await host.trigger("quiet", {}, [])).toHaveLength(2)
  })

  test("a loader's fetch goes on working", async () => {
    const auth = `export default () => ({ auth: { provider: "p", methods: [],
      loader: async () => ({ fetch: async (die) => (die ? process.exit() : new Response("answer")) }) } })`
    const { host } = await openPlugins({ auth })
    await host.auth.set("p", { type: "api", key: "k" })
    const { fetch } = await host.auth.load("p")
    await expect(fetch(true)).rejects.toMatchObject({ diagnostic: { plugin: host.plugins[0].spec } })
    expect(await (await fetch()).text()).toBe("answer")
  })

  test("a factory that needs the plugins' own hooks does not hold up the new child", async () => {
    const curious = `export default async ({ client }) => (await client.tool.list({ query: { provider: "p", model: "m" } }), { "tool.definition"() {} })`
    const { run, pid, problems } = await open({ files: { ".opencode/plugins/d.js": curious } })
    await run("process.exit()").catch(() => {})
    expect([await pid(), problems("timeout")]).toEqual([expect.any(Number), []])
  })
})

test.each([
  ["an error in a timer", "setTimeout(() => { throw new Error('stray') })"],
  ["a rejection with no stack", "Promise.reject('stray')"],
])("%s is reported against its plugin, and the child keeps running", async (_, code) => {
  const { run, pid, culprit, problems } = await open()
  const [before] = await run(code)
  await expect
    .poll(() => problems("uncaught"))
    .toMatchObject([{ plugin: culprit, message: expect.stringContaining("stray") }])
  expect(await pid()).toBe(before)
})

describe("a guard is never dropped", () => {
  test("a plugin that keeps ending the child is suspended while the others work, and comes back", async () => {
    const { host, run, culprit, problems } = await open()
    const codes = []
    while (codes.at(-1) !== "plugin-suspended") codes.push(await run("process.exit()").catch(({ code }) => code))
    expect(codes.slice(0, 3)).toEqual(Array(3).fill("ended-early"))
    expect(problems("plugin-suspended")[0]).toMatchObject({ plugin: culprit })
    const [pid] = await host.trigger("quiet", {}, [])
    await expect.poll(() => run().catch(({ code }) => code)).toEqual([pid])
  })

  test("faults with successful calls between them cause no suspension", async () => {
    const { run, pid, problems } = await open()
    for (let round = 0; round < 4; round++) await run("process.exit()").catch(pid)
    expect(problems("plugin-suspended")).toEqual([])
  })

  test.each([
    ["is broken", "export default (", {}, "a.js"],
    ["lacks the hook", "export default () => ({ config() {} })", {}, "no longer registers"],
    [
      "was not approved",
      "export default () => ({ config() {}, mine() {} })",
      { trust: () => true },
      "`trust` approved",
    ],
  ])("after a fault, one whose file %s refuses its calls", async (_, edit, options, cause) => {
    const { place, run } = await open(options)
    place.write({ ".opencode/plugins/a.js": edit })
    await run("process.exit()").catch(() => {})
    await expect(run()).rejects.toMatchObject({ code: "plugin-suspended", message: expect.stringContaining(cause) })
  })

  test.each([
    ["is not there", ["no-such-program"], "no-such-program"],
    ["gives up", [process.execPath, "-e", "console.error('no namespaces'); process.exit(1)"], "no namespaces"],
  ])("a wrapper that %s fails the start", async (_, command, cause) => {
    await expect(open({ isolate: { wrap: () => command } })).rejects.toThrow(cause)
  })

  test("a misspelt `wrap` is refused", async () => {
    await expect(open({ isolate: { warp: (command) => command } })).rejects.toMatchObject({ code: "option-invalid" })
  })
})

describe("tenants", () => {
  test("each have their own directory, variables and globals", async () => {
    const source = `export default () => ({ mine: (_, seen) =>
      seen.push(process.cwd(), process.env.TENANT, process.env.VITEST, process.env.DOTTED, globalThis.calls = (globalThis.calls ?? 0) + 1) })`
    const files = {
      ".env": "DOTTED=1",
      "bunfig.toml": `preload = ["./preload.js"]`,
      "preload.js": "globalThis.calls = 7",
    }
    for (const TENANT of ["one", "two"]) {
      const { host, place } = await openPlugins({ source }, { files, env: { TENANT } })
      expect(await host.trigger("mine", {}, [])).toEqual([place.directory, TENANT, undefined, undefined, 1])
    }
  })

  test("what they print goes to the log, and an idle host lets the agent exit", async () => {
    const noisy = `import { execSync } from "node:child_process"
      console.log("out"); console.error("err"); execSync("echo from a child", { stdio: "inherit" })
      setInterval(() => {}, 1000)
      export default () => ({ mine: () => new Promise((done) => setTimeout(done, 200)) })`
    const { code, stdout, stderr } = await project({ ".opencode/plugins/a.js": noisy }).run(`
      const lines = []
      const host = await api.createHost({ isolate: true, onLog: ({ service, message }) => lines.push(service + " " + message) })
      await host.trigger("mine", {}, {})
      console.log(lines.sort().join())`)
    expect([code, stdout, stderr]).toEqual([0, "stderr err,stdout from a child,stdout out\n", ""])
  })

  test("a hook with no subscriber, and a project with no plugin, need no child", async () => {
    let starts = 0
    function wrap(command) {
      starts++
      return command
    }
    const isolate = { wrap }
    await openPlugins({}, { isolate })
    const { host, run } = await open({ isolate })
    await run("process.exit()").catch(() => {})
    await host.trigger("shell.env", {}, {})
    await host.close()
    expect(starts).toBe(1)
  })

  test("reloading frees the old code's memory, and disposes of what it starts again", async () => {
    const heavy = (version) => `globalThis.ballast${version} = Buffer.alloc(100e6, 1)
      export default () => ({ weigh: (_, output) => output.push(${version}, process.memoryUsage.rss()) })`
    const other = `export default () => ({ dispose: () => console.log("disposed"), weigh: (_, output) => output.push("other") })`
    const { host, place, said } = await openPlugins({ heavy: heavy(0), other })
    const [, first] = await host.trigger("weigh", {}, [])
    for (const version of [1, 2, 3]) {
      place.write({ ".opencode/plugins/heavy.js": heavy(version) })
      await host.reload()
      const [running, memory, last] = await host.trigger("weigh", {}, [])
      expect([running, memory < first + 50e6, last]).toEqual([version, true, "other"])
    }
    expect([said("stdout"), host.diagnostics]).toEqual([Array(3).fill("disposed"), []])
  })
})

describe("no process is left", () => {
  const parent = `import { spawn } from "node:child_process"
    const { pid } = spawn(process.execPath, ["-e", "setInterval(() => {}, 1000)"], { stdio: "ignore", detached: process.platform === "win32" })
    process.on("exit", () => console.log("exit handler"))
    export default () => ({ pids: (_, output) => output.push(process.pid, pid), spin() { for (;;); } })`

  test("when the host closes", async () => {
    const { host, said } = await openPlugins({ parent })
    const pids = await host.trigger("pids", {}, [])
    expect(pids.map(isRunning)).toEqual([true, true])
    await host.close()
    expect([isRunning(pids[0]), said("stdout")]).toEqual([false, ["exit handler"]])
    await expect.poll(() => isRunning(pids[1])).toBe(false)
  })

  test("when the agent is killed while a plugin spins", async () => {
    const { directory, env, write, path } = project({ ".opencode/plugins/a.js": parent })
    write({
      "agent.mjs": `const host = await (await import(${JSON.stringify(entryUrl)})).createHost({ isolate: true })
        const pids = await host.trigger("pids", {}, [])
        host.trigger("spin", {}, {})
        setTimeout(() => console.log(JSON.stringify(pids)), 100)`,
    })
    const agent = spawn(process.execPath, [path("agent.mjs")], { cwd: directory, env })
    onTestFinished(() => void agent.kill("SIGKILL"))
    const pids = JSON.parse(await once(agent.stdout, "data"))
    expect(pids.map(isRunning)).toEqual([true, true])
    agent.kill("SIGKILL")
    await expect.poll(() => pids.map(isRunning)).toEqual([false, false])
  })
})

describe("what the child sends is checked", () => {
  const write = (text) => `const { writeSync } = await import("node:fs")
    for (let rest = Buffer.from(${text}); rest.length > 0; ) try { rest = rest.subarray(writeSync(3, rest)) } catch {}
    ${FOR_EVER}`

  test.each([
    ["is not JSON", write(`"nonsense\\n"`)],
    ["is no message", write(`'["greeting", 1]\\n'`)],
    ["never ends", write(`"x".repeat(65 * 2 ** 20)`)],
  ])("a line that %s stops the child", async (_, code) => {
    const { run, pid, culprit } = await open()
    const message = expect.stringContaining("cannot take what it sent")
    await expect(run(code)).rejects.toMatchObject({ diagnostic: { plugin: culprit, message } })
    expect(await pid()).toEqual(expect.any(Number))
  })

  test.each([
    ["is too long", `return "x".repeat(65 * 2 ** 20)`],
    ["is too deep", "let value = []; for (let at = 0; at < 1e5; at++) value = [value]; return value"],
    ["doubles at each level", "let value = []; for (let at = 0; at < 60; at++) value = [value, value]; return value"],
    ["cannot be read", "return { get broken() { throw new Error('no') } }"],
  ])("a value that %s fails only that call", async (_, code) => {
    const { host, pid } = await open()
    const before = await pid()
    await expect(host.callTool("run", { code })).rejects.toMatchObject({ code: "not-crossing" })
    expect(await pid()).toBe(before)
  })

  test("too many open requests stop the child", async () => {
    const greedy = `export default () => ({ mine: ({ wait }) => Promise.all(Array.from({ length: 10_001 }, () => wait())) })`
    const { host } = await openPlugins({ greedy })
    await expect(host.trigger("mine", { wait: () => new Promise(() => {}) }, {})).rejects.toThrow("too many calls")
  })

  test("a long printed line comes in pieces", async () => {
    const { run, said } = await open()
    await run(`console.log("x".repeat(100_000))`)
    await expect.poll(() => said("stdout").map(({ length }) => length)).toEqual([65_536, 34_464])
  })
})
