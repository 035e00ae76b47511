import assert from "node:assert/strict"
import { setTimeout as sleep } from "node:timers/promises"

export default {
  spec: "opencode-pty@0.1.3",
  title: "Runs a command in a terminal and types into it",
  async run(host) {
    const call = async (tool, args) => (await host.callTool(tool, args, { sessionID: "ses_terminal" })).output
    const script = 'test -t 0 && echo "in a terminal"; read name; echo "hello $name"; read end'
    const spawned = await call("pty_spawn", { command: "sh", args: ["-c", script], description: "Greets" })
    const [, id] = /^ID: (.*)$/m.exec(spawned)
    const lineWith = async (text) => {
      for (let tries = 0; tries < 200; tries++, await sleep(50)) {
        const line = (await call("pty_read", { id })).split("\n").find((candidate) => candidate.includes(text))
        if (line) return line.trim()
      }
      assert.fail(`The terminal never showed "${text}"`)
    }

    const first = await lineWith("in a terminal")
    await call("pty_write", { id, data: "world\n" })
    const second = await lineWith("hello world")
    await call("pty_kill", { id, cleanup: true })
    return [first, second, await call("pty_list", {})]
  },
}
