// Tests the kit with plugins for OpenCode 2, and for both versions.
import { Effect, Stream } from "effect"
import { createTestHost } from "opencode-plugin-host/testing"
import { expect, onTestFinished, test } from "vitest"
import { project } from "../support/project.js"

async function open(plugin, options) {
  const kit = await createTestHost(plugin, { departures: "fail", ...options })
  onTestFinished(() => kit.close())
  return kit
}

const BOTH = `export default {
  id: "both",
  server: async (_, { word }) => ({ "tool.execute.before": async () => { throw new Error("one " + word) } }),
  setup: (ctx) => ctx.tool.hook("execute.before", () => { throw new Error("two " + ctx.options.word) }),
}`

test.each(["both.js", "folder"])("`version` chooses the half of %s", async (name) => {
  const manifest = { name: "both", type: "module", main: "a.js", exports: "./a.js" }
  const place = project({ "both.js": BOTH, "folder/a.js": BOTH, "folder/package.json": manifest })
  for (const [version, half] of [
    [undefined, "one"],
    [1, "one"],
    [2, "two"],
  ]) {
    const kit = await open(place.path(name), { version, options: { word: "ran" } })
    const { calls } = await kit.turn("Go", [{ tool: "read", args: { filePath: "a" }, result: "" }])
    expect(calls).toEqual([{ tool: "read", error: `${half} ran` }])
  }
})

test("a plugin without the half that is asked for is refused", async () => {
  await expect(open({ id: "a", setup() {} }, { version: 1 })).rejects.toThrow("not written for OpenCode 1")
  await expect(open(async () => ({}), { version: 2 })).rejects.toThrow("not written for OpenCode 2")
  await expect(open({ server: async () => ({}) }, { version: 2 })).rejects.toThrow("not written for OpenCode 2")
  await expect(open(async () => ({}), { version: 3 })).rejects.toThrow("must be 1 or 2")
})

test("fire completes the hook's object, keeps to a provider's scope, and follows dispose", async () => {
  let registration
  async function setup(ctx) {
    const mark = ({ headers, sessionID }) => void (headers.session = sessionID)
    registration = await ctx.session.hook("model.request", mark, { providerID: "acme" })
  }
  const kit = await open({ id: "a", setup }, { version: 2, departures: "ignore" })
  const headersFor = async (providerID) => (await kit.fire("session.model.request", { model: { providerID } })).headers
  expect(await headersFor("acme")).toEqual({ session: kit.sessionID })
  expect(await headersFor("other")).toEqual({})
  await expect(kit.fire("model.request")).rejects.toThrow("It has: session.model.request")
  await registration.dispose()
  await expect(headersFor("acme")).rejects.toThrow("It has: none")
})

test("fire gives the fields that OpenCode 2.2.5 gives", async () => {
  const fields = {
    title: "messages model options sessionID system",
    generate: "agent messages model options sessionID system tools",
    retry: "agent attempt decision error model sessionID",
    "experimental.idle": "background sessionID",
    "http.request": "agent kind model request sessionID",
    "http.response": "agent kind model request response sessionID",
  }
  async function setup(ctx) {
    for (const name of Object.keys(fields)) await ctx.session.hook(name, () => {})
  }
  const kit = await open({ id: "a", setup }, { version: 2 })
  for (const [name, expected] of Object.entries(fields))
    expect(Object.keys(await kit.fire(`session.${name}`)).sort(), name).toEqual(expected.split(" "))
  const { request, response } = await kit.fire("session.http.response")
  expect(request.headers.has("authorization")).toBe(true)
  expect(await request.json()).toMatchObject({ stream: true })
  expect(await response.text()).toMatch(/^data: /)
})

test("emit waits for a subscriber, and the host's own events still arrive", async () => {
  const seen = []
  const types = ["session.execution.succeeded", "session.renamed"]
  async function listen(ctx) {
    for await (const { type, data } of ctx.event.subscribe({ types })) {
      await ctx.storage.set("last", type)
      seen.push([type, data.title])
    }
  }
  const kit = await open({ id: "a", setup: (ctx) => void listen(ctx) })
  await kit.emit("session.renamed", { title: "New" })
  await kit.emit("session.step.started")
  expect(seen).toEqual([["session.renamed", "New"]])
  await kit.turn("Go")
  await expect.poll(() => seen.at(-1)[0]).toBe("session.execution.succeeded")
})

test("hooks and events reach the Effect form", async () => {
  const seen = []
  const effect = (ctx) =>
    Effect.gen(function* () {
      yield* ctx.shell.hook("create.before", ({ env }) => Effect.sync(() => void (env.MARK = "1")))
      yield* Effect.forkScoped(
        Stream.runForEach(ctx.event.subscribe(), ({ type }) => Effect.sync(() => seen.push(type))),
      )
    })
  const kit = await open({ id: "a", effect })
  expect((await kit.fire("shell.create.before")).env).toEqual({ MARK: "1" })
  await kit.emit("session.execution.failed")
  expect(seen).toEqual(["session.execution.failed"])
})
