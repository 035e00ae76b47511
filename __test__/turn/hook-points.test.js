// Only a dialect may subscribe to a turn's hook points, so this suite runs the sources with a dialect of its own.
import { expect, onTestFinished, test, vi } from "vitest"
import { openHost } from "../../js/host/open.ts"
import { project } from "../support/project.js"
import { calls, failure, model, resultsOf, says, script, textsOf } from "./support.js"

vi.mock("../../js/native/addon.ts", async (original) => {
  const { readdirSync } = await import("node:fs")
  const { createRequire } = await import("node:module")
  const dist = new URL("../../dist/", import.meta.url)
  const binary = createRequire(dist)(`./${readdirSync(dist).find((name) => name.endsWith(".node"))}`)
  return { ...(await original()), addon: () => binary }
})

vi.mock("../../js/dialects/opencode2/dialect.ts", () => ({
  opencode2: {
    name: "test",
    adopt: ({ subscribers }) =>
      subscribers && { name: "test", source: "", factory: async () => new Map(Object.entries(subscribers)) },
  },
}))

const turn = { sessionID: "s", model, prompt: "Go" }

async function open(subscribers, ...others) {
  const { directory, env } = project()
  const plugins = [Object.assign(async () => ({}), { subscribers }), ...others]
  const host = await openHost({ directory, env, offline: true, watch: false, plugins })
  onTestFinished(host.close)
  return host
}

test("turn.ending keeps a turn going, up to the step limit", async () => {
  const seen = []
  const host = await open({
    "turn.ending"({ text, continuations, canContinue }, { messages }) {
      seen.push([text, continuations, canContinue])
      messages.push("Run the tests")
    },
  })
  const send = script(says("One"), says("Two"))
  expect((await host.runTurn({ ...turn, send, maxSteps: 2 })).text).toBe("One\n\nTwo")
  expect(textsOf(send.requests[1]).slice(0, 3)).toEqual(["Go", "One", "Run the tests"])
  expect(seen).toEqual([
    ["One", 0, true],
    ["Two", 1, false],
  ])
})

test("turn.ending fires for a subagent too", async () => {
  const host = await open({
    "turn.ending": ({ parentID, continuations }, { messages }) =>
      parentID && continuations === 0 && messages.push("Check"),
  })
  const task = calls(["task", { description: "Look", prompt: "Look", subagent_type: "general" }])
  const send = script(task, says("Draft"), says("Checked"))
  await host.runTurn({ ...turn, send })
  expect(resultsOf(send.requests[3])).toEqual(["Checked"])
})

test("request.retry overrides the decision either way", async () => {
  const seen = []
  const host = await open({
    "request.retry"({ attempt, error }, decision) {
      seen.push([attempt, error.status, decision.retry])
      decision.retry = !decision.retry
    },
  })
  const send = script(failure(400, "Bad"), failure(529, "Overloaded"))
  await expect(host.runTurn({ ...turn, send })).rejects.toThrow("Overloaded")
  expect(seen).toEqual([
    [2, 400, false],
    [3, 529, true],
  ])
})

test("session.title sets the title without a request", async () => {
  const host = await open({ "session.title": (_, output) => (output.title = `About ${textsOf(output)}`) })
  const send = script()
  await host.runTurn({ ...turn, send, titles: true })
  expect([host.sessions.get("s").title, send.requests.length]).toEqual(["About Go", 1])
})

test("http.request and http.response stand around the auth plugin's fetch", async () => {
  const fetch = async (_, { headers, body }) => new Response(`${headers.get("x-kind")} ${body}`)
  const auth = { provider: "stub", methods: [], loader: async () => ({ fetch }) }
  const subscribers = {
    "http.request": ({ kind }, { request }) => request.headers.set("x-kind", kind),
    "http.response": async (_, output) => (output.response = new Response(`${await output.response.text()}!`)),
  }
  const host = await open(subscribers, async () => ({ auth }))
  await host.auth.set("stub", { type: "api", key: "key" })
  const init = { method: "POST", headers: { "content-type": "application/json" }, body: "{}" }
  const send = async (request) => says(await (await request.fetch("http://model.invalid", init)).text())
  expect((await host.runTurn({ ...turn, send })).text).toBe("step {}!")
})
