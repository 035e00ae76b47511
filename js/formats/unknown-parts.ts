// The text inside a part of a kind that the host does not know, so that the history hook can read and redact it.
import { isPlain } from "../lib/plain.ts"

/** The fields that providers put prose in. Ids, signatures and other fields must reach the provider unchanged. */
const TEXT_FIELDS = new Set(
  "text content cited_text context output reason refusal summary thinking title transcript value".split(" "),
)
const SEPARATOR = "\n\n* * *\n\n"

/** All of the part's texts as one, or `undefined` if it has none. */
export function textIn(part: object): string | undefined {
  const texts = textsIn(part)
  return texts.length > 0 ? texts.join(SEPARATOR) : undefined
}

/** The reverse of `textIn`. If the edit has moved the borders between the texts, the first gets the whole edit. */
export function withText<Part extends object>(part: Part, editedText: string): Part {
  const texts = textsIn(part)
  if (editedText === texts.join(SEPARATOR)) return part
  const pieces = editedText.split(SEPARATOR)
  const replacements = pieces.length === texts.length ? pieces : [editedText]
  return mapTexts({ ...part }, () => replacements.shift() ?? "") as Part
}

function textsIn(part: object): string[] {
  const texts: string[] = []
  mapTexts({ ...part }, (text) => {
    texts.push(text)
    return text
  })
  return texts
}

function mapTexts(value: unknown, change: (text: string) => string, isText = false): unknown {
  if (typeof value === "string") return isText ? change(value) : value
  if (Array.isArray(value)) return value.map((item) => mapTexts(item, change, isText))
  if (!isPlain(value)) return value
  const fields = Object.entries(value).map(([key, field]) => {
    if (key === "providerMetadata" || key === "providerOptions") return [key, field]
    // A document may hold its text as { type: "text", data }.
    return [key, mapTexts(field, change, TEXT_FIELDS.has(key) || (key === "data" && value.type === "text"))]
  })
  return Object.fromEntries(fields)
}
