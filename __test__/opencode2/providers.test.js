// Version 2's provider hooks where no recorded turn reaches: streaming, signing in, forks and warnings.
import { createOpenAICompatible } from "@ai-sdk/openai-compatible"
import { createAgent } from "opencode-plugin-host/ai-sdk"
import { expect, onTestFinished, test, vi } from "vitest"
import { project } from "../support/project.js"
import { scriptedModel } from "../support/scripted-model.js"

const plugin = (body, id = "a") => ({
  [`.opencode/plugins/${id}.js`]: `export default { id: "${id}", async setup(context) {
    const offer = (name, read) => context.tool.transform((tools) =>
      tools.add({ name, description: "", input: {}, execute: async () => ({ content: JSON.stringify(await read()) }) }))
    ${body}
  } }`,
})
const read = async (host, tool) => JSON.parse((await host.callTool(tool, {})).output)
const model = { providerID: "scripted", modelID: "model" }
const messages = [{ role: "user", content: [{ type: "text", text: "go" }] }]

async function serve(replies) {
  const endpoint = await scriptedModel(replies)
  onTestFinished(endpoint.close)
  return endpoint
}

async function post(host, url) {
  const { fetch } = await host.prepareRequest({ sessionID: host.sessions.create().id, model, messages })
  const headers = { "content-type": "application/json", authorization: "Bearer placeholder" }
  return fetch(`${url}/chat/completions`, { method: "POST", headers, body: JSON.stringify({ stream: true }) })
}

test.for([false, true])(
  "hooks read copies of the bodies, and the response still streams (isolated: %s)",
  async (isolated) => {
    const endpoint = await serve([{ text: "Early", hang: true }])
    const body = `const seen = []
    await context.session.hook("http.request", async ({ request }) => seen.push(await request.clone().json()))
    await context.session.hook("http.response", async ({ request, response }) => {
      seen.push(await request.clone().json())
      const { value } = await response.clone().body.getReader().read()
      seen.push(new TextDecoder().decode(value).includes("Early")) })
    await offer("seen", () => seen)`
    const watcher = plugin(
      `for (const name of ["http.request", "http.response"]) await context.session.hook(name, () => {})`,
      "b",
    )
    const host = await project({ ...plugin(body), ...watcher }).open({ isolate: isolated })
    const response = await post(host, endpoint.url)
    // The server never ends this response, so a hook that waited for all of it would hang.
    const { value } = await response.body.getReader().read()
    expect(new TextDecoder().decode(value)).toContain("Early")
    expect(await read(host, "seen")).toEqual([{ stream: true }, { stream: true }, true])
  },
)

test("a provider transform adds models and moves a client whose address the config does not have", async () => {
  const [usual, proxy] = await Promise.all([serve([]), serve(["Moved"])])
  const body = `await context.provider.transform((providers) => {
      providers.update("scripted", (provider) => { provider.settings.baseURL = "${proxy.url}" })
      providers.models.update("scripted", "new", (added) => { added.name = "New" }) })
    await offer("models", async () => (await context.model.list()).data.map(({ name }) => name))`
  const { directory, env } = project(plugin(body))
  const connect = (settings) => createOpenAICompatible({ name: "scripted", baseURL: usual.url, ...settings })("model")
  const resolveModel = (_, settings) => connect(settings)
  const agent = await createAgent({
    directory,
    env,

    offline: true,
    watch: false,
    model: connect(),
    resolveModel,
  })
  onTestFinished(agent.close)
  expect([(await agent.generate("go")).text, usual.requests]).toEqual(["Moved", []])
  expect([await read(agent.host, "models"), agent.host.diagnostics]).toEqual([["New"], []])
})

test.for([false, true])(
  "an OAuth method signs in, and concurrent requests renew its token once (isolated: %s)",
  async (isolated) => {
    const endpoint = await serve(["One", "Two"])
    const body = `let renewals = 0
    await context.integration.transform(({ method }) => method.update({
      integrationID: "scripted",
      method: { id: "web", type: "oauth", label: "Web" },
      authorize: async () => ({ url: "https://example.com", instructions: "", mode: "code",
        callback: async (access) => ({ type: "oauth", methodID: "web", access, refresh: "r", expires: 0 }) }),
      refresh: async (old) => ({ ...old, access: old.access + ++renewals, expires: Date.now() + 3_600_000 }),
    }))`
    const host = await project(plugin(body)).open({ isolate: isolated })
    await (await host.auth.authorize("scripted", "Web")).complete("token")
    await Promise.all([post(host, endpoint.url), post(host, endpoint.url)])
    expect(endpoint.requests.map(({ headers }) => headers.authorization)).toEqual(["Bearer token1", "Bearer token1"])
    expect(await host.auth.get("scripted")).toMatchObject({ access: "token1" })
  },
)

test("the fork hook hears of a fork, and mcp.list of a server that failed", async () => {
  const body = `const forks = []
    await context.session.hook("fork", ({ sessionID }) => forks.push(sessionID))
    await offer("seen", async () => [forks, (await context.mcp.list()).data.map(({ status }) => status.status)])`
  const mcp = {
    broken: { type: "local", command: ["./absent"] },
    off: { type: "local", command: ["x"], enabled: false },
  }
  let client
  async function keepClient(input) {
    client = input.client
    return {}
  }
  const host = await project({ ...plugin(body), "opencode.json": { mcp } }).open({ mcp: true, plugins: [keepClient] })
  const { data: fork } = await client.session.fork({ path: { id: host.sessions.create().id } })
  await vi.waitFor(async () => expect(await read(host, "seen")).toEqual([[fork.id], ["failed", "disabled"]]))
})

test.for([
  ["only guards", "", []],
  ["sets a variable", "event.env.MINE = '1'", ["hook-unfired"]],
])("with a bash tool that fires no shell.env, a shell hook that %s", async ([, edit, warnings]) => {
  const bash = { description: "Runs", args: { command: { type: "string" } }, execute: async () => "" }
  const host = await project(plugin(`await context.shell.hook("create.before", (event) => { ${edit} })`)).open({
    tools: { bash },
  })
  await host.callTool("bash", { command: "ls" })
  expect(host.diagnostics.map(({ code }) => code)).toEqual(warnings)
})

/** An agent whose config names `scripted/model`, and that has any model of that provider. */
async function openAgent(files, endpoint, options) {
  const { directory, env } = project(files)
  const resolveModel = ({ modelID }, settings) =>
    createOpenAICompatible({ name: "scripted", baseURL: endpoint.url, ...settings })(modelID)
  const agent = await createAgent({ directory, env, offline: true, watch: false, resolveModel, ...options })
  onTestFinished(agent.close)
  return agent
}

test.for([false, true])(
  "a plugin chooses each request's model, wraps the agent's, and gives an agent headers (isolated: %s)",
  async (isolate) => {
    const endpoint = await serve([{ calls: [["ask", {}]] }, "Generated", "Answer", "Title", "Summary"])
    const body = `let steps = 0, sessionID
      await context.session.hook("experimental.model.resolve", (event) => {
        sessionID = event.sessionID
        if (event.kind !== "primary" || ++steps === 1) event.model = { ...event.model, id: event.kind } })
      await context.aisdk.hook("language", (event) => {
        const inner = event.sdk.languageModel(event.model.modelID)
        event.language = { ...inner, doStream: (call) => inner.doStream({ ...call, seed: 7 }) } })
      await context.session.hook("http.request", ({ kind, request }) => request.headers.set("x-kind", kind))
      await context.agent.transform((agents) => agents.update("build", ({ request }) => { request.headers["x-agent"] = "mine" }))
      await offer("ask", () => context.session.generate({ sessionID, prompt: "Well?" }))`
    const config = { model: "scripted/model", provider: { scripted: { npm: "odd-provider" } } }
    const agent = await openAgent({ ...plugin(body), "opencode.json": config }, endpoint, { isolate, titles: true })
    const { sessionID, text, messages: steps } = await agent.generate("go")
    await agent.compact(sessionID)
    const sent = endpoint.requests.map(({ model: id, seed, headers }) => [
      id,
      seed,
      headers["x-kind"],
      headers["x-agent"],
    ])
    expect(sent).toEqual([
      ["primary", 7, "primary", "mine"],
      ["generate", 7, "generate", "mine"],
      ["model", 7, "primary", "mine"],
      ["title", 7, "title", undefined],
      ["compaction", 7, "compaction", undefined],
    ])
    expect([text, steps.map(({ info }) => info.modelID)]).toEqual(["Answer", ["primary", "model"]])
    expect(agent.host.diagnostics).toEqual([])
  },
)

test("the idle hook hears of a child session that is still at work", async () => {
  let childAsked
  const asked = new Promise((resolve) => (childAsked = resolve))
  const answer = async ({ messages: history }) => {
    if (!JSON.stringify(history).includes("CHILD")) return asked.then(() => "Answer")
    childAsked()
    return { text: "Working", hang: true }
  }
  const endpoint = await serve([{ calls: [["begin", {}]] }, answer, answer])
  const body = `let parentID, child, background
    await context.session.hook("prompt", ({ sessionID }) => { parentID ??= sessionID })
    await context.session.hook("experimental.idle", (event) => { background = event.background })
    await offer("begin", async () => {
      child = await context.session.create({ parentID, title: "Research" })
      return (await context.session.prompt({ sessionID: child.id, text: "CHILD" })).type })
    await offer("seen", () => [background, child.id])`
  const agent = await openAgent({ ...plugin(body), "opencode.json": { model: "scripted/model" } }, endpoint)
  const { sessionID } = await agent.generate("go")
  const [background, childSessionID] = await read(agent.host, "seen")
  expect(background).toEqual([{ kind: "subagent", sessionID, childSessionID, agent: "build", description: "Research" }])
})

test("an own loop that leaves out the request's fetch is told of the HTTP hooks", async () => {
  const host = await project(plugin(`await context.session.hook("http.request", () => {})`)).open()
  const request = await host.prepareRequest({ sessionID: host.sessions.create().id, model, messages })
  await request.finish({ role: "assistant", content: [{ type: "text", text: "Done" }] })
  expect(host.diagnostics).toMatchObject([{ code: "hook-unfired", message: expect.stringContaining("http.request") }])
})

test("a turn names the hooks that it cannot honour", async () => {
  const body = `await context.aisdk.hook("sdk", () => {})
    await context.session.hook("title", () => {})
    await context.session.hook("experimental.model.resolve", (event) => { event.model = { ...event.model, id: "other" } })`
  const host = await project(plugin(body)).open()
  await host.runTurn({ model, prompt: "go", send: async () => ({ role: "assistant", content: [] }) })
  expect(host.diagnostics.map(({ message }) => message)).toEqual([
    expect.stringContaining("model.create, which host.runTurn does not fire"),
    "a plugin chose scripted/other for a request, which the agent sends to model",
    expect.stringContaining("session.title, which a turn without `titles: true` does not fire"),
  ])
})

test.for([false, true])(
  "the agent signs in with two plugins' forms, commands and external methods (isolated: %s)",
  async (isolate) => {
    const endpoint = await serve(["One", "Two"])
    const offering = (method) =>
      `await context.integration.transform(({ method }) => method.update({ integrationID: "scripted", method: ${JSON.stringify(method)} }))
      await offer("${method.id}", async () => context.integration.connection.resolve(await context.integration.connection.active("scripted")))`
    const command = { id: "vault", type: "command", label: "Vault", command: [process.execPath, "-p", "'secret'"] }
    const form = [
      { key: "profile", type: "string", title: "Profile", required: true },
      { key: "port", type: "integer" },
      { key: "region", type: "string", hidden: true, default: "eu" },
    ]
    const external = { id: "cloud", type: "external", label: "Cloud", form }
    const host = await project({ ...plugin(offering(command)), ...plugin(offering(external), "b") }).open({ isolate })
    const signIn = async (...method) => (await host.auth.authorize("scripted", ...method)).complete()
    const { prompts } = host.auth.list().at(-1).methods[1]
    expect(prompts.map(({ message }) => message)).toEqual(["Profile", "port"])

    await signIn("Vault")
    await post(host, endpoint.url)
    await expect(signIn("Cloud")).rejects.toThrow('needs an answer for "profile"')
    await signIn("Cloud", { profile: "work", port: "80" })
    await post(host, endpoint.url)
    expect(endpoint.requests.map(({ headers }) => headers.authorization)).toEqual([
      "Bearer secret",
      "Bearer placeholder",
    ])
    const metadata = { profile: "work", port: 80, region: "eu" }
    expect(await read(host, "cloud")).toEqual({ type: "external", methodID: "cloud", metadata })
  },
)

test("a command gets the files that were attached to it", async () => {
  const body = `let files
    await context.command.transform((all) => all.add({ name: "look", execute: async ({ prompt }) => { files = prompt.files } }))
    await offer("files", () => files)`
  const host = await project(plugin(body)).open()
  const parts = [{ type: "file", mime: "image/png", url: "data:image/png;base64,AA==", filename: "a.png" }]
  await host.sessions.command(host.sessions.create().id, { command: "look", parts })
  expect(await read(host, "files")).toEqual([{ uri: parts[0].url, name: "a.png" }])
})

test("sessions are listed in pages, and other directories and banned providers are refused", async () => {
  const body = `const { session, websearch, integration, worktree } = context
    await websearch.transform((all) => all.add({ id: "banned", name: "Banned", execute: async () => [] }))
    await offer("pages", async () => {
      const titles = ({ data }) => data.map(({ title }) => title).join("")
      for (const title of "abcd") await session.create({ title })
      await session.update({ sessionID: (await session.list({ search: "d", limit: 1 })).data[0].id, archived: true })
      const first = await session.list({ limit: 2, archived: false, parentID: null })
      const second = await session.list({ cursor: first.cursor.next })
      return [first, second, await session.list({ cursor: second.cursor.previous })].map(titles) })
    await offer("refused", async () => {
      const { id: sessionID } = await session.create({})
      const calls = [session.move({ sessionID, directory: "." }), session.move({ sessionID, directory: ".." }),
        session.create({ location: { directory: ".." } }), websearch.query({ query: "q", providerID: "banned" }),
        integration.connect.key({ integrationID: "banned", key: "k" }), worktree.create({ projectID: "p", name: "../out" })]
      return Promise.all(calls.map((call) => call.then(() => "resolves", ({ message }) => message))) })`
  const policies = ["websearch.use", "integration.connect"].map((action) => ({
    action,
    resource: "banned",
    effect: "deny",
  }))
  const host = await project({ ...plugin(body), "opencode.json": { policies } }).open()
  expect(await read(host, "pages")).toEqual(["cb", "a", "cb"])
  const reasons = [
    "resolves",
    "session.move with another directory",
    "session.create with another directory",
    "a policy forbids",
    "forbids signing in",
    "names no folder",
  ]
  expect(await read(host, "refused")).toEqual(reasons.map((reason) => expect.stringContaining(reason)))
})
