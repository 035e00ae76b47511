import assert from "node:assert/strict"

const text = { type: "string" }
const ran = async (args) => `ran ${Object.values(args)}`

export default {
  spec: "cc-safety-net@2.4.5",
  version: 2,
  title: "Refuses a destructive command and a secret file, in the Effect form",
  options: {
    tools: {
      bash: { description: "Only says that it ran", args: { command: text }, execute: ran },
      read: { description: "Only says that it ran", args: { filePath: text }, execute: ran },
    },
  },
  async run(host) {
    assert.equal(host.plugins[0].id, "cc-safety-net")
    await host.trigger("shell.env", { cwd: host.directory }, { env: {} })
    assert.equal((await host.callTool("bash", { command: "git status" })).output, "ran git status")
    await assert.rejects(host.callTool("bash", { command: "git reset --hard" }), /BLOCKED/)
    await assert.rejects(host.authorize("bash", { command: "sh -c 'git push --force'" }), /BLOCKED/)
    await assert.rejects(host.callTool("read", { filePath: ".env" }), /BLOCKED/)

    const command = { command: "cc-safety-net", arguments: "explain" }
    const { parts } = await host.sessions.command(host.sessions.create().id, command, (turn) => turn.text)
    assert.match(parts[0].text, /\n\nexplain$/)
    assert.deepEqual(
      host.diagnostics.filter(({ code }) => code !== "slow"),
      [],
    )
    return parts[0].text.length
  },
}
