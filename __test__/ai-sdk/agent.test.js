// `createAgent` and the AI SDK adapter: tools, turns, subagents and compaction.
import { describe, expect, test } from "vitest"
import * as z from "zod"
import { offered, said, scriptedAgent, versions } from "../support/agent.js"

const weather = {
  description: "Gives the weather.",
  inputSchema: z.object({ city: z.string().describe("Its name"), unit: z.enum(["C", "F"]).default("C") }),
  execute: async ({ city, unit }) => ({ city, output: `7 ${unit}` }),
}
const oslo = { calls: [["weather", { city: "Oslo" }]] }
const skill = (name) => ({
  [`.opencode/skills/${name}/SKILL.md`]: `---\nname: ${name}\ndescription: About ${name}.\n---\nThe body of ${name}.`,
})
const reviewer = { ".opencode/agents/reviewer.md": "---\nmode: subagent\ndescription: Reviews code.\n---\nYou review." }
const count = (events, type) => events.filter((event) => event.type === type).length
async function collect(stream) {
  const items = []
  for await (const item of stream) items.push(item)
  return items
}

describe.each(versions)("with %s", (version) => {
  const open = (replies, options) => scriptedAgent(version, replies, { tools: { weather }, ...options })

  describe("tools", () => {
    test("the agent's own go through the hooks, with their schema and defaults", async () => {
      const hooks = {
        "tool.execute.before": async (_, output) => void (output.args = { city: "Bergen" }),
        "tool.execute.after": async (_, output) => void (output.output += "!"),
      }
      const { agent, requests } = await open([{ ...oslo, text: "Looking." }, "Cold."], { hooks })
      const { text, messages } = await agent.generate("Weather?")
      expect(text).toBe("Cold.")
      expect(messages.map(({ info }) => [info.finish, info.tokens.total])).toEqual([
        ["tool-calls", 15],
        ["stop", 15],
      ])
      expect(requests[0].stream).toBe(true)
      expect(requests[0].tools.find((tool) => tool.function.name === "weather").function.parameters).toMatchObject({
        properties: { city: { description: "Its name" } },
        required: ["city"],
      })
      expect(said(requests[1], "tool")).toEqual(['{"city":"Bergen","output":"7 C"}!'])
    })

    test.each([
      [
        "a hook's refusal",
        oslo,
        { hooks: { "tool.execute.before": () => Promise.reject(new Error("Not today")) } },
        /Not today/,
      ],
      [
        "a rule's refusal",
        oslo,
        { files: { "opencode.json": { permission: { weather: "ask" } } }, onPermission: () => "reject" },
        /reject|refus/i,
      ],
      [
        "a hidden tool",
        oslo,
        { files: { "opencode.json": { permission: { weather: "deny" } } } },
        /unavailable tool 'weather'/,
      ],
      ["bad arguments", { calls: [["weather", { city: 5 }]] }, {}, /Invalid arguments for "weather"[^]*city/],
      ["an unknown tool", { calls: [["nothing", {}]] }, {}, /unavailable tool 'nothing'/],
    ])("%s reaches the model as a tool error", async (_, reply, options, message) => {
      const { agent, requests } = await open([reply, "Sorry."], options)
      const turn = agent.stream("Weather?")
      expect((await collect(turn.fullStream)).filter((part) => part.type === "tool-error")).toHaveLength(1)
      expect(said(requests[1], "tool")).toEqual([expect.stringMatching(message)])
      expect((await turn.result).text).toBe("Sorry.")
    })

    test("a generator gives its last value, and toModelOutput its files", async () => {
      const picture = {
        inputSchema: z.object({}),
        async *execute(_, { messages }) {
          yield "drawing"
          yield `drawn for ${messages.length}`
        },
        toModelOutput: ({ output }) => ({
          type: "content",
          value: [
            { type: "text", text: output },
            { type: "image-data", data: "AAAA", mediaType: "image/png" },
          ],
        }),
      }
      const { agent, requests } = await open([{ calls: [["picture", {}]] }, "Nice."], { tools: { picture } })
      await agent.generate("Draw")
      expect(said(requests[1], "tool")).toEqual(["drawn for 1"])
      expect(JSON.stringify(said(requests[1], "user")[1])).toContain("image/png;base64")
    })

    test("a turn ends at its limit of steps", async () => {
      const { agent, requests } = await open([oslo, oslo, oslo], { maxSteps: 2 })
      const { messages } = await agent.generate("Weather?")
      expect(requests.map((request) => request.tool_choice)).toEqual(["auto", "none"])
      expect(messages.flatMap(({ parts }) => parts).filter((part) => part.state?.status === "completed")).toHaveLength(
        1,
      )
    })
  })

  describe("a turn", () => {
    test("streams, and the next one remembers it", async () => {
      const hooks = { "experimental.text.complete": async (_, output) => void (output.text += ".") }
      const { agent, requests } = await open([{ reasoning: "Hm", text: "One two" }, "Three"], { hooks })
      const { textStream, sessionID, result } = agent.stream("Count")
      expect(await collect(textStream)).toEqual(["One", " two"])
      expect((await result).text).toBe("One two.")
      await agent.generate({
        prompt: "More",
        sessionID,
        files: [{ mime: "text/plain", url: "data:text/plain,a%20note" }],
      })
      expect(requests[1].messages).toMatchObject([
        { content: "Count" },
        { content: "One two.", reasoning_content: "Hm" },
        { content: [{ text: "More" }, { text: "a note" }] },
      ])
    })

    test("takes a configured agent's prompt, model, settings, skills and permissions", async () => {
      const careful = {
        prompt: "Be careful.",
        model: "scripted/big",
        temperature: 0.1,
        permission: { weather: "deny", skill: { secret: "deny" } },
      }
      const files = { "opencode.json": { agent: { careful } }, ...skill("sailing"), ...skill("secret") }
      const { agent, requests } = await open(["Hi.", { calls: [["skill", { name: "sailing" }]] }, "Aye."], {
        files,
        system: "Be quick.",
      })
      await agent.generate("Hello")
      await agent.generate({ prompt: "Hello", agent: "careful" })
      expect(said(requests[0], "system")[0]).toMatch(/^Be quick\.[^]*sailing[^]*secret/)
      expect(said(requests[1], "system")[0]).toMatch(/^Be careful\.[^]*About sailing/)
      expect(JSON.stringify(requests[1])).not.toMatch(/secret|weather/)
      expect(requests[1]).toMatchObject({ model: "big", temperature: 0.1 })
      expect(said(requests[2], "tool")[0]).toContain("The body of sailing.")
    })

    test("rejects with the error of the model or of a plugin, and the session goes on", async () => {
      const refusal = new Error("No")
      let refuse = true
      const hooks = { "chat.params": async () => (refuse ? Promise.reject(refusal) : undefined) }
      const { agent, events } = await open([{ status: 400, text: "Bad" }, "Fine."], { hooks })
      const prompt = { prompt: "Hello", sessionID: "mine" }
      await expect(agent.generate(prompt)).rejects.toBe(refusal)
      refuse = false
      await expect(collect(agent.stream(prompt).textStream)).rejects.toMatchObject({ message: "Bad", statusCode: 400 })
      expect((await agent.generate(prompt)).text).toBe("Fine.")
      expect([count(events, "session.error"), count(events, "session.idle")]).toEqual([2, 3])
    })

    test("can be aborted while the model writes or a tool hangs", async () => {
      let controller = new AbortController()
      const stuck = { inputSchema: z.object({}), execute: () => new Promise(() => controller.abort()) }
      const { agent, requests } = await open([{ text: "So", hang: true }, { calls: [["stuck", {}]] }, "Back."], {
        tools: { stuck },
      })
      const { textStream, sessionID } = agent.stream({ prompt: "One", abortSignal: controller.signal })
      const reading = async () => {
        for await (const _ of textStream) controller.abort()
      }
      await expect(reading()).rejects.toMatchObject({ name: "AbortError" })
      controller = new AbortController()
      await expect(agent.generate({ prompt: "Two", sessionID, abortSignal: controller.signal })).rejects.toMatchObject({
        name: "AbortError",
      })
      expect((await agent.generate({ prompt: "Three", sessionID })).text).toBe("Back.")
      expect(requests[2].messages.map((message) => message.role)).toEqual([
        "user",
        "assistant",
        "user",
        "assistant",
        "tool",
        "user",
      ])
    })

    test("waits for the session's earlier one", async () => {
      const { agent, requests } = await open([oslo, "First.", "Second."])
      const results = await Promise.all(["One", "Two"].map((prompt) => agent.generate({ prompt, sessionID: "mine" })))
      expect(results.map(({ text }) => text)).toEqual(["First.", "Second."])
      expect(requests.map((request) => said(request, "user"))).toEqual([["One"], ["One"], ["One", "Two"]])
    })

    test("takes paths, addresses and unknown names as text", async () => {
      const { agent, requests } = await open(["Yes."], { files: reviewer })
      const prompt = "/constructor is for me@reviewer, @reviewer/pkg and @nobody"
      await agent.generate(prompt)
      expect(said(requests[0], "user")).toEqual([prompt])
    })
  })

  describe("delegation", () => {
    test("a mention leads to a subagent in a child session", async () => {
      const task = { calls: [["task", { description: "Review", prompt: "Look at it", subagent_type: "reviewer" }]] }
      const { agent, requests } = await open([task, "Looks good.", "Approved."], { files: reviewer })
      const { sessionID } = await agent.generate("Ask @reviewer.")
      expect(JSON.stringify(requests[0].tools)).toContain("- reviewer: Reviews code.")
      expect(requests[1].messages).toEqual([
        { role: "system", content: "You review." },
        { role: "user", content: "Look at it" },
      ])
      expect(offered(requests[1])).not.toContain("task")
      expect(said(requests[2], "tool")).toEqual(["Looks good."])
      expect(agent.host.sessions.children(sessionID)).toHaveLength(1)
    })

    test("a subagent's command runs as a subtask", async () => {
      const files = { ...reviewer, ".opencode/commands/check.md": "---\nagent: reviewer\n---\nCheck $ARGUMENTS" }
      const { agent, requests, events } = await open(["Looks good.", "Approved."], { files })
      expect((await agent.generate("/check the parser")).text).toBe("Approved.")
      expect(said(requests[0], "user")).toEqual(["Check the parser"])
      expect(said(requests[1], "tool")).toEqual(["Looks good."])
      expect(said(requests[1], "user").at(-1)).toBe("Summarize the task tool output above and continue with your task.")
      expect(JSON.parse(requests[1].messages[1].tool_calls[0].function.arguments).command).toBe("check")
      expect(count(events, "command.executed")).toBe(1)
    })

    test("a plugin's prompts run the model, side by side in child sessions", async () => {
      const hooks = async ({ client }) => {
        const ask = async (parentID, text) => {
          const { id } = (await client.session.create({ body: { parentID } })).data
          const body = {
            agent: "general",
            system: "Be brief.",
            tools: { "wea*": false },
            parts: [{ type: "text", text }],
          }
          return (await client.session.prompt({ path: { id }, body })).data.parts.find((part) => part.type === "text")
            .text
        }
        const execute = async (_, { sessionID }) =>
          (await Promise.all([ask(sessionID, "a"), ask(sessionID, "b")])).join()
        return { tool: { split: { description: "Splits.", args: {}, execute } } }
      }
      const echo = async (request) => {
        await expect.poll(() => requests.length).toBe(3)
        return said(request, "user")[0].toUpperCase()
      }
      const { agent, requests } = await open([{ calls: [["split", {}]] }, echo, echo, "Done."], { hooks })
      await agent.generate("Go")
      expect(said(requests[3], "tool")).toEqual(["A,B"])
      expect(said(requests[1], "system")[0]).toContain("Be brief.")
      expect(offered(requests[1])).not.toContain("weather")
    })

    test("a plugin's prompt during a turn is answered once", async () => {
      const hooks = async ({ client }) => ({
        async "tool.execute.after"({ sessionID: id }) {
          await client.session.promptAsync({ path: { id }, body: { parts: [{ type: "text", text: "News" }] } })
          await expect.poll(() => agent.host.sessions.messages(id).length).toBe(3)
        },
      })
      const { agent, requests, events } = await open([oslo, "Noted."], { hooks })
      await agent.generate("Go")
      await expect.poll(() => count(events, "session.idle")).toBeGreaterThan(0)
      expect(requests.map((request) => said(request, "user"))).toEqual([["Go"], ["Go", "News"]])
      expect(count(events, "session.error")).toBe(0)
    })
  })

  describe("compaction", () => {
    test("uses a hook's prompt, and loses nothing when it fails", async () => {
      const hooks = { "experimental.session.compacting": async (_, output) => void (output.prompt = "In a word.") }
      const { agent, requests, events } = await open(
        ["Hi.", { status: 400, text: "Bad" }, "", "Still here.", "Greetings", "Yes."],
        { hooks },
      )
      const { sessionID } = await agent.generate("Hello")
      await expect(agent.compact(sessionID)).rejects.toThrow("Bad")
      await expect(agent.compact(sessionID)).rejects.toMatchObject({ code: "compaction-empty" })
      await agent.generate({ prompt: "Again", sessionID })
      expect(requests[3].messages.map((message) => message.content)).toEqual(["Hello", "Hi.", "Again"])
      expect(await agent.compact(sessionID)).toBe("Greetings")
      expect(said(requests[4], "user")[0]).toMatch(/^In a word\.[^]*Hello[^]*Still here/)
      await agent.generate({ prompt: "So", sessionID })
      expect(said(requests[5], "assistant")).toEqual(["Greetings"])
      expect(count(events, "session.compacted")).toBe(1)
    })

    test("can be asked for by a plugin, from inside a turn", async () => {
      const hooks = async ({ client }) => ({
        "tool.execute.after": ({ sessionID: id }) =>
          client.session.summarize({ path: { id }, body: { providerID: "scripted", modelID: "model" } }),
      })
      const { agent, requests, events } = await open([oslo, "It is cold.", "Wrap up."], { hooks })
      expect((await agent.generate("Weather?")).text).toBe("Wrap up.")
      expect(said(requests[1], "user")[0]).toContain("7 C")
      expect(count(events, "session.compacted")).toBe(1)
    })

    test("keeps the answer, and does not repeat, when the context stays full", async () => {
      const replies = [{ text: "Answer.", tokens: 95 }, "Summary.", { text: "No more.", tokens: 95 }]
      const { agent } = await open(replies, { limit: { context: 100, output: 10 } })
      expect((await agent.generate("Hello")).text).toBe("Answer.\n\nNo more.")
    })
  })

  test.each(["generateText", "streamText"])("tools and middleware fit %s", async (name) => {
    const ai = await import(version)
    const hooks = {
      "experimental.chat.system.transform": async ({ sessionID }, { system }) => void system.push(sessionID, "end"),
      "chat.params": async (_, output) => void (output.temperature *= 2),
      "chat.headers": async ({ agent }, { headers }) => void (headers["x-agent"] = agent),
      "tool.execute.before": async (_, { args }) =>
        args.city === "Oslo" ? undefined : Promise.reject(new Error("Too far")),
    }
    const calls = [...oslo.calls, ["weather", { city: "Lima" }]]
    const { agent, provider, requests } = await open([{ calls }, "Cold."], { hooks, files: skill("sailing") })
    const result = await ai[name]({
      model: ai.wrapLanguageModel({ model: provider("model"), middleware: agent.middleware({ sessionID: "mine" }) }),
      tools: await agent.tools({ sessionID: "mine" }),
      stopWhen: ai.stepCountIs(5),
      temperature: 0.25,
      system: "Be quick.",
      prompt: "Weather?",
    })
    expect(await result.text).toBe("Cold.")
    expect(requests[1]).toMatchObject({ temperature: 0.5, headers: { "x-agent": "build" } })
    expect(said(requests[1], "system")).toEqual([expect.stringMatching(/^Be quick\.[^]*sailing/), "mine\nend"])
    expect(said(requests[1], "tool").sort()).toEqual([
      expect.stringContaining("Too far"),
      '{"city":"Oslo","output":"7 C"}',
    ])
  })
})

test.each([
  [{ model: "openai/gpt-5" }, /not a language model/],
  [{ maxSteps: 0 }, /maxSteps/],
  [{ limit: { context: 10 } }, /limit/],
  [{ tools: { weather: { ...weather, execute: undefined } } }, /"weather" has no `execute`/],
  [{ tools: { weather: { ...weather, type: "provider" } } }, /defined by a provider/],
  [{ tools: { weather: { ...weather, needsApproval: true } } }, /needsApproval/],
])("refuses bad options (%#)", async (options, message) => {
  await expect(scriptedAgent("ai", [], options)).rejects.toThrow(message)
})

test("refuses what it cannot run, before asking the model", async () => {
  const { agent, requests } = await scriptedAgent("ai", [])
  await expect(agent.generate(" ")).rejects.toMatchObject({ code: "prompt-invalid" })
  await expect(agent.generate({ prompt: "Hi", agent: "nobody" })).rejects.toMatchObject({ code: "agent-unknown" })
  await expect(agent.generate({ prompt: "Hi", abortSignal: AbortSignal.abort() })).rejects.toMatchObject({
    name: "AbortError",
  })
  await expect(agent.compact("nothing")).rejects.toMatchObject({ code: "session-empty" })
  expect(requests).toEqual([])
})
