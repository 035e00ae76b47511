// Tests which paths a hook's `if` selects.
import { standardTools } from "opencode-plugin-host/tools"
import { expect, test } from "vitest"
import { hooksOf } from "../fixtures/claude-code/cases.js"
import { project } from "../support/project.js"

test("brackets and braces in the project's own path are no pattern", async () => {
  const hooks = hooksOf([["PreToolUse", "Write", { command: "echo guarded >&2; exit 2", if: "Write(src/*.ts)" }]])
  const folder = "[old] {a,b}"
  const place = project({ [`${folder}/.claude/settings.json`]: { hooks } }, { git: false })
  const host = await place.open({ directory: place.path(folder), claudeCode: true, tools: standardTools() })
  await expect(host.callTool("write", { filePath: "src/a.ts", content: "text" })).rejects.toThrow("guarded")
  await host.callTool("write", { filePath: "src/a.js", content: "text" })
  expect(place.read(`${folder}/src/a.js`)).toBe("text")
})
