// The example agent stops with a to-do still open, and the plugin prompts it to go on, as it does in OpenCode.
import assert from "node:assert/strict"
import { readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { transformSync } from "oxc-transform"
import { turnModel } from "../../../__test__/support/turns/model.js"

const MODEL = "endpoint/model"

const todos = (status) => [
  { content: "Write", status: "completed", priority: "high" },
  { content: "Ship", status, priority: "low" },
]

/** Node 20 runs no TypeScript, so the example is compiled into `folder`. */
function importExample(folder) {
  const source = readFileSync(new URL("../../../examples/agent/agent.ts", import.meta.url), "utf8")
  const { code } = transformSync("agent.ts", source)
  const file = join(folder, "example-agent.mjs")
  writeFileSync(
    file,
    code.replace(/(?<=from ")[^"]+/g, (name) => import.meta.resolve(name)),
  )
  return import(pathToFileURL(file).href)
}

export default {
  title: "To-do continuation in `examples/agent`",
  spec: "oh-my-opencode@4.19.4",
  files: {
    "opencode.json": { plugin: ["oh-my-opencode@4.19.4"], model: MODEL },
    ".opencode/oh-my-opencode.json": { agents: { sisyphus: { model: MODEL } } },
  },

  async run(host, { directory }) {
    // The example opens a host of its own.
    await host.close()
    let finish
    const finished = new Promise((resolve) => (finish = resolve))
    const endpoint = await turnModel({
      "": [
        ["todowrite", { todos: todos("pending") }],
        "That is all for now.",
        ["todowrite", { todos: todos("completed") }],
        () => {
          finish()
          return "Shipped."
        },
      ],
    })
    const { openAgent } = await importExample(join(directory, ".."))
    const options = { offline: true, watch: false, isolate: process.argv.includes("isolated") }
    const agent = await openAgent({ baseURL: endpoint.url, model: "model" }, options)
    const { sessionID } = await agent.generate("Write and ship.")
    await finished
    assert.deepEqual(agent.host.sessions.todos(sessionID), todos("completed"))
    await agent.close()

    const { role, content } = endpoint.conversations[""][2].messages.at(-1)
    const prompt = typeof content === "string" ? content : content.map(({ text }) => text).join("\n")
    assert.equal(role, "user")
    // OpenCode 1.19.5 sends this prompt for the same script.
    assert.match(prompt, /TODO CONTINUATION[^]*1\/2 completed, 1 remaining[^]*\[pending\] Ship/)
    return prompt
  },
}
