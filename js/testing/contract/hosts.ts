// Tests a database through real hosts.
import { deepStrictEqual } from "node:assert"
import type { Host, HostOptions, Responder } from "../../../index.js"
import { messageText, userMessage } from "../../formats/messages.ts"

/** Each host is of the same scope, unless its options name another. */
type Case = (open: (options?: HostOptions) => Promise<Host>) => Promise<void>

const AWKWARD_TEXT = [
  "\0",
  "a\0b",
  "\ud800",
  "\udc00\ud800",
  "\ud7ff0000",
  "\x010000",
  "😀",
  "'); DROP TABLE entries; --",
  "\\u0000",
  "__proto__",
]

const echo: Responder = ({ text }) => `re: ${text}`
const texts = (host: Host, id: string): string[] => host.sessions.messages(id).map(messageText)
const plain = (value: unknown): unknown => JSON.parse(JSON.stringify(value))

async function contents({ sessions }: Host, id: string): Promise<unknown> {
  return plain([await sessions.load(id), sessions.messages(id), sessions.todos(id)])
}

export const hostCases: Record<string, Case> = {
  async "another host reads a resolved turn, raises no event for it, and goes on"(open) {
    const one = await open()
    const other = await open()
    const events: string[] = []
    other.on("*", ({ type }) => events.push(type))
    one.sessions.setTodos("s", [{ content: "Write", status: "pending", priority: "high" }])
    await one.sessions.prompt("s", "first", echo)
    deepStrictEqual(await contents(other, "s"), await contents(one, "s"))
    await other.settled()
    deepStrictEqual(events, [])
    await other.sessions.prompt("s", "second", echo)
    await one.sessions.prompt("s", "third", () => texts(one, "s").join())
    deepStrictEqual(texts(one, "s").at(-1), "first,re: first,second,re: second,third,")
  },

  async "any text comes back as it went in, in ids too"(open) {
    const one = await open()
    const other = await open()
    for (const text of AWKWARD_TEXT) {
      one.sessions.create({ id: text, parentID: `${text} parent`, title: text, metadata: { [text]: text } })
      await one.sessions.prompt(text, { messageID: text, parts: [{ type: "text", id: text, text }] }, echo)
      await one.storage(text).set(text, text)
    }
    for (const text of AWKWARD_TEXT) {
      deepStrictEqual(await contents(other, text), await contents(one, text))
      deepStrictEqual(texts(other, text), [text, `re: ${text}`])
      deepStrictEqual(
        (await other.sessions.loadList(`${text} parent`)).map(({ id }) => id),
        [text],
      )
      deepStrictEqual(await other.storage(text).scan(), { entries: [{ key: text, value: text }] })
    }
  },

  async "changes outside a turn are stored by a flush, or when the host closes"(open) {
    const one = await open()
    const other = await open()
    const { sessions } = one
    for (const id of ["a", "b", "c"]) {
      sessions.putMessage({ ...userMessage("s", "build", { providerID: "p", modelID: "m" }), id })
      for (const text of ["1", "2"]) sessions.putPart({ type: "text", id: text, text, sessionID: "s", messageID: id })
    }
    await sessions.flush()
    deepStrictEqual(await contents(other, "s"), await contents(one, "s"))
    const { info } = sessions.message("s", "a")!
    sessions.removeMessage("s", "a")
    sessions.putMessage(info)
    sessions.removePart("s", "b", "1")
    await one.close()
    await other.sessions.load("s")
    deepStrictEqual(texts(other, "s"), ["2", "1\n2", ""])
  },

  async "two hosts' changes to one session are both kept, even if one never loaded it"(open) {
    const one = await open()
    const other = await open()
    const { time } = one.sessions.create({ id: "s", parentID: "p" })
    const { info } = await one.sessions.prompt("s", "first", echo)
    other.sessions.update("s", { title: "Named" })
    other.sessions.putPart({ type: "text", text: "added", sessionID: "s", messageID: info.id })
    one.sessions.update("s", { metadata: { seen: true } })
    await other.sessions.flush()
    await one.sessions.flush()
    for (const host of [one, other]) {
      const session = (await host.sessions.load("s"))!
      deepStrictEqual(
        [session.title, session.metadata, session.parentID, session.time.created],
        ["Named", { seen: true }, "p", time.created],
      )
      deepStrictEqual(texts(host, "s"), ["first", "re: first\nadded"])
    }
  },

  async "a removal takes the descendants, loaded or not"(open) {
    const one = await open()
    const other = await open()
    for (const [id, parentID] of [["a"], ["b", "a"], ["c", "b"], ["d"]]) one.sessions.create({ id, parentID })
    await one.sessions.prompt("a", "first", echo)
    await one.sessions.flush()
    await other.sessions.load("c")
    other.sessions.remove("a")
    await other.sessions.prompt("a", "anew", echo)
    await other.sessions.flush()
    deepStrictEqual((await one.sessions.loadList()).map(({ id }) => id).sort(), ["a", "d"])
    deepStrictEqual(await one.sessions.load("c"), undefined)
    await one.sessions.load("a")
    deepStrictEqual(texts(one, "a"), ["anew", "re: anew"])
  },

  async "a removal takes the children of that moment, though their changes are not yet stored"(open) {
    const { sessions } = await open()
    const other = await open()
    for (const id of ["a", "adopted"]) sessions.create({ id })
    for (const id of ["moved", "remade", "gone"]) sessions.create({ id, parentID: "a" })
    await sessions.flush()
    sessions.update("moved", { parentID: undefined })
    sessions.update("adopted", { parentID: "a" })
    deepStrictEqual((await sessions.loadList("a")).map(({ id }) => id).sort(), ["adopted", "gone", "remade"])
    sessions.remove("a")
    sessions.create({ id: "remade" })
    // This one is stored before the removal is.
    sessions.create({ id: "new", parentID: "a" })
    await sessions.flush("new")
    await sessions.flush()
    deepStrictEqual((await other.sessions.loadList()).map(({ id }) => id).sort(), ["moved", "new", "remade"])
  },

  async "two hosts never run one session's turns at once"(open) {
    const hosts = [await open(), await open()]
    const talk = async (host: Host): Promise<void> => {
      const count: Responder = async () => {
        const seen = host.sessions.messages("s").length
        await new Promise((resolve) => setTimeout(resolve, 2))
        return String(seen)
      }
      for (let turn = 0; turn < 5; turn++) await host.sessions.prompt("s", "go", count)
    }
    await Promise.all(hosts.map(talk))
    await hosts[0]!.sessions.load("s")
    deepStrictEqual(
      texts(hosts[0]!, "s"),
      Array.from({ length: 20 }, (_, at) => (at % 2 ? String(at + 1) : "go")),
    )
  },

  async "a turn that runs elsewhere is not taken for one that was cut off, and a wait for it can be aborted"(open) {
    const one = await open()
    const other = await open()
    const reply = await one.sessions.prompt("s", "slow", async () => {
      await one.sessions.flush()
      await other.sessions.load("s")
      deepStrictEqual(plain(other.sessions.messages("s")), plain(one.sessions.messages("s")))
      const waiting = other.sessions.prompt("s", "never", echo).catch((error: Error) => error.name)
      await other.sessions.abort("s")
      return String(await waiting)
    })
    deepStrictEqual(
      [reply.info.role === "assistant" && reply.info.error, messageText(reply)],
      [undefined, "AbortError"],
    )
    deepStrictEqual(await contents(other, "s"), await contents(one, "s"))
  },

  async "hosts in one directory that name different scopes share nothing"(open) {
    const scope = crypto.randomUUID()
    const one = await open({ scope })
    await one.sessions.prompt("s", "first", echo)
    await one.storage("notes").set("key", 1)
    const seenBy = async (host: Host) => [
      (await host.sessions.loadList()).length,
      await host.storage("notes").get("key"),
    ]
    deepStrictEqual(await seenBy(await open({ scope })), [1, 1])
    deepStrictEqual(await seenBy(await open({ scope: `${scope} other` })), [0, undefined])
    deepStrictEqual(await seenBy(await open()), [0, undefined])
  },

  async 'an "always" holds for a running replica, and after a restart'(open) {
    let asked = 0
    const permission = { permission: "external_directory", patterns: ["/elsewhere/*"] }
    const options: HostOptions = {
      tools: { reach: { description: "Reaches out", args: {}, permission, execute: () => "" } },
      onPermission: () => {
        asked++
        return "always"
      },
    }
    const one = await open(options)
    const other = await open(options)
    await one.callTool("reach", {})
    await one.close()
    await other.callTool("reach", {})
    deepStrictEqual([asked, (await open(options)).check("reach", {}).action], [1, "allow"])
  },
}
