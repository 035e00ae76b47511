// Refuses options that cannot mean what their author intended, before anything has run.
import type { HostOptions } from "../../index.js"
import { type Diagnostic, hostError } from "../diagnostics/error.ts"
import { adoptPlugin } from "../dialects/index.ts"
import { addon } from "../native/addon.ts"

type Expectation = [description: string, test: (value: unknown) => boolean]

const isObject = (value: unknown): value is object =>
  typeof value === "object" && value !== null && !Array.isArray(value)
const ofType = (type: string): Expectation => [`a ${type}`, (value) => typeof value === type]
const listOf = (type: string): Expectation => [
  `a list of ${type}s`,
  (value) => Array.isArray(value) && value.every((item) => typeof item === type),
]

const isPluginList = (value: unknown): boolean => Array.isArray(value) && value.every((item) => adoptPlugin(item))

/** Unknown keys are rejected, because a misspelt one would silently drop a guard. */
const ENFORCE: Record<string, Expectation[1] | undefined> = {
  permission: isRules,
  plugins: isPluginList,
  tools: ofType("boolean")[1],
}

/** The Rust core validates the actions. This catches the values that JSON would drop on the way there. */
function isRules(value: unknown): boolean {
  const isPlain = isObject(value) && [Object.prototype, null].includes(Object.getPrototypeOf(value))
  return typeof value === "string" || (isPlain && Object.values(value).every(isRules))
}

const EXPECTED: Record<keyof HostOptions, Expectation> = {
  directory: ofType("string"),
  env: ["an object", isObject],
  plugins: ["a list of functions or plugin objects", isPluginList],
  tools: ["an object of tools by name", isObject],
  disable: listOf("string"),
  enforce: [
    "an object of `permission`, a list of `plugins` and `tools: true`, and nothing else",
    (value) =>
      isObject(value) && Object.entries(value).every(([key, item]) => item === undefined || ENFORCE[key]?.(item)),
  ],
  required: ["a list of names, true or false", (value) => typeof value === "boolean" || listOf("string")[1](value)],
  instructions: ofType("boolean"),
  mcp: ofType("boolean"),
  versions: ["[1] or [1, 2]", (value) => Array.isArray(value) && ["1", "1,2"].includes(value.toSorted().join())],
  isolate: [
    "true, or an object with a `wrap` function and nothing else",
    (value) =>
      typeof value === "boolean" ||
      (isObject(value) &&
        Object.entries(value).every(
          ([key, item]) => item === undefined || (key === "wrap" && typeof item === "function"),
        )),
  ],
  claudeCode: [
    "true, or an object with a list of folders as `plugins` and nothing else",
    (value) =>
      typeof value === "boolean" ||
      (isObject(value) &&
        Object.entries(value).every(
          ([key, item]) =>
            item === undefined ||
            (key === "plugins" && Array.isArray(item) && item.every((folder) => typeof folder === "string")),
        )),
  ],
  audit: ofType("boolean"),
  offline: ofType("boolean"),
  watch: ofType("boolean"),
  hotReload: ofType("boolean"),
  timeouts: [
    "an object of milliseconds, each above zero",
    (value) =>
      isObject(value) && Object.values(value).every((ms) => ms === undefined || (typeof ms === "number" && ms > 0)),
  ],
  timings: ['"sampled" or "exact"', (value) => value === "sampled" || value === "exact"],
  database: [
    "the path of a file, or a database such as postgres(pool)",
    (value) =>
      typeof value === "string" ? value !== "" : isObject(value) && typeof Reflect.get(value, "open") === "function",
  ],
  scope: ["a string that is not empty", (value) => typeof value === "string" && value !== ""],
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
  for (const [name, value] of Object.entries(options)) {
    if (isMisspeltEnforce(name, value))
      throw hostError("option-invalid", `\`${name}\` is not an option`, "Rename it to `enforce`.")
    // With only a warning, all tenants would share one scope.
    if (typeof value === "string" && findMeantOption(name, options) === "scope")
      throw hostError("option-invalid", `\`${name}\` is not an option`, "Rename it to `scope`.")
  }
}

/** A warning would not be enough here, because the guards under that name would not apply. */
function isMisspeltEnforce(name: string, value: unknown): boolean {
  const isSimilar = name !== "enforce" && /^[ei]n?f[orces]{3,5}(d|ment)?$/i.test(name)
  return isSimilar && isObject(value) && Object.keys(value).some((key) => Object.hasOwn(ENFORCE, key))
}

const OTHER_NAMES = new Map([
  ["cwd", "directory"],
  ["db", "database"],
])

/** Warns of near misses only, because callers spread their own objects into the options. */
export function misnamedOptions(options: HostOptions): Diagnostic[] {
  return Object.keys(options).flatMap((name) => {
    if (/^permissions?$/i.test(name)) return [unknownOption(name, "Pass the rules as `enforce.permission`.")]
    const meant = findMeantOption(name, options)
    return meant ? [unknownOption(name, `Rename it to \`${meant}\`.`)] : []
  })
}

/** The option that `name` is a near miss of, unless that option is given too. */
function findMeantOption(name: string, options: HostOptions): string | undefined {
  if (Object.hasOwn(EXPECTED, name)) return undefined
  const meant = OTHER_NAMES.get(name) ?? addon().closestName(name.toWellFormed(), Object.keys(EXPECTED))
  return meant && !(meant in options) ? meant : undefined
}

function unknownOption(name: string, help: string): Diagnostic {
  const message = `\`${name}\` is not an option, so it has no effect`
  return { severity: "warning", code: "option-unknown", message, help }
}

function refuse(subject: string, description: string): never {
  throw hostError("option-invalid", `${subject} must be ${description}`)
}
