// What happens to a default scope when folders and repositories change, whichever kind of database holds it.
import { renameSync, rmSync, writeFileSync } from "node:fs"
import { expect, test } from "vitest"
import { store, toolsFor } from "../fixtures/storage/checkouts.mjs"
import { checkouts, contents } from "./migrations.js"
import { onWindows, project } from "./project.js"

const NOTHING = { sessions: [], approval: "ask", value: undefined }
const EVERYTHING = { sessions: ["a"], approval: "allow", value: { from: "a" } }
const WARNED = { warnings: ["database-scope"] }
const SILENT = { warnings: [] }

/** `makeDatabase(root)` returns a new `database`, and a `move(place, from, to)` for it. */
export function scopeCases(makeDatabase) {
  function folders(files) {
    const place = project(files, { git: false })
    const { database, move } = makeDatabase(place.root)
    const open = (folder, options) =>
      place.open({ directory: place.path(folder), database, tools: toolsFor("a"), onLog() {}, ...options })
    return {
      ...place,
      open,
      store: (folder, name = "a") => store((options) => open(folder, options), name),
      rename: (from, to) => renameSync(place.path(from), place.path(to)),
      move: (from, to) => move(place, place.path(from), place.path(to)),
      async seen(folder) {
        const host = await open(folder)
        return { ...(await contents(host, "a")), warnings: host.diagnostics.map(({ code }) => code) }
      },
    }
  }

  test("git init above two folders shares nothing between them, even without a session", async () => {
    const place = folders({ "p/bob/.keep": "", "p/eve/.keep": "" })
    await place.store("p/bob", "no-sessions")
    place.write({ "p/.git/opencode": "id" })
    const seen = async (folder) => contents(await place.open(folder, { tools: toolsFor("no-sessions") }), "no-sessions")
    expect(await seen("p/bob")).toEqual({ sessions: [], approval: "allow", value: { from: "no-sessions" } })
    expect([await seen("p/eve"), await seen("p")]).toEqual([NOTHING, NOTHING])
  })

  test.each([
    ["a plain folder", "old/.keep"],
    ["a repository", "old/.git/opencode"],
  ])("%s that was renamed is reported until its data is moved", async (_, file) => {
    const place = folders({ [file]: "id" })
    await place.store("old")
    place.rename("old", "new")
    expect(await place.seen("new")).toEqual({ ...NOTHING, ...WARNED })
    await place.move("old", "new")
    expect(await place.seen("new")).toEqual({ ...EVERYTHING, ...SILENT })
  })

  test("an unrelated repository at a reused path gets no approvals, and both are warned", async () => {
    const place = folders({ "x/.git/opencode": "first" })
    await place.store("x")
    place.rename("x", "moved")
    place.write({ "x/.git/opencode": "second" })
    expect(await place.seen("x")).toEqual({ ...EVERYTHING, approval: "ask", ...WARNED })
    expect((await place.seen("x")).approval).toBe("ask")
    expect(await place.seen("moved")).toEqual({ ...NOTHING, ...WARNED })
    await place.move("x", "moved")
    expect(await place.seen("moved")).toEqual({ ...EVERYTHING, ...SILENT })
  })

  test("a new clone at the same path keeps the approvals, also after its origin changes", async () => {
    const place = folders({ "x/.git/opencode": "first" })
    await place.store("x")
    rmSync(place.path("x"), { recursive: true })
    for (const id of ["first", "second"]) {
      place.write({ "x/.git/opencode": id })
      expect(await place.seen("x")).toEqual({ ...EVERYTHING, ...SILENT })
    }
  })

  test("git init in a subfolder reports the sessions that stay with the enclosing checkout", async () => {
    const place = folders({ "repo/.git/opencode": "id", "repo/sub/.keep": "" })
    await place.store("repo/sub")
    place.write({ "repo/sub/.git/opencode": "inner" })
    expect(await place.seen("repo/sub")).toEqual({ ...NOTHING, ...WARNED })
    expect(await place.seen("repo")).toEqual({ ...EVERYTHING, ...SILENT })
  })
}

/** `restore(format, root, laterByMs)` returns a checked-in database, with its sessions' times shifted. */
export function earlierIdCases(restore) {
  const CENTURY_MS = 100 * 365 * 86_400_000

  test.skipIf(onWindows).each([
    ["older than its sessions, with", CENTURY_MS, "allow"],
    ["newer than its sessions, without", -CENTURY_MS / 4, "ask"],
  ])("format 1: a new origin hides nothing from a checkout that is %s approvals", async (_, laterByMs, approval) => {
    const place = await checkouts((format, root) => restore(format, root, laterByMs), 1)
    for (const folder of ["clone", "unused-clone"]) writeFileSync(place.path(`${folder}/.git/opencode`), "new id")
    expect(await contents(await place.open("unused-clone", { tools: toolsFor("clone") }), "clone")).toEqual(NOTHING)
    const sessions = ["clone", "clone, about another folder"]
    expect(await contents(await place.open("clone"), "clone")).toEqual({ sessions, approval, value: { from: "clone" } })
  })

  test.skipIf(onWindows)("format 1: a first commit does not share a subfolder's data with the root", async () => {
    const place = await checkouts(restore, 1)
    writeFileSync(place.path("no-commit/.git/opencode"), "first commit")
    const name = "no-commit/src"
    const own = { sessions: [name], approval: "allow", value: { from: name } }
    expect(await contents(await place.open(name), name)).toEqual(own)
    const root = await place.open("no-commit", { tools: toolsFor(name) })
    expect(await contents(root, name)).toEqual({ ...NOTHING, sessions: ["no-commit"] })
  })
}
