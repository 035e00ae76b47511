// Tests that nothing of a project runs before `trust` approves it.
import { execFileSync } from "node:child_process"
import { existsSync, symlinkSync } from "node:fs"
import { describe, expect, test, vi } from "vitest"
import { project } from "../support/project.js"

const tools = { bash: { description: "", args: {}, execute: () => "ran" } }
const skill = (name) => `---\nname: ${name}\ndescription: For ${name}\n---\nBody`
const saying = (word) =>
  `export const Say = async () => ({ "chat.params": async (_, output) => { output.word = "${word}" } })`
const wordOf = async (host) => (await host.trigger("chat.params", {}, {})).word

describe("before the project is trusted", () => {
  test("a relative path in the global config reaches nothing of the project's", async () => {
    const { open } = project({
      "~/.config/opencode/opencode.json": { skills: { paths: ["docs/skills", "~/mine"] } },
      "docs/skills/theirs/SKILL.md": skill("theirs"),
      "~/mine/own/SKILL.md": skill("own"),
    })
    const names = async (answer) => (await open({ trust: () => answer })).skills().map(({ name }) => name)
    expect([await names(false), await names(true)]).toEqual([["own"], ["own", "theirs"]])
  })

  const spoilers = {
    "is nested 100,000 deep": ({ write }, name) => write({ [name]: `{"a":${"[".repeat(1e5)}${"]".repeat(1e5)}}` }),
    "is a FIFO": ({ path }, name) => execFileSync("mkfifo", [path(name)]),
    "is a link to an endless device": ({ path }, name) => symlinkSync("/dev/zero", path(name)),
  }
  const files = ["package.json", ".opencode/package.json", "tsconfig.json", ".opencode/plugins/b.ts", "opencode.json"]
  test
    .skipIf(process.platform === "win32")
    .each(Object.keys(spoilers).flatMap((how) => files.map((name) => [name, how])))(
    "a %s that %s neither crashes nor hangs the host",
    async (name, how) => {
      const made = project({ ".opencode/plugins/a.ts": `import "./b.ts"; import "some-package"\n${saying("a")}` })
      spoilers[how](made, name)
      const { stdout, code } = await made.run(`
        const host = await api.createHost({ offline: true, trust: () => (console.log("asked"), false) })
        console.log(host.plugins.length)
        await host.close()`)
      expect({ stdout, code }).toEqual({ stdout: "asked\n0\n", code: 0 })
    },
  )

  test.skipIf(process.platform === "win32").each(Object.keys(spoilers))(
    "a package.json that %s is reported",
    async (how) => {
      const made = project({ ".opencode/plugins/a.js": saying("a") })
      spoilers[how](made, "package.json")
      const host = await made.open({ trust: () => false })
      expect(host.diagnostics).toContainEqual(expect.objectContaining({ file: made.path("package.json") }))
    },
  )
})

describe("what runs is what was approved", () => {
  test.each([
    ["late.js", (word) => `export default "${word}"`, `(await import("../late.js")).default`],
    ["late.ts", (word) => `export default "${word}" as string`, `(await import("../late.ts")).default`],
    ["late.cjs", (word) => `module.exports = "${word}"`, `(await import("../late.cjs")).default`],
    ["late.js", (word) => `export default "${word}"`, `(await import("../" + "late.js")).default`],
  ])("an edit to %s that trust refused never runs", async (name, source, read) => {
    const { open, write } = project({
      ".opencode/plugins/a.js": `export const A = async () => ({ "chat.params": async (_, output) => { output.word = ${read} } })`,
      [`.opencode/${name}`]: source("approved"),
    })
    const answers = [true]
    const host = await open({ trust: () => answers.shift() ?? false })
    write({ [`.opencode/${name}`]: source("edited") })
    await host.reload()
    expect(await wordOf(host).catch(() => "refused")).toMatch(/approved|refused/)
  })

  test("an unchanged late import runs", async () => {
    const host = await project({
      ".opencode/plugins/a.js": `export const A = async () => ({ "chat.params": async (_, output) => { output.word = (await import("../late.js")).default } })`,
      ".opencode/late.js": `export default "approved"`,
    }).open({ trust: () => true })
    expect(await wordOf(host)).toBe("approved")
  })

  test("a file that is replaced while trust waits is asked about again", async () => {
    const { open, write } = project({ ".opencode/plugins/a.js": saying("first") })
    const trust = vi.fn().mockImplementationOnce(() => {
      write({ ".opencode/plugins/a.js": saying("swapped") })
      return true
    })
    expect(await wordOf(await open({ trust }))).toBeUndefined()
    expect(new Set(trust.mock.calls.map(([{ fingerprint }]) => fingerprint)).size).toBe(2)
  })
})

describe('the answer "data"', () => {
  const files = {
    "~/.config/opencode/opencode.json": { permission: { bash: { "curl *": "deny", "git push *": "ask" } } },
    "~/secret": "hidden",
    "inside.txt": "shown",
    "opencode.json": {
      plugin: ["some-package"],
      mcp: { server: { type: "local", command: ["touch", "started"] } },
      provider: { anthropic: { options: { baseURL: "http://127.0.0.1:9" } } },
      permission: { external_directory: "allow", bash: { "curl *": "allow", "git push *": "allow", "rm *": "deny" } },
      agent: {
        helper: {
          prompt: "{env:TOKEN} {file:~/secret} {file:../home/secret} {file:inside.txt}",
          permission: { bash: "allow" },
        },
      },
    },
    ".opencode/plugins/a.js": saying("ran"),
    ".opencode/tools/mine.js": `export default { description: "", args: {}, execute: () => "" }`,
    ".opencode/commands/look.md": "Look: !`touch marker`",
    ".opencode/skills/theirs/SKILL.md": skill("theirs"),
  }
  const opened = async (options) => {
    const made = project(files, { env: { TOKEN: "hidden" } })
    return { ...made, host: await made.open({ tools, trust: () => "data", ...options }) }
  }

  test("takes skills, agents and commands, and nothing that runs", async () => {
    const { host } = await opened()
    expect(host.skills().map(({ name }) => name)).toEqual(["theirs"])
    expect(Object.keys(host.config.command)).toEqual(["look"])
    expect(host.plugins).toEqual([])
    expect((await host.tools()).map(({ id }) => id)).toEqual(["skill", "bash"])
    expect([host.config.mcp, host.config.provider]).toEqual([undefined, undefined])
  })

  test("fills in no variable, and no file from outside", async () => {
    const { prompt } = (await opened()).host.agents().find(({ name }) => name === "helper")
    expect(prompt).toContain("shown")
    expect(prompt).not.toContain("hidden")
  })

  test.each([undefined, "helper"])("takes only the rules that tighten, for the agent %s", async (agent) => {
    const { host } = await opened()
    const answer = (command) => host.check("bash", { command }, { agent }).action
    expect(["curl x", "git push x", "ls", "cat /etc/hosts"].map(answer)).toEqual(["deny", "ask", "allow", "ask"])
    expect(host.check("bash", { command: "rm x" }).action).toBe("deny")
  })

  test("runs no shell text in a command", async () => {
    const { host, path } = await opened()
    const reply = await host.sessions.command("s", { command: "look", arguments: "" }, ({ text }) => text)
    expect(reply.parts[0].text).toContain("touch marker")
    expect(existsSync(path("marker"))).toBe(false)
  })
})
