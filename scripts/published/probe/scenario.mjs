// Reports what a version 2 plugin adds to the host. An unsupported hook or call would appear in the diagnostics.
import assert from "node:assert/strict"
import { createHost } from "opencode-plugin-host"
import { added } from "./index.js"

const probe = async (host) => JSON.parse((await host.callTool("probe", {})).output)

// OpenCode has a tool of this name, so a plugin that replaces it adds nothing.
const options = { mcp: false, tools: { webfetch: { description: "Stands in", args: {}, execute: async () => "" } } }

export default {
  options,
  async run(host) {
    const bare = await createHost({ ...options, offline: true, watch: false, disable: [host.plugins[0].spec] })
    const registered = added(await probe(bare), await probe(host))
    await bare.close()
    assert.deepEqual(
      host.diagnostics.filter(({ code }) => code !== "slow"),
      [],
    )
    return registered
  },
}
