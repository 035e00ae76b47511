// Refuses options that cannot mean what their author intended, before anything has run.
import type { HostOptions } from "../index.js"
import { HostError } from "./diagnostics.ts"

type Expectation = [description: string, test: (value: unknown) => boolean]

const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value)
const ofType = (type: string): Expectation => [`a ${type}`, (value) => typeof value === type]
const listOf = (type: string): Expectation => [
  `a list of ${type}s`,
  (value) => Array.isArray(value) && value.every((item) => typeof item === type),
]

const EXPECTED: Record<keyof HostOptions, Expectation> = {
  directory: ofType("string"),
  env: ["an object", isObject],
  plugins: listOf("function"),
  tools: ["an object of tools by name", isObject],
  disable: listOf("string"),
  offline: ofType("boolean"),
  watch: ofType("boolean"),
  hotReload: ofType("boolean"),
  timeouts: [
    "an object of milliseconds, each above zero",
    (value) =>
      isObject(value) && Object.values(value).every((ms) => ms === undefined || (typeof ms === "number" && ms > 0)),
  ],
  timings: ['"sampled" or "exact"', (value) => value === "sampled" || value === "exact"],
  backend: ["an object", isObject],
  trust: ofType("function"),
  onPermission: ofType("function"),
  onLog: ofType("function"),
}

export function checkOptions(options: HostOptions): void {
  if (!isObject(options)) refuse("the options", "an object, such as { directory }")
  for (const [name, [description, test]] of Object.entries(EXPECTED)) {
    const value = options[name as keyof HostOptions]
    if (value !== undefined && !test(value)) refuse(`the option \`${name}\``, description)
  }
}

function refuse(subject: string, description: string): never {
  throw new HostError({ severity: "error", code: "option-invalid", message: `${subject} must be ${description}` })
}
