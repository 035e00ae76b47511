// Tells which turn or `sessions.run` the running code belongs to. Code that ignores its abort signal keeps running
// after its session has moved on, and the store recognises its late writes by their `Work`.
import { AsyncLocalStorage } from "node:async_hooks"
import type { Ticket } from "./runner.ts"

const currentWork = new AsyncLocalStorage<Work | undefined>()

export class Work {
  readonly store: object
  readonly sessionID: string
  readonly ticket: Ticket
  /** The work in another session that started this one, as a turn starts a subagent's. */
  readonly parent: Work | undefined
  /** The replies that the work has written to. */
  readonly replyIDs = new Set<string>()
  /** Set once the work was aborted and has left the queue. Its writes are ignored from then on. */
  isOver = false
  /** The prompts that the work is answering, oldest first. A side request adds one while it runs. */
  #promptIDs: string[]

  constructor(store: object, sessionID: string, ticket: Ticket) {
    this.store = store
    this.sessionID = sessionID
    this.ticket = ticket
    this.parent = currentWork.getStore()
    this.#promptIDs = ticket.promptID === undefined ? [] : [ticket.promptID]
  }

  /** The ticket's prompt goes to the database with each write. After a crash, its reply is marked as aborted. */
  openPrompt(id: string): void {
    this.#promptIDs = [...this.#promptIDs.filter((other) => other !== id), id]
    this.ticket.promptID = id
  }

  closePrompt(id: string): void {
    this.#promptIDs = this.#promptIDs.filter((other) => other !== id)
    this.ticket.promptID = this.#promptIDs.at(-1)
  }
}

export function findWork(store: object, sessionID: string): Work | undefined {
  let work = currentWork.getStore()
  while (work && (work.store !== store || work.sessionID !== sessionID)) work = work.parent
  return work
}

/** With `undefined`, the code belongs to no work. That is for listeners and plugins, which outlive any turn. */
export function runAs<Result>(work: Work | undefined, run: () => Result): Result {
  return work === currentWork.getStore() ? run() : currentWork.run(work, run)
}
