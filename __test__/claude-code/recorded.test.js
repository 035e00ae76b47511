// The turns that Claude Code 2.1.358 recorded, played to `runTurn`.
import { readFileSync } from "node:fs"
import { createHost } from "opencode-plugin-host"
import { standardTools } from "opencode-plugin-host/tools"
import { expect, onTestFinished, test } from "vitest"
import cases from "../fixtures/claude-code/cases.js"
import { stageCase } from "../fixtures/claude-code/stage.js"
import { onWindows } from "../support/project.js"

const recorded = JSON.parse(readFileSync(new URL("../fixtures/claude-code/recorded.json", import.meta.url), "utf8"))

test.skipIf(onWindows).for(Object.keys(cases))("%s", async (name) => {
  const { steps = [], prompt = "go" } = cases[name]
  const place = stageCase(cases[name])
  onTestFinished(place.remove)
  const { directory, env, plugins } = place
  const options = { directory, env, watch: false, offline: true, onLog() {} }
  const host = await createHost({ ...options, tools: standardTools(), claudeCode: { plugins } })
  const requests = []
  async function send(request) {
    const [tool, input] = steps[requests.push(request) - 1] ?? []
    const call = { type: "tool-call", id: `call_${requests.length}`, name: tool, input }
    return { role: "assistant", content: [tool ? call : { type: "text", text: "done" }] }
  }
  // A hook may refuse the prompt or end the turn, which the number of requests shows.
  await host.runTurn({ model: { providerID: "test", modelID: "test" }, prompt, send }).catch((error) => {
    if (error.name !== "AbortError" && !error.message.includes("refused the prompt")) throw error
  })
  await host.close()
  expect(place.observe(requests)).toEqual(recorded[name])
})
