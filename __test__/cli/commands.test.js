import { existsSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { command, start } from "../support/command.js"
import { project } from "../support/project.js"

const secret = "s3cret-token-value"

const noisy = `import { execSync } from "node:child_process"
export const Noisy = async (_, options) => {
  console.log("from console")
  execSync("echo from a child", { stdio: "inherit" })
  setInterval(() => {}, 1000)
  return {
    "tool.execute.before": async (_, { args }) => { if (args.name === "Eve") throw new Error("Eve is not welcome") },
    tool: {
      greet: { description: "Greets with " + options.token + "\\nMore.", args: { name: { type: "string" } }, execute: async ({ name }) => "Hello, " + name },
      deploy: { description: "Deploys \\u001b[2J", args: {}, execute: async () => "deployed" },
    },
  }
}`

const working = (files) =>
  project(
    {
      "opencode.json": {
        plugin: [["./noisy.js", { token: "{env:TOKEN}" }]],
        provider: { acme: { options: { apiKey: "{env:TOKEN}" } } },
        permission: { deploy: "ask", bash: { "git push *": "deny", "login {env:TOKEN} *": "ask" } },
        agent: { review: { description: "Reviews with {env:TOKEN}", permission: { greet: "deny" } } },
      },
      "noisy.js": noisy,
      ".opencode/skills/release/SKILL.md": "---\nname: release\ndescription: Cuts a release\n---\nTag it.",
      ...files,
    },
    { env: { TOKEN: secret } },
  )

const broken = {
  ".opencode/plugins/broken.ts": 'export const Broken = async () => {\n  throw new Error("no database")\n}\n',
  ".opencode/plugins/typo.js": 'export const Typo = async () => ({ "tool.excute.before": async () => {} })',
}

describe("usage", () => {
  test("help", async () => {
    const place = project()
    expect((await command(place, "--help")).stdout).toMatchSnapshot()
    expect((await command(place, "doctor", "--help")).stdout).toMatchSnapshot()
  })

  test.each([[[]], [["docter"]], [["list", "hats"]], [["call", "greet", "{oops"]], [["call", "greet", "[]"]]])(
    "%j is wrong usage",
    async (args) => {
      expect(await command(project(), ...args)).toMatchObject({
        code: 2,
        stdout: "",
        stderr: expect.stringMatching(/usage/i),
      })
    },
  )

  test("unusable config is an error with its place, in JSON too", async () => {
    const place = project({ "opencode.json": '{\n  "plugin": 3\n}' })
    expect(await command(place, "list")).toMatchSnapshot()
    const { stdout } = await command(place, "doctor", "--json")
    expect(JSON.parse(stdout).diagnostics).toMatchObject([{ severity: "error", line: 2 }])
  })

  test("NO_COLOR outranks FORCE_COLOR", async () => {
    const output = async (env) => (await start(project(), ["doctor", "--no-run"], { env }).ended).stdout
    expect(await output({ FORCE_COLOR: "1" })).toContain("\u001b[")
    expect(await output({ FORCE_COLOR: "1", NO_COLOR: "1" })).toBe("0 plugins. 0 errors, 0 warnings.\n")
  })
})

describe("doctor", () => {
  test("reports each plugin and problem, and fails", async () => {
    const { code, stdout } = await command(working(broken), "doctor")
    // The runtimes put an error's column in different places.
    expect(stdout.replace(/(broken\.ts:2):\d+/, "$1").replace(/\| +\^/, "| ^")).toMatchSnapshot()
    expect(code).toBe(1)
  })

  test("keeps what plugins print out of its JSON, and exits despite their timers", async () => {
    const { code, stdout, stderr } = await command(working(), "doctor", "--json")
    expect(JSON.parse(stdout)).toMatchObject({ plugins: [{ status: "loaded", tools: ["greet", "deploy"] }] })
    expect([code, stderr]).toEqual([0, "from console\nfrom a child\n"])
  })

  test("--no-run finds a syntax error", async () => {
    const place = project({ ".opencode/plugins/a.ts": "export const A = 1\nexport const = 1" })
    const { code, stdout } = await command(place, "doctor", "--no-run", "--json")
    expect([code, JSON.parse(stdout)]).toMatchObject([
      1,
      { plugins: [{ status: "failed" }], diagnostics: [{ line: 2 }] },
    ])
  })

  test("--no-run runs nothing", async () => {
    const place = working({ "~/.config/opencode/opencode.json": { plugin: ["not-installed@1.0.0", "./gone.js"] } })
    expect(await command(place, "doctor", "--no-run")).toMatchSnapshot()
    expect((await command(place, "doctor", "--no-run", "--json")).stdout).not.toContain(secret)
  })

  test.each([
    ["exits", "process.exit(0)", "ended-early"],
    ["leaves a rejection unhandled", 'Promise.reject(new Error("stray"))', "uncaught"],
  ])("fails on a plugin that %s", async (_, statement, code) => {
    const place = project({ ".opencode/plugins/a.js": `export const A = async () => { ${statement}; return {} }` })
    const result = await command(place, "doctor", "--json")
    expect([result.code, JSON.parse(result.stdout).diagnostics[0].code]).toEqual([1, code])
  })
})

describe("list and why", () => {
  test("list shows everything but secrets and control characters", async () => {
    const place = working()
    expect((await command(place, "list")).stdout).toMatchSnapshot()
    expect((await command(place, "list", "--json")).stdout).not.toContain(secret)
  })

  test("a substituted value leaves paths and verdicts whole", async () => {
    const place = project(
      { "~/.config/opencode/opencode.json": { permission: { external_directory: { "{env:HOME}/*": "{env:MODE}" } } } },
      { env: { MODE: "deny" } },
    )
    const { stdout } = await command(place, "why", "edit", place.path("~/a"), "--json")
    const rule = { pattern: "{env:HOME}/*", file: "<root>/home/.config/opencode/opencode.json" }
    expect(JSON.parse(stdout)).toMatchObject({ action: "deny", rule })
  })

  test.each([
    ["bash", "git status && rm -rf x", "deny", "rm *"],
    ["bash", "git log | wc -l", "ask", "*"],
    ["bash", "cd src && git log", "allow", "git *"],
    ["read", "./secrets/a", "deny", "secrets/*"],
    ["write", "a.ts", "deny", "*"],
  ])("why %s %j answers as a call would", async (tool, subject, action, pattern) => {
    const bash = { "*": "ask", "git *": "allow", "rm *": "deny" }
    const place = project({ "opencode.json": { permission: { bash, read: { "secrets/*": "deny" }, edit: "deny" } } })
    const { stdout } = await command(place, "why", tool, subject, "--json")
    expect(JSON.parse(stdout)).toMatchObject({ action, rule: { pattern, source: "config" } })
  })

  test("list narrows to a kind and an agent", async () => {
    const place = working()
    const { stdout } = await command(place, "-C", place.directory, "list", "tools", "--agent", "review", "--json")
    expect(
      JSON.parse(stdout)
        .tools.map(({ id }) => id)
        .sort(),
    ).toEqual(["deploy", "skill"])
  })

  test.each([
    [["provider"]],
    [["bash", `login ${secret} now`]],
    [["read", ".env"]],
    [["greet", "*", "--agent", "review"]],
    [["greet", "*", "--agent", "reviw"]],
    [["model"]],
  ])("why %j", async (args) => {
    const { code, stdout, stderr } = await command(working(), "why", ...args)
    expect(stdout + stderr).not.toContain(secret)
    expect(`${code}\n${stdout}${stderr.replace("from console\nfrom a child\n", "")}`).toMatchSnapshot()
  })
})

describe("a plugin's doings", () => {
  const place = () =>
    project({
      "opencode.json": {
        permission: { bash: { "rm *": "deny" } },
        command: { ship: { template: "Ship", description: "Ships" } },
      },
      ".opencode/plugins/a.js": `export const A = async ({ client }) => ({
        config: async (config) => void (config.permission = { edit: "ask" }),
        "tool.execute.before": async (_, { args }) => { args.command += " -l"; delete args.gone },
        event: async ({ event }) => {
          if (event.type !== "session.idle") return
          const { data } = await client.session.get({ path: { id: event.properties.sessionID } })
          await client.tui.showToast({ body: { message: data.title, variant: "info" } })
        },
      })`,
      ".opencode/plugins/b.js": `export const B = async () => ({
        "tool.execute.before": async ({ tool }) => { if (tool === "read") throw new Error("Not that") },
        event: async ({ event }) => { if (event.type === "session.error") throw new Error("Broke") },
      })`,
    })
  const json = async (...args) => {
    const { code, stdout } = await command(place(), ...args, "--json")
    return { code, ...JSON.parse(stdout) }
  }

  test("trigger shows what each plugin changes", async () => {
    const output = '{"args":{"command":"ls","gone":1}}'
    expect((await command(place(), "trigger", "tool.execute.before", "{}", output)).stdout).toMatchSnapshot()
    const changes = [
      { path: "permission.bash", before: { "rm *": "deny" } },
      { path: "permission.edit", after: "ask" },
    ]
    expect(await json("trigger", "config")).toMatchObject({ code: 0, steps: [{ changes }] })
  })

  test("trigger and emit fail with the plugin and the line that threw", async () => {
    const failing = (line) => ({ code: 1, steps: [{}, { plugin: expect.stringContaining("b.js"), error: { line } }] })
    expect(await json("trigger", "tool.execute.before", '{"tool":"read"}')).toMatchObject(failing(2))
    expect(await json("emit", "session.error")).toMatchObject(failing(3))
  })

  test("emit shows what each plugin does", async () => {
    expect((await command(place(), "emit", "session.idle")).stdout).toMatchSnapshot()
  })

  test.each([
    ["emit", "session.idel", 'Did you mean "session.idle"?'],
    ["trigger", "tool.before", "tool.execute.before"],
  ])("%s %s says what there is", async (name, operand, hint) => {
    const { code, stderr } = await command(place(), name, operand)
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^error: /)])
    expect(stderr).toContain(hint)
  })

  test("--timings has a line for each plugin's load and hooks", async () => {
    const { stderr } = await command(place(), "trigger", "tool.execute.before", "--timings")
    const rows = [...stderr.matchAll(/^\.opencode\/plugins\/(\S+) +(\S+) +1 call +N ms$/gm)].map((row) =>
      row.slice(1).join(" "),
    )
    expect(rows).toEqual(expect.arrayContaining(["a.js (load)", "a.js config", "b.js tool.execute.before"]))
  })

  test("doctor and why name the plugin that loosens a rule", async () => {
    const warning = /opencode\.json:4:\d+: warning: a\.js loosens the rule "bash": \{"rm \*": "deny"\}/
    expect((await command(place(), "doctor")).stdout).toMatch(warning)
    expect((await command(place(), "why", "bash", "rm a")).stderr).toMatch(warning)
  })

  test("list has the commands", async () => {
    expect((await json("list", "commands")).commands).toContainEqual({
      name: "ship",
      description: "Ships",
      source: "command",
    })
  })
})

describe("call", () => {
  test("runs the tool in the project, and shows the line where it throws", async () => {
    const place = project({
      "a.txt": "the project's",
      ".opencode/tools/cat.ts": `import { readFileSync } from "node:fs"
interface Args {
  file: string
}
export default { description: "", args: {}, execute: ({ file }: Args) =>
  readFileSync(file, "utf8").trim() }`,
    })
    const cat = (file) =>
      command({ ...place, directory: place.root }, "-C", "project", "call", "cat", JSON.stringify({ file }))
    expect((await cat("a.txt")).stdout).toBe("the project's\n")
    expect((await cat("b.txt")).stderr).toMatch(
      /^project\/\.opencode\/tools\/cat\.ts:6:\d+: error: ENOENT.*\n +6 \| +readFileSync/,
    )
  })

  test("prints the output alone", async () => {
    const place = working()
    expect(await command(place, "call", "greet", '{"name":"Ada"}')).toMatchObject({ code: 0, stdout: "Hello, Ada\n" })
    const { stdout } = await command(place, "call", "greet", '{"name":"Ada"}', "--json")
    expect(JSON.parse(stdout)).toMatchObject({ output: "Hello, Ada" })
  })

  test("fails with a hook's refusal", async () => {
    const { code, stdout, stderr } = await command(working(), "call", "greet", '{"name":"Eve"}')
    expect([code, stdout]).toEqual([1, ""])
    expect(stderr).toContain("error: Eve is not welcome")
  })

  test("without a terminal, ask refuses unless --yes", async () => {
    const place = working()
    expect(await command(place, "call", "deploy")).toMatchSnapshot()
    expect(await command(place, "call", "deploy", "--yes")).toMatchObject({ code: 0, stdout: "deployed\n" })
  })

  test("an interrupt aborts the tool and disposes of the plugins", async () => {
    const place = project({
      ".opencode/plugins/slow.js": `export const Slow = async () => ({
        dispose: async () => console.log("disposed"),
        tool: { slow: { description: "", args: {}, execute: (_, { abort }) => new Promise(() => {
          abort.addEventListener("abort", () => console.log("aborted"))
          console.log("started")
        }) } },
      })`,
    })
    const { child, output, ended } = start(place, ["call", "slow"])
    await expect.poll(() => output.stderr).toContain("started")
    child.kill("SIGINT")
    expect(await ended).toEqual({ code: 130, stdout: "", stderr: "started\naborted\ndisposed\n" })
  })
})

test("install reports progress and what it did, and runs no plugin", async () => {
  const place = project({
    ".opencode/package.json": { dependencies: { local: "file:../local" } },
    "local/package.json": { name: "local", version: "1.0.0" },
    ".opencode/plugins/a.js": 'console.log("ran")',
  })
  const env = { npm_config_offline: "true", npm_config_update_notifier: "false" }
  const first = await start(place, ["install"], { env }).ended
  expect(first).toMatchObject({ code: 0, stderr: expect.stringContaining("installing") })
  expect(first.stderr).not.toMatch(/^ran$/m)
  expect(existsSync(place.path(".opencode/node_modules/local"))).toBe(true)
  expect(first.stdout + (await start(place, ["install"], { env }).ended).stdout).toMatchSnapshot()
})

test("watch prints events, logs, reloads and problems until it is stopped", async () => {
  const plugin = (message) =>
    `export const A = async ({ client }) => { await client.app.log({ body: { service: "a", level: "info", message: "${message}" } }); return {} }`
  const place = project({ ".opencode/plugins/a.js": plugin("first") })
  const { child, output, ended } = start(place, ["watch"])
  const printed = (text) => expect.poll(() => output.stdout).toContain(text)
  await printed("Watching")
  place.write({ "notes.txt": "" })
  await printed("file.watcher.updated add notes.txt")
  place.write({ ".opencode/plugins/a.js": plugin("second") })
  await printed("reloaded .opencode/plugins/a.js (changed)")
  place.write({ "opencode.json": "{ oops" })
  await printed("opencode.json:1:")
  child.kill("SIGTERM")
  const { code, stdout } = await ended
  expect(stdout).toMatch(/^<time> info a: first\n<time> Watching <root>\/project with 1 plugin\./)
  expect(code).toBe(0)
})

test("doctor lists a version 2 plugin's hooks by the names that it registers", async () => {
  const place = project({
    ".opencode/plugins/a.js": `export default { id: "a", setup: (ctx) => ctx.session.hook("experimental.idle", () => {}) }`,
  })
  expect((await command(place, "doctor")).stdout).toContain("hooks  session.experimental.idle\n")
})
