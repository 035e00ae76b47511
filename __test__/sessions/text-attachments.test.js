// An attached text file reaches the hooks and the model as its text, or not at all.
import { writeFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"
import { model, script, textsOf } from "../turn/support.js"

const sessionID = "s"
const words = "clé hunter2"
const utf16 = Buffer.from(`\uFEFF${words}`, "utf16le")
const bigEndian = Buffer.from(utf16).swap16()
const latin1 = Buffer.from(words, "latin1")
const dataUrl = (mime, bytes) => `data:${mime};base64,${bytes.toString("base64")}`
const withFile = (mediaType, bytes) => ({
  role: "user",
  content: [
    {
      type: "media",
      filename: "a.txt",
      media: { source: { type: "base64", mediaType, data: bytes.toString("base64") } },
    },
  ],
})

const redactor = async () => ({
  async "experimental.chat.messages.transform"(_input, { messages }) {
    for (const part of messages.flatMap(({ parts }) => parts))
      if (part.text) part.text = part.text.replace("hunter2", "***")
  },
})

describe.each([
  ["text/plain", Buffer.from(`\uFEFF${words}`)],
  ["text/markdown", utf16],
  ["text/plain;charset=utf-16", bigEndian],
  ['text/plain; Charset="UTF-16BE"', bigEndian.subarray(2)],
  ["text/csv;charset=iso-8859-1", latin1],
])("a file of the type %s", (mime, bytes) => {
  test("is redacted in the caller's history", async () => {
    const host = await project().open({ plugins: [redactor] })
    const request = await host.prepareRequest({ sessionID, model, messages: [withFile(mime, bytes)] })
    expect(textsOf(request)).toEqual(["clé ***"])
  })

  test("is read with no hook, whether the part or its URL names the charset", async () => {
    const host = await project().open()
    const parts = [
      { type: "file", mime, url: dataUrl("text/plain", bytes) },
      { type: "file", mime: "text/plain", url: dataUrl(mime, bytes) },
    ]
    await host.sessions.prompt(sessionID, { parts, noReply: true })
    expect(textsOf(await host.prepareRequest({ sessionID, model }))).toEqual([words, words])
  })
})

test.each([
  ["Latin-1 with no charset", "text/plain", latin1],
  ["UTF-16 with no mark and no charset", "application/json", Buffer.from('"hunter2"', "utf16le")],
  ["an unknown charset", "text/plain;charset=nonsense", Buffer.from(words)],
])("a prompt with a file in %s is refused, and is not stored", async (_name, mime, bytes) => {
  const host = await project().open({ plugins: [redactor] })
  const refusal = { code: "file-encoding", message: expect.stringContaining("a.txt") }
  const messages = [withFile(mime, bytes)]
  await expect(host.prepareRequest({ sessionID, model, messages })).rejects.toMatchObject(refusal)
  const parts = [{ type: "file", mime, url: dataUrl(mime, bytes), filename: "a.txt" }]
  await expect(host.sessions.prompt(sessionID, { parts }, () => "ok")).rejects.toMatchObject(refusal)
  expect([host.sessions.messages(sessionID), host.sessions.status(sessionID).type]).toEqual([[], "idle"])
})

test.each(["", "application/octet-stream", "video/mp2t", "application/vnd.ms-excel"])(
  'a file of the type "%s" is redacted if it is text, and otherwise stays a file',
  async (mime) => {
    const host = await project().open({ plugins: [redactor] })
    const messages = [withFile(mime, Buffer.from(words)), withFile(mime, Buffer.from([0xd0, 0xcf, 0x11, 0]))]
    const request = await host.prepareRequest({ sessionID, model, messages })
    expect(request.messages.map(({ content }) => content)).toEqual([
      [{ type: "text", text: "clé ***" }],
      messages[1].content,
    ])
  },
)

test("an empty file, and an earlier prompt's that cannot be read, become notes", async () => {
  const host = await project().open({ plugins: [redactor] })
  const messages = [withFile("text/plain", latin1), withFile("text/plain", Buffer.alloc(0))]
  expect(textsOf(await host.prepareRequest({ sessionID, model, messages }))).toEqual([
    "[Attached, and left out since it cannot be read as text: a.txt (text/plain)]",
    "[Attached, and empty: a.txt (text/plain)]",
  ])
})

test("a tool's file that cannot be read becomes a note", async () => {
  const host = await project().open({ plugins: [redactor] })
  const value = [{ type: "file", mime: "text/plain", uri: dataUrl("text/plain", latin1), name: "a.txt" }]
  const messages = [
    { role: "assistant", content: [{ type: "tool-call", id: "c", name: "work", input: {} }] },
    { role: "tool", content: [{ type: "tool-result", id: "c", name: "work", result: { type: "content", value } }] },
  ]
  const request = await host.prepareRequest({ sessionID, model, messages })
  expect(request.messages[1].content[0].result.value).toEqual([
    { type: "text", text: expect.stringContaining("left out since it cannot be read as text: a.txt") },
  ])
})

test.each([
  ["UTF-16", utf16, "clé ***"],
  ["Latin-1", latin1, "not attached: It is not UTF-8 text."],
])("a mention of a file in %s gives its text or the cause", async (_name, bytes, expected) => {
  const host = await project().open({ plugins: [redactor] })
  writeFileSync(`${host.directory}/a.txt`, bytes)
  const send = script()
  await host.runTurn({ model, prompt: "See @a.txt", send })
  expect(textsOf(send.requests[0])[1]).toContain(expected)
})
