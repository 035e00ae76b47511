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
