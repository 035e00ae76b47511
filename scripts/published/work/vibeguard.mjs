import assert from "node:assert/strict"

const sessionID = "ses_secrets"
const text = "Deploy with open-sesame-42 and tell ada@mail.invalid"

export default {
  spec: "opencode-vibeguard@0.1.0",
  title: "Hides secrets from the model and restores them for a tool",
  files: {
    "vibeguard.config.json": {
      enabled: true,
      patterns: { keywords: [{ value: "open-sesame-42", category: "API_KEY" }], builtin: ["email"] },
    },
  },
  async run(host) {
    const messages = [{ info: { id: "msg_1", sessionID, role: "user" }, parts: [{ type: "text", text }] }]
    await host.trigger("experimental.chat.messages.transform", {}, { messages })
    const hidden = messages[0].parts[0].text
    assert.doesNotMatch(hidden, /sesame|ada@/)

    const call = { tool: "bash", sessionID, callID: "call_1" }
    const { args } = await host.trigger("tool.execute.before", call, { args: { command: hidden } })
    assert.equal(args.command, text)
    const reply = await host.trigger("experimental.text.complete", { sessionID }, { text: hidden })
    // A placeholder ends in a digest under a random key.
    return { hidden: hidden.replace(/[\da-f]{12}/g, "digest"), args, reply }
  },
}
