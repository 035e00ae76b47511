// Plugins that are run from their repositories' sources, each at its real job.
//
// A case is a turn of __test__/support/turns/play.js, with:
//   entry    the plugin's file, below the folder of checkouts
//   version  the OpenCode that it is written for. Default: 1
//   sees     patterns that must all occur in what the model was sent, or in the trace
//   hides    a pattern that must not occur there
const bash = (command) => ["bash", { command, description: "Runs it" }]
const read = (filePath) => ["read", { filePath }]
const lastResult = ({ messages }) => messages.findLast(({ role }) => role === "tool").content

/** `opencode run` takes one prompt. This plugin's tool holds a conversation of two in another session. */
const TWO_PROMPTS = `export default { id: "two-prompts", setup: (ctx) => void ctx.tool.transform((tools) => tools.add({
  name: "converse", description: "Converses", input: { type: "object", properties: {} }, options: { codemode: false },
  async execute() {
    const { id: sessionID } = await ctx.session.create({ title: "Two prompts" })
    for (const text of ["First prompt", "Second prompt"]) {
      await ctx.session.prompt({ sessionID, text })
      await ctx.session.wait({ sessionID })
    }
    return { content: "done" }
  },
})) }`

/** The programs that two plugins call, as shell scripts. */
export const standIns = {
  snip: 'echo SEEN_SNIP; exec "$@"',
  direnv: `echo '{"FROM_ENVRC":"SEEN_ENVRC"}'`,
}

export default {
  superpowers: {
    entry: "superpowers/.opencode/plugins/superpowers.js",
    steps: [["skill", { name: "brainstorming" }]],
    sees: [/You have superpowers/, /<name>writing-plans/, /# Skill: brainstorming/],
  },
  "opencode-handoff": {
    entry: "opencode-handoff/src/plugin.ts",
    command: "handoff",
    prompt: "SEEN_GOAL",
    steps: [["handoff_session", { prompt: "Go on", files: ["a.txt"] }]],
    sees: [/SEEN_GOAL/, /Handoff prompt created/],
  },
  "opencode-background-agents": {
    entry: "opencode-background-agents/src/plugin/background-agents.ts",
    files: {
      "opencode.json": {
        agent: { scout: { mode: "subagent", permission: { edit: "deny", write: "deny", bash: { "*": "deny" } } } },
      },
    },
    scripts: { "Look around": ["SEEN_FINDING"] },
    steps: [
      ["delegate", { prompt: "Look around", agent: "scout" }],
      (request) => ["delegation_read", { id: /[a-z]+-[a-z]+-[a-z]+/.exec(lastResult(request))?.[0] }],
    ],
    sees: [/Delegation started/, /SEEN_FINDING/],
  },
  "opencode-agent-memory": {
    entry: "opencode-agent-memory/src/plugin.ts",
    steps: [["memory_set", { label: "project", scope: "project", value: "SEEN_FACT" }]],
    sees: [/<memory_blocks>.*SEEN_FACT.*<\/memory_blocks>/s],
  },
  "opencode-plugin-simple-memory": {
    entry: "opencode-plugin-simple-memory/index.ts",
    steps: [
      ["memory_remember", { type: "decision", scope: "api", content: "SEEN_DECISION" }],
      ["memory_recall", { scope: "api" }],
    ],
    sees: [/decision\/api: SEEN_DECISION/],
  },
  "opencode-md-table-formatter": {
    entry: "opencode-md-table-formatter/index.ts",
    steps: [{ text: "| a | b |\n|---|---|\n| longer | c |", calls: [bash("true")] }],
    sees: [/\| a {6}\| b/],
  },
  "opencode-snippets": {
    entry: "opencode-snippets/index.ts",
    files: { ".opencode/snippet/careful.md": "SEEN_SNIPPET" },
    prompt: "#careful",
    sees: [/SEEN_SNIPPET/],
  },
  "opencode-rules": {
    entry: "opencode-rules/src/index.ts",
    files: {
      "src/a.ts": "export {}\n",
      ".opencode/rules/ts.md": "---\nglobs:\n  - '**/*.ts'\n---\nSEEN_RULE\n",
      ".opencode/rules/py.md": "---\nglobs:\n  - '**/*.py'\n---\nSEEN_OTHER\n",
    },
    steps: [read("src/a.ts")],
    sees: [/SEEN_RULE/],
    hides: /SEEN_OTHER/,
  },
  "opencode-ignore": {
    entry: "opencode-ignore/index.ts",
    files: { ".ignore": "*.key\n", "a.key": "word SEEN_SECRET\n", "a.txt": "word SEEN_OPEN\n" },
    steps: [read("a.key"), ["grep", { pattern: "word" }], read("a.txt")],
    sees: [/Access denied/, /SEEN_OPEN/],
    hides: /SEEN_SECRET/,
  },
  "opencode-direnv": {
    entry: "opencode-direnv/src/index.ts",
    files: { ".envrc": "" },
    // Nothing waits for its event hook.
    steps: [bash("sleep 1"), bash("echo $FROM_ENVRC")],
    sees: [/SEEN_ENVRC/],
  },
  "opencode-snip": {
    entry: "opencode-snip/.opencode/plugins/index.ts",
    steps: [bash("ls")],
    sees: [/SEEN_SNIP/],
  },
  "opencode-command-hooks": {
    entry: "opencode-command-hooks/src/index.ts",
    files: {
      ".opencode/command-hooks.jsonc": {
        tool: [{ id: "lint", when: { phase: "after", tool: "write" }, run: ["echo CHECK"], inject: "SEEN_{stdout}" }],
      },
    },
    steps: [["write", { filePath: "a.txt", content: "a" }], bash("sleep 1")],
    sees: [/SEEN_CHECK/],
  },
  "opencode-notifier": {
    entry: "opencode-notifier/src/index.ts",
    files: {
      "~/.config/opencode/opencode-notifier.json": {
        sound: false,
        notification: false,
        suppressWhenFocused: false,
        command: { enabled: true, path: "sh", args: ["-c", 'echo "SEEN_$0" >> "$TRACE"', "{event}"] },
      },
    },
    steps: [bash("sleep 1")],
    sees: [/SEEN_session_started/, /SEEN_user_message|SEEN_complete/],
  },
  subtask2: {
    entry: "subtask2/index.ts",
    files: {
      ".opencode/command/audit.md": "---\nsubtask: true\nagent: general\nreturn: SEEN_RETURN\n---\nAudit the code\n",
    },
    command: "audit",
    scripts: { "Audit the code": ["SEEN_AUDIT"] },
    sees: [/SEEN_AUDIT/, /SEEN_RETURN/],
  },
  "opencode-sessions": {
    entry: "opencode-sessions/index.ts",
    scripts: { SEEN_FRESH: [bash('echo SEEN_$((1 + 1))_SESSIONS >> "$TRACE"')] },
    steps: [["session", { mode: "new", text: "SEEN_FRESH", agent: "build" }], bash("sleep 1")],
    sees: [/SEEN_2_SESSIONS/],
  },
  "opencode-type-inject": {
    entry: "opencode-type-inject/packages/opencode/.opencode/plugin/type-inject.ts",
    files: {
      "tsconfig.json": {},
      "user.ts": "export type User = { SEEN_FIELD: string }\n",
      "main.ts": 'import type { User } from "./user"\nexport function greet(user: User): void {}\n',
    },
    steps: [read("main.ts")],
    sees: [/SEEN_FIELD/],
  },
  "opencode-context-fold": {
    entry: "opencode-context-fold/index.ts",
    version: 2,
    files: { ".opencode/plugins/two-prompts.js": TWO_PROMPTS, "a.txt": `SEEN_START ${"long ".repeat(40)}SEEN_END\n` },
    steps: [["converse", {}]],
    scripts: {
      "First prompt": [
        bash("cat a.txt"),
        ["fold", { start: "SEEN_START", end: "SEEN_END", summary: "SEEN_SUMMARY" }],
        "Folded",
        ({ messages }) => ["peek", { id: /\[folded (\w{16})/.exec(JSON.stringify(messages))?.[1] }],
      ],
    },
    sees: [/\[folded \w{16}\] SEEN_SUMMARY/, /\[peeked \w{16}; active[^"]*SEEN_START/],
  },
}
