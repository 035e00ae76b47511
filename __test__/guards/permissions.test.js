// Tests how rules decide a call, and how a person is asked.
import { symlinkSync } from "node:fs"
import { describe, expect, test, vi } from "vitest"
import { project } from "../support/project.js"

const ran = { description: "Runs", args: {}, execute: () => "ran" }
const builtIn = Object.fromEntries(
  ["bash", "read", "edit", "write", "apply_patch", "grep", "webfetch", "task", "custom"].map((id) => [id, ran]),
)

/** A host with tools that do nothing. `outcome` says whether a call ran, prompted, or was refused and why. */
async function guarded(permission, { files, reply = "once", tools, env, ...options } = {}) {
  const place = project({ "opencode.json": { permission }, ...files }, { env })
  const asked = []
  const onPermission = (request) => {
    asked.push(request)
    return typeof reply === "function" ? reply(request) : reply
  }
  const host = await place.open({ tools: { ...builtIn, ...tools }, onPermission, ...options })
  const outcome = (id, args, context) => {
    const before = asked.length
    return host.callTool(id, args, context).then(
      () => (asked.length > before ? "asked" : "ran"),
      (error) => error.code.replace("permission-", ""),
    )
  }
  return { place, host, asked, outcome, bash: (command, context) => outcome("bash", { command }, context) }
}

describe("rules", () => {
  test("an answer cites its rule, and a rule that can never win gets a warning", async () => {
    const global = "~/.config/opencode/opencode.json"
    const { host, place } = await guarded(
      { bash: { "git *": "allow" } },
      { files: { [global]: { permission: { bash: { "git *": "allow", "*": "ask" } } } } },
    )
    expect(host.permission("bash", "git log")).toEqual({
      action: "ask",
      rule: { permission: "bash", pattern: "*", action: "ask", source: "config", file: place.path(global), line: 5 },
    })
    expect(host.diagnostics).toMatchObject([
      {
        code: "permission-shadowed",
        file: place.path("opencode.json"),
        line: 4,
        message: expect.stringContaining(`${place.path(global)}:5`),
      },
    ])
    expect(host.permission("read", "a/.env")).toEqual({
      action: "ask",
      rule: { permission: "read", pattern: "*.env", action: "ask", source: "default" },
    })
  })

  test("only rules that are wholly covered are reported, among thousands", async () => {
    const many = Object.fromEntries(Array.from({ length: 2000 }, (_, at) => [`c${at} *`, "deny"]))
    const { host } = await guarded({
      read: { "a.env": "allow", "*.env": "deny" },
      bash: { "git *": "allow", "git push *": "deny", "git ?": "ask", ...many },
    })
    expect(host.diagnostics.map(({ message }) => message)).toEqual([expect.stringContaining('"a.env"')])
  })

  test("agents have built-in rules, and their own from JSON and frontmatter", async () => {
    const files = {
      "opencode.json": {
        default_agent: "review",
        agent: { general: { disable: true }, build: { permission: { webfetch: "deny" } } },
      },
      ".opencode/agents/review.md":
        "\uFEFF---\r\ndescription: Use when: reviewing\r\nmodel: a/b/c\r\npermission:\r\n\tedit: deny  \r\n---\r\nReview.",
    }
    const { host, place, outcome } = await guarded({}, { files })
    expect(host.permission("edit", "a")).toMatchObject({
      action: "deny",
      rule: { file: place.path(".opencode/agents/review.md"), line: 5 },
    })
    expect(host.agents().map(({ name }) => name)).toEqual([
      "review",
      "build",
      "compaction",
      "explore",
      "plan",
      "summary",
      "title",
    ])
    expect(host.agents()[0]).toMatchObject({
      mode: "all",
      native: false,
      prompt: "Review.",
      model: { providerID: "a", modelID: "b/c" },
    })
    expect(await outcome("webfetch", { url: "x" }, { agent: "build" })).toBe("denied")
    expect(await outcome("write", { filePath: "a.md" }, { agent: "plan" })).toBe("denied")
    expect(await outcome("write", { filePath: ".opencode/plans/a.md" }, { agent: "plan" })).toBe("ran")
    expect((await host.tools({ agent: "explore" })).map(({ id }) => id)).toEqual(["bash", "read", "grep", "webfetch"])
  })

  test("a config hook's rules cite the plugin, whatever their shape", async () => {
    const plugin = `export default () => ({ config(config) { config.permission.edit = "deny"; config.permission.task = 7; config.agent.odd = null } })`
    const { host } = await guarded({ bash: "ask" }, { files: { ".opencode/plugins/p.js": plugin } })
    expect(host.permission("edit", "a").rule).toMatchObject({ source: "plugin", file: expect.stringMatching(/p\.js$/) })
    expect(host.permission("bash", "a").rule).toMatchObject({ source: "config", line: 3 })
    expect(host.permission("task", "a").action).toBe("ask")
    expect(host.diagnostics).toMatchObject([{ code: "permission-action" }])
  })

  test("substituted values are not shown", async () => {
    const { host } = await guarded(
      { bash: { "x {env:TOKEN} y": "ask", "x {env:TOKEN} *": "deny" } },
      { env: { TOKEN: "hunter\\22" } },
    )
    const error = await host.callTool("bash", { command: "x hunter/22" }).catch((thrown) => thrown)
    const shown = JSON.stringify([
      error.message.split("under")[1],
      host.diagnostics,
      host.permission("bash", "x hunter/22"),
      host.explain("permission"),
    ])
    expect(shown).not.toContain("hunter")
    expect(host.explain("permission.bash")).toMatchObject([
      { key: "permission.bash.x {env:TOKEN} y", value: "ask", line: 4 },
      { value: "deny" },
    ])
  })
})

describe("what a call needs", () => {
  test("every part of a command must be allowed", async () => {
    const { bash } = await guarded({ bash: { "*": "ask", "git *": "allow" } })
    for (const command of [
      "git log",
      "cd src && git log 2>&1 | git x",
      "git commit -m 'a; rm x'",
      "git commit -m \"$(git x <<'E'\n`a` it's\nE\n)\"",
    ]) {
      expect(await bash(command), command).toBe("ran")
    }
    for (const command of [
      "git log; rm x",
      "git log\nrm x",
      "git log $(rm x)",
      "git log `rm x`",
      "git log <(rm x)",
      "git log; > x",
      "PATH=. ; git log",
      "export A=1; git log",
      "A=1 git log",
      "git log 'open",
      "git x <<E\n`rm x`\nE",
    ]) {
      expect(await bash(command), command).toBe("asked")
    }
  })

  test("a denied program is denied however it is spelt", async () => {
    const { bash } = await guarded({ bash: { "rm *": "deny", "git push *": "deny" } })
    for (const command of [
      "ls && rm x",
      "A=1 rm x",
      "'rm' x",
      "r\\m x",
      "/bin/rm x",
      "sudo -u me rm x",
      "git  push",
      "git >log push",
      "f() { rm x; }",
    ]) {
      expect(await bash(command), command).toBe("denied")
    }
    expect(await bash("echo rm x \uD83D")).toBe("ran")
    expect(await bash("cat <<E\n`rm x`\nE")).toBe("denied")
  })

  test("files are matched relative to the worktree, and those outside it ask", async () => {
    const { outcome, bash, asked, place } = await guarded({ edit: { "secret/*": "deny" } })
    expect(await outcome("edit", { filePath: place.path("a/../secret/x") })).toBe("denied")
    expect(await outcome("apply_patch", { patchText: "*** Update File: a\n*** Move to: secret/b" })).toBe("denied")
    symlinkSync(place.directory, place.path("~/link"))
    expect(await outcome("edit", { filePath: place.path("~/link/secret/x") })).toBe("denied")
    expect(await outcome("write", { filePath: place.path("~/link/a") })).toBe("ran")
    expect(await outcome("read", { filePath: ".env" })).toBe("asked")
    expect(await outcome("edit", { target: "secret/x" })).toBe("asked")
    for (const call of [
      () => outcome("read", { filePath: "../home/a" }),
      () => bash("cat ~/a"),
      () => outcome("bash", { command: "ls", workdir: place.home }),
    ]) {
      expect(await call()).toBe("asked")
      expect(asked.at(-1)).toMatchObject({ permission: "external_directory", patterns: [`${place.home}/*`] })
    }
  })

  test("a rule on a tool's own name holds, and the catch-all counts once", async () => {
    const { outcome, asked, host } = await guarded({ "*": "ask", edit: "allow", write: "deny" })
    expect(await outcome("edit", { filePath: "a" })).toBe("ran")
    expect(await outcome("apply_patch", { patchText: "*** Add File: a" })).toBe("ran")
    expect(await outcome("write", { filePath: "a" })).toBe("denied")
    expect(await outcome("custom", {})).toBe("asked")
    expect(asked).toMatchObject([{ permission: "custom", patterns: ["*"] }])
    expect((await host.tools({ agent: "build" })).map(({ id }) => id)).not.toContain("write")
  })

  test("a tool may declare its needs, and is not asked twice for them", async () => {
    const need = ({ line }) => ({ permission: "bash", patterns: [line], metadata: { line } })
    const shell = { ...ran, permission: need, execute: (args, context) => context.ask(need(args)) }
    const { outcome, asked } = await guarded(
      { bash: { "*": "ask", "git *": "allow", "rm *": "deny" } },
      { tools: { shell, bad: { ...ran, permission: { permission: "x" } } } },
    )
    expect(await outcome("shell", { line: "git log" })).toBe("ran")
    expect(await outcome("shell", { line: "git log; rm x" })).toBe("denied")
    expect(await outcome("shell", { line: "ls" })).toBe("asked")
    expect(await outcome("bad", {})).toBe("need")
    expect(asked).toMatchObject([{ patterns: ["ls"], metadata: { line: "ls" } }])
  })

  test("the arguments are judged as the before hooks leave them", async () => {
    const plugins = [() => ({ "tool.execute.before": (_, output) => void (output.args = { command: "rm x" }) })]
    const { bash } = await guarded({ bash: { "rm *": "deny" } }, { plugins })
    expect(await bash("ls")).toBe("denied")
  })
})

describe("asking", () => {
  test("the permission.ask hook decides before anyone is prompted", async () => {
    const hook = vi.fn((input, output) => void (output.status = input.patterns[0]))
    const { bash } = await guarded({ bash: "ask" }, { plugins: [() => ({ "permission.ask": hook })] })
    expect([await bash("deny"), await bash("allow"), await bash("ask")]).toEqual(["denied", "ran", "asked"])
    expect(hook.mock.calls[0][0]).toMatchObject({ permission: "bash", type: "bash", pattern: ["deny"], title: "deny" })
  })

  test("a prompt is published, and so is its reply", async () => {
    const { host, bash, asked } = await guarded({ bash: "ask" }, { reply: "reject" })
    const events = []
    host.on("*", ({ type, properties }) => type.startsWith("permission.") && events.push([type, properties]))
    expect(await bash("git push -f", { sessionID: "s", messageID: "m", callID: "c" })).toBe("rejected")
    await host.settled()
    const { id } = asked[0]
    expect(events).toEqual([
      [
        "permission.asked",
        {
          id,
          sessionID: "s",
          permission: "bash",
          patterns: ["git push -f"],
          always: ["git push *"],
          metadata: { command: "git push -f" },
          tool: { messageID: "m", callID: "c" },
        },
      ],
      ["permission.replied", { sessionID: "s", requestID: id, reply: "reject" }],
    ])
  })

  test("an always reply survives a reload, never overrides a deny, and takes a star literally", async () => {
    const { host, bash } = await guarded({ bash: { "*": "ask", "rm -rf *": "deny" } }, { reply: "always" })
    expect([await bash("rm a"), await bash("rm b"), await bash("rm -rf c")]).toEqual(["asked", "ran", "denied"])
    const starred = [await bash("git '*' x"), await bash("git '*' x"), await bash("git 'log' x")]
    expect(starred).toEqual(["asked", "ran", "asked"])
    // A glob may name another program each time.
    expect([await bash("* x"), await bash("* x"), await bash("ls x")]).toEqual(["asked", "asked", "asked"])
    await host.reload()
    expect(host.permission("bash", "rm d")).toMatchObject({
      action: "allow",
      rule: { source: "approval", pattern: "rm *" },
    })
  })

  test("always releases what it covers, reject ends the session's prompts, and abort and close end one each", async () => {
    const answers = new Map()
    const { host, bash } = await guarded(
      { bash: "ask" },
      { reply: ({ patterns }) => new Promise((answer) => answers.set(patterns[0], answer)) },
    )
    const stop = new AbortController()
    const own = ["ls a", "ls b", "pwd", "id"].map((command) => bash(command, { sessionID: "s" }))
    const aborted = host.callTool("bash", { command: "date" }, { abort: stop.signal }).catch((error) => error)
    const other = host.callTool("bash", { command: "who" }).catch((error) => error.message)
    await expect.poll(() => answers.size).toBe(6)
    stop.abort("stopped")
    answers.get("ls a")("always")
    answers.get("pwd")("reject")
    expect(await Promise.all([...own, aborted])).toEqual(["asked", "asked", "rejected", "rejected", "stopped"])
    await host.close()
    expect(await other).toContain("closed")
  })

  test("without a usable answer, ask refuses", async () => {
    const silent = await guarded({ bash: "ask" }, { onPermission: undefined })
    await expect(silent.host.callTool("bash", { command: "ls" })).rejects.toThrow(/opencode\.json:3.*nobody to ask/)
    expect(await (await guarded({ bash: "ask" }, { reply: "yes" })).bash("ls")).toBe("reply")
    const failing = await guarded({ bash: "ask" }, { reply: () => Promise.reject(new Error("no terminal")) })
    await expect(failing.host.callTool("bash", { command: "ls" })).rejects.toThrow("no terminal")
  })
})
