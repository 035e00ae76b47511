// Records the calls of cases.js from OpenCode 1, which needs `rg` on its PATH:
//
//   scripts/loopback-only.sh node __test__/standard-tools/recordings/record.js
import { writeFileSync } from "node:fs"
import { opencode1 } from "../../../programs/index.mjs"
import { turnModel } from "../../support/turns/model.js"
import { requireLoopbackOnly, stage } from "../../support/turns/stage.js"
import { calls, files } from "./cases.js"
import { observer, outcomes, schemaShape } from "./observe.js"

async function record(modelID, steps) {
  const model = await turnModel({ "": Object.values(steps) })
  const place = stage({ ...files, ...observer })
  try {
    const options = { baseURL: model.url, apiKey: "none" }
    const modalities = { input: ["text", "image"], output: ["text"] }
    const scripted = { npm: "@ai-sdk/openai-compatible", options, models: { [modelID]: { modalities } } }
    const config = { model: `scripted/${modelID}`, provider: { scripted }, snapshot: false }
    place.write({ "~/.config/opencode/opencode.json": config })
    place.supplySdk()
    const printed = await place.run([opencode1, "run", "go"], 400_000)
    const results = outcomes(place.trace())
    if (results.length !== Object.keys(steps).length) throw new Error(`The turn ended early.\n${printed}`)
    const used = new Set(Object.values(steps).map(([tool]) => tool))
    const tools = model.conversations[""][0].tools.map((tool) => tool.function).filter(({ name }) => used.has(name))
    return {
      parameters: Object.fromEntries(tools.map(({ name, parameters }) => [name, schemaShape(parameters)])),
      calls: Object.fromEntries(Object.keys(steps).map((name, index) => [name, results[index]])),
    }
  } finally {
    model.close()
    place.remove()
  }
}

requireLoopbackOnly()
const runs = Object.entries(calls).map(async ([modelID, steps]) => [modelID, await record(modelID, steps)])
const recorded = Object.fromEntries(await Promise.all(runs))
writeFileSync(new URL("opencode-1.19.5.json", import.meta.url), `${JSON.stringify(recorded, null, 2)}\n`)
