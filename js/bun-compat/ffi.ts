// `bun:ffi` over koffi. As in Bun, a pointer is a plain number and the null pointer is `null`.
import { type Binary, isBinary, toBuffer as viewOf } from "./bytes.ts"
import { library } from "./libraries.ts"
import { unsupported } from "./unsupported.ts"

type Pointer = number | bigint
type NativeFunction = (...args: unknown[]) => unknown

interface Signature {
  args?: (string | number)[]
  returns?: string | number
  ptr?: Pointer
}

/** How one C type is named in Bun and in koffi, and how its values are converted in each direction. */
interface CType {
  names: string[]
  koffi?: string
  toNative?(value: unknown): unknown
  fromNative?(value: unknown): unknown
}

const integer = { toNative: (value: unknown) => (typeof value === "bigint" ? value : Number(value ?? 0)) }
const integer64 = { ...integer, fromNative: BigInt }
const pointer = { koffi: "void *", toNative: toAddress, fromNative: (value: bigint | null) => value && Number(value) }

/** A type's position is its number in `FFIType`. */
const cTypes: CType[] = [
  { names: ["char"], koffi: "int8", ...integer },
  { names: ["i8", "int8_t"], koffi: "int8", ...integer },
  { names: ["u8", "uint8_t"], koffi: "uint8", ...integer },
  { names: ["i16", "int16_t"], koffi: "int16", ...integer },
  { names: ["u16", "uint16_t"], koffi: "uint16", ...integer },
  { names: ["i32", "int32_t", "int", "c_int"], koffi: "int32", ...integer },
  { names: ["u32", "uint32_t", "c_uint"], koffi: "uint32", ...integer },
  { names: ["i64", "int64_t", "isize"], koffi: "int64", ...integer64 },
  { names: ["u64", "uint64_t", "usize"], koffi: "uint64", ...integer64 },
  { names: ["f64", "double"], koffi: "double", toNative: Number },
  { names: ["f32", "float"], koffi: "float", toNative: Number },
  { names: ["bool"], koffi: "bool", toNative: Boolean },
  { names: ["ptr", "pointer", "void*", "char*"], ...pointer },
  { names: ["void"], koffi: "void" },
  { names: ["cstring"], koffi: "str", toNative: (value) => (typeof value === "string" ? value : toAddress(value)) },
  { names: ["i64_fast"], koffi: "int64", ...integer },
  { names: ["u64_fast"], koffi: "uint64", ...integer },
  { names: ["function", "callback", "fn"], ...pointer },
  { names: ["napi_env"] },
  { names: ["napi_value"] },
  { names: ["buffer"], ...pointer },
  { names: ["buffer_length", "buffer_bytelength"], koffi: "uint64", toNative: (data) => viewOf(data as Binary).length },
]

/** Maps each type's names to its number. As in Bun, the numbers up to 17 also map to themselves. */
export const FFIType: Record<string, number> = Object.fromEntries(
  cTypes.flatMap(({ names }, id) => (id <= 17 ? [id, ...names] : names).map((name) => [name, id])),
)

const librarySuffixes: Record<string, string> = { win32: "dll", darwin: "dylib" }
export const suffix = librarySuffixes[process.platform] ?? "so"

export function dlopen(path: string | URL | { name: string }, signatures: Record<string, Signature>) {
  const location = typeof path === "object" && "name" in path ? path.name : String(path)
  const { fileURLToPath } = process.getBuiltinModule("node:url")
  const handle = koffi().load(location.startsWith("file:") ? fileURLToPath(location) : location)
  const symbols = Object.entries(signatures).map(([name, signature]) => {
    const { result, parameters } = toKoffiSignature(signature)
    return [name, withConversions(handle.func(name, result, parameters), signature)] as const
  })
  return { symbols: Object.fromEntries(symbols), close: () => handle.unload() }
}

export function CFunction(signature: Signature): NativeFunction {
  if (!signature.ptr) throw new TypeError("CFunction needs a `ptr`")
  const address = BigInt(signature.ptr)
  const type = toKoffiPrototype(signature)
  // There is nothing to free, since Bun's compiled trampoline has no counterpart here.
  return Object.assign(
    withConversions((...args) => koffi().call(address, type, ...args), signature),
    { close() {} },
  )
}

export function linkSymbols(signatures: Record<string, Signature>) {
  const symbols = Object.entries(signatures).map(([name, signature]) => [name, CFunction(signature)] as const)
  return { symbols: Object.fromEntries(symbols), close() {} }
}

export class JSCallback {
  ptr: number | null

  constructor(callback: NativeFunction, signature: Signature) {
    const args = (signature.args ?? []).map(cType)
    const returns = cType(signature.returns)
    const relay = (...values: unknown[]) => {
      const result = callback(...values.map((value, index) => fromNative(args[index]!, value)))
      return returns.toNative?.(result)
    }
    this.ptr = Number(koffi().register(relay, koffi().pointer(toKoffiPrototype(signature))))
  }

  close(): void {
    if (this.ptr) koffi().unregister(BigInt(this.ptr))
    this.ptr = null
  }

  [Symbol.dispose](): void {
    this.close()
  }
}

export function ptr(data: Binary, byteOffset = 0): number {
  // Taking the view also moves a small array out of V8's heap, where its address would not last.
  return Number(koffi().address(viewOf(data))) + byteOffset
}

/** A view of native memory, not a copy. Without a length it ends at the first zero byte. */
export function toArrayBuffer(address: Pointer, byteOffset = 0, byteLength?: number, ...rest: unknown[]): ArrayBuffer {
  if (rest.some(Boolean)) throw unsupported("A deallocator for toArrayBuffer or toBuffer")
  if (!address) throw new TypeError("ptr cannot be zero")
  const start = BigInt(address) + BigInt(byteOffset)
  let length = byteLength ?? 0
  if (byteLength === undefined) while (read.u8(start, length) !== 0) length++
  return koffi().view(start, length)
}

export function toBuffer(...args: Parameters<typeof toArrayBuffer>): Buffer {
  return Buffer.from(toArrayBuffer(...args))
}

/**
 * Bun's `CString` returns a primitive even with `new`, which only a native constructor can do. Here `new` gives a
 * `String`.
 */
export function CString(address: Pointer | null, byteOffset?: number, byteLength?: number) {
  const text = address ? toBuffer(address, byteOffset, byteLength).toString() : ""
  return new.target ? new String(text) : text
}

function reader(name: string) {
  const type = cType(name)
  return (address: Pointer, byteOffset = 0) =>
    fromNative(type, koffi().decode(BigInt(address), byteOffset, type.koffi!)) ?? 0
}

export const read = {
  i8: reader("i8"),
  u8: reader("u8"),
  i16: reader("i16"),
  u16: reader("u16"),
  i32: reader("i32"),
  u32: reader("u32"),
  i64: reader("i64"),
  u64: reader("u64"),
  f32: reader("f32"),
  f64: reader("f64"),
  ptr: reader("ptr"),
  intptr: reader("i64_fast"),
}

export function cc(): never {
  throw unsupported("`cc` of bun:ffi")
}

export default {
  CFunction,
  CString,
  FFIType,
  JSCallback,
  cc,
  dlopen,
  linkSymbols,
  ptr,
  read,
  suffix,
  toArrayBuffer,
  toBuffer,
}

function koffi() {
  try {
    return library("koffi")
  } catch (cause) {
    throw new Error("On Node, bun:ffi needs the optional package koffi. Run `npm install koffi`.", { cause })
  }
}

function cType(name: string | number = "void"): CType {
  const type = cTypes[typeof name === "number" ? name : (FFIType[name] ?? -1)]
  if (!type) throw new TypeError(`Unknown FFI type "${name}"`)
  if (!type.koffi) throw unsupported(`The FFI type "${type.names[0]}"`)
  return type
}

function toKoffiSignature({ args = [], returns }: Signature) {
  return { result: cType(returns).koffi!, parameters: args.map((name) => cType(name).koffi!) }
}

function toKoffiPrototype(signature: Signature) {
  const { result, parameters } = toKoffiSignature(signature)
  return koffi().proto(result, parameters)
}

function withConversions(native: NativeFunction, signature: Signature): NativeFunction {
  const args = (signature.args ?? []).map(cType)
  const returns = cType(signature.returns)
  return (...values) => fromNative(returns, native(...args.map((type, index) => type.toNative?.(values[index]))))
}

function fromNative(type: CType, value: unknown): unknown {
  return type.fromNative ? type.fromNative(value) : value
}

function toAddress(value: unknown): bigint | null {
  if (value instanceof JSCallback) return toAddress(value.ptr)
  if (isBinary(value)) return BigInt(ptr(value))
  if (typeof value === "number" || typeof value === "bigint") return BigInt(value) || null
  if (value === null || value === undefined) return null
  throw new TypeError("Expected a pointer, a typed array or a JSCallback")
}
