// Finds the tools that a tool file exports. As in OpenCode, an export is a tool if it has all three of a tool's fields.
import type { Diagnostic } from "../diagnostics/error.ts"

const TOOL_FIELDS = ["description", "args", "execute"]

/** The default export's tool is named `fileStem`. Any other export's tool is named `fileStem_exportName`. */
export function findExportedTools(
  fileStem: string,
  file: string,
  exports: Record<string, unknown>,
): { tools: Record<string, unknown>; diagnostics: Diagnostic[] } {
  const tools: [string, unknown][] = []
  const diagnostics: Diagnostic[] = []
  for (const [exportName, value] of Object.entries(exports)) {
    if (typeof value !== "object" || value === null) continue
    const missingFields = TOOL_FIELDS.filter((field) => !(field in value))
    if (missingFields.length === 0) {
      const toolName = exportName === "default" ? fileStem : `${fileStem}_${exportName}`
      tools.push([toolName, value])
      continue
    }
    const wasMeantAsTool = missingFields.length === 1 || Object.hasOwn(value, "execute")
    if (wasMeantAsTool) diagnostics.push(incompleteToolWarning(exportName, missingFields, file))
  }
  return { tools: Object.fromEntries(tools), diagnostics }
}

function incompleteToolWarning(exportName: string, missingFields: string[], file: string): Diagnostic {
  return {
    severity: "warning",
    code: "tool-ignored",
    message: `the export "${exportName}" is not a tool: it has no ${missingFields.map((field) => `\`${field}\``).join(" and no ")}`,
    file,
    help: "A tool is { description, args, execute }, with `args: {}` if it takes none. If it is a helper, do not export it.",
  }
}
