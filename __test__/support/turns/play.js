// Plays one scripted turn to a project's plugins, and says what they and the model saw.
//
// A case is `{ files, steps }`, and may have:
//   prompt    what the user says. Default: "go"
//   command   a slash command, of which `prompt` is the arguments
//   flags     more arguments for OpenCode's `run`
//   scripts   the steps of other conversations, by words of their first prompt
//   model     more of the model's config
//   titles    the option of the host. OpenCode always writes a title
//   env       more variables
//   git       makes the project a Git repository
//   required  the option of the host and the bridge. `false` lets calls run beside a broken plugin, as OpenCode does
//   claudeCode  the bridge's option
//   timeout   in milliseconds, after which the program is killed
//   observe   `(turn) => object`, for more to compare. `turn` is what `perform` gives
// Steps have version 1's names. Plugins call `log`, and put words like SEEN_THIS where the model should get them.
import { fileURLToPath } from "node:url"
import { opencode1, opencode2 } from "../../../programs/index.mjs"
import { turnModel } from "./model.js"
import { checkout, requireLoopbackOnly, stage } from "./stage.js"

const agent = fileURLToPath(new URL("agent.js", import.meta.url))

/** Most of a turn's time is the compilation of the AI SDK and of Effect, so the turns share their caches. */
const HOST_VARIABLES = {
  ISOLATE: process.env.ISOLATE,
  NODE_COMPILE_CACHE: `${checkout}/node_modules/.cache/turns/node`,
  XDG_CACHE_HOME: `${checkout}/node_modules/.cache/turns/xdg`,
}

const inOpenCode2 = ({ prompt, command, flags }) => [
  opencode2,
  "run",
  "--standalone",
  ...flags,
  command ? `/${command} ${prompt}` : prompt,
]

const PLAYERS = {
  opencode1: ({ prompt, command, flags }) => [
    opencode1,
    "run",
    ...flags,
    ...(command ? ["--command", command] : []),
    prompt,
  ],
  opencode2: inOpenCode2,
  bridge: inOpenCode2,
  host: (turn) => [process.execPath, agent, JSON.stringify(turn)],
}

/** Written apart from the package's own table, which these turns check. */
const VERSION_2 = {
  bash: ["shell"],
  task: ["subagent", { subagent_type: "agent" }],
  skill: ["skill", { name: "id" }],
  ...Object.fromEntries(["read", "edit", "write"].map((name) => [name, [name, { filePath: "path" }]])),
}

/** A plugin's own tool may have the old name, or the old arguments. */
function inVersion2([tool, args], { tools }) {
  const offered = (name) => tools.find((each) => each.function.name === name)?.function
  const [name = tool, keys = {}] = (!offered(tool) || VERSION_2[tool]?.[0] === tool ? VERSION_2[tool] : []) ?? []
  const renamed = (key) => (offered(name)?.parameters.properties?.[key] ? key : (keys[key] ?? key))
  return [name, Object.fromEntries(Object.entries(args).map(([key, value]) => [renamed(key), value]))]
}

export function marksIn(value) {
  return [...new Set(JSON.stringify(value ?? "").match(/SEEN_[A-Z\d_]+/g))].sort().join(" ")
}

/** `where` is "opencode1", "opencode2", "bridge" (this package inside OpenCode 2) or "host" (`createAgent`). */
export async function perform(turn, where, { bridge = checkout } = {}) {
  if (where !== "host") requireLoopbackOnly()
  const { files, steps = [], scripts, env, prompt = "go", command, flags = [], required, titles, claudeCode } = turn
  const isVersion2 = where === "opencode2" || where === "bridge"
  const model = await turnModel({ ...scripts, "": steps }, isVersion2 ? inVersion2 : undefined)
  const place = stage(files, { MODEL_URL: model.url, ...(where === "host" && HOST_VARIABLES), ...env })
  try {
    const options = { baseURL: model.url, apiKey: "none" }
    const scripted = {
      npm: "@ai-sdk/openai-compatible",
      options,
      models: { model: { temperature: true, ...turn.model } },
    }
    const plugins = where === "bridge" && {
      plugins: [
        required === undefined && !claudeCode ? bridge : { package: bridge, options: { required, claudeCode } },
      ],
    }
    place.write({ "~/.config/opencode/opencode.json": { model: "scripted/model", provider: { scripted }, ...plugins } })
    if (where === "opencode1") place.supplySdk()
    if (turn.git) await place.run(["git", "init", "--quiet"])
    const printed = await place.run(
      PLAYERS[where]({ baseURL: model.url, prompt, command, flags, required, titles }),
      turn.timeout,
    )
    const { conversations, asides } = model
    return { printed, trace: place.trace(), requests: conversations[""], conversations, asides }
  } finally {
    model.close()
    place.remove()
  }
}

/** What a recording holds: the trace, the marks in each tool's result, and those in the rest of the last request. */
export async function play(turn, where, options) {
  const performed = await perform(turn, where, options)
  const { printed, trace, requests, conversations } = performed
  if (turn.steps ? requests.length <= turn.steps.length : Object.values(conversations).flat().length === 0)
    throw new Error(`The turn ended after ${requests.length} requests.\n${trace.join("\n")}\n${printed}`)
  const { headers, tools, messages = [] } = requests.at(-1) ?? {}
  return {
    trace,
    results: messages.filter(({ role }) => role === "tool").map(marksIn),
    request: marksIn([headers, tools, messages.filter(({ role }) => role === "system" || role === "user")]),
    ...turn.observe?.(performed),
  }
}
