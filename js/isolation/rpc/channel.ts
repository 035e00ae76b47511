// Carries remote procedure calls in both directions between the host and its child, as lines of JSON.
//
// The runtimes' own IPC channel would not do: it buffers a message of any length, and a malformed one throws in the
// receiver where nothing can catch it.
import { AsyncResource } from "node:async_hooks"
import { describeThrown } from "../../diagnostics/error.ts"
import { applyEdits, type Edit, watchForEdits } from "./edits.ts"
import type { Any, Callable } from "./kinds.ts"
import { checkExpansion, MAX_OPEN_CALLS, notSerializable } from "./limits.ts"
import { HandleTable, type Notice, markHandled } from "./handles.ts"
import { Reader, Writer } from "./values.ts"

/** A call's `target` is a method name or a function handle. Its `cause` is the id of the call that led to it. */
type Message =
  | [kind: "call" | "edit", id: number, target: string | number, cause: number | null, args: unknown]
  | [kind: "reply", id: number, reply: unknown]
  | [kind: Notice, id: number, reason: unknown]

type Reply = [hasThrown: boolean, value: unknown, edits?: Edit[]]

export interface RpcEndpoint {
  methods: object
  /** Throws if the line cannot be sent. */
  send(line: string, isReply: boolean): void
  /** Set on the host's side, which applies limits to what it receives. */
  checksLimits?: boolean
  /** Called after each outgoing call. */
  onCall?(): void
  /** Returns the id of the incoming call that the running code belongs to. */
  cause?(): number | undefined
  /** Wraps each function that is exposed to the other side. */
  bind?(callable: Callable): Callable
  /** Wraps the serialisation of a reply, which may expose functions too. */
  replying?(call: number, write: () => void): void
}

interface Pending {
  args: unknown[]
  objects: unknown[]
  /** Whether the caller wants the changes to its arguments, asked when they arrive. */
  takesEdits?(): boolean
  /** The caller's async context, in which calls that the other side makes in return are run. */
  scope: AsyncResource
  resolve(value: unknown): void
  reject(error: unknown): void
}

export class RpcChannel<Methods extends Record<keyof Methods, Callable>> {
  /** The id of the incoming call whose function is being invoked now. */
  currentCallId = 0
  readonly #endpoint: RpcEndpoint
  readonly #handles: HandleTable
  readonly #pending = new Map<number, Pending>()
  #lastId = 0
  #openIncomingCalls = 0
  #closed: Error | undefined

  constructor(endpoint: RpcEndpoint) {
    this.#endpoint = endpoint
    const notify = (notice: Notice, id: number, reason?: unknown): void => {
      const send = (value: unknown) => this.#send([notice, id, new Writer(this.#handles).write(value)])
      sendOrReportError(() => send(reason), send)
    }
    this.#handles = new HandleTable({ call: (id, args) => this.#call(id, args), notify }, endpoint.bind)
  }

  get pending(): number {
    return this.#pending.size
  }

  /** With `takesEdits`, changes that the method makes to its arguments are applied to `args`, even if it throws. */
  call<Name extends keyof Methods & string>(
    method: Name,
    args: Parameters<Methods[Name]>,
    takesEdits?: () => boolean,
  ): Promise<unknown> {
    return markHandled(this.#call(method, args, takesEdits))
  }

  /** Handles one incoming line. Throws if it is not a valid message, after which the channel is unusable. */
  receive(line: string): void {
    if (this.#closed) return
    const message = JSON.parse(line) as Message
    if (!Number.isSafeInteger(message[1])) throw new Error("it has no id")
    switch (message[0]) {
      case "call":
      case "edit": {
        if (this.#openIncomingCalls >= MAX_OPEN_CALLS && this.#endpoint.checksLimits)
          throw new Error("too many calls are open")
        const [kind, id, target, cause, args] = message
        const answer = () => void this.#answer(id, target, args, kind === "edit")
        const scope = this.#pending.get(cause!)?.scope
        return scope ? scope.runInAsyncScope(answer) : answer()
      }
      case "reply":
        return this.#settle(message[1], message[2])
      case "release":
      case "abort":
      case "unshare":
        return this.#handles.onNotice(message[0], message[1], this.#read(new Reader(this.#handles), message[2]))
      default:
        throw new Error("it is of no known kind")
    }
  }

  /** Rejects the calls in flight, and all later ones. */
  close(reason: Error): void {
    this.#closed ??= reason
    for (const { reject } of this.#pending.values()) reject(reason)
    this.#pending.clear()
    this.#handles.close(reason)
  }

  #call(target: string | number, args: unknown[], takesEdits?: () => boolean): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const writer = new Writer(this.#handles)
      const written = writer.write(args)
      const id = ++this.#lastId
      this.#send([takesEdits ? "edit" : "call", id, target, this.#endpoint.cause?.() ?? null, written])
      if (this.#closed) throw this.#closed
      const scope = new AsyncResource("PluginCall")
      this.#pending.set(id, { args, objects: writer.objects, takesEdits, scope, resolve, reject })
      this.#endpoint.onCall?.()
    })
  }

  async #answer(id: number, target: string | number, args: unknown, sendsEdits: boolean): Promise<void> {
    const reader = new Reader(this.#handles)
    let findEdits: (() => Edit[]) | undefined
    let reply: Reply
    this.#openIncomingCalls++
    try {
      const given = this.#read(reader, args)
      if (sendsEdits) findEdits = watchForEdits(reader.objects)
      this.currentCallId = id
      reply = [false, await this.#find(target)(...given)]
    } catch (error) {
      reply = [true, error]
    }
    this.#openIncomingCalls--
    const send = (whole: unknown[], known?: unknown[]) =>
      this.#send(["reply", id, new Writer(this.#handles, known).write(whole)])
    const write = () => send(findEdits ? [...reply, findEdits()] : reply, reader.objects)
    const { replying } = this.#endpoint
    sendOrReportError(replying ? () => replying(id, write) : write, (error) => send([true, error]))
  }

  #find(target: string | number): Callable {
    const { methods } = this.#endpoint
    const found = Object.hasOwn(methods, target)
      ? (methods as Record<string, Callable>)[target]
      : this.#handles.findFunction(target as number)
    if (!found) throw notSerializable("it is a function that is no longer there")
    return found
  }

  #settle(id: number, wire: unknown): void {
    const pending = this.#pending.get(id)
    if (!pending) return
    this.#pending.delete(id)
    try {
      const reader = new Reader(this.#handles, pending.objects)
      const [hasThrown, value, edits = []] = reader.read(wire) as Reply
      const isEdited = edits.length > 0 && pending.takesEdits?.()
      if (isEdited) applyEdits(reader.objects, edits)
      if (reader.hasRepeats && this.#endpoint.checksLimits) checkExpansion([value, isEdited && pending.args])
      if (hasThrown) pending.reject(value)
      else pending.resolve(value)
    } catch (error) {
      pending.reject(error)
    }
  }

  #read(reader: Reader, wire: unknown): Any {
    const value: unknown = reader.read(wire)
    if (reader.hasRepeats && this.#endpoint.checksLimits) checkExpansion(value)
    return value
  }

  #send(message: Message): void {
    if (!this.#closed) this.#endpoint.send(JSON.stringify(message), message[0] === "reply")
  }
}

/** The other side is waiting for this message, so if it cannot be serialised, the error is sent instead. */
function sendOrReportError(send: () => void, sendError: (error: Error) => void): void {
  try {
    send()
  } catch (error) {
    const isOurs = (error as { code?: unknown } | undefined)?.code === "not-crossing"
    sendError(isOurs ? (error as Error) : notSerializable(describeThrown(error).slice(0, 1000)))
  }
}
