import { expect, test } from "vitest"
import { findGuardedCalls } from "opencode-plugin-host"
import { project } from "../support/project.js"

const TOOLS = ["tool calls"]
const BOTH = ["tool calls", "model requests"]
const broken = { "opencode.json": { permission: { bash: "alow" } } }
const withHook = (hook) => ({
  "~/.config/opencode/plugins/mine.js": `export default async () => ({ "${hook}": async () => {} })`,
})

test.each([
  ["nothing", {}, {}, []],
  ["rules", { "opencode.json": { permission: { bash: "deny" } } }, {}, TOOLS],
  ["a broken file with no plugins", { "opencode.json": `{ "plugin": [], "permission": ` }, {}, TOOLS],
  ["a broken file that lists a plugin", { "opencode.json": `{ "plugin": ["redactor"] "model": "a/b" }` }, {}, BOTH],
  ["a tool guard beside a broken file", { ...broken, ...withHook("tool.execute.before") }, {}, TOOLS],
  ["a prompt guard beside a broken file", { ...broken, ...withHook("chat.message") }, {}, BOTH],
  ["a disabled prompt guard", { ...broken, ...withHook("chat.message") }, { disable: ["mine"] }, TOOLS],
  ["a package that is not installed", { "opencode.json": { plugin: ["redactor"] } }, {}, BOTH],
  ["a required plugin that is missing", {}, { required: ["redactor"] }, BOTH],
  ...Object.entries({ PreToolUse: TOOLS, UserPromptSubmit: BOTH }).map(([event, expected]) => [
    `Claude Code's ${event}`,
    {
      ...broken,
      ".claude/settings.json": { hooks: { [event]: [{ hooks: [{ type: "command", command: "exit 2" }] }] } },
    },
    { claudeCode: true },
    expected,
  ]),
])("the calls that may be guarded by %s", async (_name, files, options, expected) => {
  const { directory, env } = project(files)
  expect(await findGuardedCalls({ directory, env, ...options })).toEqual(expected)
})
