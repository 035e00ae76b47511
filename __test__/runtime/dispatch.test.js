import { AsyncLocalStorage } from "node:async_hooks"
import { readdirSync, readFileSync } from "node:fs"
import { createRequire } from "node:module"
import { setTimeout as sleep } from "node:timers/promises"
import { compactionPrompt } from "opencode-plugin-host"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"

const never = () => new Promise(() => {})
const spin = (ms) => Atomics.wait(new Int32Array(new SharedArrayBuffer(4)), 0, 0, ms)

/** A host of plugins that are named after their keys. */
function open(named, options) {
  const plugins = Object.entries(named).map(([name, hooks]) =>
    Object.defineProperty(async () => hooks, "name", { value: name }),
  )
  return project({}, { git: false }).open({ plugins, ...options })
}

describe("a chain", () => {
  test("every hook of the published type is known", async () => {
    const types = readFileSync("node_modules/@opencode-ai/plugin/dist/index.d.ts", "utf8").split(
      "export interface Hooks",
    )[1]
    const names = [...types.matchAll(/^ {4}"?([\w.]+)"?\?:/gm)].map(([, name]) => name)
    const hooks = Object.fromEntries(
      names.map((name) => [name, ["tool", "auth", "provider"].includes(name) ? {} : () => {}]),
    )
    expect(names).toContain("shell.env")
    expect((await open({ all: hooks })).plugins[0].hooks).toEqual(names)
  })

  test("shares one output among async, plain, thenable and inherited hooks, and keeps the caller's context", async () => {
    const storage = new AsyncLocalStorage()
    const note = (_, output) => void output.push(storage.getStore())
    const host = await open({
      later: { "shell.env": (input, output) => sleep(1).then(() => note(input, output)) },
      plain: { "shell.env": note },
      // oxlint-disable-next-line unicorn/no-thenable -- one that calls back twice
      thenable: { "shell.env": (input, output) => ({ then: (done) => [note(input, output), done(), done()] }) },
      inherited: Object.create({ "shell.env": note }),
    })
    const outputs = [[], []]
    const results = await Promise.all(
      outputs.map((output, id) => storage.run(id, () => host.trigger("shell.env", {}, output))),
    )
    expect(results[0]).toBe(outputs[0])
    expect(outputs).toEqual([
      [0, 0, 0, 0],
      [1, 1, 1, 1],
    ])
  })

  test.each([[new Error("no")], ["text"], [undefined]])(
    "stops at a throw of %s, and rejects with it",
    async (thrown) => {
      const host = await open({
        guard: { "shell.env": () => Promise.reject(thrown) },
        next: { "shell.env": (_, output) => output.push(1) },
      })
      const output = []
      await expect(host.trigger("shell.env", {}, output)).rejects.toBe(thrown)
      expect(output).toEqual([])
    },
  )

  test("may be triggered from inside a hook, under a name of the agent's own", async () => {
    const host = await open({
      a: {
        "my.countdown": (left, output) =>
          left && host.trigger("my.countdown", left - 1, output).then(() => output.push(left)),
      },
    })
    expect(await host.trigger("my.countdown", 300, [])).toHaveLength(300)
  })

  test("builds the compaction prompt", () => {
    expect(compactionPrompt("Sum up.", { context: ["a", "b"] })).toBe("Sum up.\n\na\n\nb")
    expect(compactionPrompt("Sum up.", { context: ["a"], prompt: "Mine." })).toBe("Mine.")
  })
})

describe("the watchdog", () => {
  test("names the right plugin in each of 10,000 triggers at once, and fails no other", async () => {
    const hangsOn = (kind) => ({ "shell.env": async (input) => input === kind && never() })
    const host = await open({ first: hangsOn(1), second: hangsOn(2) }, { timeouts: { hook: 100 } })
    const results = await Promise.all(
      Array.from({ length: 10_000 }, (_, at) =>
        host.trigger("shell.env", at % 50, "done").catch((error) => error.diagnostic.plugin),
      ),
    )
    expect(results).toEqual(results.map((_, at) => ({ 1: "first", 2: "second" })[at % 50] ?? "done"))
  })

  test("a call that settles after its deadline does not resume the chain", async () => {
    let release
    const host = await open(
      {
        late: { "shell.env": (hang) => hang && new Promise((resolve) => (release = resolve)) },
        next: { "shell.env": (_, output) => output.push(1) },
      },
      { timeouts: { hook: 30 } },
    )
    const output = []
    await expect(host.trigger("shell.env", true, output)).rejects.toThrow(/late timed out.*shell\.env/)
    release()
    expect([await host.trigger("shell.env", false, []), output]).toEqual([[1], []])
  })

  test("names a hook that spins", async () => {
    const host = await open({ busy: { "shell.env": () => void spin(600) } }, { timeouts: { hook: 30 } })
    await host.trigger("shell.env", {}, {})
    await expect.poll(() => host.diagnostics).toMatchObject([{ code: "blocking", plugin: "busy" }])
  })

  test("by default only warns of a slow hook", async () => {
    const host = await open({
      patient: {
        "shell.env": () => expect.poll(() => host.diagnostics).toMatchObject([{ code: "slow", plugin: "patient" }]),
      },
    })
    expect(await host.trigger("shell.env", {}, "done")).toBe("done")
  })

  test.each(["sampled", "exact"])("%s timings tell the slow plugin from the quick", async (timings) => {
    const host = await open({ quick: { "shell.env"() {} }, slow: { "shell.env": () => sleep(400) } }, { timings })
    await host.trigger("shell.env", {}, {})
    const [quick, slow] = host.timings()
    expect(slow).toMatchObject({ plugin: "slow", hook: "shell.env", calls: 1 })
    expect(slow.milliseconds).toBeGreaterThan(quick.milliseconds)
  })

  test("an idle host lets the process exit, and a pending deadline does not", async () => {
    const { code, stdout } = await project().run(`
      const plugins = [async () => ({ "shell.env": () => new Promise(() => {}), event: () => new Promise(() => {}) })]
      const host = await api.createHost({ plugins, timeouts: { hook: 300 } })
      host.emit({ type: "session.idle", properties: {} })
      host.trigger("shell.env", {}, {}).catch((error) => console.log(error.code))`)
    expect([code, stdout]).toEqual([0, "timeout\n"])
  })

  test("a Rust panic is a JavaScript error", async () => {
    const addon = createRequire(import.meta.url)(
      `../../dist/${readdirSync("dist").find((name) => name.endsWith(".node"))}`,
    )
    const watchdog = new addon.Watchdog({}, () => {})
    expect(() => watchdog.sampledMilliseconds(7)).toThrow(/out of bounds/)
    watchdog.stop()
  })
})

describe("events", () => {
  const idle = { type: "session.idle", properties: { sessionID: "s" } }

  test("a handler that fails is named and hides the event from nobody; closing waits, then disposes", async () => {
    const seen = []
    const host = await open({
      throws: {
        event() {
          throw new Error("at once")
        },
      },
      rejects: {
        event: () => sleep(50).then(() => Promise.reject(new Error(`late ${seen.push("waited")}`))),
        dispose: () => seen.push("disposed"),
      },
      sound: { event: ({ event }) => seen.push(event) },
    })
    host.on("*", () => JSON.parse("{"))
    host.on("session.idle", ({ type }) => seen.push(type))
    host.on("session.idle", () => seen.push("stopped"))()
    host.emit(idle)
    await Promise.all([host.close(), host.close()])
    expect(seen).toEqual([{ ...idle, id: expect.stringMatching(/^evt_/) }, "session.idle", "waited", "disposed"])
    expect(host.diagnostics.map(({ code, plugin }) => plugin ?? code).sort()).toEqual([
      "listener-failed",
      "rejects",
      "throws",
    ])
    await expect(host.trigger("shell.env", {}, {})).rejects.toThrow("closed")
  })

  test("closing does not wait past its deadline", async () => {
    const disposed = []
    const host = await open(
      { stuck: { event: never, dispose: never }, sound: { dispose: () => disposed.push(1) } },
      { timeouts: { close: 50 } },
    )
    host.emit(idle)
    await host.close()
    expect(disposed).toEqual([1])
    expect(host.diagnostics).toContainEqual(
      expect.objectContaining({ code: "timeout", plugin: "stuck", stage: "dispose" }),
    )
  })

  test("a hook may close its own host", async () => {
    const host = await open({ a: { "shell.env": () => host.close() } })
    expect(await host.trigger("shell.env", {}, "done")).toBe("done")
  })

  test.each([
    ["at once", (emit) => void emit()],
    ["after an await", (emit) => Promise.resolve().then(emit)],
    ["twice over", (emit) => Promise.resolve().then(emit).then(emit)],
  ])("a handler that emits without end, %s, is cut off", async (_, feed) => {
    const host = await open({ echo: { event: () => feed(() => host.emit(idle)) } })
    host.emit(idle)
    await host.settled()
    expect(host.diagnostics).toContainEqual(
      expect.objectContaining({ code: "event-loop", help: expect.stringContaining("echo") }),
    )
  })

  test("a long run of the agent's own events arrives whole and in order", async () => {
    const seen = []
    const host = await open({ a: { event: async ({ event }) => seen.push(event.properties.at) } })
    for (let at = 0; at < 60_000; at++) await host.emit({ type: "count", properties: { at } })
    await host.settled()
    expect([seen.length, seen.every((value, at) => value === at)]).toEqual([60_000, true])
  })

  test("the record of failures is bounded", async () => {
    const host = await open({ a: { event: ({ event }) => Promise.reject(new Error(event.id)) } })
    for (let at = 0; at < 500; at++) host.emit(idle)
    await host.settled()
    expect(host.diagnostics).toHaveLength(200)
  })
})
