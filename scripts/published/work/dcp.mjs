import assert from "node:assert/strict"

const sessionID = "ses_pruning"
const model = { providerID: "test", modelID: "model" }

function conversation() {
  const tokens = { input: 900, output: 100, reasoning: 0, cache: { read: 0, write: 0 } }
  const read = (output) => ({
    type: "tool",
    tool: "read",
    callID: "call_read",
    state: { status: "completed", input: { filePath: "notes.txt" }, output, title: "", metadata: {}, time: {} },
  })
  const turns = [
    ["user", { type: "text", text: "What is in the notes?" }],
    ["assistant", read("a long and tedious line\n".repeat(200))],
    ["assistant", { type: "text", text: "One line, many times." }],
    ["user", { type: "text", text: "Thanks. Now something else." }],
    ["assistant", { type: "text", text: "First I will compress the above." }],
  ]
  return turns.map(([role, part], index) => {
    const id = `msg_${index}`
    const info = { id, sessionID, role, agent: "build", time: { created: index + 1 } }
    return {
      info: role === "user" ? { ...info, model } : { ...info, ...model, tokens },
      parts: [{ id: `prt_${index}`, sessionID, messageID: id, ...part }],
    }
  })
}

export default {
  spec: "@tarquinen/opencode-dcp@3.1.14",
  title: "Replaces part of a conversation with a summary",
  files: { ".opencode/dcp.json": { pruneNotification: "off" } },
  async run(host) {
    const transformed = async () =>
      (await host.trigger("experimental.chat.messages.transform", {}, { messages: conversation() })).messages
    const before = await transformed()
    const range = { startId: "m0001", endId: "m0003", summary: "The notes repeat one line." }
    // A summary holds for as long as the message that asked for it is in the conversation.
    const call = { sessionID, messageID: "msg_4" }
    const { output } = await host.callTool("compress", { topic: "Notes", content: [range] }, call)
    const after = (await transformed()).map(({ info, parts }) => [info.role, parts.map((part) => part.text)])

    assert.match(JSON.stringify(before), /tedious/)
    assert.match(JSON.stringify(after), /The notes repeat one line/)
    assert.ok(after.length < before.length)
    return { before, output, after }
  },
  options: {
    backend: {
      sessions: {
        get: () => ({ id: sessionID }),
        messages: conversation,
      },
    },
  },
}
