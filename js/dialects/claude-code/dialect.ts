// Claude Code's dialect. The core has read its files, and the rest of this folder is loaded by the first plugin.
import { existsSync } from "node:fs"
import { join } from "node:path"
import type { Dialect } from "../dialect.ts"
import type { Definition } from "./definition.ts"

const PLUGIN_FILES = [".claude-plugin/plugin.json", "hooks/hooks.json", "plugin.json"]

let loading: Promise<typeof import("./index.ts")> | undefined

export const claudeCode: Dialect = {
  name: "claude-code",
  option: "claudeCode",
  isForeign: true,
  needsCaller: true,
  optionsFor(path) {
    const isPlugin = PLUGIN_FILES.some((file) => existsSync(join(path, file)))
    // A package that ships for both programs is OpenCode's.
    const isOpenCodes = existsSync(join(path, ".opencode/plugins"))
    return isPlugin && !isOpenCodes ? { claudeCode: { plugins: [path] } } : undefined
  },
  declared: (definition, services) => async () => {
    loading ??= import("./index.ts")
    return (await loading).start(definition as Definition, services)
  },
}
