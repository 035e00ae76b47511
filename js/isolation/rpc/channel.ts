// Carries remote procedure calls in both directions between the host and its child process, as lines of JSON.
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

/**
 * A call's `target` is a method name or a function handle. Its `cause` is the id of the call that led to it. An "edit"
 * is a call whose reply also lists the changes that were made to its arguments.
 */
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

interface PendingCall {
  args: unknown[]
  /** The objects in `args`, in the order in which they were numbered. The reply refers to them by number. */
  objects: unknown[]
  /** Whether the caller still wants the changes to its arguments. It is called when the reply arrives. */
  takesEdits?(): boolean
  /** The caller's async context. Calls that the other side makes while it handles this call run in that context. */
  scope: AsyncResource
  resolve(value: unknown): void
  reject(error: unknown): void
}

export class RpcChannel<Methods extends Record<keyof Methods, Callable>> {
  /** The id of the incoming call whose function is being invoked now. */
  currentCallId = 0
  readonly #endpoint: RpcEndpoint
  readonly #handles: HandleTable
  readonly #pending = new Map<number, PendingCall>()
  #lastId = 0
  #openIncomingCalls = 0
  #closeReason: Error | undefined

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
    if (this.#closeReason) return
    const message = JSON.parse(line) as Message
    if (!Number.isSafeInteger(message[1])) throw new Error("it has no id")
    switch (message[0]) {
      case "call":
      case "edit": {
        if (this.#openIncomingCalls >= MAX_OPEN_CALLS && this.#endpoint.checksLimits)
          throw new Error("too many calls are open")
        const [kind, id, target, cause, args] = message
        const handleCall = () => void this.#handleCall(id, target, args, kind === "edit")
        const scope = this.#pending.get(cause!)?.scope
        return scope ? scope.runInAsyncScope(handleCall) : handleCall()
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
    this.#closeReason ??= reason
    for (const { reject } of this.#pending.values()) reject(reason)
    this.#pending.clear()
    this.#handles.close(reason)
  }

  #call(target: string | number, args: unknown[], takesEdits?: () => boolean): Promise<unknown> {
    return new Promise((resolve, reject) => {
      const writer = new Writer(this.#handles)
      const encodedArgs = writer.write(args)
      const id = ++this.#lastId
      this.#send([takesEdits ? "edit" : "call", id, target, this.#endpoint.cause?.() ?? null, encodedArgs])
      if (this.#closeReason) throw this.#closeReason
      const scope = new AsyncResource("PluginCall")
      this.#pending.set(id, { args, objects: writer.objects, takesEdits, scope, resolve, reject })
      this.#endpoint.onCall?.()
    })
  }

  async #handleCall(id: number, target: string | number, args: unknown, sendsEdits: boolean): Promise<void> {
    const reader = new Reader(this.#handles)
    let findEdits: (() => Edit[]) | undefined
    let reply: Reply
    this.#openIncomingCalls++
    try {
      const decodedArgs = this.#read(reader, args)
      if (sendsEdits) findEdits = watchForEdits(reader.objects)
      this.currentCallId = id
      reply = [false, await this.#findTarget(target)(...decodedArgs)]
    } catch (error) {
      reply = [true, error]
    }
    this.#openIncomingCalls--
    const send = (payload: unknown[], knownObjects?: unknown[]) =>
      this.#send(["reply", id, new Writer(this.#handles, knownObjects).write(payload)])
    const write = () => send(findEdits ? [...reply, findEdits()] : reply, reader.objects)
    const { replying } = this.#endpoint
    sendOrReportError(replying ? () => replying(id, write) : write, (error) => send([true, error]))
  }

  #findTarget(target: string | number): Callable {
    const { methods } = this.#endpoint
    const callable = Object.hasOwn(methods, target)
      ? (methods as Record<string, Callable>)[target]
      : this.#handles.findFunction(target as number)
    if (!callable) throw notSerializable("it is a function that is no longer there")
    return callable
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
    if (!this.#closeReason) this.#endpoint.send(JSON.stringify(message), message[0] === "reply")
  }
}

/** The other side is waiting for this message, so if it cannot be serialised, the error is sent instead. */
function sendOrReportError(send: () => void, sendError: (error: Error) => void): void {
  try {
    send()
  } catch (error) {
    const isSerializationError = (error as { code?: unknown } | undefined)?.code === "not-crossing"
    sendError(isSerializationError ? (error as Error) : notSerializable(describeThrown(error).slice(0, 1000)))
  }
}
