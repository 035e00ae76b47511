// The tools and arguments that OpenCode 2 has renamed. The host's own names are version 1's.
import { isRecord } from "../../lib/plain.ts"

type Version = "v1" | "v2"
type Name = Record<Version, string>

interface RenamedTool extends Name {
  args?: Name[]
}

const FILE_ARGUMENT = [{ v1: "filePath", v2: "path" }]

const RENAMED_TOOLS: RenamedTool[] = [
  { v1: "bash", v2: "shell" },
  {
    v1: "task",
    v2: "subagent",
    args: [
      { v1: "subagent_type", v2: "agent" },
      { v1: "task_id", v2: "sessionID" },
    ],
  },
  { v1: "skill", v2: "skill", args: [{ v1: "name", v2: "id" }] },
  { v1: "apply_patch", v2: "patch" },
  { v1: "read", v2: "read", args: FILE_ARGUMENT },
  { v1: "edit", v2: "edit", args: FILE_ARGUMENT },
  { v1: "write", v2: "write", args: FILE_ARGUMENT },
]

/** A tool's name, with the arguments of a call to it. */
export interface ToolCall {
  tool: string
  args: unknown
}

/** Translates one version's names to the other's. Each method takes the tool's name in the source version. */
export class Renaming {
  readonly #from: Version
  readonly #to: Version

  constructor(from: Version, to: Version) {
    this.#from = from
    this.#to = to
  }

  /** Translates the name of a tool, or of the permission that it needs. */
  name(tool: string): string {
    return this.#findTool(tool)?.[this.#to] ?? tool
  }

  /** If `args` has both names of an argument, the target version's is dropped, since the tool would ignore it. */
  args<Args>(tool: string, args: Args): Args {
    if (!isRecord(args)) return args
    const renamed = this.#findTool(tool)?.args?.filter((name) => Object.hasOwn(args, name[this.#from]))
    if (!renamed?.length) return args
    const entries = Object.entries(args).filter(([key]) => !renamed.some((name) => name[this.#to] === key))
    return Object.fromEntries(entries.map(([key, value]) => [this.#argumentName(tool, key), value])) as Args
  }

  schema(tool: string, schema: Record<string, unknown>): Record<string, unknown> {
    if (!this.#findTool(tool)?.args || !isRecord(schema?.properties)) return schema
    const rename = (key: string) => this.#argumentName(tool, key)
    const required = Array.isArray(schema.required) && { required: schema.required.map(rename) }
    return { ...schema, properties: this.args(tool, schema.properties), ...required }
  }

  #argumentName(tool: string, key: string): string {
    return this.#findTool(tool)?.args?.find((name) => name[this.#from] === key)?.[this.#to] ?? key
  }

  #findTool(tool: string): RenamedTool | undefined {
    return RENAMED_TOOLS.find((renamed) => renamed[this.#from] === tool)
  }
}

export const toVersion2: Renaming = new Renaming("v1", "v2")
export const toVersion1: Renaming = new Renaming("v2", "v1")
