// Tests each guarantee of the `Connection` interface.
import { deepStrictEqual, ok } from "node:assert"
import type { Connection, SessionEntry, SessionRow, SessionWrite } from "../../../index.js"

/** The first two are of one scope, and the third is of another. */
type Case = (one: Connection, replica: Connection, otherScope: Connection) => Promise<void>

const AWKWARD_TEXT = `'"; DROP TABLE sessions; -- $1 ? %_ \\ {a,b} \\u0000 \x01 é 😀`

function row(id: string, more?: Partial<SessionRow>): SessionRow {
  return { id, parent: null, revision: "r1", updated: 1_800_000_000_000, info: "{}", ...more }
}

function write(session: SessionRow, more?: Partial<SessionWrite>): SessionWrite {
  return { session, expected: null, create: true, replace: false, removals: [], entries: [], ...more }
}

const ids = (rows: SessionRow[]): string[] => rows.map(({ id }) => id).sort()

export const connectionCases: Record<string, Case> = {
  async "a session comes back as it was written, with its entries unless its revision is known"(one, replica) {
    const session = row(AWKWARD_TEXT, { parent: AWKWARD_TEXT, revision: AWKWARD_TEXT, info: AWKWARD_TEXT })
    const entries: SessionEntry[] = [
      [AWKWARD_TEXT, AWKWARD_TEXT, AWKWARD_TEXT],
      ["", "", "x".repeat(2_000_000)],
    ]
    deepStrictEqual(await one.read(AWKWARD_TEXT), undefined)
    deepStrictEqual(await one.write(write(session, { entries })), undefined)
    deepStrictEqual(await replica.read(AWKWARD_TEXT), { session, entries })
    deepStrictEqual(await replica.read(AWKWARD_TEXT, "older"), { session, entries })
    deepStrictEqual(await replica.read(AWKWARD_TEXT, AWKWARD_TEXT), { session, entries: null })
  },

  async "a write adds a session only with `create`, and replaces its row only with `replace`"(one) {
    deepStrictEqual(await one.write(write(row("s"), { create: false, entries: [["a", "lost", "1"]] })), undefined)
    deepStrictEqual(await one.read("s"), undefined)
    await one.write(write(row("s", { updated: 5 })))
    const other = { parent: "p", info: "new" }
    deepStrictEqual(
      await one.write(write(row("s", { ...other, revision: "r2", updated: 7 }), { expected: "r1" })),
      "r1",
    )
    deepStrictEqual(
      await one.write(write(row("s", { ...other, revision: "r3", updated: 6 }), { expected: "r2" })),
      "r2",
    )
    deepStrictEqual(await one.read("s"), { session: row("s", { revision: "r3", updated: 7 }), entries: [] })
    await one.write(write(row("s", { ...other, updated: 2 }), { expected: "r3", replace: true }))
    deepStrictEqual(await one.list(), [row("s", { ...other, updated: 2 })])
  },

  async "entries keep their places, and removals come first"(one) {
    const entry = (text: string) => [...text] as SessionEntry
    await one.write(write(row("s"), { entries: ["az1", "ay1", "ax1", "bz1", "by1", "cz1"].map(entry) }))
    const removals: SessionWrite["removals"] = [
      ["a", "y"],
      ["b", null],
      ["c", ""],
    ]
    await one.write(write(row("s"), { expected: "r1", removals, entries: ["ay2", "az2", "bx2"].map(entry) }))
    deepStrictEqual((await one.read("s"))?.entries, ["az2", "ax1", "cz1", "ay2", "bx2"].map(entry))
  },

  async "of writes at the same time, each is whole and follows exactly one other"(one, replica) {
    const revisions = Array.from({ length: 20 }, (_, at) => `r${at}`)
    const before = await Promise.all(
      revisions.map(async (revision, at) => {
        const entries: SessionEntry[] = [
          ["last", "", revision],
          ["all", revision, ""],
        ]
        const connection = at % 2 ? one : replica
        let expected: string | null = null
        for (;;) {
          const found: string | undefined = await connection.write(write(row("s", { revision }), { expected, entries }))
          if ((found ?? null) === expected) return found
          expected = found ?? null
        }
      }),
    )
    const { session, entries } = (await one.read("s"))!
    deepStrictEqual([...before, session.revision].sort(), [...revisions, undefined].sort())
    deepStrictEqual([entries![0], entries!.length], [["last", "", session.revision], 21])
  },

  async "a write that expects another revision changes nothing"(one) {
    const stale = (expected: string | null) =>
      write(row("s", { revision: "stale" }), { expected, replace: true, entries: [["a", "b", "stale"]] })
    deepStrictEqual([await one.write(stale("r0")), await one.read("s")], [undefined, undefined])
    await one.write(write(row("s")))
    deepStrictEqual([await one.write(stale("r0")), await one.write(stale(null))], ["r1", "r1"])
    deepStrictEqual(await one.read("s"), { session: row("s"), entries: [] })
  },

  async "sessions are listed, by parent too, and removed with their entries"(one, replica) {
    for (const session of [row("a"), row("b", { parent: "a" }), row("c", { parent: "b" })])
      await one.write(write(session, { entries: [["a", "b", "c"]] }))
    deepStrictEqual([ids(await replica.list()), ids(await replica.list("a"))], [["a", "b", "c"], ["b"]])
    for (const id of ["c", "c", "absent"]) await replica.remove(id)
    deepStrictEqual(ids(await one.list()), ["a", "b"])
    await one.write(write(row("c")))
    deepStrictEqual((await one.read("c"))?.entries, [])
  },

  async "values are kept by space, and scanned in the order of their bytes"(one, replica) {
    const keys = ["", "B", "a", "a%", "a_", "ab", "aé", "a\uffff", "a😀", "b"]
    for (const key of keys.toReversed()) await one.set(AWKWARD_TEXT, key, "old")
    for (const key of keys) await one.set(AWKWARD_TEXT, key, key)
    await one.set("other", "aa", AWKWARD_TEXT)
    const scan = async (prefix: string, after?: string, limit?: number) =>
      (await replica.scan(AWKWARD_TEXT, { prefix, after, limit })).map(([key]) => key)
    deepStrictEqual(
      await replica.scan(AWKWARD_TEXT, { prefix: "" }),
      keys.map((key) => [key, key]),
    )
    deepStrictEqual(await scan("a"), keys.slice(2, -1))
    deepStrictEqual([await scan("a%"), await scan("a_"), await scan("c")], [["a%"], ["a_"], []])
    deepStrictEqual(
      [await scan("a", "a", 2), await scan("b", "B"), await scan("", "", 1)],
      [["a%", "a_"], ["b"], ["B"]],
    )
    await one.set(AWKWARD_TEXT, "a", undefined)
    deepStrictEqual(
      [await replica.get(AWKWARD_TEXT, "a"), await replica.get(AWKWARD_TEXT, ""), await replica.get("other", "aa")],
      [undefined, "", AWKWARD_TEXT],
    )
  },

  async "a lock has one holder at a time"(one, replica) {
    const ignore = (): void => {}
    const unlock = await one.lock("s", ignore)
    ok(unlock)
    try {
      deepStrictEqual([await one.lock("s", ignore), await replica.lock("s", ignore)], [undefined, undefined])
      deepStrictEqual(
        [await one.isLocked("s"), await replica.isLocked("s"), await replica.isLocked("t")],
        [true, true, false],
      )
    } finally {
      await unlock()
    }
    deepStrictEqual(await replica.isLocked("s"), false)
    const taken = await Promise.all([one, replica, one, replica].map((each) => each.lock("s", ignore)))
    for (const each of taken) await each?.()
    deepStrictEqual(taken.filter(Boolean).length, 1)
  },

  async "scopes share nothing"(one, _, otherScope) {
    await one.write(write(row("s", { parent: "p" })))
    await one.set("space", "key", "1")
    deepStrictEqual(
      [await otherScope.list(), await otherScope.list("p"), await otherScope.read("s")],
      [[], [], undefined],
    )
    deepStrictEqual(
      [await otherScope.get("space", "key"), await otherScope.scan("space", { prefix: "" })],
      [undefined, []],
    )
    await otherScope.remove("s")
    await otherScope.set("space", "key", undefined)
    deepStrictEqual([ids(await one.list()), await one.get("space", "key")], [["s"], "1"])
    const locks = [await one.lock("s", () => {}), await otherScope.lock("s", () => {})]
    for (const unlock of locks) await unlock?.()
    ok(locks.every(Boolean))
  },
}
