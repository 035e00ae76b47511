// The events of the file watcher, its ignore patterns, and hot reload.
import { execFile } from "node:child_process"
import * as fs from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { promisify } from "node:util"
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"
import { onDisk, record } from "../support/watching.js"

const run = promisify(execFile)
const many = (count, name) => Object.fromEntries(Array.from({ length: count }, (_, index) => [name(index), "text"]))
const warnings = (host) => host.diagnostics.filter(({ code }) => code.startsWith("watch-"))

async function watched(files, options) {
  const p = project(files, options)
  const host = await p.open({ watch: true })
  const seen = record(host, onDisk(p.directory))
  let marks = 0
  return {
    ...p,
    host,
    lines: seen.lines,
    matchesDisk: () => expect.poll(seen.tree).toEqual(onDisk(p.directory)),
    /** Everything reported since the last call. A marker shows that the watcher has caught up. */
    async news() {
      const marker = `marker-${marks++}`
      fs.mkdirSync(p.path(marker))
      await expect.poll(() => seen.lines).toContain(`add ${marker}`)
      return [...new Set(seen.lines.splice(0))].filter((line) => !line.includes("marker-"))
    },
  }
}

describe("no change is missed", () => {
  test("a file is added, changed, saved atomically, renamed and removed", async () => {
    const w = await watched()
    for (const [act, expected] of [
      [() => fs.closeSync(fs.openSync(w.path("a"), "w")), ["add a"]],
      [() => fs.appendFileSync(w.path("a"), "more"), ["change a"]],
      [
        () => {
          fs.writeFileSync(join(w.root, "new"), "x")
          fs.renameSync(join(w.root, "new"), w.path("a"))
        },
        ["change a"],
      ],
      [() => fs.renameSync(w.path("a"), w.path("b")), ["unlink a", "add b"]],
      [() => fs.rmSync(w.path("b")), ["unlink b"]],
    ]) {
      act()
      expect(await w.news()).toEqual(expected)
    }
  })

  test("200 of 200 files under a shell's mkdir -p, and later writes there", async () => {
    const w = await watched()
    const script = "for i in $(seq 200); do mkdir -p d$i/a/b && : > d$i/a/b/file; done"
    await run("sh", ["-c", script], { cwd: w.directory })
    await w.matchesDisk()
    expect((await w.news()).filter((line) => /^add .*file$/.test(line))).toHaveLength(200)
    w.write(many(200, (index) => `d${index + 1}/a/b/file`))
    expect(await w.news()).toHaveLength(200)
  })

  test("1,000 of 1,000 files moved in, across and out", async () => {
    const w = await watched(many(1000, (index) => `~/tree/${index % 20}/${index}.txt`))
    const count = (lines, start) => lines.filter((line) => line.startsWith(start) && line.endsWith(".txt")).length
    fs.renameSync(w.path("~/tree"), w.path("in"))
    await w.matchesDisk()
    expect(count(await w.news(), "add in/")).toBe(1000)
    fs.renameSync(w.path("in"), w.path("across"))
    await w.matchesDisk()
    await w.news()
    w.write({ "across/3/3.txt": "edited" })
    expect(await w.news()).toEqual(["change across/3/3.txt"])
    fs.renameSync(w.path("across"), w.path("~/tree"))
    await w.matchesDisk()
    w.write({ "~/tree/3/3.txt": "outside" })
    const lines = await w.news()
    expect([count(lines, "unlink across/"), count(lines, "change")]).toEqual([1000, 0])
  })

  test.each(["a", "."])("the folder %s is removed and made again", async (folder) => {
    const w = await watched({ "a/b/old": "" }, { git: false })
    for (const pause of [false, true]) {
      fs.rmSync(w.path(folder), { recursive: true })
      if (pause) await expect.poll(() => w.lines).toContain("unlink a/b/new")
      w.write({ "a/b/new": "" })
      await w.matchesDisk()
      await w.news()
      w.write({ "a/b/new": "edited" })
      expect(await w.news()).toEqual(["change a/b/new"])
    }
  })

  test("a folder swapped for another with the same names reports its files", async () => {
    const w = await watched({ "a/b/file": "one", "~/a/b/file": "two" })
    fs.renameSync(w.path("a"), w.path("~/old"))
    fs.renameSync(w.path("~/a"), w.path("a"))
    await expect.poll(() => w.lines.join("\n")).toMatch(/(add|change) a\/b\/file/)
  })

  test("a folder that is away for an instant is reported, with all that it holds", async () => {
    const w = await watched({ "a/b/file": "", "c/file": "" })
    fs.renameSync(w.path("a"), w.path("~/away"))
    fs.writeFileSync(w.path("a"), "a listener may read this")
    fs.unlinkSync(w.path("a"))
    fs.renameSync(w.path("~/away"), w.path("a"))
    const present = (await w.news()).filter((line) => !line.startsWith("unlink")).map((line) => line.split(" ")[1])
    expect(new Set(present)).toEqual(new Set(["a", "a/b", "a/b/file"]))
  })

  const seeds = Array.from({ length: Number(process.env.WATCH_SEEDS ?? 6) }, (_, index) => index + 1)
  test.each(seeds)("replaying the events of random operations gives the tree on disk (seed %i)", async (seed) => {
    const w = await watched({ "a/b/file": "", "c/file": "" })
    const read = (file) => {
      try {
        return fs.readFileSync(file, "utf8")
      } catch {
        return undefined
      }
    }
    const contents = (readOne) => onDisk(w.directory).map((path) => [path, readOne(w.path(path))])
    const mirror = new Map(contents(read).map(([path, text]) => [w.path(path), text]))
    w.host.on("file.watcher.updated", ({ properties: { file } }) => mirror.set(file, read(file)))
    const churn = fileURLToPath(new URL("../fixtures/churn.mjs", import.meta.url))
    await run(process.execPath, [churn, w.directory, w.home, String(seed)])
    await w.matchesDisk()
    // Every folder that is left must still be watched.
    for (const path of onDisk(w.directory))
      if (fs.statSync(w.path(path)).isDirectory()) w.write({ [`${path}/last`]: "x" })
    await w.matchesDisk()
    await expect.poll(() => contents((file) => mirror.get(file))).toEqual(contents(read))
  })
})

describe("a slow consumer", () => {
  test("gets a path's many changes merged", async () => {
    const w = await watched({ busy: "" })
    for (let index = 0; index < 500; index++)
      for (const name of ["busy", `brief-${index % 5}`]) fs.appendFileSync(w.path(name), "x")
    for (let index = 0; index < 5; index++) fs.rmSync(w.path(`brief-${index}`))
    fs.mkdirSync(w.path("end"))
    await w.matchesDisk()
    expect(w.lines).toContain("change busy")
    expect(w.lines.length).toBeLessThan(100)
  })

  test("whose handlers never end still learns of every path", async () => {
    const w = await watched()
    let release
    const never = new Promise((resolve) => (release = resolve))
    w.host.on("file.watcher.updated", () => never)
    w.write(many(1600, (index) => `f${index}`))
    await w.matchesDisk()
    release()
  })
})

describe("ignores", () => {
  test("the defaults and every config file's entries apply", async () => {
    const w = await watched({
      "~/.config/opencode/opencode.json": { watcher: { ignore: ["**/*.bak"] } },
      "opencode.json": { watcher: { ignore: ["data/**", "src/made"] } },
    })
    const ignored = [
      "dist/a",
      "src/node_modules/a",
      "src/.git/a",
      "src/tmp/a",
      "a.log",
      "src/a.bak",
      "data/a",
      "src/made/a",
    ]
    w.write(Object.fromEntries([...ignored, "src/dist/a"].map((name) => [name, ""])))
    await expect.poll(() => w.lines).toContain("add src/dist/a")
    expect((await w.news()).filter((line) => line.startsWith("add"))).toEqual([
      "add src",
      "add src/dist",
      "add src/dist/a",
    ])
  })

  test("a reload changes them without inventing events", async () => {
    const w = await watched({ "opencode.json": { watcher: { ignore: ["one"] } }, "one/a": "", "two/a": "" })
    w.write({ "opencode.json": { watcher: { ignore: ["two"] } } })
    await w.host.reload()
    expect(await w.news()).toEqual(["change opencode.json"])
    w.write({ "one/a": "edited", "two/a": "edited" })
    expect(await w.news()).toEqual(["change one/a"])
  })

  test("a broken pattern is cited, and the others apply", async () => {
    const w = await watched({ "opencode.json": { watcher: { ignore: ["a[", "!keep", "*.bak"] } } })
    expect(warnings(w.host).map(({ code, line }) => [code, line])).toEqual([
      ["watch-ignore", 4],
      ["watch-ignore", 5],
    ])
    w.write({ "a.bak": "" })
    expect(await w.news()).toEqual([])
  })
})

describe("starting", () => {
  test("an event hook starts it, and gets absolute paths", async () => {
    const p = project()
    const events = []
    await p.open({ watch: undefined, plugins: [async () => ({ event: async ({ event }) => void events.push(event) })] })
    p.write({ a: "" })
    const properties = { file: p.path("a"), event: "add" }
    await expect
      .poll(() => events)
      .toContainEqual(expect.objectContaining({ type: "file.watcher.updated", properties }))
  })

  test("a late listener sees what follows at once", async () => {
    const p = project(many(300, (index) => `${index % 60}/${index}/old`))
    const { lines } = record(await p.open({ watch: undefined }))
    p.write(many(60, (index) => `${index}/${index}/new`))
    await expect.poll(() => new Set(lines.filter((line) => /^add .*new$/.test(line))).size).toBe(60)
  })

  test("a branch switch is announced, in a linked worktree too", async () => {
    const p = project()
    p.git("commit", "--allow-empty", "-m", "first")
    p.git("worktree", "add", "-b", "side", join(p.root, "linked"))
    for (const [directory, branch] of [
      [p.directory, "one"],
      [join(p.root, "linked"), "team/two"],
    ]) {
      const host = await p.open({ directory, watch: undefined })
      const heard = []
      host.on("vcs.branch.updated", ({ properties }) => heard.push(properties))
      p.git("-C", directory, "switch", "-c", branch)
      await expect.poll(() => heard).toEqual([{ branch }])
      p.git("-C", directory, "switch", "--detach")
      await expect.poll(() => heard).toEqual([{ branch }, {}])
    }
  })

  test("two hosts on one directory are independent", async () => {
    const w = await watched({ "a/file": "" })
    await (await w.open({ watch: true })).close()
    await w.news()
    w.write({ "a/file": "edited" })
    expect(await w.news()).toEqual(["change a/file"])
  })
})

describe("warnings", () => {
  test("links are reported as files and never followed, and a loop warns", async () => {
    const w = await watched({ "~/outside/a": "" })
    for (const [target, name] of [
      [".", "up"],
      ["self", "self"],
      [w.path("~/outside"), "away"],
    ])
      fs.symlinkSync(target, w.path(name))
    expect(await w.news()).toEqual(["add up", "add self", "add away"])
    w.write({ "~/outside/a": "edited" })
    expect(await w.news()).toEqual([])
    expect(warnings(w.host)).toMatchObject(
      ["up", "self"].map((name) => ({ code: "watch-link-loop", file: w.path(name) })),
    )
  })

  test.runIf(process.platform === "linux")("a name that is not UTF-8 is skipped", async () => {
    const w = await watched()
    await run("sh", ["-c", String.raw`: > "$(printf 'bad\377')"`], { cwd: w.directory })
    expect(await w.news()).toEqual([])
    expect(warnings(w.host)).toMatchObject([{ code: "watch-name", help: expect.stringContaining("Rename") }])
    await run("sh", ["-c", "rm bad*"], { cwd: w.directory })
  })

  test("of a home directory, only the top is watched", async () => {
    const p = project({ "~/deep/a": "" })
    const host = await p.open({ directory: p.home, watch: true })
    const { lines } = record(host)
    expect(warnings(host)).toMatchObject([{ code: "watch-root", severity: "warning" }])
    p.write({ "~/deep/a": "edited", "~/top": "" })
    await expect.poll(() => lines).toContain("add top")
    expect(lines.join()).not.toContain("deep")
  })
})

describe("hot reload follows", () => {
  const global = "~/.config/opencode/opencode.json"
  const becomes = (host, username) => expect.poll(() => host.config.username).toBe(username)

  test("a config file whose folders do not exist yet", async () => {
    const p = project()
    const host = await p.open({ hotReload: true })
    for (const username of ["first", "second"]) {
      p.write({ [global]: { username } })
      await becomes(host, username)
      fs.rmSync(p.path("~/.config"), { recursive: true })
      await expect.poll(() => host.config.username).not.toBe(username)
    }
  })

  test("a linked dotfile, and the link itself", async () => {
    const p = project({
      "~/one/opencode/opencode.json": { username: "one" },
      "~/two/opencode/opencode.json": { username: "two" },
    })
    fs.symlinkSync("one", p.path("~/.config"))
    const host = await p.open({ hotReload: true })
    p.write({ "~/one/opencode/opencode.json": { username: "edited" } })
    await becomes(host, "edited")
    fs.symlinkSync("two", p.path("~/next"))
    fs.renameSync(p.path("~/next"), p.path("~/.config"))
    await becomes(host, "two")
    p.write({ "~/two/opencode/opencode.json": { username: "again" } })
    await becomes(host, "again")
  })

  test("a missing import that has no extension", async () => {
    const plugin = `import { name } from "../../lib/name"\nexport default async () => ({ config: async (c) => { c.username = name } })`
    const p = project({ ".opencode/plugins/a.ts": plugin, "lib/other.ts": "" })
    const host = await p.open({ hotReload: true })
    await host.reload()
    p.write({ "lib/name.ts": `export const name = "found"` })
    await becomes(host, "found")
  })

  test("an edit made while the host was loading", async () => {
    const p = project({ [global]: { username: "before" } })
    const edit = async () => {
      p.write({ [global]: { username: "during" } })
      return {}
    }
    await becomes(await p.open({ hotReload: true, plugins: [edit] }), "during")
  })
})
