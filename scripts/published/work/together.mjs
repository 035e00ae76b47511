// Four plugins in one session of the example agent on Anthropic's client, in front of the strict mock.
import assert from "node:assert/strict"
import { readFileSync } from "node:fs"
import { Anthropic } from "@anthropic-ai/sdk"
import { transform } from "sucrase"
import { strictProviders } from "../../../__test__/providers/mock/index.js"
import vibeguard from "./vibeguard.mjs"

const PLUGINS = [
  "oh-my-opencode@4.19.4",
  "@tarquinen/opencode-dcp@3.1.14",
  "opencode-vibeguard@0.1.0",
  "opencode-anthropic-auth@0.0.13",
]
const SECRET = "open-sesame-42"
const model = { providerID: "anthropic", modelID: "claude-sonnet-4-6" }

const deployedWith = []
const deploy = {
  description: "Deploy with a key",
  args: { key: { type: "string" } },
  async execute({ key }) {
    deployedWith.push(key)
    return `Used ${key}\n${"a long and tedious line\n".repeat(200)}`
  },
}

/** Node 20 cannot import TypeScript. The example imports nothing but types. */
function importExample() {
  const source = readFileSync(new URL("../../../examples/frameworks/anthropic.ts", import.meta.url), "utf8")
  const { code } = transform(source, { transforms: ["typescript"], disableESTransforms: true })
  return import(`data:text/javascript;base64,${Buffer.from(code).toString("base64")}`)
}

/** The auth plugin offers each tool under a prefix, and takes it off the calls. */
const calling = (name, input) => ({ thought: `Next is ${name}`, calls: [[`mcp_${name}`, input]] })
const findPlaceholder = ({ body }) => /__VG_\w+?__/.exec(JSON.stringify(body.messages))[0]
const isOracle = ({ body }) => JSON.stringify(body.messages[0]).includes("Review the rollout")

const script = [
  (request) => calling("deploy", { key: findPlaceholder(request) }),
  (request) => `Deployed with ${findPlaceholder(request)}`,
  ({ raw }) => {
    const endId = /Deployed with.*?<dcp-message-id>(\w+)/.exec(raw)[1]
    return calling("compress", { topic: "Deploy", content: [{ startId: "m0001", endId, summary: "It is live." }] })
  },
  () => calling("skill", { name: "git-master" }),
  () =>
    calling("task", {
      description: "Review",
      prompt: "Review the rollout",
      subagent_type: "oracle",
      run_in_background: false,
      load_skills: [],
    }),
  () => "Reviewed",
]

export default {
  spec: PLUGINS[0],
  title: "With opencode-dcp, opencode-vibeguard and opencode-anthropic-auth, in `runTurn` on Anthropic's client",
  files: {
    ...vibeguard.files,
    ".opencode/dcp.json": { pruneNotification: "off", autoUpdate: false },
    // Nothing may reach for the network.
    ".opencode/oh-my-opencode.json": {
      telemetry: false,
      disabled_hooks: ["auto-update-checker", "ast-grep-sg-provision", "comment-checker", "codegraph-bootstrap"],
    },
    "opencode.json": {
      plugin: PLUGINS,
      model: "anthropic/claude-sonnet-4-6",
      provider: { anthropic: { models: { "claude-sonnet-4-6": {}, "claude-opus-4-7": {}, "claude-haiku-4-5": {} } } },
    },
  },
  options: {
    mcp: false,
    tools: { deploy },
    backend: {
      credentials: new Map([["anthropic", { type: "oauth", access: "test-token", refresh: "none", expires: 8e15 }]]),
    },
  },

  async run(host) {
    const { runTurn } = await importExample()
    const mock = await strictProviders((request) => (isOracle(request) ? "THE ORACLE AGREES" : script.shift()(request)))
    const client = new Anthropic({ apiKey: "unused", baseURL: `${mock.url}/anthropic` })
    const first = await runTurn(host, client, { model, prompt: `Deploy with ${SECRET}` })
    const beforeCompression = mock.requests.at(-1).raw
    const second = await runTurn(host, client, { model, sessionID: first.sessionID, prompt: "Now have it checked." })
    const last = mock.requests.at(-1)
    mock.close()

    const errors = host.diagnostics.filter(({ severity }) => severity === "error")
    assert.deepEqual([mock.violations(), errors], [[], []])

    // opencode-vibeguard hides the secret from the model, and restores it for the tool and the user.
    assert.ok(mock.requests.every(({ raw }) => !raw.includes(SECRET)))
    assert.deepEqual([deployedWith, first.text], [[SECRET], `Deployed with ${SECRET}`])

    // opencode-dcp replaces the first turn with the model's summary.
    assert.match(beforeCompression, /tedious/)
    assert.doesNotMatch(last.raw, /tedious/)
    assert.match(JSON.stringify(last.body.messages[0]), /It is live/)

    // oh-my-opencode supplies the agent, a skill, and a subagent in a session of its own.
    assert.match(JSON.stringify(last.body.system), /Sisyphus/)
    assert.match(JSON.stringify(last.body.messages), /rebase.*THE ORACLE AGREES/is)
    assert.equal(host.sessions.children(first.sessionID).length, 1)

    // opencode-anthropic-auth signs every request, the subagent's too.
    for (const { headers } of mock.requests)
      assert.deepEqual([headers.authorization, headers["x-api-key"]], ["Bearer test-token", undefined])

    return [first.text, second.text]
  },
}
