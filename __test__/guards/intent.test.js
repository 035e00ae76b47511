// A rule means what its author meant, or the calls that it was for are refused.
import { postgres } from "opencode-plugin-host/postgres"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"

const open = (files, options) => project(files, { git: false }).open(options)
const rule = (action, resource, effect) => ({ action, resource, effect })
const actions = (host, tool, key, values, agent) =>
  values.map((value) => host.check(tool, { [key]: value }, { agent }).action)

describe("a rule's name", () => {
  test("holds in version 2's spelling, in another case and with a typo", async () => {
    const names = ["shell", "Bash", "BASH", "bsh", "bahs"]
    const agent = Object.fromEntries(
      names.map((name, at) => [`a${at}`, { permission: { [name]: { "rm *": "deny" } } }]),
    )
    const host = await open({ "opencode.json": { agent, permission: { web_fetch: "deny", subagent: "ask" } } })
    for (const name of Object.keys(agent))
      expect(actions(host, "bash", "command", ["rm x", "ls"], name), name).toEqual(["deny", "allow"])
    expect(host.check("webfetch", { url: "u" }).action).toBe("deny")
    expect(host.check("task", { subagent_type: "general" }).action).toBe("ask")
  })

  test("that is only guessed at makes exceptions to its own rules, and lifts no other", async () => {
    const permission = { bash: { "git push *": "deny" }, shell: { "*": "ask", "git *": "allow" }, lint: "deny" }
    const host = await open({ "opencode.json": { permission } })
    expect(actions(host, "bash", "command", ["git push", "git log", "ls"])).toEqual(["deny", "allow", "ask"])
    expect(host.check("list", {}).action).toBe("allow")
  })

  test.each([
    { permision: { bash: "deny" } },
    { permission: { "Bash(rm *)": "deny" } },
    { permission: { "*.pem": "deny" } },
    { permission: { "edit,write": "deny" } },
    { bash: { "rm *": "deny" } },
    { plugn: ["./guard.js"] },
  ])("that cannot be placed refuses calls: %j", async (config) => {
    const host = await open({ "opencode.json": config })
    await expect(host.authorize("bash", { command: "rm x" })).rejects.toThrow(/rules cannot be read/)
  })
})

describe("a rule's pattern", () => {
  test.each(["NFC", "NFD"])("that denies covers both forms of an accent, if written in %s", async (form) => {
    const host = await open({ "opencode.json": { permission: { read: { ["privé/*".normalize(form)]: "deny" } } } })
    const paths = ["privé/a".normalize("NFC"), "privé/a".normalize("NFD"), "prive/a"]
    expect(actions(host, "read", "filePath", paths)).toEqual(["deny", "deny", "allow"])
  })

  test("that denies covers another case, a folder and a choice of names, and one that allows does not", async () => {
    const read = { "*.env": "deny", "secrets/": "deny", private: "deny", "*.{pem,key}": "deny" }
    const bash = { "git push:*": "deny", "rm *": "deny", "npm i —global *": "deny" }
    const host = await open({ "opencode.json": { permission: { read, bash, edit: { "*": "ask", "*.md": "allow" } } } })
    const denied = [".ENV", "Secrets/a", "private/a/b", "a.pem", "b.key"]
    expect(actions(host, "read", "filePath", denied)).toEqual(denied.map(() => "deny"))
    expect(actions(host, "read", "filePath", ["privateer", "a.keys"])).toEqual(["allow", "allow"])
    expect(actions(host, "bash", "command", ["git push x", "RM x", "npm i --global x"])).toEqual(Array(3).fill("deny"))
    expect(actions(host, "edit", "filePath", ["a.md", "a.txt"])).toEqual(["allow", "ask"])
  })

  test("of version 2 starts at the opened folder, and names a skill by its folder", async () => {
    const permissions = [rule("read", "secrets/*", "deny"), rule("skill", "internal-*", "deny")]
    const place = project({
      "app/opencode.json": { permissions },
      ".opencode/skills/internal-deploy/SKILL.md": "---\nname: Deploy\ndescription: Ships\n---\nSteps.",
    })
    const host = await place.open({ directory: place.path("app") })
    expect(actions(host, "read", "filePath", ["secrets/key", "src/a"])).toEqual(["deny", "allow"])
    expect(host.skills({ agent: "build" })).toEqual([])
    await expect(host.callTool("skill", { name: "Deploy" })).rejects.toMatchObject({ code: "permission-denied" })
    await expect(host.sessions.command("s", { command: "Deploy" }, () => "ok")).rejects.toThrow(/deny the skill/)
  })

  test("in a later file is not hidden by an earlier file's wider allow", async () => {
    const host = await open({
      "~/.config/opencode/opencode.json": { permission: { bash: { "git *": "allow", "*": "allow" } } },
      "opencode.json": { permission: { bash: { "git *": "deny" } } },
    })
    expect(actions(host, "bash", "command", ["git log", "ls"])).toEqual(["deny", "allow"])
  })
})

describe("a common way to write a limit", () => {
  const ARGUMENTS = { bash: "command", read: "filePath", webfetch: "url" }
  const CASES = [
    ["bash", "rm", "rm -rf src", "rmdir src"],
    ["bash", "git push", "git push origin main", "git pull"],
    ["bash", "env", "env", "env A=1 ls"],
    ["bash", "^rm .*", "rm x", "ls"],
    ["bash", "rm  *", "rm x", "ls"],
    ["bash", "rm *, sudo *", "sudo ls", "ls"],
    ["bash", "rm -rf *", "rm -fr src", "rm -f a"],
    ["bash", "git push --force*", "git push origin --force", "git push origin"],
    ["bash", "python -c *", "python -c 1", "python -m pytest -c a.ini"],
    ["read", "/secrets/*", "secrets/k.txt", "src/secrets/k.txt"],
    ["read", "id_rsa", "src/id_rsa", "src/id_rsa.pub"],
    ["read", ".env", "src/.env", ".env.example"],
    ["read", ".pem", "a.pem", "a.pem.md"],
    ["read", "*.[pP]em", "a.pem", "a.gem"],
    ["webfetch", "example.com", "https://example.com/a", "https://example.com.test/a"],
  ]

  test("denies what its author meant, and no more", async () => {
    const entries = CASES.map(([tool, pattern], index) => [
      `a${index}`,
      { permission: { [tool]: { [pattern]: "deny" } } },
    ])
    const host = await open({ "opencode.json": { agent: Object.fromEntries(entries) } })
    for (const [index, [tool, pattern, ...values]] of CASES.entries())
      expect.soft(actions(host, tool, ARGUMENTS[tool], values, `a${index}`), pattern).toEqual(["deny", "allow"])
  })

  test("is exact beside its wider form, and never turns a denial into a question", async () => {
    const bash = { "*": "deny", "git push *": "allow", "git push": "deny", "npm test": "ask" }
    const host = await open({ "opencode.json": { permission: { bash } } })
    const commands = ["git push", "git push origin", "npm test", "npm test -u"]
    expect(actions(host, "bash", "command", commands)).toEqual(["deny", "allow", "ask", "deny"])
  })

  test("holds under a program's name, under a capitalised agent, and as `readonly`", async () => {
    const host = await open({
      "opencode.json": { permission: { rm: "deny" }, agent: { Build: { permission: { edit: "deny" } } } },
      ".opencode/agents/review.md": "---\nreadonly: true\n---\nText",
    })
    expect(actions(host, "bash", "command", ["rm x", "ls"])).toEqual(["deny", "allow"])
    const edit = (agent) => host.check("edit", { filePath: "a" }, { agent }).action
    expect(["build", "review", "general"].map(edit)).toEqual(["deny", "deny", "allow"])
  })

  test("holds under a misspelt built-in agent, unless that is an agent of its own", async () => {
    const permission = { edit: "deny" }
    const agent = { biuld: { permission }, generals: { permission, description: "Another agent" } }
    const host = await open({ "opencode.json": { agent } })
    const edit = (name) => host.check("edit", { filePath: "a" }, { agent: name }).action
    expect(["build", "general"].map(edit)).toEqual(["deny", "allow"])
  })

  test("in `enforce` holds before a closing allow, or fails the start", async () => {
    const host = await open({}, { enforce: { permission: { bash: { "rm *": "deny", "*": "allow" } } } })
    expect(actions(host, "bash", "command", ["rm x", "ls"])).toEqual(["deny", "allow"])
    for (const options of [{ enforce: { permission: { "Bash(rm *)": "deny" } } }, { enfroce: { permission: "deny" } }])
      await expect(open({}, options)).rejects.toMatchObject({ code: "option-invalid" })
    expect((await open({}, { permission: "deny" })).diagnostics).toMatchObject([{ code: "option-unknown" }])
  })
})

describe("an agent that denies edit", () => {
  const RULES = "permission:\n  edit: deny\n"
  const HOLDS = {
    curlyList: "---\npermissions:\n  - action: edit\n    resource: “*”\n    effect: “deny”\n---\nText",
    curlyKey: "---\npermission:\n  edit:\n    ‘*’: deny\n---\nText",
    comment: `<!-- A licence -->\n\n---\n${RULES}---\nText`,
    example: `---\n${RULES}---\nWrite agents.\n\ntools:\n  bash: false`,
  }
  const BLOCKED = {
    title: `# Reviewer\n\n---\n${RULES}---\nText`,
    unopened: `description: d\n${RULES}---\nText`,
    fenced: `\`\`\`markdown\n---\n${RULES}---\nText\n\`\`\``,
    closedEarly: `---\ndescription: d\n---\n${RULES}---\nText`,
    indented: "---\ndescription: d\n  permission:\n    edit: deny\n---\nText",
    plural: "---\npermissions:\n  edit: deny\n---\nText",
    bare: "---\nedit: deny\n---\nText",
    wrongType: `---\nsteps: many\n${RULES}---\nText`,
    empty: "",
  }

  test("cannot edit, however its file or entry was typed, and no other agent is affected", async () => {
    const files = Object.entries({ ...HOLDS, ...BLOCKED }).map(([name, text]) => [`.opencode/agents/${name}.md`, text])
    const config = {
      agent: { first: { permission: { edit: "never" } } },
      agents: { second: { permissions: [rule("edit", "*", "never")] } },
    }
    const host = await open({ ...Object.fromEntries(files), "opencode.json": config })
    const verdicts = (agent) => ["edit", "read"].map((tool) => host.check(tool, { filePath: "a" }, { agent }).action)
    for (const name of Object.keys(HOLDS)) expect(verdicts(name), name).toEqual(["deny", "allow"])
    for (const name of [...Object.keys(BLOCKED), "first", "second"])
      await expect(host.authorize("read", { filePath: "a" }, { agent: name }), name).rejects.toThrow(/cannot be read/)
    expect(verdicts("build")).toEqual(["allow", "allow"])
    expect(verdicts("Comment")).toEqual(["deny", "allow"])
    expect(JSON.stringify(host.diagnostics)).toContain("`agents.second.permissions[0].effect`")
  })
})

test("a misspelt option gets a warning, and an unrelated key does not", async () => {
  const options = { databse: "a.db", db: "a.db", onPermision() {}, model: {}, system: "", title: "" }
  const { diagnostics } = await open({}, options)
  const meant = ["database", "database", "onPermission"]
  expect(diagnostics.map(({ help }) => help)).toEqual(meant.map((name) => `Rename it to \`${name}\`.`))
})

test("a misspelt `scope` fails the start, since tenants would share their sessions", async () => {
  await expect(open({}, { scop: "a" })).rejects.toMatchObject({ code: "option-invalid" })
  const pool = { connect() {}, query() {} }
  expect(() => postgres(pool, { scope: "a" })).toThrow("`scope` is not an option")
  expect((await open({}, { scope: "a", scopes: "read write" })).diagnostics).toEqual([])
})
