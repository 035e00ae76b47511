// The SDK client that plugins get.
import { createOpencodeClient } from "@opencode-ai/sdk/v2/client"
import { describe, expect, test } from "vitest"
import { connect } from "../support/client.js"
import { project } from "../support/project.js"

const SKILL = {
  ".opencode/skills/release/SKILL.md": "---\nname: release\ndescription: Cut one\n---\nTag it.\n---\nPush.",
}
const version2 = (client) =>
  createOpencodeClient({ baseUrl: "http://localhost", fetch: client._client.getConfig().fetch })

describe("app.log", () => {
  test("takes its fields flat or under body, at every level", async () => {
    const { client, logs } = await connect()
    const entries = ["debug", "info", "warn", "error"].map((level) => ({
      service: "s",
      level,
      message: "m",
      extra: { level },
    }))
    for (const entry of entries) {
      expect((await client.app.log(entry)).data).toBe(true)
      expect((await client.app.log({ body: entry })).response.status).toBe(200)
      expect((await version2(client).app.log(entry)).data).toBe(true)
    }
    expect(logs.filter(({ service }) => service === "s")).toEqual(entries.flatMap((entry) => [entry, entry, entry]))
  })

  test("reports an invalid entry", async () => {
    const { client, problems } = await connect()
    expect((await client.app.log({ service: "s", level: "loud", message: "m" })).error.name).toBe("BadRequest")
    expect(problems("bad-request")).toMatchObject([
      { plugin: "probe", message: expect.stringContaining("debug, info, warn, error") },
    ])
  })
})

test("answers while plugins are still loading", async () => {
  let seen
  async function early({ client }) {
    const answers = [
      client.config.get(),
      client.app.agents(),
      client.tool.ids(),
      client.provider.list(),
      version2(client).app.skills(),
    ]
    seen = (await Promise.all(answers)).map(({ data }) => data)
    return {}
  }
  await connect({ "opencode.json": { model: "a/b" }, ...SKILL }, { plugins: [early] })
  expect(seen).toMatchObject([
    { model: "a/b" },
    expect.any(Array),
    expect.any(Array),
    { all: [] },
    [{ name: "release" }],
  ])
})

test("answers what the host knows", async () => {
  const config = { agent: { critic: { mode: "subagent" } }, command: { fix: { template: "Fix $1: $ARGUMENTS" } } }
  const tools = { echo: { description: "Echoes", args: {}, execute: () => "" } }
  const { client, host, place } = await connect({ "opencode.json": config, ...SKILL }, { tools })
  place.git("checkout", "-qb", "topic")

  expect((await client.project.current()).data).toEqual(host.project)
  expect((await client.project.list()).data).toEqual([host.project])
  expect((await client.path.get()).data).toMatchObject({
    directory: place.directory,
    config: place.path("~/.config/opencode"),
  })
  expect((await client.vcs.get()).data).toEqual({ branch: "topic" })
  expect((await client.app.agents()).data).toContainEqual(expect.objectContaining({ name: "critic", mode: "subagent" }))
  expect((await client.command.list()).data).toMatchObject([
    { name: "init" },
    { name: "review" },
    { name: "fix", hints: ["$1", "$ARGUMENTS"] },
    { name: "release", source: "skill" },
  ])
  expect((await client.tool.ids()).data).toContain("echo")
  expect((await client.tool.list({ query: { provider: "a", model: "b" } })).data).toContainEqual({
    id: "echo",
    description: "Echoes",
    parameters: expect.any(Object),
  })
  expect((await version2(client).app.skills()).data).toMatchObject([
    { name: "release", content: "Tag it.\n---\nPush." },
  ])
  expect((await client._client.get({ url: "/global/health" })).data).toEqual({ healthy: true, version: "1.19.5" })
})

test("can be spread and patched like the real one", async () => {
  const { client } = await connect()
  const copy = { ...client }
  client.app.log = () => "patched"
  expect(copy.app.log()).toBe("patched")
  expect((await copy.session.list()).data).toEqual([])
  expect(client.constructor.name).toMatch(/^OpencodeClient/)
})

test("a plugin can list and answer permission requests", async () => {
  const tools = { deploy: { description: "", args: {}, execute: () => "done" } }
  const { client, host } = await connect(
    { "opencode.json": { permission: { deploy: "ask" } } },
    { tools, onPermission: () => new Promise(() => {}) },
  )
  const pending = async () => (await version2(client).permission.list()).data
  const call = host.callTool("deploy", {})
  await expect.poll(pending).toMatchObject([{ permission: "deploy" }])
  const [{ id, sessionID }] = await pending()
  const reply = (response) =>
    client.postSessionIdPermissionsPermissionId({ path: { id: sessionID, permissionID: id }, body: { response } })

  expect((await reply("maybe")).response.status).toBe(400)
  expect((await reply("once")).data).toBe(true)
  expect((await call).output).toBe("done")
  expect((await reply("once")).response.status).toBe(404)
})

test("what is asked of the terminal interface becomes events", async () => {
  const { client, events } = await connect()
  await client.tui.showToast({ body: { message: "Hi", variant: "info" } })
  await client.tui.appendPrompt({ body: { text: "more" } })
  await client.tui.executeCommand({ body: { command: "messages_page_up" } })
  await client.tui.executeCommand({ body: { command: "my_own" } })
  await client.tui.submitPrompt()
  expect((await client.tui.publish({ body: { type: "permission.replied", properties: {} } })).response.status).toBe(400)
  expect(events.map(({ type, properties }) => [type, properties])).toEqual([
    ["tui.toast.show", { message: "Hi", variant: "info" }],
    ["tui.prompt.append", { text: "more" }],
    ["tui.command.execute", { command: "session.page.up" }],
    ["tui.command.execute", { command: "my_own" }],
    ["tui.command.execute", { command: "prompt.submit" }],
  ])
})

test("an unknown route gives a well-formed error and one diagnostic", async () => {
  const { client, problems } = await connect()
  for (const id of ["ses_1", "other"]) {
    const { error, response } = await client.session.share({ path: { id } })
    expect([response.status, error.name]).toEqual([404, "NotFoundError"])
  }
  await expect(client.session.share({ path: { id: "x" }, throwOnError: true })).rejects.toThrow("does not serve")
  expect(problems("unknown-route")).toMatchObject([
    { plugin: "probe", message: expect.stringContaining("POST /session/:id/share") },
  ])
})

describe("the event stream", () => {
  test("opens with server.connected, and ends with the host", async () => {
    const { client, host } = await connect()
    const streams = [await client.event.subscribe(), await version2(client).event.subscribe()].map(
      ({ stream }) => stream,
    )
    const global = (await client.global.event()).stream
    for (const stream of streams) expect((await stream.next()).value.type).toBe("server.connected")
    expect((await global.next()).value).toMatchObject({
      directory: host.directory,
      payload: { type: "server.connected" },
    })

    host.emit({ type: "mine", properties: { text: "a\n\ndata: b" } })
    await host.close()
    for (const stream of streams) {
      expect((await stream.next()).value).toMatchObject({ type: "mine", properties: { text: "a\n\ndata: b" } })
      expect((await stream.next()).done).toBe(true)
    }
  })

  test("ends when its signal fires", async () => {
    const { client } = await connect()
    const controller = new AbortController()
    const { stream } = await client.event.subscribe({ signal: controller.signal })
    await stream.next()
    const waiting = stream.next()
    controller.abort()
    expect((await waiting).done).toBe(true)
  })

  test("is cut off when nobody reads it", async () => {
    const { client, host, problems } = await connect()
    const { stream } = await client.event.subscribe()
    for (let count = 0; count < 20; count++) host.emit({ type: "big", properties: { text: "x".repeat(2 ** 20) } })
    let received = 0
    for await (const { type } of stream) if (type === "big") received++
    expect(received).toBe(8)
    expect(problems("event-stream-overflow")).toHaveLength(1)
  })
})

describe("providers and credentials", () => {
  const tokens = { refresh: "r", access: "a", expires: 1 }
  const signIn = async () => ({
    auth: {
      provider: "acme",
      loader: async (auth, provider) => ({ auth, models: Object.keys(provider.models) }),
      methods: [
        {
          type: "oauth",
          label: "Browser",
          prompts: [{ type: "text", key: "team", message: "Team", validate: (team) => (team ? undefined : "empty") }],
          authorize: async ({ team }) => ({
            url: `https://example.invalid/${team}`,
            instructions: "Paste the code",
            method: "code",
            callback: async (code) => (code === "good" ? { type: "success", ...tokens } : { type: "failed" }),
          }),
        },
        { type: "api", label: "Key" },
      ],
    },
    provider: { id: "acme", models: async ({ models }) => ({ ...models, extra: { id: "extra" } }) },
  })
  const files = { "opencode.json": { provider: { acme: { models: { small: { limit: { context: 8, output: 4 } } } } } } }

  test("the agent runs a method, then the loader, which sees later tokens", async () => {
    const { host, client } = await connect(files, { plugins: [signIn] })
    expect(host.auth.list()).toMatchObject([{ provider: "acme" }])
    expect(await host.auth.load("acme")).toBeUndefined()
    await expect(host.auth.authorize("acme", 0, { team: "" })).rejects.toThrow("empty")
    await expect(host.auth.authorize("acme", "Pigeon")).rejects.toThrow("Browser, Key")

    const started = await host.auth.authorize("acme", "Browser", { team: "red" })
    expect(started.url).toBe("https://example.invalid/red")
    await expect(started.complete("bad")).rejects.toThrow("failed")
    expect(await started.complete("good")).toEqual({ type: "oauth", ...tokens })

    const options = await host.auth.load("acme")
    await client.auth.set({ path: { id: "acme" }, body: { type: "oauth", ...tokens, access: "fresh" } })
    expect([options.models, (await options.auth()).access]).toEqual([["small"], "fresh"])
  })

  test("the back end keeps credentials, from the agent and from the client", async () => {
    const credentials = new Map()
    const { host, client } = await connect(files, { plugins: [signIn], backend: { credentials } })
    await (await host.auth.authorize("acme", 1, { key: "k" })).complete()
    expect(credentials.get("acme")).toEqual({ type: "api", key: "k" })

    const path = { id: "acme" }
    expect((await client.provider.auth()).data.acme).toMatchObject([{ label: "Browser" }, { label: "Key" }])
    expect((await client.provider.oauth.authorize({ path, body: { method: 0 } })).data.method).toBe("code")
    expect((await client.provider.oauth.callback({ path, body: { method: 0, code: "good" } })).data).toBe(true)
    expect((await client.auth.set({ path, body: { type: "api" } })).response.status).toBe(400)
    expect(credentials.get("acme")).toEqual({ type: "oauth", ...tokens })
  })

  test("providers come from the config, or else the back end, through the plugins' hooks", async () => {
    const { host, client } = await connect(files, { plugins: [signIn] })
    const models = { small: { limit: { context: 8 } }, extra: {} }
    expect((await client.provider.list()).data).toMatchObject({
      all: [{ id: "acme", models }],
      default: { acme: "small" },
      connected: ["acme"],
    })
    host.sessions.attach({ providers: () => [{ id: "own", models: {} }] })
    expect((await client.config.providers()).data.providers).toEqual([{ id: "own", models: {} }])
  })
})

test.skipIf(process.versions.bun)("a plugin that only logs does not load fetch's classes or node:http", async () => {
  const { stdout, stderr } = await project().run(`
    const logger = async ({ client, serverUrl }) => (await client.app.log({ service: "s", level: "info", message: "m" }), {})
    await api.createHost({ plugins: [logger], offline: true })
    console.log(JSON.stringify(process.moduleLoadList.filter((name) => /undici$| http$/.test(name))))`)
  expect(stdout.trim(), stderr).toBe("[]")
})
