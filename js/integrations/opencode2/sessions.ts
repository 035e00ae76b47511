// The session store behind the plugins' client. It reads and changes OpenCode's own sessions.
import type { SubtaskPartInput } from "@opencode-ai/sdk/v2"
import type * as api from "../../../index.js"
import { notFound } from "../../diagnostics/refusal.ts"
import { messageText } from "../../formats/messages.ts"
import { promptDefaults, historyToV1, type MessageContext } from "../../formats/opencode2/messages.ts"
import { sessionToV1 } from "../../formats/opencode2/sessions.ts"
import type * as V2 from "./api.ts"
import { v1FieldsToMetadata, partsToPrompt } from "../../formats/opencode2/prompts.ts"
import { asJson } from "../../formats/opencode2/json.ts"
import { ruleToExpandedV2 } from "../../formats/opencode2/rules.ts"
import { isNotice } from "./notices.ts"

export class OpenCodeSessions implements api.SessionStore {
  /** Replaced by the session mirror's method once that exists. A plugin's factory may read messages before then. */
  completeHistory = (_sessionID: string, messages: api.StoredMessage[]): api.StoredMessage[] => messages
  readonly #opencode: V2.Context
  readonly #context: MessageContext

  constructor(opencode: V2.Context, context: MessageContext) {
    this.#opencode = opencode
    this.#context = context
  }

  async list(): Promise<api.Session[]> {
    const { session, location } = this.#opencode
    const sessions: V2.Session[] = []
    let cursor: string | undefined
    do {
      const page = await session.list({ directory: location.directory, ...(cursor && { cursor }) })
      sessions.push(...page.data)
      cursor = (page.data.length > 0 && page.cursor.next) || undefined
    } while (cursor)
    return sessions.map(this.#toV1)
  }

  get(sessionID: string): Promise<api.Session | undefined> {
    return this.#opencode.session.get({ sessionID }).then(this.#toV1, () => undefined)
  }

  async create({ permission, directory, ...fields }: api.SessionInput): Promise<api.Session> {
    const input = { ...fields, permissions: permission?.map(ruleToExpandedV2), location: directory && { directory } }
    return this.#toV1(await this.#opencode.session.create(asJson(input) as V2.Session))
  }

  async update(sessionID: string, { title, metadata, permission }: api.SessionChanges) {
    if (!(await this.get(sessionID))) return undefined
    await this.#opencode.session.update(
      asJson({ sessionID, title, metadata, permissions: permission?.map(ruleToExpandedV2) }),
    )
    return this.get(sessionID)
  }

  async remove(sessionID: string): Promise<boolean> {
    if (!(await this.get(sessionID))) return false
    await this.#opencode.session.remove({ sessionID })
    return true
  }

  async messages(sessionID: string): Promise<api.StoredMessage[] | undefined> {
    const session = await this.get(sessionID)
    if (!session) return undefined
    const messages = (await this.#opencode.session.context({ sessionID })).filter((message) => !isNotice(message))
    return this.completeHistory(sessionID, historyToV1(messages, promptDefaults(session), this.#context))
  }

  /** The `chat.message` hooks run when OpenCode accepts the prompt, as they do for the user's. */
  async prompt(sessionID: string, input: api.PromptInput): Promise<api.StoredMessage> {
    const { session } = this.#opencode
    const parts = await Promise.all(
      input.parts.map((part) => (part.type === "subtask" ? this.#runSubtask(sessionID, part) : part)),
    )
    const model = input.model && { ...input.model, variant: input.variant }
    const { id } = await session.prompt({
      sessionID,
      ...partsToPrompt(parts),
      ...(input.messageID && { id: input.messageID }),
      metadata: v1FieldsToMetadata({ ...input, model }, parts),
      resume: !input.noReply,
    })
    if (!input.noReply) await session.wait({ sessionID })
    const isAnswer = ({ info }: api.StoredMessage) => (input.noReply ? info.id === id : info.role === "assistant")
    const answer = (await this.messages(sessionID))?.findLast(isAnswer)
    if (!answer) throw notFound(`OpenCode gave no reply in the session ${sessionID}.`)
    return answer
  }

  /** Version 2 has no subtask part. The task runs in a child session, and its answer becomes a part of the prompt. */
  async #runSubtask(parentID: string, { agent, model, prompt, description }: SubtaskPartInput) {
    const { id } = await this.create({ parentID, agent, title: description || agent })
    const reply = await this.prompt(id, { agent, model, parts: [{ type: "text", text: prompt }] })
    const text = `The agent ${agent} was given this task:\n${prompt}\n\nIt answered:\n${messageText(reply)}\n\nGo on from there.`
    return { type: "text" as const, text, synthetic: true }
  }

  readonly #toV1 = (session: V2.Session): api.Session => sessionToV1(session, this.#opencode.app.version)
}
