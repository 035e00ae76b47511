// Random conversations through `prepareRequest`, checked against a plain model of what a caller may expect.
// Texts and call ids come from a few values, so that nearly every message has a duplicate.
import assert from "node:assert/strict"
import { copyFileSync, existsSync } from "node:fs"

const model = { providerID: "p", modelID: "m" }
const PROMPTS = ["continue", "continue", "yes", "the key is SECRET"]
const REPLIES = ["Done.", "Done.", "Sure?", "it was SECRET"]

const text = (role, words) => ({ role, content: [{ type: "text", text: words }] })
const hide = (words) => words.replaceAll("SECRET", "***")
const redacted = (value) => JSON.parse(hide(JSON.stringify(value)))

function seeded(seed) {
  let state = Math.imul(seed, 0x9e3779b1)
  return (below) => {
    state = (Math.imul(state, 1_664_525) + 1_013_904_223) >>> 0
    return Math.floor((state / 2 ** 32) * below)
  }
}

/** Opens hosts with a plugin that redacts, and that counts the prompts it sees. */
export async function openStage(place, { onFile = false } = {}) {
  let lives = 0
  const database = () => place.path(`life-${lives}.db`)
  const plugin = async () => ({
    async "chat.message"(_input, { parts }) {
      stage.seen.push(parts[0].text)
      parts[0].text = hide(parts[0].text)
    },
    "experimental.text.complete": async (_input, output) => void (output.text = hide(output.text)),
  })
  const tools = { work: { description: "Works", args: {}, execute: () => "worked" } }
  const open = () => place.open({ plugins: [plugin], tools, isolate: false, ...(onFile && { database: database() }) })
  const stage = {
    seen: [],
    host: await open(),
    onFile,
    /** Goes on from the files as they are at this moment, which is what a killed process leaves. */
    async kill() {
      const before = database()
      lives++
      for (const suffix of ["", "-wal"])
        if (existsSync(before + suffix)) copyFileSync(before + suffix, database() + suffix)
      await stage.host.close()
      stage.host = await open()
    },
  }
  return stage
}

class Conversation {
  /** The caller's whole history. Each item is a message with its tool results, which a window never splits. */
  turns = []
  /** What the session held when the last `finish` resolved, by message id. */
  acknowledged = new Map()
  newPrompts = 0
  ids = 0
  /** Whether the stored messages match the history one to one, which holds until something ambiguous happens. */
  isExact = true
  lastSent = ""
  isLastAnswered = true

  constructor(stage, seed) {
    this.stage = stage
    this.sessionID = `s${seed}`
    this.random = seeded(seed)
    this.hasIDs = this.random(3) === 0
    this.window = [Infinity, Infinity, 1, 2, 3, 5][this.random(6)]
    this.keepsFirst = this.random(4) === 0
    this.keepsRawReplies = this.random(2) === 0
  }

  async play() {
    this.stage.seen = []
    const steps = [this.turn, this.turn, this.toolTurn, this.failedTurn, this.abortedTurn, this.twoAtOnce]
    if (this.random(2)) steps.push(this.sideRequest, this.regenerate, this.summarize, this.edit)
    if (this.stage.onFile) steps.push(this.killedTurn)
    await this.turn()
    for (let left = 2 + this.random(8); left > 0; left--) await this.pick(steps).call(this)
    this.checkKept()
    const isUnambiguous = this.isExact && (this.hasIDs || this.window === Infinity)
    if (isUnambiguous) assert.equal(this.stage.seen.length, this.newPrompts, "a prompt reached chat.message twice")
    this.stage.host.sessions.remove(this.sessionID)
  }

  async turn() {
    await this.answer(await this.ask())
  }

  async toolTurn() {
    const id = this.pick(["c1", "c1", "c2"])
    await this.answer(await this.ask(), {
      role: "assistant",
      content: [{ type: "tool-call", id, name: "work", input: {} }],
    })
    if (this.random(2)) await this.stage.host.callTool("work", {}, { sessionID: this.sessionID, callID: id })
    const result = { type: "tool-result", id, name: "work", result: { type: "text", value: "worked" } }
    this.turns.at(-1).push({ role: "tool", content: [result] })
    await this.answer(await this.prepare(this.view()))
  }

  async failedTurn() {
    await (await this.ask()).fail(new Error("overloaded"))
    await this.answer(await this.prepare(this.view()))
  }

  async abortedTurn() {
    const { sessions } = this.stage.host
    let request
    const run = sessions.run(this.sessionID, async () => {
      request = await this.ask()
      await sessions.abort(this.sessionID)
    })
    await assert.rejects(run, { name: "AbortError" })
    await assert.rejects(request.finish(text("assistant", "late")), { name: "AbortError" })
  }

  async twoAtOnce() {
    const before = this.stage.seen.length
    const first = this.ask()
    const [request] = await Promise.all([first, this.prepare(this.view())])
    if (this.hasIDs || this.window === Infinity)
      assert.ok(!this.isExact || this.stage.seen.length - before === 1, "two requests stored one prompt twice")
    await this.answer(request)
  }

  async killedTurn() {
    await this.ask()
    if (this.random(2)) await this.stage.host.sessions.flush()
    await this.stage.kill()
    this.isExact = false
    this.checkKept()
    await this.answer(await this.prepare(this.view()))
  }

  async sideRequest() {
    this.isExact = false
    const request = await this.prepare([this.turns[0][0], this.named(text("user", "Write a title"))], "Write a title")
    await this.finish(request, text("assistant", this.pick(REPLIES)))
  }

  async regenerate() {
    this.isExact = false
    this.turns.length = this.turns.findLastIndex(([{ role }]) => role === "user") + 1
    await this.answer(await this.prepare(this.view()))
  }

  async summarize() {
    this.isExact = false
    const summary = this.named(text(this.pick(["user", "assistant"]), `Summary ${++this.ids}`))
    this.turns = [[summary], ...this.turns.slice(-1 - this.random(3))]
    await this.turn()
  }

  /** In place, so that the objects are those that the host has seen. */
  async edit() {
    this.isExact = false
    const message = this.pick(this.turns)[0]
    if (message.role !== "user") return this.editReply(message)
    message.content[0].text = `SECRET, edited ${++this.ids}`
    await this.turn()
    if (this.lastSent.includes(message.content[0].text)) assert.ok(this.stage.seen.includes(message.content[0].text))
  }

  async editReply(message) {
    if (message.content[0].type !== "text") return
    const words = `Edited ${++this.ids}.`
    message.content = [{ type: "text", text: words }]
    await this.turn()
    if (this.lastSent.includes(words)) assert.ok([...this.stored().values()].includes(words), "an edit was not stored")
  }

  ask() {
    const words = this.pick(PROMPTS)
    this.turns.push([this.named(text("user", words))])
    this.newPrompts++
    return this.prepare(this.view(), words)
  }

  async answer(request, given = text("assistant", this.pick(REPLIES))) {
    const reply = await this.finish(request, given)
    this.turns.push([this.named(this.keepsRawReplies ? given : reply)])
  }

  async finish(request, given) {
    const reply = await request.finish(given)
    this.isLastAnswered = true
    assert.deepEqual(reply, redacted(given))
    this.checkKept()
    this.acknowledged = this.stored()
    assert.equal([...this.acknowledged.values()].at(-1), reply.content[0].text ?? reply.content[0].id)
    return reply
  }

  async prepare(messages, newPrompt) {
    const before = this.stage.seen.length
    // With no ids, a new prompt whose request only repeats the end of an unanswered one is a retry to any observer.
    const sent = JSON.stringify(messages)
    const mayBeRetry = !this.hasIDs && !this.isLastAnswered && this.endsUnanswered(messages)
    this.lastSent = sent
    this.isLastAnswered = false
    const request = await this.stage.host.prepareRequest({ sessionID: this.sessionID, model, messages })
    assert.deepEqual(request.messages, redacted(messages), "what is sent is not the caller's history")
    if (newPrompt && !mayBeRetry) assert.equal(this.stage.seen.slice(before).at(-1), newPrompt, "a hook was skipped")
    return request
  }

  /** Whether the history is the last request's, or differs only before its last two messages by being cut. */
  endsUnanswered(messages) {
    const last = JSON.parse(this.lastSent)
    const isEnd = (count) => JSON.stringify(last.slice(-count)) === JSON.stringify(messages.slice(-count))
    return isEnd(Math.min(messages.length, 2)) && (this.window !== Infinity || last.length === messages.length)
  }

  checkKept() {
    const stored = this.stored()
    for (const [id, content] of this.acknowledged)
      assert.equal(stored.get(id), content, "a message was lost or changed")
    assert.doesNotMatch([...stored.values()].join(), /SECRET|late/)
  }

  stored() {
    const content = (parts) => parts.flatMap((part) => part.text ?? part.callID ?? []).join()
    return new Map(
      this.stage.host.sessions.messages(this.sessionID).map(({ info, parts }) => [info.id, content(parts)]),
    )
  }

  view() {
    const recent = this.turns.slice(-this.window)
    return (this.keepsFirst && recent[0] !== this.turns[0] ? [this.turns[0], ...recent] : recent).flat()
  }

  named(message) {
    return this.hasIDs ? { ...message, id: `m${++this.ids}` } : message
  }

  pick(values) {
    return values[this.random(values.length)]
  }
}

export async function playConversations(stage, count) {
  for (let seed = 1; seed <= count; seed++) {
    await new Conversation(stage, seed).play().catch((error) => {
      error.message = `seed ${seed}: ${error.message}`
      throw error
    })
  }
}
