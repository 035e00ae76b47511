// Registers Claude Code's dialect. The core reads its files. The rest of this folder is imported when the first such
// plugin starts.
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
    const isOpenCodePackage = existsSync(join(path, ".opencode/plugins"))
    return isPlugin && !isOpenCodePackage ? { claudeCode: { plugins: [path] } } : undefined
  },
  declared: (definition, services) => async () => {
    loading ??= import("./index.ts")
    return (await loading).start(definition as Definition, services)
  },
}
