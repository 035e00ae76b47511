// What `@name` in a prompt adds to it: a note that hands the work to a subagent, or the contents of a file.
import { readdir, readFile, stat } from "node:fs/promises"
import { extname, resolve } from "node:path"
import type { PromptInput } from "../../index.js"
import { errorMessage } from "../diagnostics/refusal.ts"
import { decodeText } from "../formats/text.ts"
import { isRecord } from "../lib/plain.ts"
import { subagents } from "./task.ts"
import type { TurnServices } from "./types.ts"

type Parts = PromptInput["parts"]

interface Reader {
  sessionID: string
  agent: string
  abort: AbortSignal | undefined
}

/** An `@` inside a word belongs to an address. */
const AGENT_MENTION = /(?<![^\s("'])@([\p{L}\p{N}_]+(?:[-./]+[\p{L}\p{N}_]+)*)/gu
const PATH_MENTION = /(?<![^\s("'])@(?:"([^"\n]+)"|([^\s"'`]*[^\s"'`.,;:!?)]))/gu
const MAX_FILE_BYTES = 10_000_000
const MEDIA_TYPES = new Map([
  [".png", "image/png"],
  [".jpg", "image/jpeg"],
  [".jpeg", "image/jpeg"],
  [".gif", "image/gif"],
  [".webp", "image/webp"],
  [".pdf", "application/pdf"],
])

export async function mentionedParts(services: TurnServices, text: string, reader: Reader): Promise<Parts> {
  if (!text.includes("@")) return []
  const agents = subagents(services).map(({ name }) => name)
  const parts = agentParts(text, new Set(agents))
  const paths = new Set(Array.from(text.matchAll(PATH_MENTION), ([, quoted, bare]) => quoted ?? bare ?? ""))
  for (const path of paths) if (!agents.includes(path)) parts.push(...(await fileParts(services, path, reader)))
  return parts
}

/** Only the first mention of each subagent counts. */
function agentParts(text: string, unmentioned: Set<string>): Parts {
  return [...text.matchAll(AGENT_MENTION)]
    .filter(([, name = ""]) => unmentioned.delete(name))
    .flatMap(({ 0: value, 1: name = "", index: start }): Parts => [
      { type: "agent", name, source: { value, start, end: start + value.length } },
      synthetic(`Hand this to the subagent ${JSON.stringify(name)}, with the task tool.`),
    ])
}

/** To rules and hooks this is a call of `read`. A name that is no file stays plain text. */
async function fileParts({ host }: TurnServices, path: string, reader: Reader): Promise<Parts> {
  const filePath = resolve(host.directory, path)
  if (!(await stat(filePath).catch(() => undefined))) return []
  const name = JSON.stringify(path)
  try {
    const call = await host.authorize("read", { filePath }, reader)
    const contents = await readContents(isRecord(call.args) ? String(call.args.filePath) : filePath).catch(
      async (error: unknown) => {
        await call.fail(error)
        throw error
      },
    )
    const { output, attachments = [] } = await call.finish(contents)
    const files = attachments.map(({ mime, url }) => ({ type: "file" as const, mime, url, filename: path }))
    return [synthetic(`The user attached ${name}:\n${output}`), ...files]
  } catch (error) {
    reader.abort?.throwIfAborted()
    return [synthetic(`The user mentioned ${name}, which was not attached: ${errorMessage(error)}`)]
  }
}

async function readContents(path: string) {
  const stats = await stat(path)
  if (stats.isDirectory()) return { output: (await readdir(path)).join("\n") }
  if (!stats.isFile()) throw new Error("It is not a regular file.")
  if (stats.size > MAX_FILE_BYTES) throw new Error("It is larger than 10 MB.")
  const bytes = await readFile(path)
  const mime = MEDIA_TYPES.get(extname(path).toLowerCase())
  if (mime) {
    return {
      output: "",
      attachments: [{ type: "file" as const, mime, url: `data:${mime};base64,${bytes.toString("base64")}` }],
    }
  }
  const output = decodeText(bytes)
  if (output === undefined) throw new Error("It is not UTF-8 text.")
  return { output }
}

function synthetic(text: string): Parts[number] {
  return { type: "text", synthetic: true, text }
}
