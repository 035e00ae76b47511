// A Claude Code plugin inside the real OpenCode 2.
import { expect, test } from "vitest"
import { hooksOf } from "../fixtures/claude-code/cases.js"
import { marksIn, perform } from "../support/turns/play.js"

test("its command, skill, agent, guard and Stop hooks work", async () => {
  const files = {
    "a.txt": "SEEN_FILE",
    "kit/commands/greet.md": "SEEN_COMMAND $0",
    "kit/skills/tidy/SKILL.md": "---\ndescription: Tidies\n---\nSEEN_SKILL",
    "kit/agents/helper.md": "---\ndescription: Helps\ntools: Read\n---\nSEEN_AGENT",
    "kit/hooks/hooks.json": {
      hooks: hooksOf([
        ["PreToolUse", "Write", { command: "echo SEEN_REFUSED >&2; exit 2" }],
        ["SubagentStop", "kit:helper", { command: 'echo subagent >> "$TRACE"' }],
        ["Stop", "", { command: `grep -q '"stop_hook_active":true' || { echo SEEN_GO_ON >&2; exit 2; }` }],
      ]),
    },
  }
  const steps = [
    ["skill", { name: "kit:tidy" }],
    ["write", { filePath: "b.txt", content: "b" }],
    ["task", { description: "Help", prompt: "Look around", subagent_type: "kit:helper" }],
  ]
  const scripts = {
    "Look around": [
      ["bash", { command: "printf SEEN%sSHELL _" }],
      ["read", { filePath: "a.txt" }],
    ],
  }
  const turn = { files, steps, scripts, command: "kit:greet", prompt: "SEEN_WORD", claudeCode: { plugins: ["kit"] } }
  const { requests, conversations, trace } = await perform(turn, "bridge")
  expect(marksIn(requests.at(-1).messages)).toBe("SEEN_COMMAND SEEN_GO_ON SEEN_REFUSED SEEN_SKILL SEEN_WORD")
  expect(marksIn(conversations["Look around"].at(-1).messages)).toBe("SEEN_AGENT SEEN_FILE")
  expect(trace).toEqual(["subagent"])
})
