// Converts a prompt between the two versions. Version 1 has a list of parts, and version 2 has one text with lists of
// files and agents. What version 2 has no field for is saved in the prompt's metadata, under `version1`.
import { extname } from "node:path"
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { Part, PartDraft, PromptInput, UserMessage } from "../../../index.js"
import { asJson } from "./json.ts"
import type * as V2 from "./types.ts"

type AnyPart = PartDraft | PromptInput["parts"][number]
type PromptPart = Sdk.TextPartInput | Sdk.FilePartInput | Sdk.AgentPartInput

const MEDIA_TYPES = new Map([
  [".gif", "image/gif"],
  [".jpeg", "image/jpeg"],
  [".jpg", "image/jpeg"],
  [".pdf", "application/pdf"],
  [".png", "image/png"],
  [".webp", "image/webp"],
])

export interface V1PromptFields extends Partial<Pick<UserMessage, "agent" | "model" | "system" | "tools">> {
  /** The text parts. Absent if there is only one, and it has no flags or metadata. */
  texts?: Sdk.TextPartInput[]
}

export function v1FieldsToMetadata(fields: V1PromptFields, parts: AnyPart[]): { version1: V1PromptFields } {
  const { agent, model, system, tools } = fields
  const texts = parts.filter((part) => part.type === "text")
  const isPlain = texts.length === 1 && !texts.some((part) => part.synthetic || part.ignored || part.metadata)
  return { version1: asJson({ agent, model, system, tools, texts: isPlain ? undefined : texts }) }
}

export function metadataToV1Fields(metadata: Record<string, unknown> | undefined): V1PromptFields {
  return structuredClone(metadata?.version1 ?? {})
}

/** Joins the texts that the model is to see. */
export function partsToText(parts: AnyPart[]): string {
  const texts = parts.map((part) => {
    if (part.type === "subtask") return part.prompt
    return part.type === "text" && !part.ignored ? part.text : ""
  })
  return texts.filter(Boolean).join("\n")
}

export function filesToV2(parts: AnyPart[]): NonNullable<V2.Prompt["files"]> {
  return parts.flatMap((part) =>
    part.type === "file" ? { uri: part.url, ...(part.filename && { name: part.filename }) } : [],
  )
}

/** A file or an agent that is also in `original` is taken from there, so it keeps the fields of version 2. */
export function partsToPrompt(parts: AnyPart[], original?: V2.Prompt): Required<Omit<V2.Prompt, "metadata">> {
  const agents = parts.filter((part) => part.type === "agent")
  return {
    text: partsToText(parts),
    files: filesToV2(parts).map((file) => original?.files?.find(({ uri }) => uri === file.uri) ?? file),
    agents: agents.map(({ name }) => original?.agents?.find((agent) => agent.name === name) ?? { name }),
  }
}

/** `savedTexts` are used only if they still match the text, which a version 2 plugin may have changed. */
export function promptToParts(prompt: V2.Prompt, savedTexts?: Sdk.TextPartInput[]): PromptPart[] {
  const { text, files = [], agents = [] } = prompt
  return [
    ...(savedTexts && partsToText(savedTexts) === text ? savedTexts : [{ type: "text" as const, text }]),
    ...files.map(({ uri, name }) => ({ type: "file" as const, url: uri, filename: name, mime: mediaType(uri) })),
    ...agents.map(({ name }) => ({ type: "agent" as const, name })),
  ]
}

/** For a prompt that the host stores. Version 1 has no metadata on a prompt, so it is put on the text part. */
export function promptToV1Parts(prompt: V2.Prompt): PromptInput["parts"] {
  const { metadata } = prompt
  return promptToParts(prompt).map((part) => (part.type === "text" && metadata ? { ...part, metadata } : part))
}

/** Reads the metadata that `promptToV1Parts` stored. */
export function promptMetadata(parts: Part[]): Record<string, unknown> | undefined {
  return parts.find((part) => part.type === "text")?.metadata
}

export function isSynthetic(parts: Part[]): boolean {
  return parts.length > 0 && parts.every((part) => part.type === "text" && part.synthetic)
}

/**
 * Version 2's prompt gives no media type for a file. As in version 1, a file that is no image or PDF counts as text.
 * A general table of extensions would be wrong here: it takes `app.ts` for a video.
 */
function mediaType(uri: string): string {
  if (uri.startsWith("data:")) return /^data:([^;,]+)/.exec(uri)?.[1] ?? "text/plain"
  return MEDIA_TYPES.get(extname(uri.replace(/[?#].*/, "")).toLowerCase()) ?? "text/plain"
}
