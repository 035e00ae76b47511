// Mistakes that would leave a guard without effect are named.
import { existsSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { hooksOf } from "../fixtures/claude-code/cases.js"
import { command } from "../support/command.js"
import { onWindows, project } from "../support/project.js"

const SETTINGS = ".claude/settings.json"
const tools = { echo: { description: "Echoes", args: {}, execute: () => "ran" } }
const guard = (matcher, script = "true") => ({ hooks: hooksOf([["PreToolUse", matcher, { command: script }]]) })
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

  test.for([
    { [SETTINGS]: { permission: { deny: ["Bash"] } } },
    { [SETTINGS]: { permissions: { Deny: ["Bash"] } } },
    { [SETTINGS]: { permissions: { denny: ["Bash"] } } },
    { [SETTINGS]: { deny: ["Bash"] } },
    { [SETTINGS]: { Hooks: guard("Bash").hooks } },
    { "kit/hooks/hooks.json": { hook: guard("Bash").hooks } },
  ])("a guard under the wrong key refuses calls: %j", async (files) => {
    const host = await open({ "kit/commands/go.md": "Go", ...files }, { claudeCode: { plugins: ["kit"] } })
    await expect(host.authorize("bash", { command: "ls" })).rejects.toThrow(/not a setting|inside `permissions`/)
  })

  test("a key that is switched off with a mark is no mistake", async () => {
    const host = await open({ [SETTINGS]: { _hooks: guard("echo", "exit 2").hooks, permissions: { _deny: ["echo"] } } })
    expect([(await host.callTool("echo", {})).output, host.diagnostics]).toEqual(["ran", []])
  })

  test.for([
    { hookSpecificOutput: { permissionDecison: "deny" } },
    { hook_specific_output: { permission_decision: "deny" } },
    { permission: "deny" },
  ])("an objection under a misspelt key counts: %j", async (answer) => {
    const host = await open({ [SETTINGS]: guard("echo", `echo '${JSON.stringify(answer)}'`) })
    await expect(host.callTool("echo", {})).rejects.toThrow(/PreToolUse/)
  })

  test("a sound setup prints nothing", async () => {
    const matchers = [
      "Bash|bash",
      "Task",
      "Task(Create|Update)",
      "Bash(.*)",
      "mcp__db__.*",
      "mcp__fs__(a|write|b)",
      "NotebookEdit",
      "",
    ]
    const commands = ["sh ./plain.sh", "./optional.sh 2>/dev/null || true", "echo checking"]
    const rows = matchers.flatMap((matcher) => commands.map((line) => ["PreToolUse", matcher, { command: line }]))
    const host = await open({ [SETTINGS]: { hooks: hooksOf(rows) }, "plain.sh": "" })
    expect((await host.callTool("echo", {})).output).toBe("ran")
    expect(host.diagnostics).toEqual([])
  })

  test("a guard that goes on without a command is reported, and refuses the call", async () => {
    const host = await open({ [SETTINGS]: guard("echo", "no-such-jq | grep -q rm && exit 2 || exit 0") })
    await expect(host.callTool("echo", {})).rejects.toThrow("`no-such-jq` was not found")
    expect(printed(host)).toContain("`no-such-jq` was not found")
  })

  test("a guard that prints an answer and then crashes refuses the call", async () => {
    const host = await open({ [SETTINGS]: guard("echo", "echo {}; exit 127") })
    await expect(host.callTool("echo", {})).rejects.toThrow("exit code 127")
  })

  test.for([
    ["crashes", { command: "exit 1" }, "exit code 1"],
    ["cannot start", { command: "./gone.sh" }, "exit code 127"],
    ["times out", { command: "sleep 60", timeout: 0.05 }, "failed"],
    ["goes on without a command", { command: "no-such-jq | grep -q key && exit 2; exit 0" }, "`no-such-jq` was not"],
  ])("a prompt hook that %s refuses the prompt", async ([, handler, cause]) => {
    const hooks = hooksOf(["UserPromptSubmit", "UserPromptExpansion"].map((event) => [event, "", handler]))
    const host = await open({ [SETTINGS]: { hooks } })
    const sessionID = host.sessions.create().id
    const model = { providerID: "test", modelID: "test" }
    const messages = [{ role: "user", content: [{ type: "text", text: "go" }] }]
    const refusal = { code: "permission-denied", message: expect.stringContaining(cause) }
    await expect(host.prepareRequest({ sessionID, model, messages })).rejects.toMatchObject(refusal)
    const expanding = host.trigger("command.execute.before", { sessionID, command: "go", arguments: "" }, { parts: [] })
    await expect(expanding).rejects.toMatchObject(refusal)
  })

  test("a prompt hook's missing script is an error", async () => {
    const hooks = hooksOf([["UserPromptSubmit", "", { command: "./gone.sh" }]])
    expect(printed(await open({ [SETTINGS]: { hooks } }))).toMatch(/^error: .*gone.sh.*does not exist/)
  })

  test.for(["bash", "Edit|Bsah", "^(edit|bash)$", "Read(.env)|Bash(rm *)"])(
    "the matcher %s gets a warning, and does not see bash, as in Claude Code",
    async (matcher) => {
      const host = await open({ [SETTINGS]: guard(matcher, "exit 2") })
      await host.authorize("bash", { command: "rm x" })
      expect(printed(host)).toMatch(/warning: .* matches no built-in tool.*"Bash"/)
    },
  )

  test("`why` shows the hooks that see a call, and denies it if one cannot run", async () => {
    const rows = [
      ["PreToolUse", "Bash", { command: "touch ran" }],
      ["PreToolUse", "Bash", { type: "prompt", prompt: "Safe?", if: "Bash(rm *)" }],
      ["PreToolUse", "Read", { command: "./gone.sh" }],
    ]
    const place = project({ [SETTINGS]: { hooks: hooksOf(rows) } })
    const why = async (...args) => (await command(place, "why", ...args, "--claude-code")).stdout
    expect(await why("bash", "ls")).toMatch(/^allow[^]*PreToolUse hook at .claude.settings.json:\d+ sees this call/)
    expect(await why("bash", "rm x")).toMatch(/^deny[^]*`prompt` is not supported/)
    expect(await why("read", "a.txt")).toMatch(/^deny[^]*gone.sh .* does not exist/)
    expect(existsSync(place.path("ran"))).toBe(false)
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
