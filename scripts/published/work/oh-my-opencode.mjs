// Delegates to subagents through a scripted back end: three tasks in the background at once, then one that blocks.
import assert from "node:assert/strict"
import { setTimeout as sleep } from "node:timers/promises"

const BACKGROUND = { alpha: "explore", beta: "librarian", gamma: "explore" }
const AGENTS = ["sisyphus", "oracle", "librarian", "explore", "prometheus", "momus", "metis", "atlas"]
const TOOLS = 14

const children = new Map()
let gather
const gathered = new Promise((resolve) => (gather = resolve))

async function prompt({ sessionID, agent, text }) {
  const topic = /TOPIC:(\w+)/.exec(text)?.[1]
  if (!topic) return "Noted."
  children.set(topic, sessionID)
  // No task is answered until all have been asked, so they finish only if they run in parallel.
  if (Object.keys(BACKGROUND).every((each) => children.has(each))) gather()
  await gathered
  return `RESULT ${topic} by ${agent}`
}

async function until(what, attempt) {
  for (const deadline = Date.now() + 90_000; Date.now() < deadline; await sleep(250)) {
    const result = await attempt()
    if (result) return result
  }
  throw new Error(`Gave up waiting for ${what}.`)
}

export default {
  title: "Agents, skills, and background and blocking tasks",
  spec: "oh-my-opencode@4.19.4",
  files: {
    "opencode.json": {
      plugin: ["oh-my-opencode@4.19.4"],
      model: "anthropic/claude-sonnet-4-6",
      provider: { anthropic: { models: { "claude-sonnet-4-6": {}, "claude-opus-4-7": {}, "claude-haiku-4-5": {} } } },
    },
  },
  options: { backend: { prompt } },

  async run(host) {
    // Which further agents there are depends on the providers that the plugin cached in an earlier run.
    const agents = AGENTS.map((name) => {
      const [key, agent] =
        Object.entries(host.config.agent).find(([key]) => key.toLowerCase().split(" ")[0] === name) ?? []
      assert.ok(agent?.permission, `${name} is there with its permissions`)
      return [key, agent.permission]
    })
    assert.equal(host.permission("write", "notes.md", { agent: "oracle" }).action, "deny")

    const tools = host.plugins[0].tools.toSorted()
    assert.equal(tools.length, TOOLS, `${tools} (interactive_bash needs tmux on the path)`)

    const parent = host.sessions.create({ title: "Parent" })
    const { info } = await host.sessions.prompt(parent.id, "Look around.")
    const caller = { sessionID: parent.id, messageID: info.id, agent: info.agent }
    const call = async (tool, args) => (await host.callTool(tool, args, caller)).output
    const delegate = (topic, agent, background) =>
      call("task", {
        description: topic,
        prompt: `TOPIC:${topic}`,
        subagent_type: agent,
        run_in_background: background,
        load_skills: [],
      })

    assert.match(await call("skill", { name: "git-master" }), /rebase/i)
    assert.match(await call("skill", { name: "security-review" }), /vulnerab/i)

    const launches = await Promise.all(Object.entries(BACKGROUND).map(([topic, agent]) => delegate(topic, agent, true)))
    const results = []
    for (const launch of launches) {
      const id = /\bbg_\w+/.exec(launch)?.[0] ?? assert.fail(launch)
      results.push(
        await until(
          id,
          async () => /Task Result.*(RESULT \w+ by \w+)/s.exec(await call("background_output", { task_id: id }))?.[1],
        ),
      )
    }
    const blocking = await delegate("delta", "oracle", false)
    results.push(/RESULT \w+ by \w+/.exec(blocking)?.[0] ?? blocking)

    assert.deepEqual(
      results,
      Object.entries({ ...BACKGROUND, delta: "oracle" }).map(([topic, agent]) => `RESULT ${topic} by ${agent}`),
    )
    assert.deepEqual(new Set(host.sessions.children(parent.id).map(({ id }) => id)), new Set(children.values()))
    await until("the parent to be told", () =>
      JSON.stringify(host.sessions.messages(parent.id)).includes("BACKGROUND TASK"),
    )
    assert.deepEqual(
      host.diagnostics.filter(({ severity, code }) => severity === "error" || code === "unknown-route"),
      [],
    )

    return {
      agents: Object.fromEntries(agents),
      commands: Object.keys(host.config.command).toSorted(),
      tools,
      results,
    }
  },
}
