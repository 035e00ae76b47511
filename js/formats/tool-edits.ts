// Defines the input and output of the `tools.transform` hook. The tools have OpenCode 1's names.
import type { JsonSchema, ToolDefinition } from "../../index.js"

/** What a dialect may set on a tool that it adds, beside the public definition. */
export interface ToolOptions {
  /** Arguments that nearly fit the schema are converted before any hook sees them. */
  coercesArguments?: boolean
  /** The schema's default values are not filled in. */
  skipsDefaults?: boolean
  /** Fields of the tool in the dialect's own form, which the host only keeps. */
  dialectData?: { name: string; options?: object }
}

export interface EditableTool extends Pick<ToolDefinition, "description" | "execute"> {
  id: string
  parameters: JsonSchema
}

/** The edits, by tool id. `null` removes a tool. */
export type ToolEdits = Record<string, ToolEdit | null>

/** A whole definition if `isNew` is set. Otherwise, the changed fields of an existing tool. */
export type ToolEdit = Partial<ToolDefinition> & ToolOptions & { isNew?: boolean }
