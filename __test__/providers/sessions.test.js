// Whole turns against providers that refuse malformed requests.
import { describe, expect, test } from "vitest"
import { CLIENTS, MODELS, modelsOn, openClient, picture, tools } from "./clients.js"
import { BROKEN_IMAGE } from "./mock/index.js"

const SMALL = "U01BTEw="
const call = (name, id) => [name, {}, id]

describe.each(CLIENTS)("on %s", (client) => {
  const names = modelsOn(client)

  /** Runs `check` on one host for each model, in a session that is named after the model. */
  async function forEachModel(options, check) {
    const replies = []
    const { host, mock, runTurn } = await openClient(client, replies, { tools, ...options })
    for (const name of names) {
      replies.length = 0
      const ask = (turn) => runTurn({ sessionID: name, model: MODELS[name], prompt: "Go", ...turn })
      await check({ name, ask, replies, host, last: () => mock.requests.at(-1).raw })
    }
    expect(mock.violations()).toEqual([])
  }

  test("reasoning and pictures are sent back, and the reply is streamed", () =>
    forEachModel({}, async ({ name, ask, replies, host, last }) => {
      const deltas = []
      host.on("message.part.delta", ({ properties }) => deltas.push(properties.delta))
      replies.push({ thought: "Hm", text: "Looking", calls: [call("look"), call("fail")] }, "Seen")
      expect((await ask({ files: [picture(SMALL)] })).text, name).toBe("Seen")
      expect(deltas.join(""), name).toMatch(/^(Hm)?LookingSeen$/)
      expect(last(), name).toContain(SMALL)
      expect(last(), name).toContain("U0hPVA==")
      if (name !== "chat" && name !== "mistral")
        expect(last(), name).toMatch(/(ignature|encrypted_content)":"[^"]{44}"/)
    }))

  test("a session moves through every model, whatever ids its calls have", async () => {
    const replies = []
    const { mock, runTurn } = await openClient(client, replies, { tools })
    for (const name of [...names, ...names]) {
      const calls = [call("work", "functions.work:0"), call("look", "long".repeat(20)), call("work")]
      replies.push({ thought: `Hm, ${name}`, calls }, { thought: "Hm", text: name })
      expect((await runTurn({ sessionID: "s", model: MODELS[name], prompt: "Go" })).text).toBe(name)
    }
    expect(mock.violations()).toEqual([])
  })

  test("signed reasoning survives a change of agent and of system prompt", () => {
    let step = 0
    const hooks = { "experimental.chat.system.transform": async (_input, { system }) => void system.push(`${++step}`) }
    return forEachModel({ hooks }, async ({ name, ask, replies }) => {
      for (const agent of ["plan", "build"]) {
        replies.push({ thought: "Hm", calls: [call("work")] }, { thought: "So", text: agent })
        expect((await ask({ agent })).text, name).toBe(agent)
      }
    })
  })

  test("the last step follows a tool's result", () =>
    forEachModel({ files: { "opencode.json": { agent: { build: { steps: 2 } } } } }, async ({ name, ask, replies }) => {
      replies.push({ calls: [call("work")] })
      expect((await ask()).text, name).toBe("Done")
    }))

  test("a picture that is refused does not hide a later one", () =>
    forEachModel({}, async ({ name, ask, last }) => {
      expect((await ask({ files: [picture(BROKEN_IMAGE)] })).text, name).toBe("Done")
      await ask({ files: [picture(SMALL)] })
      expect(last(), name).toContain(SMALL)
    }))

  test("after a change of model, an old picture that is refused does not hide a new one", async () => {
    const { mock, runTurn } = await openClient(client, [])
    const larger = SMALL.replace("=", "A").repeat(10)
    await runTurn({ sessionID: "s", model: MODELS.claude, prompt: "Go", files: [picture(BROKEN_IMAGE)] })
    await runTurn({ sessionID: "s", model: MODELS.responses, prompt: "Go", files: [picture(larger)] })
    expect(mock.requests.at(-1).raw).toContain(larger)
  })

  test("a request that is too large loses its large picture, and keeps the small one", () =>
    forEachModel({ limits: { body: 50_000 } }, async ({ name, ask, last }) => {
      expect((await ask({ files: [picture("A".repeat(60_000)), picture(SMALL)] })).text, name).toBe("Done")
      expect(last(), name).toContain(SMALL)
    }))

  test("a history that is too long is compacted", () =>
    forEachModel({ limits: { context: 20_000 } }, async ({ name, ask, replies }) => {
      replies.push({ calls: [["work", { size: 30_000 }]] })
      expect((await ask()).text, name).toBe("Done")
    }))

  test("an overload and a rate limit are retried", () =>
    forEachModel({}, async ({ name, ask, replies }) => {
      replies.push({ status: 503 }, { status: 429 })
      expect((await ask()).text, name).toBe("Done")
    }))

  test.each(["length", "filtered"])("no tool runs from a reply that ends as %s, and the session goes on", (ending) => {
    let runs = 0
    const work = { ...tools.work, execute: async () => String(++runs) }
    return forEachModel({ tools: { work } }, async ({ name, ask, replies }) => {
      replies.push({ thought: "Hm", text: "Half", calls: [call("work")], ending })
      await expect(ask(), name).rejects.toThrow()
      expect([runs, (await ask()).text], name).toEqual([0, "Done"])
    })
  })
})
