// Decides which of a caller's messages are stored already. A message with an id is known by it. Other messages are
// known by their content and their neighbours. A message whose match is uncertain counts as new, because running a
// hook twice does less harm than skipping it.
//
// The anchor is the last message that is sure to be old. What precedes it is old too, if its content is stored. What
// follows it is new, unless it repeats a request that is still unanswered.
import type { CallerMessage } from "./caller-history.ts"
import type { Entry, SessionIndex } from "./session-index.ts"

/** How many equal messages are compared. The limit keeps a history full of repeats linear. */
const MAX_CANDIDATES = 16

export interface Matches {
  /** For each of the caller's messages, the stored message that matches it. */
  entries: (Entry | undefined)[]
  /** Where the session's latest message is in the caller's history. What follows it is certainly new. */
  latestAt: number | undefined
}

/** Consecutive messages that match stored ones. The last is the caller's message `at`, which matches `entry`. */
interface Run {
  at: number
  entry: Entry
  /** How many messages agree, going back from there. */
  length: number
}

/** `isConcurrent` identifies a message that was stored after this request began, which its caller cannot have seen. */
export function match(
  messages: CallerMessage[],
  index: SessionIndex,
  isConcurrent: (entry: Entry) => boolean,
): Matches {
  return new Matcher(messages, index, isConcurrent).match()
}

class Matcher {
  readonly #messages: CallerMessage[]
  readonly #index: SessionIndex
  readonly #isConcurrent: (entry: Entry) => boolean
  readonly #request: number
  readonly #entries: (Entry | undefined)[]

  constructor(messages: CallerMessage[], index: SessionIndex, isConcurrent: (entry: Entry) => boolean) {
    this.#messages = messages
    this.#index = index
    this.#isConcurrent = isConcurrent
    this.#request = index.nextRequest()
    this.#entries = messages.map(() => undefined)
  }

  match(): Matches {
    const isUnseenReply = (entry: Entry) => isReply(entry) && this.#isConcurrent(entry)
    const latest = this.#index.entries.findLast((entry) => entry.isInSequence && !isUnseenReply(entry))
    const lastByID = this.#matchIDs()
    const run = this.#findAnchor(lastByID, latest)
    if (run) this.#takeRun(run)
    const anchor = run?.at ?? lastByID
    for (let at = anchor - 1; at >= 0; at--) if (!this.#entries[at]) this.#take(at, this.#findBeforeAnchor(at))
    for (let at = anchor + 1; at < this.#messages.length; at++) this.#take(at, this.#findAfterAnchor(at))
    const latestAt = latest ? this.#entries.lastIndexOf(latest) : -1
    return { entries: this.#entries, latestAt: latestAt < 0 ? undefined : latestAt }
  }

  /** Returns the index of the last match. A message with changed content is new, so that the edit is stored too. */
  #matchIDs(): number {
    let last = -1
    this.#messages.forEach((callerMessage, at) => {
      if (callerMessage.id === undefined) return
      const versions = this.#index.withID(callerMessage.id)
      const entry = versions.findLast((version) => this.#isUnmatched(version) && version.hasContentOf(callerMessage))
      this.#take(at, entry)
      if (entry) last = at
    })
    return last
  }

  /** The longest run that ends in the session's latest message, or in the caller's last stored reply. */
  #findAnchor(after: number, latest: Entry | undefined): Run | undefined {
    const runToLatest = latest && this.#runToLatest(after, latest)
    const lowerBound = runToLatest && isComplete(runToLatest) ? runToLatest.at : after
    for (let at = this.#messages.length - 1; at > lowerBound; at--) {
      const run = this.#messages[at]!.message.role === "assistant" ? this.#longestRun(at) : undefined
      if (run) return runToLatest && (runToLatest.at >= at || runToLatest.length >= run.length) ? runToLatest : run
    }
    return runToLatest
  }

  #runToLatest(after: number, latest: Entry): Run | undefined {
    const last = this.#messages.length - 1
    const positions = Array.from({ length: MAX_CANDIDATES }, (_, back) => last - back)
    if (latest.depth <= last - MAX_CANDIDATES) positions.push(latest.depth)
    let best: Run | undefined
    for (const at of positions) {
      if (at <= after || this.#hasNewID(at, latest)) continue
      const run = this.#run(at, latest)
      if (isComplete(run)) return best && best.length > run.length ? best : run
      // A person may say again what they said last, so prompts alone do not show where the history is.
      const hasReply = this.#messages.slice(at + 1 - run.length, at + 1).some(({ message }) => message.role !== "user")
      if (hasReply && run.length > (best?.length ?? 0)) best = run
    }
    return best
  }

  #findBeforeAnchor(at: number): Entry | undefined {
    const expectedEntry = this.#entries[at + 1]?.follows
    return expectedEntry && this.#canMatch(at, expectedEntry) ? expectedEntry : this.#longestRun(at)?.entry
  }

  #findAfterAnchor(at: number): Entry | undefined {
    const callerMessage = this.#messages[at]!
    const previous = this.#entries[at - 1]
    if (callerMessage.message.role !== "user" || (at > 0 && !previous)) return undefined
    const candidates = this.#candidates(at).filter((candidate) => !this.#hasNewID(at, candidate))
    const pending = candidates.find(
      (candidate) => (at === 0 || candidate.follows === previous) && this.#isPending(candidate),
    )
    if (pending || at === this.#messages.length - 1) return pending
    // An old prompt that is kept before a new message: a side request, or a task that stays at the top.
    const repeatsWithNext = (candidate: Entry) => this.#candidates(at + 1).some(({ follows }) => follows === candidate)
    return candidates.find((candidate) => candidate.follows === previous && !repeatsWithNext(candidate))
  }

  /** Whether nothing has happened since the prompt, other than requests that were made at the same time as this one. */
  #isPending(prompt: Entry): boolean {
    const stop = this.#index.entries.findLast(
      (entry) => entry === prompt || (entry.isInSequence && !this.#isConcurrent(entry)),
    )
    return stop === prompt
  }

  /** Of equal runs, the latest wins. The caller's first prompt, though, prefers the session's first prompt. */
  #longestRun(at: number): Run | undefined {
    let best: Run | undefined
    for (const candidate of this.#candidates(at)) {
      const run = this.#run(at, candidate)
      const beginsSession = at === 0 && candidate.depth === 0 && best?.entry.depth !== 0 && !isReply(candidate)
      if (!best || run.length > best.length || beginsSession) best = run
      if (isComplete(best) && at > 0) break
    }
    return best
  }

  #run(at: number, entry: Entry): Run {
    let length = 0
    for (let step: Entry | undefined = entry; step && length <= at; step = step.follows) {
      const matched = this.#entries[at - length]
      if (matched ? matched !== step : !this.#canMatch(at - length, step)) break
      length++
    }
    return { at, entry, length }
  }

  /** Unmatched messages with the same content: the latest ones, newest first, and then the oldest. */
  #candidates(at: number): Entry[] {
    const sameDigest = this.#index.withDigest(this.#messages[at]!.digest)
    const candidates: Entry[] = []
    for (let next = sameDigest.length - 1; next > 0 && candidates.length < MAX_CANDIDATES; next--)
      if (this.#canMatch(at, sameDigest[next]!)) candidates.push(sameDigest[next]!)
    if (sameDigest[0] && this.#canMatch(at, sameDigest[0])) candidates.push(sameDigest[0])
    return candidates
  }

  /** An unknown id can still belong to a message that was stored with none, such as a reply that got its id later. */
  #canMatch(at: number, entry: Entry): boolean {
    const callerMessage = this.#messages[at]!
    const hasOtherID = callerMessage.id !== undefined && entry.marks.clientID !== undefined
    return this.#isUnmatched(entry) && !hasOtherID && entry.hasContentOf(callerMessage)
  }

  /** At the end of a history, an unknown id says that a prompt is new. Only `sessions.prompt` may have stored it. */
  #hasNewID(at: number, entry: Entry): boolean {
    return this.#messages[at]!.id !== undefined && !isReply(entry) && entry.marks.digest !== undefined
  }

  #isUnmatched(entry: Entry): boolean {
    return entry.matchedBy !== this.#request && !entry.isRemoved
  }

  #takeRun({ at, entry, length }: Run): void {
    let step: Entry | undefined = entry
    for (let back = 0; back < length; back++) {
      this.#take(at - back, step)
      step = step?.follows
    }
  }

  #take(at: number, entry: Entry | undefined): void {
    this.#entries[at] = entry
    if (entry) entry.matchedBy = this.#request
  }
}

function isReply({ message }: Entry): boolean {
  return message.info.role === "assistant"
}

/** Whether the run reaches the start of the caller's history. */
function isComplete({ at, length }: Run): boolean {
  return length > at
}
