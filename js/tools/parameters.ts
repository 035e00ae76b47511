// Describes a tool's arguments as JSON Schema, and validates them. Each may be a Zod type or a JSON Schema.
import type { JsonSchema, ToolDefinition } from "../../index.js"
import { hostError, HostError } from "../diagnostics/error.ts"
import { deepCopy, isRecord } from "../lib/plain.ts"
import { jsonChecker } from "./json-schema.ts"
import { coerceArguments } from "./coerce.ts"
import { objectFields, isZod, type Problem, shapeSchema, zodSchema, type ZodType } from "../formats/zod.ts"

type Args = Record<string, unknown>

const MAX_PROBLEMS = 20
/** Coercing one value may reveal another that needs it, such as the dates inside a set. */
const MAX_COERCION_ROUNDS = 4

export class Parameters {
  /** The arguments that are neither a Zod type nor a JSON Schema, and so are left out. */
  readonly ignored: string[] = []
  readonly #zodFields: [string, ZodType][] = []
  /** People pass `z.object({...})`, perhaps refined, where the fields are expected. */
  readonly #zodObject: ZodType | undefined
  /** For the arguments that are not Zod's. */
  readonly #jsonSchema: JsonSchema | undefined
  /** The schema of a tool that validates its own arguments. */
  readonly #selfValidatedSchema: JsonSchema | undefined
  #schema: Promise<JsonSchema> | undefined
  #checker: ReturnType<typeof jsonChecker> | undefined

  constructor({ args, parameters }: Pick<ToolDefinition, "args" | "parameters">) {
    if (args === undefined && isRecord(parameters)) {
      this.#selfValidatedSchema = parameters
    } else if (isZod(args)) {
      this.#zodObject = args
    } else if (args?.type === "object" || Array.isArray(args?.anyOf ?? args?.oneOf)) {
      this.#jsonSchema = args
    } else {
      const fields = Object.entries(args ?? {})
      this.#zodFields = fields.filter((field): field is [string, ZodType] => isZod(field[1]))
      const plain = fields.filter(([, type]) => !isZod(type) && (isRecord(type) || typeof type === "boolean"))
      this.ignored = fields.flatMap((field) => (isZod(field[1]) || plain.includes(field) ? [] : field[0]))
      if (this.#zodFields.length < fields.length)
        this.#jsonSchema = {
          type: "object",
          properties: Object.fromEntries(plain),
          required: plain.map(([name]) => name),
        }
    }
  }

  /** The names of the arguments that the tool declares. */
  get names(): string[] {
    const fields = this.#zodObject
      ? objectFields(this.#zodObject)
      : (this.#selfValidatedSchema ?? this.#jsonSchema)?.properties
    return [...this.#zodFields.map(([name]) => name), ...Object.keys(fields ?? {})]
  }

  schema(): Promise<JsonSchema> {
    return (this.#schema ??= this.#describe())
  }

  /** Fills in defaults. Keys that the tool does not declare pass through, since hooks add them. */
  async parse(tool: string, given: unknown): Promise<Args> {
    if (!isRecord(given))
      throw invalidArguments(tool, [{ path: [], message: "expected an object with a field for each argument" }])
    if (this.#selfValidatedSchema) return this.#withoutNulls(this.#selfValidatedSchema, given)
    let { args, problems } = await this.#validate(given)
    if (problems.length === 0) return args
    const coerced = deepCopy(given)
    for (let round = 0; round < MAX_COERCION_ROUNDS && coerceArguments(coerced, problems); round++)
      ({ args, problems } = await this.#validate(coerced))
    if (problems.length > 0) throw invalidArguments(tool, problems)
    return args
  }

  async #validate(given: Args): Promise<{ args: Args; problems: Problem[] }> {
    if (this.#zodObject) {
      const parsed = await this.#zodObject.safeParseAsync(given)
      if (!parsed.success) return { args: given, problems: parsed.error.issues }
      return { args: { ...given, ...(parsed.data as Args) }, problems: [] }
    }
    const args = { ...given }
    const found = [this.#jsonSchema ? (await (this.#checker ??= jsonChecker(this.#jsonSchema)))(args) : []]
    for (const [name, type] of this.#zodFields) {
      const parsed = await type.safeParseAsync(Object.hasOwn(args, name) ? args[name] : undefined)
      if (!parsed.success) found.push(parsed.error.issues.map((issue) => ({ ...issue, path: [name, ...issue.path] })))
      else if (parsed.data !== undefined || Object.hasOwn(args, name)) args[name] = parsed.data
    }
    return { args, problems: found.flat() }
  }

  /** The tool validates for itself, so a schema that cannot be read here is no reason to refuse. */
  async #withoutNulls(schema: JsonSchema, given: Args): Promise<Args> {
    let hasNull = false
    const args = deepCopy(given, (value) => {
      hasNull ||= value === null
      return value
    })
    try {
      if (hasNull) coerceArguments(args, (await (this.#checker ??= jsonChecker(schema)))({ ...args }))
    } catch {
      // The arguments go to the tool as they are.
    }
    return args
  }

  async #describe(): Promise<JsonSchema> {
    let schema = this.#zodObject ? await zodSchema(this.#zodObject) : (this.#selfValidatedSchema ?? this.#jsonSchema)
    if (!schema || this.#zodFields.length > 0) {
      const zod = await shapeSchema(this.#zodFields)
      const required = [zod.required ?? [], schema?.required ?? []].flat()
      schema = {
        ...zod,
        properties: { ...(zod.properties as object), ...(schema?.properties as object) },
        ...(required.length > 0 && { required }),
      }
    }
    return JSON.parse(JSON.stringify(schema))
  }
}

function invalidArguments(tool: string, problems: Problem[]): HostError {
  const lines = problems
    .slice(0, MAX_PROBLEMS)
    .map(({ path, message }) => `- ${path.map(String).join(".") || "arguments"}: ${message}`)
  const message = [`the tool "${tool}" was called with invalid arguments:`, ...lines].join("\n")
  return hostError("tool-arguments", message, "Call it again with arguments that fit its schema.")
}
