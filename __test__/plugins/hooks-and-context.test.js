// What plugins in files can do. Like the other suites that load files, this one runs in process and isolated.
import { AsyncLocalStorage } from "node:async_hooks"
import { createServer } from "node:http"
import { HostError } from "opencode-plugin-host"
import { describe, expect, onTestFinished, test } from "vitest"
import { openPlugins } from "../support/isolated.js"
import { isolate } from "../support/project.js"

const open = (plugins, options) => openPlugins(plugins, { isolate, ...options })
const hook = (body) => `export default () => ({ mine: async (input, output) => { ${body} } })`
const tools = (source) => `import { tool } from "@opencode-ai/plugin"
  const z = tool.schema
  export default (context) => ({ tool: { ${source} } })`

describe("hooks", () => {
  test("change the caller's own objects, and leave the others as they were", async () => {
    class Session {
      id = "s"
    }
    const { host } = await open({
      a: hook(
        `output.args.path = "b"; delete output.args.gone; output.list.push(output.list[0]); output.replaced = {}`,
      ),
      b: hook(`output.map.set("k", input.session); output.set.delete(1); output.headers.set("x", "1")`),
      c: hook(`delete output.rules["*"]; output.rules["*"] = "deny"; input.seen = true`),
    })
    const args = { path: "a", gone: 1, kept: Symbol("kept") }
    const item = Object.freeze({})
    const replaced = { old: true }
    const collections = { list: [item], map: new Map(), set: new Set([1, 2]), headers: new Headers({ y: "2" }) }
    const input = { session: new Session() }
    const output = { args, replaced, ...collections, rules: { "*": "ask", "git *": "allow" } }
    expect(await host.trigger("mine", input, output)).toBe(output)
    expect([args, replaced, output.replaced]).toEqual([{ path: "b", kept: expect.any(Symbol) }, { old: true }, {}])
    expect(collections.list[1]).toBe(item)
    expect(collections.map.get("k")).toBe(input.session)
    expect([[...collections.set], [...collections.headers].join(), input.seen]).toEqual([[2], "x,1,y,2", true])
    expect(Object.keys(output.rules)).toEqual(["git *", "*"])
  })

  test("can pass values that JSON cannot represent", async () => {
    const values = `[undefined, NaN, -Infinity, 2n ** 70n, new Date(5), /a/gi, new URL("http://a.test/b"), "\\ud800\\n",
      Buffer.from("é"), new Uint16Array([1, 2, 3]).subarray(1), new Map([[1, new Set([2])]]), ["array"],
      JSON.parse('{ "__proto__": { "admin": true } }')]`
    const { host } = await open({ a: hook(`output.values = ${values}; output.values.push(output)`) })
    const output = await host.trigger("mine", {}, {})
    expect(output.values.pop()).toBe(output)
    expect(output.values).toEqual(new Function(`return ${values}`)())
    expect([output.values.at(-1).admin, {}.admin]).toEqual([undefined, undefined])
  })

  test("use the functions, promises, iterators and streams that they are given", async () => {
    const { host } = await open({
      a: hook(`output.push(await input.double(2), await input.later, await new Response(input.stream).text())
        for await (const number of input.count()) if (output.push(number) === 5) break`),
    })
    let isEnded = false
    async function* count() {
      try {
        for (let number = 0; ; number++) yield number
      } finally {
        isEnded = true
      }
    }
    const input = {
      factor: 2,
      double(number) {
        return number * this.factor
      },
      later: Promise.resolve("later"),
      stream: new Response("text").body,
      count,
    }
    expect([await host.trigger("mine", input, []), isEnded]).toEqual([[4, "later", "text", 0, 1], true])
  })

  test("take turns with the agent's own, and a throw stops the chain with the changes so far", async () => {
    const own = (word) => async () => ({ mine: (_, output) => output.push(word) })
    const { host } = await open(
      {
        a: hook(`output.push("a")`),
        b: hook(`if (input) throw Object.assign(new TypeError("no", { cause: new Error("why") }), { code: "E_NO" })`),
        c: hook(`output.push("c")`),
      },
      { plugins: [own("first")], enforce: { plugins: [own("last")] } },
    )
    expect(await host.trigger("mine", false, [])).toEqual(["first", "a", "c", "last"])
    const output = []
    const error = await host.trigger("mine", true, output).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(TypeError)
    expect(error).toMatchObject({ name: "TypeError", message: "no", code: "E_NO", cause: { message: "why" } })
    expect([error.stack, output]).toEqual([expect.stringContaining("b.js"), ["first", "a"]])
  })

  test("each have their own deadline, and one that waits past it costs no other call", async () => {
    const waits = (name) =>
      hook(`await new Promise((done) => setTimeout(done, input.${name} ?? 0)); output.push("${name}")`)
    const { host } = await open({ a: waits("a"), b: waits("b"), c: waits("c") }, { timeouts: { hook: 1500 } })
    const late = []
    const [timedOut, slow] = await Promise.all([
      host.trigger("mine", { b: 2000 }, late).catch((error) => error.diagnostic),
      host.trigger("mine", { a: 900, b: 900, c: 900 }, []),
    ])
    expect(timedOut).toMatchObject({ code: "timeout", plugin: host.plugins[1].spec })
    expect([slow, late.includes("c")]).toEqual([["a", "b", "c"], false])
  })

  test.each(["sampled", "exact"])("have %s timings", async (timings) => {
    const { host } = await open(
      { a: hook(""), b: hook("await new Promise((done) => setTimeout(done, 400))") },
      { timings },
    )
    await host.trigger("mine", {}, {})
    const [quick, slow] = host.timings()
    expect([quick.calls, slow.calls, slow.plugin]).toEqual([1, 1, host.plugins[1].spec])
    expect(slow.milliseconds).toBeGreaterThan(quick.milliseconds)
  })
})

describe("tools", () => {
  test("have their schemas, defaults and refinements", async () => {
    const { host } = await open({
      a: tools(`add: tool({ description: "Adds", execute: async ({ a, b }) => a + b,
          args: { a: z.number().refine((a) => a > 0, "too small").describe("First"), b: z.number().default(2) } }),
        odd: { description: "No function" }`),
      b: `import { tool } from "@opencode-ai/plugin"
        export default () => ({ "tool.definition"({ toolID }, output) {
          if (toolID === "skill") output.parameters = tool.schema.object({ other: tool.schema.string() })
        } })`,
    })
    expect(await host.tools()).toMatchObject([
      { id: "skill", parameters: { required: ["other"] } },
      { id: "add", parameters: { properties: { a: { description: "First" } }, required: ["a"] } },
    ])
    expect((await host.callTool("add", { a: 1 })).output).toBe("3")
    const error = await host.callTool("add", { a: 0 }).catch((thrown) => thrown)
    expect(error).toBeInstanceOf(HostError)
    expect(error).toMatchObject({ code: "tool-arguments", message: expect.stringContaining("a: too small") })
    expect(host.diagnostics).toMatchObject([{ code: "tool-invalid", message: expect.stringContaining("`execute`") }])
  })

  test("report progress, ask in the caller's context, and are refused", async () => {
    const storage = new AsyncLocalStorage()
    const asked = []
    const { host } = await open(
      {
        a: tools(`act: new (class { #word = "done"; description = ""; args = {}
          permission({ on }) { return { permission: "act", patterns: [on] } }
          async execute({ on }, { metadata, ask }) {
            metadata({ title: "Acting", metadata: { step: 1 } })
            await ask({ permission: "more", patterns: [on], always: [] })
            return this.#word
          } })()`),
      },
      {
        files: { "opencode.json": { permission: { act: { secret: "deny" }, more: "ask" } } },
        onPermission: ({ patterns }) => (asked.push(storage.getStore()) && patterns[0] === "yes" ? "once" : "reject"),
      },
    )
    const act = (on) => storage.run(on, () => host.callTool("act", { on }))
    expect(await act("yes")).toMatchObject({ title: "Acting", output: "done", metadata: { step: 1 } })
    await expect(act("no")).rejects.toMatchObject({ code: "permission-rejected" })
    await expect(act("secret")).rejects.toMatchObject({ code: "permission-denied" })
    expect(asked).toEqual(["yes", "no"])
  })

  test("are told of an abort, with its reason", async () => {
    const { host, said } = await open({
      a: tools(`wait: tool({ description: "", args: {}, execute: (_, { abort }) => new Promise((resolve) => {
        const say = (message) => context.client.app.log({ service: "a", level: "info", message })
        abort.addEventListener("abort", () => resolve(say(abort.reason.message)))
        say("started")
      }) })`),
    })
    const stop = new AbortController()
    const call = host.callTool("wait", {}, { abort: stop.signal }).catch((error) => error.message)
    await expect.poll(() => said("a")).toEqual(["started"])
    stop.abort(new Error("enough"))
    expect(await call).toBe("enough")
    await expect.poll(() => said("a")).toEqual(["started", "enough"])
  })
})

describe("the context", () => {
  test("has a client, an address and a shell", async () => {
    const { host, place, problems } = await open(
      {
        a: `export default async ({ client, serverUrl, $, directory, project, experimental_workspace }) => {
          const { data } = await client.session.create({ body: { title: "made" } })
          experimental_workspace.register("cloud", {})
          return { async mine(_, output) {
            const listed = await (await fetch(new URL("/session", serverUrl))).json()
            const { stream } = await client.event.subscribe()
            await client.session.update({ path: { id: data.id }, body: { title: "renamed" } })
            for await (const { type } of stream) if (output.push(type) === 2) break
            output.push(listed[0].title, await $\`pwd; printenv WORD\`.text(), directory, project.id)
          } }
        }`,
      },
      { env: { WORD: "word" } },
    )
    const { directory } = place
    expect(await host.trigger("mine", {}, [])).toEqual([
      "server.connected",
      "session.updated",
      "made",
      `${directory}\nword\n`,
      directory,
      host.project.id,
    ])
    expect(problems("unsupported")).toMatchObject([{ plugin: host.plugins[0].spec }])
  })

  test("events arrive whole and in order, and a handler's failure names its source location", async () => {
    const { host, place } = await open({
      a: `export default () => { const seen = []; return {
        event({ event }) { if (seen.push(event.properties.at) === 7) throw new Error("seventh") },
        mine: (_, output) => output.push(...seen) } }`,
    })
    const sent = Array.from({ length: 2000 }, (_, at) => at)
    for (const at of sent) host.emit({ type: "count", properties: { at } })
    await host.settled()
    expect(await host.trigger("mine", {}, [])).toEqual(sent)
    expect(host.diagnostics.filter(({ code }) => code !== "slow")).toMatchObject([
      { code: "hook-failed", stage: "event", file: place.path(".opencode/plugins/a.js"), line: 2 },
    ])
  })
})

describe("providers", () => {
  const plugin = `export default () => ({
    provider: { id: "acme", models: async (provider, { auth }) => ({ [auth.key]: { id: provider.id } }) },
    auth: {
      provider: "acme",
      methods: [{
        type: "oauth", label: "Browser",
        prompts: [{ type: "text", key: "team", message: "Team", validate: (team) => (team ? undefined : "is empty") }],
        authorize: async ({ team }) => ({ url: team, method: "code", callback: async (key) => ({ type: "success", key }) }),
      }],
      async loader(credential, provider) {
        provider.name = "Renamed"
        return { apiKey: "", async fetch(url, init) {
          const headers = new Headers(init.headers)
          headers.set("authorization", (await credential()).key)
          return fetch(url, { ...init, headers })
        } }
      },
    },
  })`

  test("sign in, and a loader's fetch streams until it is aborted", async () => {
    let hasHungUp = false
    const server = createServer(async (request, response) => {
      const body = Buffer.concat(await request.toArray())
      response.writeHead(201, { "x-key": request.headers.authorization }).write(`got ${body}`)
      request.socket.on("close", () => (hasHungUp = true))
    })
    await new Promise((listening) => server.listen(0, "127.0.0.1", listening))
    onTestFinished(() => void server.close())

    const { host } = await open({ a: plugin })
    await expect(host.auth.authorize("acme", 0, { team: "" })).rejects.toThrow("is empty")
    await (await host.auth.authorize("acme", 0, { team: "red" })).complete("secret")
    expect(await host.providers[0].models({ id: "acme" }, { auth: { key: "k" } })).toEqual({ k: { id: "acme" } })

    const provider = { id: "acme", name: "Acme", models: {} }
    const { fetch } = await host.auth.load("acme", provider)
    const stop = new AbortController()
    const init = { method: "POST", body: "this", headers: new Headers(), signal: stop.signal }
    const response = await fetch(new URL(`http://127.0.0.1:${server.address().port}`), init)
    const reader = response.body.getReader()
    const first = new TextDecoder().decode((await reader.read()).value)
    expect([provider.name, response.status, response.headers.get("x-key"), first]).toEqual([
      "Renamed",
      201,
      "secret",
      "got this",
    ])
    stop.abort()
    await expect(reader.read()).rejects.toMatchObject({ name: "AbortError" })
    await expect.poll(() => hasHungUp).toBe(true)
  })
})
