// A plugin's stream of events, into which a test can put events of its own.

type Result = IteratorResult<object>

/** A plugin may stop reading without closing its stream, and the test must go on then. */
const HANDLING_TIMEOUT_MS = 2000

export class Subscription implements AsyncIterableIterator<object> {
  readonly #source: AsyncIterator<object>
  readonly #types: string[] | undefined
  /** The test's events, until the plugin has asked for the event after them. */
  readonly #queue: { event: object; isRead: boolean; onHandled(): void }[] = []
  /** A read of the source that is still pending because a test's event was delivered first. */
  #reading: Promise<Result> | undefined
  #wake = (): void => {}
  #isClosed = false

  constructor(source: AsyncIterable<object>, types: string[] | undefined) {
    this.#source = source[Symbol.asyncIterator]()
    this.#types = types
  }

  /** Resolves when the plugin asks for the next event, which shows that it has handled this one. */
  deliver(event: { type: string }): Promise<void> {
    if (this.#isClosed || this.#types?.includes(event.type) === false) return Promise.resolve()
    return new Promise((resolve) => {
      const timer = setTimeout(resolve, HANDLING_TIMEOUT_MS)
      const onHandled = (): void => {
        clearTimeout(timer)
        resolve()
      }
      this.#queue.push({ event, isRead: false, onHandled })
      this.#wake()
    })
  }

  async next(): Promise<Result> {
    if (this.#queue[0]?.isRead) this.#queue.shift()!.onHandled()
    while (!this.#queue[0]) {
      this.#reading ??= this.#source.next()
      const woken = new Promise<void>((resolve) => {
        this.#wake = resolve
      })
      const result = await Promise.race([this.#reading, woken])
      if (!result) continue
      this.#reading = undefined
      if (result.done) this.#close()
      return result
    }
    this.#queue[0].isRead = true
    return { done: false, value: this.#queue[0].event }
  }

  async return(): Promise<Result> {
    this.#close()
    await this.#source.return?.()
    return { done: true, value: undefined }
  }

  [Symbol.asyncIterator](): this {
    return this
  }

  #close(): void {
    this.#isClosed = true
    for (const { onHandled } of this.#queue.splice(0)) onHandled()
  }
}
