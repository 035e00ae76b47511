// What the option `claudeCode` costs: at the start with 50 installed plugins, and for a call that matches a hook or none.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { createHost } from "opencode-plugin-host"
import { tempProject } from "../__test__/support/temp-project.js"
import { figure, race, row, times } from "./measure.mjs"

const COMMAND = "cat > /dev/null"
const names = times(50, (index) => `plugin${index}`)
const { directory, env, home, write } = tempProject({ ".git/opencode": "bench" })

// The mix of the official marketplace, where a third of the plugins have skills and one in nine has hooks.
for (const [index, name] of names.entries()) {
  const markdown = `---\ndescription: Does something\n---\n${"A line of instructions.\n".repeat(100)}`
  const hooks = { PreToolUse: [{ matcher: `tool${index}`, hooks: [{ type: "command", command: COMMAND }] }] }
  write({
    [`~/${name}/.claude-plugin/plugin.json`]: { name },
    ...(index % 3 === 0 && { [`~/${name}/skills/one/SKILL.md`]: markdown }),
    ...(index % 4 === 1 && { [`~/${name}/commands/one.md`]: markdown }),
    ...(index % 6 === 2 && { [`~/${name}/agents/one.md`]: markdown }),
    ...(index % 9 === 0 && { [`~/${name}/hooks/hooks.json`]: { hooks } }),
  })
}
const byId = (valueOf) => Object.fromEntries(names.map((name) => [`${name}@market`, valueOf(name)]))
write({
  "~/.claude/settings.json": { enabledPlugins: byId(() => true) },
  "~/.claude/plugins/installed_plugins.json": {
    plugins: byId((name) => [{ scope: "user", installPath: `${home}/${name}` }]),
  },
})

const tool = { description: "Does nothing", args: {}, execute: () => "" }
const open = (claudeCode) =>
  createHost({ directory, env, claudeCode, offline: true, watch: false, tools: { tool0: tool, unmatched: tool } })

const opened = []
const start = await race({
  off: async () => opened.push(await open(false)),
  on: async () => opened.push(await open(true)),
})
await Promise.all(opened.map((each) => each.close()))
row("start, 50 plugins", `off ${figure(start.off)} ms`, `on adds ${figure(start.on - start.off)} ms (target: 10)`)

const host = await open(true)
const { id: sessionID } = host.sessions.create()
const call = await race(
  {
    async direct() {
      const child = spawn("/bin/sh", ["-c", COMMAND], { cwd: directory, env })
      child.stdin.end("{}")
      await once(child, "close")
    },
    matched: () => host.callTool("tool0", {}, { sessionID }),
    unmatched: () => host.callTool("unmatched", {}, { sessionID }),
  },
  { rounds: 101, warmUp: 20 },
)
await host.close()
row("a call that matches no hook", `${figure(call.unmatched)} ms`)
const ratio = (call.matched - call.unmatched) / call.direct
row("a matching hook", `${figure(ratio)} times its command's ${figure(call.direct)} ms (target: 1.2)`)
