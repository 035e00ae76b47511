// `Bun.file`: a Blob that reads a path or a descriptor when asked, and never earlier.
import fs from "node:fs"
import { extname } from "node:path"
import { Writable } from "node:stream"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { type Binary, toBuffer, toBytes } from "./bytes.ts"
import { library } from "./libraries.ts"
import { FileSink } from "./sink.ts"
import { type BunStream, readableStreamToBytes, withReaders } from "./streams.ts"
import { type Content, type WriteOptions, writeTo } from "./write.ts"

export type Location = string | URL | number | Binary

/** What Bun reports as the time of a file that does not exist. */
const MISSING_FILE_TIME = 2 ** 52 - 1

export function file(location: Location, options?: { type?: string }): BunFile {
  if (typeof location === "number") return new BunFile(location, options?.type)
  const path = location instanceof URL ? fileURLToPath(location) : toBuffer(location).toString()
  return new BunFile(path, options?.type)
}

/** Node's types declare `size` and `type` as fields, though they are accessors that a subclass may replace. */
const LazyBlob: new (parts: []) => object = Blob

export class BunFile extends LazyBlob {
  readonly #source: string | number
  readonly #type?: string
  readonly #range?: { start: number; end: number }

  constructor(source: string | number, type?: string, range?: { start: number; end: number }) {
    super([])
    this.#source = source
    this.#type = type
    this.#range = range

    // `new Blob([file])` and `FormData` bypass the methods below for Node's own handle, and would find it empty.
    const handle = Object.getOwnPropertySymbols(this).find((symbol) => symbol.description === "kHandle")
    if (handle) Object.defineProperty(this, handle, { get: () => Reflect.get(new Blob([readSync(this)]), handle) })
  }

  /** The path or descriptor that a file stands for. */
  static sourceOf(file: BunFile): string | number {
    return file.#source
  }

  static rangeOf(file: BunFile): { start: number; end: number } | undefined {
    return file.#range
  }

  get name(): string | undefined {
    return typeof this.#source === "string" ? this.#source : undefined
  }

  get type(): string {
    const type = this.#type ?? mediaType(this.name ?? "")
    return /^(text\/(plain|html|css|javascript)|application\/json)$/.test(type) ? `${type};charset=utf-8` : type
  }

  get size(): number {
    const stats = this.#statSync()
    if (stats?.isFIFO() || stats?.isSocket() || stats?.isCharacterDevice()) return Infinity
    const { start = 0, end = Infinity } = this.#range ?? {}
    return Math.max(0, Math.min(end, stats?.size ?? 0) - start)
  }

  get lastModified(): number {
    return Math.floor(this.#statSync()?.mtimeMs ?? MISSING_FILE_TIME)
  }

  async exists(): Promise<boolean> {
    const stats = await this.stat().catch(() => undefined)
    return stats !== undefined && !stats.isDirectory()
  }

  stat(): Promise<fs.Stats> {
    return typeof this.#source === "number" ? promisify(fs.fstat)(this.#source) : fs.promises.stat(this.#source)
  }

  async bytes(): Promise<Uint8Array<ArrayBuffer>> {
    if (this.#range || typeof this.#source === "number") return readableStreamToBytes(this.#chunks())
    return toBytes(await fs.promises.readFile(this.#source))
  }

  async arrayBuffer(): Promise<ArrayBuffer> {
    return (await this.bytes()).buffer
  }

  async text(): Promise<string> {
    return new TextDecoder().decode(await this.bytes())
  }

  async json(): Promise<unknown> {
    return JSON.parse(await this.text())
  }

  async formData(): Promise<FormData> {
    return new Response(await this.bytes(), { headers: { "content-type": this.type } }).formData()
  }

  stream(): BunStream {
    return withReaders(ReadableStream.from(this.#chunks()))
  }

  /** Takes a start, an end and a media type. The media type may come in place of either bound. */
  slice(...args: (number | string | undefined)[]): BunFile {
    const [from = 0, to = Infinity] = args.filter((arg) => typeof arg !== "string")
    const { start = 0, end = Infinity } = this.#range ?? {}
    const position = (offset: number) => Math.min(end, start + (offset < 0 ? Math.max(0, this.size + offset) : offset))
    const type = args.find((arg) => typeof arg === "string") ?? this.#type
    return new BunFile(this.#source, type, { start: position(from), end: position(to) })
  }

  write(content: Content): Promise<number> {
    return writeTo(this, content)
  }

  /** As in Bun, this writes from the start of the file and does not truncate it. */
  writer(): FileSink {
    const source = this.#source
    const fd = typeof source === "number" ? source : fs.openSync(source, fs.constants.O_WRONLY | fs.constants.O_CREAT)
    return new FileSink(descriptorWriter(fd, { close: fd !== source }))
  }

  async unlink(): Promise<void> {
    if (typeof this.#source === "number") throw new TypeError("Is not possible to unlink a file descriptor")
    await fs.promises.unlink(this.#source)
  }

  delete(): Promise<void> {
    return this.unlink()
  }

  async *#chunks(): AsyncGenerator<Uint8Array<ArrayBuffer>> {
    const source = this.#source
    const { start, end = Infinity } = this.#range ?? {}
    if (end <= (start ?? 0)) return
    // Failing before any wait lets a server answer with an error instead of a broken body.
    if (typeof source === "string") fs.accessSync(source, fs.constants.R_OK)
    const options = typeof source === "number" ? { fd: source, autoClose: false } : {}
    const chunks =
      source === 0 ? process.stdin : fs.createReadStream(String(source), { ...options, start, end: end - 1 })
    for await (const chunk of chunks) yield toBytes(toBuffer(chunk))
  }

  #statSync(): fs.Stats | undefined {
    try {
      return typeof this.#source === "number" ? fs.fstatSync(this.#source) : fs.statSync(this.#source)
    } catch {
      return undefined
    }
  }
}

export function readSync(file: BunFile): Uint8Array<ArrayBuffer> {
  const range = BunFile.rangeOf(file)
  return toBytes(fs.readFileSync(BunFile.sourceOf(file)).subarray(range?.start, range?.end))
}

function descriptorWriter(fd: number, { close }: { close: boolean }): Writable {
  // Going through Node's own streams keeps the order with `console.log`, and copes with a full pipe.
  let standardStream: NodeJS.WriteStream | undefined
  if (fd === 1) standardStream = process.stdout
  if (fd === 2) standardStream = process.stderr
  return new Writable({
    write(chunk: Buffer, _encoding, done) {
      if (standardStream) standardStream.write(chunk)
      else fs.writeFileSync(fd, chunk)
      done()
    },
    destroy: (error, done) => (close ? fs.close(fd, () => done(error)) : done(error)),
  })
}

/** The extensions for which Bun's media type differs from that of `mrmime`. */
const mediaTypes = new Map([
  ...[".ts", ".tsx", ".jsx", ".mts", ".cts", ".cjs"].map((extension) => [extension, "text/javascript"] as const),
  [".ico", "image/x-icon"],
  [".sh", "application/x-sh"],
  [".xml", "application/xml"],
])

function mediaType(path: string): string {
  const extension = extname(path)
  return mediaTypes.get(extension) ?? library("mrmime").lookup(extension) ?? "application/octet-stream"
}

export async function write(to: Location | BunFile, content: Content, options?: WriteOptions): Promise<number> {
  return writeTo(to instanceof BunFile ? to : file(to), content, options)
}
