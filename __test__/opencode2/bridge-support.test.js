// What the bridge asks of the host, and what `doctor` says of it. __test__/bridge has the tests inside OpenCode 2.
import { resolve } from "node:path"
import { discover } from "opencode-plugin-host"
import bridge from "opencode-plugin-host/server"
import { expect, test, vi } from "vitest"
import { command } from "../support/command.js"
import { project } from "../support/project.js"

const PARTLY = {
  ".opencode/plugins/old.js": `export default async () => ({
    "experimental.text.complete": async () => {}, "chat.params": async () => {}, config: async (config) => { config.share = "disabled" } })`,
  ".opencode/plugins/both.js": `export default { id: "both", setup() {}, server: async () => ({ event: async () => {} }) }`,
}

async function limits(files) {
  const { stdout } = await command(project(files), "doctor", "--json")
  return JSON.parse(stdout).diagnostics.filter(({ code }) => code === "hook-partial")
}

test("doctor names each hook that the bridge supports in part, if the config lists the bridge", async () => {
  const listed = {
    "opencode.json": { plugins: ["./bridge"] },
    "bridge/index.js": `export default { id: "${bridge.id}", setup() {} }`,
  }
  expect(await limits({ ...PARTLY, ...listed })).toMatchObject([
    { stage: "experimental.text.complete", plugin: expect.stringMatching(/old\.js$/) },
    { stage: "config", message: expect.stringMatching(/^old\.js's config hook .* `share`/) },
  ])
  expect(await limits(PARTLY)).toEqual([])
})

test("doctor reports the bridge's unknown options and missing plugins, from every listing", async () => {
  const listing = (options) => ({ plugins: [{ package: resolve("."), options }] })
  const place = project({
    "~/.config/opencode/opencode.json": listing({ required: ["absent"] }),
    "opencode.json": listing({ require: ["guard"], timeouts: { lod: 1 }, offline: "yes" }),
  })
  const { code, stdout } = await command(place, "doctor", "--json", "--offline")
  const errors = JSON.parse(stdout).diagnostics.filter(({ severity }) => severity === "error")
  expect(errors.map(({ message }) => message)).toEqual([
    "the bridge has no option `require`",
    "the bridge has no option `timeouts.lod`",
    "for the bridge, the option `offline` must be a boolean",
    expect.stringContaining('the required plugin "absent"'),
  ])
  expect(code).toBe(1)
})

test("with nothing of version 1's, the bridge asks nothing of OpenCode", async () => {
  const { directory, env } = project({ "opencode.json": { plugins: [resolve(".")] } })
  expect((await discover({ directory, env, versions: [1] })).plugins).toEqual([])
  for (const [name, value] of Object.entries(env)) vi.stubEnv(name, value)
  vi.stubEnv("XDG_CONFIG_HOME", undefined)
  const closing = await bridge.setup({ location: { directory }, options: {} }).finally(vi.unstubAllEnvs)
  expect(closing).toBeUndefined()
})

test("an agent that runs its own turns gets the client's prompts, commands and replies", async () => {
  const heard = []
  const prompts = []
  const replies = []
  const answer = { info: { id: "msg_1", role: "assistant" }, parts: [] }
  const backend = {
    sessions: {
      get: (id) => ({ id }),
      prompt: async (id, { parts }) => {
        prompts.push([id, parts[0].text])
        return answer
      },
    },
    permissions: { list: () => [], reply: (id, reply) => id === "per_1" && replies.push(reply) > 0 },
  }
  let client
  const plugin = async (input) => {
    client = input.client
    return { event: async ({ event }) => heard.push(event.type) }
  }
  const host = await project({ "opencode.json": { command: { greet: { template: "Hello, $1" } } } }).open({
    backend,
    plugins: [plugin],
  })
  const path = { id: "ses_1" }

  expect((await client.session.prompt({ path, body: { parts: [{ type: "text", text: "Go" }] } })).data).toEqual(answer)
  await client.session.command({ path, body: { command: "greet", arguments: "Ada" } })
  await host.settled()
  expect(prompts).toEqual([
    ["ses_1", "Go"],
    ["ses_1", "Hello, Ada"],
  ])
  expect(heard.filter((type) => type.startsWith("session."))).toEqual([])
  expect((await client.session.fork({ path })).response.status).toBe(400)

  const reply = (permissionID) =>
    client.postSessionIdPermissionsPermissionId({ path: { ...path, permissionID }, body: { response: "always" } })
  expect([(await reply("per_1")).response.status, (await reply("per_2")).response.status]).toEqual([200, 404])
  expect(replies).toEqual(["always"])
})

test("instructions gives each file as an entry of a system prompt", async () => {
  const place = project({
    "AGENTS.md": "Be brief.",
    "more.md": "Be kind.",
    "opencode.json": { instructions: ["more.md"] },
  })
  expect(await (await place.open()).instructions()).toEqual([
    `Instructions from: ${place.path("AGENTS.md")}\nBe brief.`,
    `Instructions from: ${place.path("more.md")}\nBe kind.`,
  ])
})
