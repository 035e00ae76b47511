// Whose data a host sees: the default scope, named scopes, moved folders, and databases from earlier releases.
import { execFileSync } from "node:child_process"
import { cpSync, renameSync, rmSync } from "node:fs"
import { join } from "node:path"
import { databaseContract } from "opencode-plugin-host/testing"
import { describe, expect, test } from "vitest"
import { runtimes } from "../../runtimes/index.mjs"
import { ORIGINAL_ROOT, store, toolsFor } from "../fixtures/storage/checkouts.mjs"
import { texts } from "../support/client.js"
import { command } from "../support/command.js"
import { memoryDatabase } from "../support/memory-database.js"
import { checkouts, contents, migrationCases } from "../support/migrations.js"
import { earlierIdCases, scopeCases } from "../support/scopes.js"
import { onWindows, project } from "../support/project.js"

const NOTHING = { sessions: [], approval: "ask", value: undefined }
const EVERYTHING = { sessions: ["a"], approval: "allow", value: { from: "a" } }
const codes = (host) => host.diagnostics.map(({ code }) => code)

/** Folders beside one file. */
function folders(files) {
  const place = project(files, { git: false })
  const database = join(place.root, "sessions.db")
  const opener = (folder, options) => (more) =>
    place.open({ directory: place.path(folder), database, tools: toolsFor("a"), ...options, ...more })
  return {
    ...place,
    database,
    open: (folder, options) => opener(folder, options)(),
    store: (folder, options) => store(opener(folder, options), "a"),
    seen: async (folder, options) => contents(await opener(folder, options)(), "a"),
  }
}

/** Copies a checked-in file to beside `root`, with its paths under `root`. Gives its rows too. */
function restoreFile(format, root, laterByMs = 0) {
  const path = `${root}.db`
  cpSync(`__test__/fixtures/storage/checkouts-${format}.db`, path)
  const script = `const [path, from, to] = process.argv.slice(-3)
    const db = new (require("bun:sqlite").Database)(path)
    for (const [table, column] of [["sessions", "project"], ["sessions", "info"], ["entries", "value"], ["items", "project"]])
      db.run(\`UPDATE \${table} SET \${column} = replace(\${column}, ?, ?)\`, [from, to])
    db.run("UPDATE sessions SET updated = updated + ${laterByMs}")
    const rows = (table) => [table, db.query("SELECT * FROM " + table).all()]
    console.log(JSON.stringify(Object.fromEntries(["sessions", "entries", "items"].map(rows))))
    db.close()`
  const bun = process.versions.bun ? process.execPath : runtimes.bun
  return { path, ...JSON.parse(execFileSync(bun, ["-e", script, path, ORIGINAL_ROOT, root])) }
}

describe("a scope", () => {
  test("is a checkout with its subfolders, unless it is named", async () => {
    const place = folders({ "one/.git/opencode": "id", "one/src/.keep": "", "two/.git/opencode": "id" })
    await place.store("one/src")
    expect([await place.seen("one"), await place.seen("two")]).toEqual([EVERYTHING, NOTHING])
    expect(await place.seen("one", { scope: "team" })).toEqual(NOTHING)
    await place.store("one", { scope: "team" })
    expect(await place.seen("two", { scope: "team" })).toEqual(EVERYTHING)
    await expect(place.open("one", { scope: "" })).rejects.toMatchObject({ code: "option-invalid" })
  })

  test.each(["app", "app/src"])("of %s outlasts git init, a first commit and a new origin", async (folder) => {
    const place = folders({ "app/src/.keep": "" })
    await place.store(folder)
    for (const files of [{ "app/.git/HEAD": "" }, { "app/.git/opencode": "first" }, { "app/.git/opencode": "other" }]) {
      place.write(files)
      expect(await place.seen(folder)).toEqual(EVERYTHING)
    }
  })

  test("has its own saved output, which another must ask to read", async () => {
    const place = project()
    const tools = { long: { description: "Says much", args: {}, execute: () => "line\n".repeat(3000) } }
    const ada = await place.open({ scope: "ada", tools })
    const { outputPath } = (await ada.callTool("long", {})).metadata
    const hosts = [ada, await place.open({ scope: "ada" }), await place.open({ scope: "bob" }), await place.open()]
    const actions = hosts.map((host) => host.permission("external_directory", outputPath).action)
    expect(actions).toEqual(["allow", "allow", "ask", "ask"])
  })

  test("keeps its saved output, and keeps it from a sibling, after git init in their parent", async () => {
    const place = folders({ "all/one/.keep": "", "all/two/.keep": "" })
    const tools = { long: { description: "Says much", args: {}, execute: () => "line\n".repeat(3000) } }
    const save = async (host) => (await host.callTool("long", {})).metadata.outputPath
    const before = await save(await place.open("all/one", { tools }))
    await place.open("all/two")
    place.write({ "all/.git/HEAD": "" })
    const one = await place.open("all/one", { tools })
    const two = await place.open("all/two")
    const paths = [before, await save(one)]
    const actions = (host) => paths.map((path) => host.permission("external_directory", path).action)
    expect([...actions(one), ...actions(two)]).toEqual(["allow", "allow", "ask", "ask"])
  })
})

describe("on a file", () =>
  scopeCases((root) => {
    const database = join(root, "sessions.db")
    return { database, move: (place, from, to) => command(place, "sessions", database, "move", from, to) }
  }))

describe("a folder that has moved", () => {
  test("is not moved to a bare name that is also a folder", async () => {
    const place = folders({ "one/.keep": "", "two/.keep": "" })
    await place.store("one")
    const refused = await command(place, "sessions", place.database, "move", "one", "two")
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("./two") })
  })

  test("is reported to its repository, and `sessions move` brings its data along", async () => {
    const place = folders({ "old/.git/opencode": "id", "unrelated/.git/opencode": "other" })
    await place.store("old")
    renameSync(place.path("old"), place.path("new"))
    const before = await place.open("new")
    expect(before.diagnostics).toMatchObject([
      { code: "database-scope", message: expect.stringContaining(place.path("old")) },
    ])
    expect([await contents(before, "a"), codes(await place.open("unrelated"))]).toEqual([NOTHING, []])

    const { stdout } = await command(place, "sessions", place.database, "move", "old", "./new")
    expect(stdout).toMatch(/^Moved \d sessions? and 2 values to /)
    const after = await place.open("new")
    expect([await contents(after, "a"), codes(after)]).toEqual([EVERYTHING, []])
    expect(after.sessions.get("a").directory).toBe(place.path("new"))
  })

  test("is not moved over another scope's session", async () => {
    const place = folders({ "one/.keep": "" })
    await place.store("one")
    await place.store("one", { scope: "team" })
    const refused = await command(place, "sessions", place.database, "move", "one", "team")
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("Both scopes have a session") })
    expect(await place.seen("one")).toEqual(EVERYTHING)
  })

  test.skipIf(onWindows)("before the upgrade from format 1 is reported and moved too", async () => {
    const place = await checkouts((format, root) => restoreFile(format, root).path, 1)
    renameSync(place.path("main"), place.path("new"))
    rmSync(place.path("new/trees"), { recursive: true })
    const before = await place.open("new", { tools: toolsFor("main") })
    expect(await contents(before, "main")).toEqual(NOTHING)
    expect(before.diagnostics.map(({ message }) => message)).toContainEqual(
      expect.stringContaining(`${place.path("main")},`),
    )

    await command(place, "sessions", place.database, "move", "main", "./new")
    expect(await contents(await place.open("new", { tools: toolsFor("main") }), "main")).toEqual({
      sessions: ["main", "main/src", "main/trees/linked"],
      approval: "allow",
      value: { from: "main" },
    })
    expect((await contents(await place.open("clone"), "clone")).value).toEqual({ from: "clone" })
  })
})

describe("checked-in files", () => {
  const restore = (format, root, laterByMs) => restoreFile(format, root, laterByMs).path
  migrationCases(restore)
  earlierIdCases(restore)
})

describe("a caller's database from the first release", () => {
  function restore(format, root) {
    const { sessions, entries, items } = restoreFile(format, root)
    const database = memoryDatabase()
    for (const { number, project: scope, ...session } of sessions) {
      const own = entries.filter((entry) => entry.session === number)
      const write = { session, create: true, removals: [], entries: own.map((e) => [e.section, e.key, e.value]) }
      database.open(scope).write(write)
    }
    for (const { project: scope, space, key, value } of items) database.open(scope).set(space, key, value)
    return database
  }

  migrationCases(restore, [1])

  // It passes the whole contract, but for the two cases about expected revisions.
  const cases = databaseContract(memoryDatabase()).filter(({ name }) => !/expects another|at the same time/.test(name))
  for (const { name, run } of cases) test(name, run)

  test.skipIf(onWindows)("loses nothing if it keeps every scope in one place", async () => {
    const inOnePlace = (format, root) => {
      const database = restore(format, root)
      return { open: () => database.open("repository") }
    }
    const host = await (await checkouts(inOnePlace, 1)).open("main")
    expect(await host.sessions.loadList()).toHaveLength(5)
  })

  test.skipIf(onWindows)("sets aside what format 1 hid at the first commit, if its names were used again", async () => {
    const withNamesakes = (format, root) => {
      const database = restore(format, root)
      const { session, entries } = database.open(join(root, "plain")).read("plain")
      const hidden = database.open(join(root, "main"))
      const info = JSON.stringify({ ...JSON.parse(session.info), id: "main" })
      hidden.write({ session: { ...session, id: "main", info }, create: true, removals: [], entries })
      hidden.set("plugin:notes", "main", '"earlier"')
      return database
    }
    const place = await checkouts(withNamesakes, 1)
    const host = await place.open("main")
    await host.sessions.load("main")
    expect(texts(host.sessions.messages("main"))[0]).toBe("from main \0")
    expect(await host.storage("notes").get("main")).toEqual({ from: "main" })
    expect(codes(host)).toContain("database-scope")
    const earlier = await place.open("main", { scope: `superseded:${place.path("main")}` })
    expect(await contents(earlier, "main")).toMatchObject({ sessions: ["main"], value: "earlier" })
  })
})
