// The context of a version 2 plugin, against the published types. scripts/published/version2-api.mjs writes the list.
import { readFileSync } from "node:fs"
import { expect, test, vi } from "vitest"
import { project } from "../support/project.js"

const { members } = JSON.parse(readFileSync(new URL("../fixtures/opencode2-api.json", import.meta.url), "utf8"))

const UNSUPPORTED = `experimental.artifact.transform experimental.generate.decisions experimental.generate.image
  experimental.terminal.read session.hook:experimental.ws.handshake session.hook:experimental.ws.receive
  session.hook:experimental.ws.send`.split(/\s+/)

/** It uses every member once, with no real input, and offers the names of those that are absent. */
const PLUGIN = `export default { id: "all", async setup(context) {
  const absent = []
  for (const name of ${JSON.stringify(members)}) {
    const [path, hook] = name.split(":")
    const member = path.split(".").reduce((holder, key) => holder?.[key], context)
    if (member === undefined) absent.push(name)
    else if (hook) await member(hook, () => {})
    else if (path.endsWith(".transform")) await member(() => {})
    else if (typeof member === "function" && !/^(rpc|session\\.create)/.test(path)) await Promise.resolve(member({})).catch(() => {})
  }
  await context.tool.transform((tools) =>
    tools.add({ name: "absent", description: "", input: {}, execute: async () => ({ content: JSON.stringify(absent) }) }))
} }`

test("every published member works or is named in a warning, and the plugin runs on", async () => {
  const host = await project({ ".opencode/plugins/all.js": PLUGIN }).open()
  expect((await host.callTool("absent", {})).output).toBe("[]")
  const named = ({ message }) => {
    const [, domain, hook] = /the (\w+) hook "(.+)"/.exec(message) ?? []
    return hook ? `${domain}.hook:${hook}` : (/^all (?:uses|registers) ([\w.]+),/.exec(message)?.[1] ?? [])
  }
  await vi.waitFor(() => expect(host.diagnostics.flatMap(named).sort()).toEqual(UNSUPPORTED))
  expect(host.diagnostics.filter(({ message }) => message.includes("There is no call"))).toEqual([])
})
