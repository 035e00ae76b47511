// `read`: a page of a text file, the entries of a folder, or an image or PDF as an attachment.
import { type FileHandle, open, readdir, stat } from "node:fs/promises"
import { basename, dirname, join, resolve } from "node:path"
import type { ToolDefinition, ToolOutput } from "../../index.js"
import { FILE_TOOL, type MaybeFileTool } from "../tools/file-tool.ts"
import { asFinal } from "../tools/services.ts"
import { withCallSignal } from "./call-signal.ts"
import { readsArgument, shownPath } from "./paths.ts"
import { MAX_LINE_LENGTH, MAX_PAGE_BYTES, type Page, readPage } from "./read-lines.ts"
import { changesEnded, statIfExists } from "./text-file.ts"

const DEFAULT_LIMIT = 2000
const PREVIEW_LINES = 20
const SAMPLE_BYTES = 4096
const MAX_ATTACHMENT_MIB = 20
const MAX_SUGGESTIONS = 3

/** The formats that models accept, by how their files start. */
const SIGNATURES: [mime: string, start: RegExp][] = [
  ["image/png", /^\x89PNG\r\n/],
  ["image/jpeg", /^\xff\xd8\xff/],
  ["image/gif", /^GIF8[79]a/],
  ["image/webp", /^RIFF.{4}WEBP/s],
  ["application/pdf", /^%PDF-/],
]

type Result = Omit<ToolOutput, "title">

interface Range {
  /** Counts from 1. */
  first: number
  limit: number
}

export function readTool(): ToolDefinition & MaybeFileTool {
  return {
    [FILE_TOOL]: readsArgument("filePath"),
    description:
      `Read a file, or list a folder. Gives up to ${DEFAULT_LIMIT} lines, each after its number, and says how to get ` +
      `the rest. Lines are cut at ${MAX_LINE_LENGTH} characters. Images and PDFs come as attachments.`,
    args: {
      type: "object",
      properties: {
        filePath: { type: "string", description: "The file or folder, absolute or from the working directory" },
        offset: { type: "integer", minimum: 0, description: "The first line to give, counting from 1" },
        limit: { type: "integer", minimum: 0, description: `How many lines to give. Default: ${DEFAULT_LIMIT}` },
      },
      required: ["filePath"],
    },
    async execute({ filePath, offset, limit }: { filePath: string; offset?: number; limit?: number }, context) {
      const path = resolve(context.directory, filePath)
      const title = shownPath(context, path)
      const range = { first: offset || 1, limit: limit || DEFAULT_LIMIT }
      await changesEnded(path)
      const stats = await statIfExists(path)
      if (!stats) throw await notFound(path)
      if (stats.isDirectory()) return asFinal({ title, ...(await readFolder(path, range)) })
      // Opening a pipe or a device might never return.
      if (!stats.isFile()) throw new Error(`Cannot read ${path}: it is not a regular file`)
      return asFinal({ title, ...(await withCallSignal(context, (signal) => readFile(path, range, signal))) })
    },
  }
}

async function readFile(path: string, range: Range, signal: AbortSignal): Promise<Result> {
  const file = await open(path)
  try {
    const { buffer, bytesRead } = await file.read(Buffer.alloc(SAMPLE_BYTES), 0, SAMPLE_BYTES, 0)
    const sample = buffer.toString("latin1", 0, bytesRead)
    const mime = SIGNATURES.find(([, start]) => start.test(sample))?.[0]
    if (mime) return await readAttachment(path, file, mime)
    if (/^(\xff\xfe|\xfe\xff)/.test(sample)) throw new Error(`Cannot read ${path}: it is UTF-16. Convert it to UTF-8.`)
    if (sample.includes("\0")) throw new Error(`Cannot read binary file: ${path}`)
    return formatPage(path, range.first, await readPage(file, range.first, range.limit, signal))
  } finally {
    await file.close()
  }
}

async function readAttachment(path: string, file: FileHandle, mime: string): Promise<Result> {
  const { size } = await file.stat()
  if (size > MAX_ATTACHMENT_MIB * 2 ** 20)
    throw new Error(`Cannot attach ${path}: it is over the limit of ${MAX_ATTACHMENT_MIB} MiB`)
  const output = `${mime === "application/pdf" ? "PDF" : "Image"} read successfully`
  return {
    output,
    metadata: { preview: output, truncated: false, loaded: [] },
    attachments: [{ type: "file", mime, url: `data:${mime};base64,${await file.readFile("base64")}` }],
  }
}

function formatPage(path: string, first: number, { lines, total, isCapped }: Page): Result {
  if (first > Math.max(total, 1)) throw new Error(`Offset ${first} is out of range for this file (${total} lines)`)
  const last = first + lines.length - 1
  const truncated = last < total
  const next = `Use offset=${last + 1} to continue.`
  let note = `End of file - total ${total} lines`
  if (isCapped) note = `Output capped at ${MAX_PAGE_BYTES / 1024} KB. Showing lines ${first}-${last}. ${next}`
  else if (truncated) note = `Showing lines ${first}-${last} of ${total}. ${next}`

  const numbered = lines.map((line, index) => `${first + index}: ${line}`).join("\n")
  const text = lines.join("\n")
  return {
    output: `<path>${path}</path>\n<type>file</type>\n<content>\n${numbered}\n\n(${note})\n</content>`,
    metadata: {
      preview: lines.slice(0, PREVIEW_LINES).join("\n"),
      truncated,
      loaded: [],
      display: { type: "file", path, text, lineStart: first, lineEnd: last, totalLines: total, truncated },
    },
  }
}

async function readFolder(path: string, { first, limit }: Range): Promise<Result> {
  const named = (await readdir(path, { withFileTypes: true })).map(async (entry) => {
    const target = entry.isSymbolicLink() ? await stat(join(path, entry.name)).catch(() => entry) : entry
    return target.isDirectory() ? `${entry.name}/` : entry.name
  })
  const all = (await Promise.all(named)).sort((a, b) => a.localeCompare(b))
  const entries = all.slice(first - 1, first - 1 + Math.min(limit, DEFAULT_LIMIT))
  const next = first + entries.length
  const truncated = next <= all.length
  const note = truncated
    ? `Showing ${entries.length} of ${all.length} entries. Use 'offset' parameter to read beyond entry ${next}`
    : `${all.length} entries`
  return {
    output: `<path>${path}</path>\n<type>directory</type>\n<entries>\n${entries.join("\n")}\n\n(${note})\n</entries>`,
    metadata: {
      preview: entries.slice(0, PREVIEW_LINES).join("\n"),
      truncated,
      loaded: [],
      display: { type: "directory", path, entries, offset: first, totalEntries: all.length, truncated },
    },
  }
}

async function notFound(path: string): Promise<Error> {
  const folder = dirname(path)
  const wanted = basename(path).toLowerCase()
  const names = await readdir(folder).catch(() => [])
  const similar = names.filter((name) => name.toLowerCase().includes(wanted) || wanted.includes(name.toLowerCase()))
  const paths = similar.slice(0, MAX_SUGGESTIONS).map((name) => join(folder, name))
  const hint = paths.length > 0 ? `\n\nDid you mean one of these?\n${paths.join("\n")}` : ""
  return new Error(`File not found: ${path}${hint}`)
}
