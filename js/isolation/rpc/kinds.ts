// Defines how each type that JSON lacks is serialised on one side, and rebuilt on the other.
import { HostError } from "../../diagnostics/error.ts"
import { readDiagnostic } from "./limits.ts"

// oxlint-disable-next-line typescript/no-explicit-any -- the other side may send anything, and a wrong part only throws
export type Any = any

export type Callable = (...args: Any[]) => unknown

/** Handles for values that cannot be copied: they stay on their own side, and the other side gets a proxy. */
export interface RemoteReferences {
  /** Exposes a function and returns its handle. `end` is called when the other side releases it. */
  exposeFunction(callable: Callable, end?: () => unknown): number
  /** Returns a proxy for the other side's function. */
  remoteFunction(id: number): (...args: unknown[]) => Promise<Any>
  /** Exposes a signal and returns its handle. */
  exposeSignal(signal: AbortSignal): number
  /** Returns a signal that aborts when the other side's does. */
  remoteSignal(id: number): AbortSignal
}

interface Codec {
  /** `holder` is the object that has the value as a property. */
  encode(value: Any, references: RemoteReferences, holder: unknown): unknown[]
  decode(encoded: Any[], references: RemoteReferences): unknown
}

const ERROR_CLASSES = [EvalError, RangeError, ReferenceError, SyntaxError, TypeError, URIError]
// oxfmt-ignore
const VIEW_CLASSES = [Uint8Array, Uint8ClampedArray, Int8Array, Uint16Array, Int16Array, Uint32Array, Int32Array,
  Float32Array, Float64Array, BigInt64Array, BigUint64Array, DataView]

const toBase64 = (buffer: ArrayBufferLike, ...range: number[]): string =>
  Buffer.from(buffer, ...range).toString("base64")
const fromBase64 = (text: string): ArrayBuffer => new Uint8Array(Buffer.from(String(text), "base64")).buffer

/** The codecs, by the name that `codecName` returns. */
export const CODECS = new Map<string, Codec>(
  Object.entries<Codec>({
    Date: { encode: (date) => [date.getTime()], decode: ([time]) => new Date(time) },
    RegExp: { encode: ({ source, flags }) => [source, flags], decode: ([source, flags]) => new RegExp(source, flags) },
    Map: { encode: (map) => [...map], decode: (entries) => new Map(entries) },
    Set: { encode: (set) => [...set], decode: (items) => new Set(items) },
    URL: { encode: ({ href }) => [href], decode: ([href]) => new URL(href) },
    URLSearchParams: { encode: (query) => [...query], decode: (entries) => new URLSearchParams(entries) },
    Headers: { encode: (headers) => [...headers], decode: (entries) => new Headers(entries) },
    ArrayBuffer: { encode: (buffer) => [toBase64(buffer)], decode: ([text]) => fromBase64(text) },
    View: {
      encode: (view) => [
        toBase64(view.buffer, view.byteOffset, view.byteLength),
        Buffer.isBuffer(view) || typeTag(view),
      ],
      decode([text, type]) {
        const View: Any = VIEW_CLASSES.find(({ name }) => name === type)
        return View ? new View(fromBase64(text)) : Buffer.from(fromBase64(text))
      },
    },
    Error: {
      encode(error) {
        const { name, message, stack, code, cause, errors } = error
        const nonEnumerable = Object.entries({ name, message, stack, code, cause, errors })
        const fields = Object.fromEntries(Object.entries(error).filter(([, value]) => isData(value)))
        return [
          error instanceof HostError,
          nonEnumerable.filter(([, value]) => value !== undefined && isData(value)),
          fields,
        ]
      },
      decode([isHostError, nonEnumerable, fields]) {
        const { name, message, stack, ...otherProperties } = Object.fromEntries(nonEnumerable)
        const Class = ERROR_CLASSES.find((candidate) => candidate.name === name) ?? Error
        const error = isHostError ? new HostError(readDiagnostic(fields.diagnostic)) : new Class()
        const define = (properties: object, enumerable: boolean) => {
          for (const [key, value] of Object.entries(properties))
            Object.defineProperty(error, key, { value, enumerable, writable: true, configurable: true })
        }
        if (!isHostError) define({ name, message, ...otherProperties }, false)
        if (!isHostError) define(fields, true)
        define({ stack }, false)
        return error
      },
    },
    Function: {
      encode: (callable, references, holder) => [
        references.exposeFunction((...args) => Reflect.apply(callable, holder, args)),
      ],
      decode: ([id], references) => references.remoteFunction(id),
    },
    // A promise travels as a function that returns it, and the other side calls that function at once.
    Promise: { encode: (promise) => [() => promise], decode: ([wait]) => wait() },
    AbortSignal: {
      encode: (signal, references) => (signal.aborted ? [null, signal.reason] : [references.exposeSignal(signal)]),
      decode: ([id, reason], references) => (id === null ? AbortSignal.abort(reason) : references.remoteSignal(id)),
    },
    AsyncIterable: {
      encode: (iterable, references) => [exposeIterator(() => iterable[Symbol.asyncIterator](), references)],
      decode([id], references) {
        const step = references.remoteFunction(id)
        const iterator = { next: () => step("next"), return: () => step("return") }
        return { ...iterator, [Symbol.asyncIterator]: () => iterator }
      },
    },
    ReadableStream: {
      encode: (stream, references) => [exposeIterator(() => readChunks(stream), references)],
      decode([id], references) {
        const step = references.remoteFunction(id)
        async function pull(controller: ReadableStreamDefaultController): Promise<void> {
          const { done, value } = await step("next")
          if (done) controller.close()
          else controller.enqueue(value)
        }
        return new ReadableStream({ pull, cancel: () => step("return").catch(() => {}) }, { highWaterMark: 0 })
      },
    },
    Request: {
      encode: ({ url, method, headers, body, signal, redirect }) => [url, { method, headers, body, signal, redirect }],
      decode: ([url, init]) => new Request(url, { ...init, duplex: "half" }),
    },
    Response: {
      encode: ({ body, status, statusText, headers, url }) => [body, { status, statusText, headers }, url],
      decode: ([body, init, url]) => Object.defineProperty(new Response(body, init), "url", { value: String(url) }),
    },
    /** Any other object with a `toJSON` method. */
    Json: { encode: (value) => [value.toJSON()], decode: ([json]) => json },
  }),
)

/** Returns the name of the value's codec, or `undefined` if it is sent as its own enumerable properties. */
export function codecName(value: object): string | undefined {
  if (typeof value === "function") return "Function"
  if (!isPlain(value)) {
    if (value instanceof Error) return "Error"
    if (ArrayBuffer.isView(value)) return "View"
    // Compare names, since the first use of `Request` or a similar global costs Node 25 ms.
    if (CODECS.has(typeTag(value))) return typeTag(value)
  }
  if (Symbol.asyncIterator in value) return "AsyncIterable"
  return "toJSON" in value && typeof value.toJSON === "function" ? "Json" : undefined
}

/** Whether a property of an error is worth sending. An error may hold the socket or the client that it came from. */
function isData(value: unknown): boolean {
  return typeof value !== "object" || !value || Array.isArray(value) || isPlain(value) || codecName(value) !== undefined
}

export function isPlain(value: object): boolean {
  const prototype: unknown = Object.getPrototypeOf(value)
  return prototype === Object.prototype || prototype === null
}

function typeTag(value: object): string {
  return Object.prototype.toString.call(value).slice("[object ".length, -1)
}

/** Exposes an iterator. It is not opened, and its stream is not locked, until the other side reads from it. */
function exposeIterator(open: () => AsyncIterator<unknown>, references: RemoteReferences): number {
  let iterator: AsyncIterator<unknown> | undefined
  async function step(method: string): Promise<IteratorResult<unknown>> {
    iterator ??= open()
    return (method === "next" ? await iterator.next() : await iterator.return?.()) ?? { done: true, value: undefined }
  }
  return references.exposeFunction(step, () => iterator?.return?.())
}

/** A stream's own iterator cannot be ended while it waits for a chunk. */
function readChunks(stream: ReadableStream): AsyncIterator<unknown> {
  const reader = stream.getReader()
  return { next: () => reader.read(), return: () => reader.cancel().then(() => ({ done: true, value: undefined })) }
}
