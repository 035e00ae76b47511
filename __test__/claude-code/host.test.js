// What the recordings cannot show: failures, limits, trust, reloads, and OpenCode's plugins in the same chain.
import { once } from "node:events"
import { existsSync, readFileSync, statSync } from "node:fs"
import { createServer } from "node:http"
import { dirname } from "node:path"
import { createTestHost } from "opencode-plugin-host/testing"
import { describe, expect, onTestFinished, test, vi } from "vitest"
import { hooksOf } from "../fixtures/claude-code/cases.js"
import { onWindows, project } from "../support/project.js"

const SETTINGS = ".claude/settings.json"
const echo = { description: "Echoes", args: {}, execute: () => "ran" }
const guard = (command, more) => ({ hooks: hooksOf([["PreToolUse", "echo", { command, ...more }]]) })

async function open(files, options) {
  const place = project(files)
  const tools = { echo, other: echo }
  const host = await place.open({ claudeCode: true, tools, onLog() {}, ...options })
  return { place, host }
}

function isRunning(pid) {
  // An orphan that nobody has reaped yet still answers to a signal.
  if (existsSync(`/proc/${pid}/stat`)) return !/\) Z /.test(readFileSync(`/proc/${pid}/stat`, "utf8"))
  try {
    return process.kill(pid, 0)
  } catch {
    return false
  }
}

describe.skipIf(onWindows)("Claude Code's hooks", () => {
  test("nothing is read without the option", async () => {
    const { host } = await open({ [SETTINGS]: guard("exit 2") }, { claudeCode: undefined })
    expect(host.plugins).toEqual([])
  })

  test.for([
    ["crashes", { command: "echo oops >&2; exit 1" }, /exit code 1: oops/],
    ["is missing", { command: "./missing", args: [] }, /ENOENT/],
    ["times out", { command: "sleep 60", timeout: 0.05 }, /longer than 0.05 s/],
    ["never stops printing", { command: "yes" }, /more than 8 MiB/],
    ["prints broken JSON", { command: "echo '{\"decision\":'" }, /not valid JSON/],
    [
      "denies without naming its event",
      { command: `echo '{"hookSpecificOutput":{"permissionDecision":"deny"}}'` },
      /refused/,
    ],
    ["logs before it denies", { command: `echo checking; echo '{"decision":"block","reason":"no"}'` }, /call: no/],
    ["logs around a long denial", { command: `printf 'a\\n{\\n"decision": "block"\\n}\\nb'` }, /refused/],
    ["denies at the top level", { command: `echo '{"permissionDecision":"deny"}'` }, /refused/],
    ["tells only the user why", { command: `echo '{"decision":"block","systemMessage":"why"}'` }, /call: why/],
    ["finds no `[[` in its shell", { command: "echo 'sh: 1: [[: not found' >&2; echo {}" }, /"shell": "bash"/],
    ["needs a model", { type: "prompt", prompt: "Safe?" }, /type `prompt` is not supported/],
  ])("a guard that %s refuses the calls that it matches", async ([, handler, message]) => {
    const { host } = await open({ [SETTINGS]: { hooks: hooksOf([["PreToolUse", "echo", handler]]) } })
    await expect(host.callTool("echo", {})).rejects.toThrow(message)
    expect((await host.callTool("other", {})).output).toBe("ran")
  })

  test.for([
    ["is not JSON", '{\n"hooks": {', 2],
    ["has a misspelt event", '{"hooks": {\n"preToolUse": [{"hooks": [{"type": "command", "command": "true"}]}]}}', 2],
    ["has an event outside `hooks`", '{\n\n"PreToolUse": []}', 3],
    ["has an unclosed rule", '{"permissions": {"deny": [\n"Bash(rm"]}}', 2],
  ])("a settings file that %s refuses calls, and is cited", async ([, text, line]) => {
    const { host, place } = await open({ [SETTINGS]: text })
    await expect(host.callTool("echo", {})).rejects.toThrow(/settings/)
    expect(host.diagnostics).toContainEqual(expect.objectContaining({ file: place.path(SETTINGS), line }))
  })

  test.for(["abort", "close"])("%s ends a hook with its children", async (how) => {
    const { host, place } = await open({ [SETTINGS]: guard("sleep 60 & echo $! > pid; wait") })
    const controller = new AbortController()
    const call = host.callTool("echo", {}, { abort: controller.signal }).catch(() => "refused")
    await vi.waitFor(() => expect(place.read("pid")).toMatch(/\d\n/), { timeout: 20_000 })
    await (how === "abort" ? controller.abort() : host.close())
    expect(await call).toBe("refused")
    await vi.waitFor(() => expect(isRunning(Number(place.read("pid")))).toBe(false), { timeout: 20_000 })
  })

  test("the hooks of different files run at the same time", async () => {
    const meeting = (own, other) => guard(`touch ${own}; until [ -e ${other} ]; do sleep 0.01; done`, { timeout: 20 })
    const { host } = await open({ [SETTINGS]: meeting("a", "b"), "~/.claude/settings.json": meeting("b", "a") })
    expect((await host.callTool("echo", {})).output).toBe("ran")
  })

  test("`isolate.wrap` encloses a hook, and the event stays on standard input", async () => {
    const wrap = (command) => ["env", "WRAPPED=yes", ...command]
    const { host, place } = await open({ [SETTINGS]: guard("echo $WRAPPED > out; cat >> out") }, { isolate: { wrap } })
    await host.callTool("echo", { text: "$(touch hacked)" })
    expect(place.read("out")).toMatch(/^yes\n.*"text":"\$\(touch hacked\)"/)
    expect(existsSync(place.path("hacked"))).toBe(false)
  })

  test("an http hook gets the event and only the variables that it lists", async () => {
    const server = createServer(async (request, response) => {
      const { tool_name } = JSON.parse(Buffer.concat(await request.toArray()))
      response.end(JSON.stringify({ decision: "block", reason: `${tool_name} ${request.headers.token}` }))
    })
    await once(server.listen(0, "127.0.0.1"), "listening")
    onTestFinished(() => server.close().closeAllConnections())
    const url = `http://127.0.0.1:${server.address().port}`
    const handler = { type: "http", url, headers: { token: "<$A><${HOME}>" }, allowedEnvVars: ["A"] }
    const { host } = await open({ [SETTINGS]: { env: { A: "a" }, hooks: hooksOf([["PreToolUse", "", handler]]) } })
    await expect(host.callTool("echo", {})).rejects.toThrow("echo <a><>")
  })

  test("a guard of Write sees each file of a patch", async () => {
    const hooks = hooksOf([["PreToolUse", "Edit|Write", { command: "exit 2", if: "Write(*.lock)" }]])
    const { host } = await open(
      { [SETTINGS]: { hooks } },
      { tools: { apply_patch: { ...echo, args: { patchText: { type: "string" } } } } },
    )
    const adding = (name) => ({
      patchText: `*** Begin Patch\n*** Add File: a.txt\n+a\n*** Add File: ${name}\n+b\n*** End Patch`,
    })
    await expect(host.callTool("apply_patch", adding("b.lock"))).rejects.toThrow("refused")
    expect((await host.callTool("apply_patch", adding("b.txt"))).output).toBe("ran")
  })

  test("they follow OpenCode's plugins, guard their tools, and may ask a person", async () => {
    const plugin = async () => ({
      tool: { own: echo },
      "tool.execute.before": async (_, { args }) => void (args.by = "opencode"),
    })
    const answer = JSON.stringify({
      hookSpecificOutput: { permissionDecision: "ask", permissionDecisionReason: "why" },
    })
    const hooks = hooksOf([["PreToolUse", "own", { command: `grep -q '"by":"opencode"' && echo '${answer}'` }]])
    const onPermission = vi.fn(() => "reject")
    const { host } = await open({ [SETTINGS]: { hooks } }, { plugins: [plugin], onPermission })
    await expect(host.callTool("own", {})).rejects.toThrow("rejected")
    expect(onPermission.mock.calls[0][0].metadata.reason).toContain("why")
  })

  test("a hook's question is asked each time, even after an always", async () => {
    const command = `echo '{"hookSpecificOutput":{"permissionDecision":"ask"}}'`
    const hooks = hooksOf([["PreToolUse", "Write", { command, if: "Write(*.sql)" }]])
    const onPermission = vi.fn(() => "always")
    const files = { [SETTINGS]: { hooks }, "opencode.json": { permission: { edit: "ask" } } }
    const { host } = await open(files, { onPermission })
    for (const filePath of ["a.txt", "b.txt", "c.sql", "c.sql"])
      await host.authorize("write", { filePath, content: "" })
    const asked = onPermission.mock.calls.map(([{ patterns, always }]) => [...patterns, ...always])
    expect(asked).toEqual([["a.txt", "*"], ["c.sql"], ["c.sql"]])
  })

  test("the transcript is private, follows the session, and is removed at the end", async () => {
    const { host, place } = await open({ [SETTINGS]: { hooks: hooksOf([["Stop", "", { command: "cat > event" }]]) } })
    const model = { providerID: "test", modelID: "test" }
    for (const text of ["one", "two", "three"]) {
      const send = async () => ({ role: "assistant", content: [{ type: "text", text }] })
      await host.runTurn({ model, sessionID: "../odd", prompt: "go", send })
    }
    const path = JSON.parse(place.read("event")).transcript_path
    const contents = readFileSync(path, "utf8")
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line).message.content)
    expect(contents.map((content) => content[0].text ?? content)).toEqual(["go", "one", "go", "two", "go", "three"])
    expect([path, dirname(path)].map((each) => statSync(each).mode & 0o77)).toEqual([0, 0])
    await host.close()
    expect(existsSync(dirname(path))).toBe(false)
  })

  test("`prepareRequest` gets the context of a session's start and of a prompt", async () => {
    const hooks = hooksOf(
      ["SessionStart", "UserPromptSubmit"].map((event) => [event, "", { command: `echo from ${event}` }]),
    )
    const { host } = await open({ [SETTINGS]: { hooks } })
    const messages = [{ role: "user", content: [{ type: "text", text: "go" }] }]
    const request = await host.prepareRequest({
      sessionID: "own",
      model: { providerID: "test", modelID: "test" },
      messages,
    })
    expect(request.system.join()).toContain("from SessionStart")
    expect(JSON.stringify(request.messages)).toContain("from UserPromptSubmit")
  })

  test("a waiting question and a compaction fire their events, and an MCP tool has Claude Code's name", async () => {
    const events = ["SessionStart", "PermissionRequest", "Notification", "PreCompact", "PostCompact"]
    const settings = {
      hooks: hooksOf(events.map((event) => [event, "", { command: "cat >> log" }])),
      permissions: { ask: ["mcp__db__query"] },
    }
    const config = { mcp: { db: { type: "local", command: ["unused"] } } }
    let client
    const plugins = [
      async (input) => {
        client = input.client
        return {}
      },
    ]
    const options = { plugins, mcp: false, tools: { db_query: echo }, onPermission: () => "once" }
    const { host, place } = await open({ [SETTINGS]: settings, "opencode.json": config }, options)
    const send = async () => ({ role: "assistant", content: [{ type: "text", text: "done" }] })
    const { sessionID } = await host.runTurn({ model: { providerID: "test", modelID: "test" }, prompt: "go", send })
    await host.callTool("db_query", {}, { sessionID })
    await client.session.summarize({ path: { id: sessionID }, body: { providerID: "test", modelID: "test" } })
    const summarize = ({ hook_event_name, source, tool_name, compact_summary }) =>
      [hook_event_name, source ?? tool_name ?? compact_summary].join(" ").trim()
    const fired = () =>
      place
        .read("log")
        .trim()
        .split("\n")
        .map((line) => summarize(JSON.parse(line)))
        .sort()
    const expected = [
      "Notification",
      "PermissionRequest mcp__db__query",
      "PostCompact done",
      "PreCompact",
      "SessionStart compact",
      "SessionStart startup",
    ]
    await vi.waitFor(() => expect(fired()).toEqual(expected), { timeout: 20_000 })
  })

  test("`trust` covers the project's settings and their scripts", async () => {
    const trust = vi.fn(() => false)
    const files = {
      [SETTINGS]: guard('sh "$CLAUDE_PROJECT_DIR"/tools/guard.sh >> log'),
      "tools/guard.sh": "exit 2",
      log: "",
    }
    const { host, place } = await open(files, { trust })
    expect(trust.mock.calls[0][0].sources).toEqual([place.path(SETTINGS), place.path("tools/guard.sh")])
    expect((await host.callTool("echo", {})).output).toBe("ran")
  })

  test("a reload follows hooks and rules, and ends no session", async () => {
    const ending = hooksOf([["SessionEnd", "", { command: "echo end >> log" }]])
    const { host, place } = await open({ [SETTINGS]: { hooks: ending }, log: "" })
    const send = async () => ({ role: "assistant", content: [{ type: "text", text: "done" }] })
    await host.runTurn({ model: { providerID: "test", modelID: "test" }, prompt: "go", send })
    place.write({ [SETTINGS]: { hooks: { ...ending, ...guard("exit 2").hooks }, permissions: { deny: ["other"] } } })
    await host.reload()
    await expect(host.callTool("echo", {})).rejects.toThrow("PreToolUse")
    await expect(host.callTool("other", {})).rejects.toThrow("settings.json")
    expect(place.read("log")).toBe("")
    await host.close()
    expect(place.read("log")).toBe("end\n")
  })

  test("the testing kit takes a plugin's folder", async () => {
    const place = project({ "kit/hooks/hooks.json": guard("echo no >&2; exit 2") })
    const kit = await createTestHost(place.path("kit"), { tools: { echo } })
    onTestFinished(() => kit.close())
    await expect(kit.callTool("echo", {})).rejects.toThrow("refused the call: no")
  })
})

describe("Claude Code's packages", () => {
  test("the settings' rules lift nothing, and no config lifts them", async () => {
    const { host } = await open({
      "opencode.json": { permission: { bash: { "*": "allow", "rm *": "deny" } } },
      [SETTINGS]: {
        permissions: { allow: ["Bash(rm *)"], ask: ["Bash(rm:*)", "Bash(git push:*)"], deny: ["mcp__db"] },
      },
    })
    const actions = ["rm a", "git push", "ls"].map((command) => host.check("bash", { command }).action)
    expect(actions).toEqual(["deny", "ask", "allow"])
    expect(host.check("db_query", {})).toMatchObject({ action: "deny", rule: { line: expect.any(Number) } })
  })

  test("MCP servers load from both layouts, and what is unsupported is named", async () => {
    const { host, place } = await open(
      {
        "kit/.mcp.json": {
          db: { command: "${CLAUDE_PLUGIN_ROOT}/db", args: ["${UNSET:-plain}"] },
          odd: { type: "ws", url: "ws://localhost" },
        },
        "kit/hooks/hooks.json": { hooks: { FileChanged: [] } },
        "open/plugin.json": { $schema: "https://agent-plugins.org/schemas/1.0.0/plugin.schema.json", name: "open" },
        "open/mcp.json": {
          mcpServers: { db: { type: "stdio", command: "./db", args: ["${PLUGIN_ROOT}", "${HOME}"] } },
        },
        "open/skills/tidy/SKILL.md": "---\nname: tidy\ndescription: Tidies\n---\nSteps",
      },
      { claudeCode: { plugins: ["kit", "open"] }, mcp: false },
    )
    expect(host.config.mcp).toMatchObject({
      plugin_kit_db: { command: [`${place.path("kit")}/db`, "plain"] },
      plugin_open_db: { command: [place.path("open/db"), place.path("open"), "${HOME}"] },
    })
    expect(host.skills().map(({ name }) => name)).toEqual(["open:tidy"])
    const messages = host.diagnostics.map(({ message }) => message).join()
    expect(messages).toMatch(/MCP server odd.*event FileChanged/)
  })

  test("a package for both programs runs once, as OpenCode's", async () => {
    const files = {
      "opencode.json": { plugin: ["./both"] },
      "both/package.json": { name: "both", type: "module", main: "index.js" },
      "both/index.js": "export const Plugin = async () => ({})",
      "both/hooks/hooks.json": guard("exit 2"),
    }
    const { host } = await open(files, { claudeCode: { plugins: ["both"] } })
    expect(host.plugins.map(({ status }) => status)).toEqual(["loaded", "skipped"])
    expect((await host.callTool("echo", {})).output).toBe("ran")
  })
})
