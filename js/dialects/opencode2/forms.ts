// Converts a sign-in method's form to the prompts that `host.auth` lists, and converts the inputs back to an answer.
import type { AuthHook } from "../../../index.js"
import { taggedError } from "./local-calls.ts"

type Prompt = NonNullable<AuthHook["methods"][number]["prompts"]>[number]
type Value = string | number | boolean | string[]

export type Answer = Record<string, Value>

export interface Field {
  key: string
  type: "string" | "number" | "integer" | "boolean" | "multiselect" | "external"
  title?: string
  placeholder?: string
  required?: boolean
  hidden?: boolean
  default?: Value
  options?: { value: string; label: string; description?: string }[]
  /** Whether an answer may be other than one of the options. */
  custom?: boolean
  when?: { key: string; op: "eq" | "neq"; value: string | number | boolean }[]
}

const YES_OR_NO: Field["options"] = [
  { value: "true", label: "Yes" },
  { value: "false", label: "No" },
]

/** A prompt has one condition at most. `readInputs` drops an answer that the others rule out. */
export function toPrompts(form: Field[] = []): Prompt[] {
  const visibleFields = form.filter(({ hidden, type }) => !hidden && type !== "external")
  return visibleFields.map(
    ({ key, type, title = key, placeholder, options, custom, when: [condition] = [] }): Prompt => {
      const common = {
        key,
        message: title,
        ...(condition && { when: { ...condition, value: String(condition.value) } }),
      }
      const choices = type === "boolean" ? YES_OR_NO : type === "string" && !custom && options
      if (!choices) return { ...common, type: "text", placeholder }
      return {
        ...common,
        type: "select",
        options: choices.map(({ description: hint, ...each }) => ({ ...each, hint })),
      }
    },
  )
}

/** Inputs are text, so each is parsed by its field's type. A missing input takes the field's default. */
export function readInputs(form: Field[] | undefined, inputs: Record<string, string> = {}): Answer {
  if (!form) return inputs
  const answer: Answer = {}
  for (const field of form) {
    const text = inputs[field.key]
    const value = text ? parse(field, text) : field.default
    if (value !== undefined && isActive(field, answer)) answer[field.key] = value
  }
  return answer
}

export function requireComplete(form: Field[] = [], answer: Answer = {}): Answer {
  const missing = form.find((field) => field.required && answer[field.key] === undefined && isActive(field, answer))
  if (missing) throw taggedError("Integration.Authorization", `The sign-in needs an answer for "${missing.key}".`)
  return answer
}

function parse({ key, type }: Field, text: string): Value {
  if (type === "boolean") return text === "true"
  if (type === "multiselect") return text.split(",").map((each) => each.trim())
  if (type !== "number" && type !== "integer") return text
  if ((type === "integer" ? Number.isInteger : Number.isFinite)(Number(text))) return Number(text)
  throw taggedError("Integration.Authorization", `The answer for "${key}" must be of type ${type}.`)
}

function isActive({ when = [] }: Field, answer: Answer): boolean {
  return when.every(({ key, op, value }) => key in answer && [answer[key]].flat().includes(value) === (op === "eq"))
}
