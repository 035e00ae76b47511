// Mistakes that would leave a guard without effect are named.
import { describe, expect, test } from "vitest"
import { hooksOf } from "../fixtures/claude-code/cases.js"
import { onWindows, project } from "../support/project.js"

const SETTINGS = ".claude/settings.json"
const tools = { echo: { description: "Echoes", args: {}, execute: () => "ran" } }
const guard = (matcher, command = "true") => ({ hooks: hooksOf([["PreToolUse", matcher, { command }]]) })
const open = (files, options) => project(files).open({ claudeCode: true, tools, onLog() {}, ...options })
const printed = ({ diagnostics }) => diagnostics.map((each) => `${each.severity}: ${each.message}. ${each.help}`).join()

describe.skipIf(onWindows)("mistakes in Claude Code's files", () => {
  test.for([
    ["a matcher with the host's name", guard("Edit|bash"), /"bash".*Did you mean "Bash"/],
    ["a misspelt matcher", guard("Bsah"), /Did you mean "Bash"/],
    ["a rule as a matcher", guard("Bash(echo *)"), /`if`/],
    ["OpenCode's key for rules", { permission: { deny: ["Bash"] } }, /Did you mean `permissions`/],
    ["a misspelt event", { hooks: hooksOf([["PreTooluse", "", { command: "true" }]]) }, /^error: .*PreToolUse/],
    ["a missing script", guard("Bash", '"$CLAUDE_PROJECT_DIR"/gone.sh'), /^error: .*gone.sh.*does not exist/],
    ["an interpreter's missing script", guard("Bash", "node ./gone.js"), /^error: .*gone.js.*does not exist/],
    ["a script that cannot be run", guard("Bash", "./plain.sh"), /^error: .*plain.sh.*not executable/],
  ])("%s is named", async ([, settings, message]) => {
    expect(printed(await open({ [SETTINGS]: settings, "plain.sh": "" }))).toMatch(message)
  })

  test("a sound setup prints nothing", async () => {
    const matchers = ["Bash|bash", "Task", "Task(Create|Update)", "Bash(.*)", "mcp__db__.*", "NotebookEdit", ""]
    const commands = ["sh ./plain.sh", "./optional.sh 2>/dev/null || true", "echo checking"]
    const rows = matchers.flatMap((matcher) => commands.map((command) => ["PreToolUse", matcher, { command }]))
    const host = await open({ [SETTINGS]: { hooks: hooksOf(rows) }, "plain.sh": "" })
    expect((await host.callTool("echo", {})).output).toBe("ran")
    expect(host.diagnostics).toEqual([])
  })

  test("a guard that goes on without a command is reported", async () => {
    const host = await open({ [SETTINGS]: guard("echo", "no-such-jq | grep -q rm && exit 2 || exit 0") })
    await host.callTool("echo", {})
    expect(printed(host)).toContain("`no-such-jq` was not found")
  })

  test("a plugin's misplaced hooks and a command's file are named", async () => {
    const files = { "kit/.claude-plugin/hooks/hooks.json": guard("Bash"), "kit/commands/go.md": "Read @src/a.js." }
    expect(printed(await open(files, { claudeCode: { plugins: ["kit"] } }))).toMatch(/wrong place.*`@src\/a.js`/)
  })

  test("an agent's own model is named", async () => {
    const agent = (model) => `---\ndescription: Helps\nmodel: ${model}\n---\nHelp`
    const files = { "kit/agents/own.md": agent("opus"), "kit/agents/same.md": agent("inherit") }
    const { diagnostics } = await open(files, { claudeCode: { plugins: ["kit"] } })
    expect(diagnostics.map(({ message }) => message)).toEqual([expect.stringContaining("`model` in kit:own")])
  })

  test("disabling one broken file does not excuse another", async () => {
    const files = { "~/.claude/settings.json": "{", [SETTINGS]: "{" }
    const host = await open(files, { disable: ["user-settings"], required: false })
    await expect(host.callTool("echo", {})).rejects.toThrow(/settings/)
  })

  test("`disable` takes the name that a refusal gives", async () => {
    const files = { [SETTINGS]: { permissions: { deny: ["Bash(rm"] } } }
    const refusal = await (await open(files)).callTool("echo", {}).catch((error) => error.message)
    const host = await open(files, { disable: [/the plugin (\S+)/.exec(refusal)[1]] })
    expect((await host.callTool("echo", {})).output).toBe("ran")
  })
})
