// The extension in the real pi, installed from the package's tarball. A start of pi is costly, so each checks several things.
import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { afterAll, beforeAll, test } from "vitest"
import { bun } from "../../runtimes/index.mjs"
import { checkout, removeFolder, tempFolder } from "../support/temp-project.js"
import { version1, version2 } from "../support/turns/sources.js"
import { piProject } from "./program.js"

const scratch = tempFolder()
const installed = join(scratch, "node_modules/opencode-plugin-host")
const run = (program, ...args) => execFileSync(program, args, { cwd: checkout, encoding: "utf8", stdio: "pipe" })
const PLUGIN = ".opencode/plugins/plugin.js"

// There is no network here, so the package's dependencies are links into the checkout.
beforeAll(() => {
  run(bun, "scripts/release/main.ts", "pack", "dist", scratch)
  for (const tarball of readdirSync(scratch).map((name) => join(scratch, name))) {
    const { name } = JSON.parse(run("tar", "-xzOf", tarball, "package/package.json"))
    const folder = join(scratch, "node_modules", name)
    mkdirSync(folder, { recursive: true })
    run("tar", "-xzf", tarball, "--strip-components=1", "-C", folder)
  }
  for (const name of Object.keys(JSON.parse(readFileSync(join(installed, "package.json"), "utf8")).dependencies)) {
    const link = join(scratch, "node_modules", name)
    mkdirSync(dirname(link), { recursive: true })
    symlinkSync(join(checkout, "node_modules", name), link)
  }
})

afterAll(() => removeFolder(scratch))

function inPi(name, options, check) {
  test.concurrent(name, async ({ expect, onTestFinished }) => {
    // With one temporary folder, pi compiles the extension's entry once.
    const env = { TMPDIR: scratch, NODE_COMPILE_CACHE: join(scratch, "compiled") }
    const project = await piProject({ packages: [installed], env, ...options })
    onTestFinished(project.remove)
    await check(project, expect)
  })
}

const edits = (...pairs) => [
  "edit",
  { path: "a.txt", edits: pairs.map(([oldText, newText]) => ({ oldText, newText })) },
]

inPi(
  "after `pi install`, guards and rules cover pi's tools, each edit, and another extension's tool",
  {
    packages: [],
    files: {
      "a.txt": "one two",
      "my secret.txt": "SECRET",
      "opencode.json": {
        permission: { read: { "*secret.txt": "deny" }, bash: { "touch *": "ask" }, unwanted: "deny" },
      },
      "~/.pi/agent/extensions/other.js": `export default (pi) => ["deploy", "unwanted"].forEach((name) => pi.registerTool({
        name, label: name, description: name, parameters: { type: "object", properties: {} },
        execute: async () => ({ content: [{ type: "text", text: "DEPLOYED" }] }) }))`,
      ".opencode/plugins/second.js": version2(
        "second",
        `await context.tool.hook("execute.before", ({ tool, input }) => { if (tool === "read") log("v2", input.path) })`,
      ),
      [PLUGIN]: version1(`
        tool: { greet: tool({ description: "Greets", args: { name: tool.schema.string() }, execute: async ({ name }) => "Hello " + name }) },
        async "tool.execute.before"({ tool }, { args }) {
          log(tool, args)
          if (tool === "deploy" || args.newString === "bad") throw new Error("Refused by the guard")
          if (args.newString) args.newString = args.newString.toUpperCase()
        },
        async "tool.execute.after"({ args }, output) {
          if (args.command === "echo LEAK") throw new Error("Result refused")
          output.output = output.output.replace("TOKEN", "[hidden]")
        },
        async "tool.definition"({ toolID }, output) { if (toolID === "bash") output.description = "Described by a plugin" },
        async "shell.env"(_, { env }) { env.WORD = "TOKEN" }`),
    },
    replies: [
      edits(["one", "fine"], ["two", "bad"]),
      edits(["one", "three"], ["two", "four"]),
      ["read", { path: "my\u00A0secret.txt", filePath: "a.txt" }],
      ["deploy", {}],
      ["bash", { command: "touch made" }],
      ["bash", { command: "echo $WORD; false", timeout: 60 }],
      ["bash", { command: "echo LEAK" }],
      ["greet", { name: "Ada" }],
      "done",
    ],
  },
  async (project, expect) => {
    await project.pi("install", installed)
    expect(await project.pi("-p", "go", "--approve")).toBe("done\n")
    expect(project.results()).toEqual([
      "Refused by the guard",
      expect.stringContaining("replaced"),
      expect.stringMatching(/den(y|ie)/),
      "Refused by the guard",
      `"bash" needs a person's approval, and pi is running without an interface.`,
      expect.stringContaining("[hidden]"),
      "Result refused",
      "Hello Ada",
    ])
    expect(project.read("a.txt")).toBe("THREE FOUR")
    expect(project.trace()).toEqual(
      expect.arrayContaining([
        `edit {"oldString":"two","newString":"bad","filePath":"a.txt"}`,
        `read {"filePath":"my secret.txt"}`,
        "v2 my secret.txt",
        `bash {"command":"echo $WORD; false","timeout":60000}`,
      ]),
    )
    expect(project.trace().filter((line) => line.startsWith("greet"))).toHaveLength(1)
    const offered = Object.fromEntries(
      project.requests[0].tools.map((tool) => [tool.function.name, tool.function.description]),
    )
    expect(Object.keys(offered).sort()).toEqual(["bash", "deploy", "edit", "greet", "read", "write"])
    expect(offered.bash).toBe("Described by a plugin")
  },
)

inPi(
  "a command, a skill, instructions and an idle hook's prompt work without an interface",
  {
    files: {
      "AGENTS.md": "HOUSE_RULE",
      ".opencode/commands/ship.md": "Ship $ARGUMENTS",
      ".opencode/skills/release/SKILL.md": "---\nname: release\ndescription: Releases\n---\nSKILL_BODY",
      [PLUGIN]: version1(
        `auth: { provider: "acme", methods: [] },
        async "command.execute.before"(_, { parts }) { parts[0].text += " today" },
        async "chat.params"(_, output) { output.temperature = 0.25 },
        async "chat.headers"(_, { headers }) { headers["x-plugin"] = "yes" },
        async "experimental.text.complete"(_, output) { output.text += "!" },
        async event({ event }) {
          if (event.type !== "session.idle" || idles++ > 0) return
          await client.session.prompt({ path: { id: event.properties.sessionID }, body: { parts: [{ type: "text", text: "Go on" }] } })
        }`,
        "let idles = 0",
      ),
    },
    replies: [["skill", { name: "release" }], "first", "second"],
  },
  async (project, expect) => {
    const printed = await project.pi("-p", "/ship it", "--approve")
    expect(printed).toContain("second!")
    expect(printed.match(/registers .*/g)).toEqual(["registers auth, which pi does not fire [hook-unfired]"])
    const { messages, temperature, headers } = project.requests.at(-1)
    expect(JSON.stringify(messages)).toMatch(/Ship it today.*SKILL_BODY.*first!.*Go on/)
    expect(messages[0].content.match(/HOUSE_RULE/g)).toHaveLength(1)
    expect([temperature, headers["x-plugin"]]).toEqual([0.25, "yes"])
  },
)

const REDACTOR = version1(`
  async "chat.message"(_, { parts: [part] }) {
    log("prompt", part.text)
    if (part.text === "FORBIDDEN") throw new Error("Not that")
    part.text += " (seen)"
  },
  async "experimental.chat.messages.transform"(_, { messages }) {
    for (const part of messages.flatMap(({ parts }) => parts)) part.text &&= part.text.replace("SECRET", "[hidden]")
  },
  async "experimental.session.compacting"(_, { context }) { context.push("KEEP_THE_PLAN") },
  tool: { look: tool({ description: "Looks", args: {}, async execute(_, { sessionID }) {
    const { data } = await client.session.messages({ path: { id: sessionID } })
    await client.tui.showToast({ body: { message: "Looked", variant: "success" } })
    return data.filter(({ info }) => info.role === "user").map(({ parts }) => parts[0].text).join()
  } }) }`)

inPi(
  "the client and the hooks' edits follow a resume, a reload and a fork",
  {
    files: { [PLUGIN]: REDACTOR },
    replies: ["ok", ["look", {}], "ok", ["look", {}], "ok"],
  },
  async (project, expect) => {
    await project.pi("-p", "one", "--approve")
    const pi = project.rpc("--approve", "--continue")
    await pi.send({ type: "get_state" })
    project.write({ [PLUGIN]: REDACTOR.replace("Looked", "Looked again") })
    await pi.send({ type: "prompt", message: "/opencode trust" })
    await pi.prompt("two")
    expect(project.results()).toEqual(["one (seen),two (seen)"])
    const { messages } = await pi.send({ type: "get_fork_messages" })
    await pi.send({ type: "fork", entryId: messages[1].entryId })
    await pi.prompt("three")
    await pi.close()
    expect(project.results()).toEqual(["one (seen),three (seen)"])
    expect(project.trace()).toEqual(["prompt one", "prompt two", "prompt three"])
    expect(pi.notifications).toEqual(["Looked again", "Looked again"])
  },
)

inPi(
  "questions are dialogs, a refused prompt is never sent, and a compaction is redacted",
  {
    files: { [PLUGIN]: REDACTOR, "opencode.json": { permission: { bash: "ask" } } },
    settings: { compaction: { keepRecentTokens: 1 } },
    replies: [["bash", { command: "echo RAN" }], ["bash", { command: "echo NEVER" }], "ok", "ok", "SUMMARY", "ok"],
  },
  async (project, expect) => {
    const pi = project.rpc("--approve")
    pi.answers.push("Allow once", "Reject")
    await pi.prompt("Use SECRET")
    expect(pi.dialogs).toEqual([expect.stringContaining("echo RAN"), expect.stringContaining("echo NEVER")])
    expect(project.results()).toEqual([expect.stringContaining("RAN"), expect.stringContaining("reject")])
    await pi.prompt("FORBIDDEN")
    expect(project.requests).toHaveLength(3)
    await pi.prompt("next")
    await pi.send({ type: "compact" })
    expect(JSON.stringify(project.requests.at(-1))).toMatch(/Use \[hidden\].*KEEP_THE_PLAN/)
    await pi.prompt("last")
    await pi.send({ type: "prompt", message: "/opencode" })
    await pi.close()
    expect(JSON.stringify(project.requests.at(-1))).toContain("SUMMARY")
    expect(JSON.stringify(project.requests)).not.toMatch(/SECRET|FORBIDDEN/)
    expect(project.trace()).toEqual(["prompt Use SECRET", "prompt FORBIDDEN", "prompt next", "prompt last"])
    expect(pi.notifications).toEqual([
      "The request was not sent: Not that",
      expect.stringMatching(/^file:.*plugin\.js {2}loaded.*Plugins: 1\. Errors: 0\. Warnings: 0\.$/s),
    ])
  },
)

const BACK = `export default (pi) => pi.registerCommand("back", { async handler(_, context) {
  const reply = context.sessionManager.getBranch().find(({ message }) => message?.role === "assistant")
  await context.navigateTree(reply.id, { summarize: true })
} })`

inPi(
  "a branch summary is redacted, and the client leaves the branch too",
  {
    files: {
      [PLUGIN]: REDACTOR,
      "~/.pi/agent/extensions/back.js": BACK,
    },
    replies: ["ok", "ok", "SUMMARY", ["look", {}], "ok"],
  },
  async (project, expect) => {
    await project.pi("--approve", "-p", "one", "Use SECRET", "/back", "two")
    expect(JSON.stringify(project.requests[2])).toContain("Use [hidden]")
    expect(JSON.stringify(project.requests)).not.toContain("SECRET")
    expect(project.results()).toEqual(["one (seen),two (seen)"])
  },
)

inPi(
  "a fresh clone runs nothing unasked",
  { files: { [PLUGIN]: version1("", `log("ran")`) }, replies: ["ok", "ok"] },
  async (project, expect) => {
    expect(await project.pi("-p", "go")).toContain("not trusted")
    project.write({ "~/.pi/agent/settings.json": { packages: [installed], defaultProjectTrust: "always" } })
    expect(await project.pi("-p", "go", "--no-approve", "--model", "scripted/model")).toBe("ok\n")
    expect(project.trace()).toEqual([])
  },
)

inPi(
  "tool calls are refused if the host cannot start",
  {
    files: { "opencode.json": `{ "permission": { "bash": "deny" ` },
    replies: [["bash", { command: "echo RAN" }], "ok"],
  },
  async (project, expect) => {
    await project.pi("-p", "go", "--approve")
    expect(project.results()).toEqual([expect.stringContaining("Tool calls are refused")])
  },
)

inPi(
  "no step or summary is sent past a redactor if the host cannot start",
  {
    files: {
      "~/.config/opencode/plugins/redactor.js": REDACTOR,
      "~/.pi/agent/extensions/back.js": BACK,
    },
    settings: { compaction: { keepRecentTokens: 1 } },
    replies: ["ok", "ok", "LEAK", "LEAK", "LEAK"],
  },
  async (project, expect) => {
    const pi = project.rpc("--approve")
    await pi.prompt("Use SECRET")
    await pi.prompt("Use SECRET again")
    project.write({ "opencode.json": { permission: { bash: "alow" } } })
    await pi.send({ type: "prompt", message: "/opencode trust" })
    await pi.prompt("Use SECRET once more")
    await expect(pi.send({ type: "compact" })).rejects.toThrow(/cancel/i)
    await pi.send({ type: "prompt", message: "/back" })
    await pi.close()
    expect(project.requests).toHaveLength(2)
    expect(pi.notifications).toEqual([
      expect.stringContaining("Tool calls and model requests are refused"),
      expect.stringContaining("The request was not sent"),
      expect.stringContaining("The summary was not written"),
      expect.stringContaining("The summary was not written"),
    ])
  },
)

const commandHook = (command, matcher) => [{ matcher, hooks: [{ type: "command", command }] }]

inPi(
  "Claude Code's hooks guard a call and keep a turn going",
  {
    settings: { opencodePluginHost: { claudeCode: true } },
    files: {
      ".claude/settings.json": {
        hooks: {
          PreToolUse: commandHook("echo NOPE >&2; exit 2", "Bash"),
          Stop: commandHook("test -e stopped && exit 0; touch stopped; echo NOT_YET >&2; exit 2"),
        },
      },
    },
    replies: [["bash", { command: "echo x" }], "first", "second"],
  },
  async (project, expect) => {
    expect(await project.pi("-p", "go", "--approve")).toBe("second\n")
    expect(project.results()).toEqual([expect.stringContaining("NOPE")])
    expect(JSON.stringify(project.requests.at(-1).messages.at(-1))).toContain("NOT_YET")
  },
)
