// The `database` option with a file: the contract, the format, faults, the cache, plugins' values and the command.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { cpSync, mkdtempSync, readdirSync, readFileSync, rmSync, statSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { inspect } from "node:util"
import { createHost } from "opencode-plugin-host"
import { databaseContract } from "opencode-plugin-host/testing"
import { afterAll, describe, expect, onTestFinished, test } from "vitest"
import { runtimes } from "../../runtimes/index.mjs"
import { said, scriptedAgent } from "../support/agent.js"
import { connect, texts } from "../support/client.js"
import { command } from "../support/command.js"
import { memoryDatabase } from "../support/memory-database.js"
import { onWindows, project, underWine } from "../support/project.js"

const echo = ({ text }) => `re: ${text}`
const codes = (host) => host.diagnostics.map(({ code }) => code)

/** A project whose hosts all have one file. */
function stored(files, options) {
  const place = project(files, options)
  const database = place.path("data/sessions.db")
  return { ...place, database, open: (more) => place.open({ database, ...more }) }
}

/** A copy of the checked-in file, in the project that it was made in. */
function version1() {
  const place = stored({ ".git/opencode": "version-1" })
  cpSync("__test__/fixtures/storage/version-1.db", place.database)
  return place
}

/** Another program, which runs SQL on the file and stays connected until it is told to end. */
async function otherProgram(path, sql) {
  const script = `const db = new (require("bun:sqlite").Database)(${JSON.stringify(path)})
    db.run(${JSON.stringify(sql)}); console.log("ready"); await Bun.stdin.text(); db.close()`
  const child = spawn(process.versions.bun ? process.execPath : runtimes.bun, ["-e", script], {
    stdio: ["pipe", "pipe", "inherit"],
  })
  onTestFinished(() => void child.kill())
  await once(child.stdout, "data")
  return () => {
    child.stdin.end()
    return once(child, "close")
  }
}

describe("the contract", () => {
  const folder = mkdtempSync(join(tmpdir(), "plugin-host-"))
  afterAll(() => underWine || rmSync(folder, { recursive: true }))
  for (const { name, run } of databaseContract(join(folder, "contract.db"))) test(name, run)
})

describe("what is kept", () => {
  test("without the option, nothing is written", async () => {
    const place = project({}, { git: false })
    const host = await place.open()
    const before = readdirSync(place.root, { recursive: true })
    await host.sessions.prompt("s", "hello", echo)
    await host.storage("p").set("key", 1)
    await host.sessions.flush()
    await host.close()
    expect(readdirSync(place.root, { recursive: true })).toEqual(before)
  })

  test("a closed host leaves one private file, with no credential in it", async () => {
    const place = stored()
    const host = await place.open()
    await host.auth.set("acme", { type: "api", key: "sk-secret" })
    await host.sessions.prompt("s", "hello", echo)
    await host.close()
    expect(readdirSync(place.path("data"))).toEqual([
      "sessions.db",
      ...(process.platform === "win32" ? ["sessions.db-locks"] : []),
    ])
    expect(["re: hello", "sk-secret"].map((text) => readFileSync(place.database).includes(text))).toEqual([true, false])
    if (process.platform !== "win32") expect(statSync(place.database).mode & 0o777).toBe(0o600)
  })

  test("reading a session loads it as it is now, for a plugin too", async () => {
    const place = stored()
    const writer = await place.open({ scope: "one" })
    const { host, client, events } = await connect({}, { database: place.database, scope: "one" })
    await writer.sessions.prompt("s", "first", echo)
    expect(texts(host.sessions.messages("s"))).toEqual(["first", "re: first"])
    await writer.sessions.prompt("s", "second", echo)
    expect((await client.session.messages({ path: { id: "s" } })).data).toEqual(writer.sessions.messages("s"))
    expect(host.sessions.list()).toEqual([writer.sessions.get("s")])
    expect(events).toEqual([])
  })

  test("folders outside a repository share neither sessions nor values", async () => {
    const place = stored({}, { git: false })
    const one = await place.open()
    await one.sessions.prompt("s", "hello", echo)
    await one.storage("p").set("key", 1)
    const other = await project({}, { git: false }).open({ database: place.database })
    expect([other.sessions.list(), await other.storage("p").get("key")]).toEqual([[], undefined])
  })

  test("an agent goes on from its compaction after a restart", async () => {
    const options = { database: stored().database, scope: "one" }
    const { agent: first } = await scriptedAgent("ai", ["Hello, Ada.", "The user is Ada."], options)
    await first.generate({ sessionID: "s", prompt: "I am Ada." })
    await first.compact("s")
    const { agent, requests } = await scriptedAgent("ai", ["Ada."], options)
    await agent.generate({ sessionID: "s", prompt: "Who am I?" })
    expect(said(requests[0], "assistant")).toEqual(["The user is Ada."])
  })

  test("a script that never closes its host loses nothing", async () => {
    const place = stored()
    await place.run(`const host = await api.createHost({ database: "data/sessions.db", watch: false })
      host.sessions.create({ id: "s", title: "Kept" })`)
    expect((await place.open()).sessions.get("s").title).toBe("Kept")
  })

  test("memory bounds only the cache", async () => {
    const host = await stored().open()
    const { sessions } = host
    const { info } = await sessions.prompt("long", "first", echo)
    for (let at = 0; at < 10_000; at++) sessions.putMessage({ ...info, id: `m${at}` })
    for (let at = 0; at < 1100; at++) sessions.create({ id: `s${at}`, title: `${at}` })
    const count = () => [sessions.list().length, sessions.messages("long").length, sessions.get("s0").title]
    expect(count()).toEqual([1101, 10_002, "0"])
    await sessions.flush()
    for (let at = 0; at < 1100; at++) sessions.get(`s${at}`)
    expect([count(), codes(host)]).toEqual([[1101, 10_002, "0"], []])
  })

  test.each([1, 2, 3, 4, 5, 6, 7, 8])("any changes read back as they would from memory, with seed %i", async (seed) => {
    const place = stored()
    const { sessions: model } = await project().open()
    const { sessions } = await place.open()
    const reader = await place.open()
    const pick = (items) => items[(seed = (seed * 48_271) % 2_147_483_647) % items.length]
    const view = (store) =>
      ["a", "b", "c"].map((id) => [
        store.get(id)?.parentID,
        store.get(id)?.metadata,
        store.messages(id),
        store.todos(id),
      ])
    for (let step = 0; step < 500; step++) {
      const sessionID = pick("abc")
      const messageID = pick(["", "m", "n"])
      const id = pick(["", "p", "q"])
      const putMessage = (store) => store.putMessage({ id: messageID, sessionID, role: "user", step })
      const putPart = (store) => store.putPart({ id, sessionID, messageID, type: "text", text: String(step) })
      const change = pick([
        ...Array(4).fill([putMessage, putPart]).flat(),
        (store) => store.removeMessage(sessionID, messageID),
        (store) => store.removePart(sessionID, messageID, id),
        (store) => store.setTodos(sessionID, [{ content: String(step) }]),
        (store) => void store.update(sessionID, { metadata: { step }, parentID: id ? "a" : undefined }),
        (store) => store.remove(sessionID),
      ])
      expect(change(sessions)).toEqual(change(model))
      if (pick("yNNNNNN") === "N") continue
      await sessions.flush()
      expect([view(sessions), view(reader.sessions)]).toEqual([view(model), view(model)])
    }
  })

  test("10,000 deltas of a part take one write", async () => {
    const database = memoryDatabase()
    const { writes } = database
    const { sessions } = await project().open({ database })
    await sessions.prompt("s", "count", ({ sessionID, reply }) => {
      for (let at = 1; at <= 10_000; at++)
        sessions.putPart({ type: "text", id: "p", text: String(at), sessionID, messageID: reply.id })
    })
    expect(writes.map(({ entries }) => entries.map(([, , json]) => JSON.parse(json).text).join(""))).toEqual([
      "count10000",
    ])
  })

  test("a turn's last write waits for the disk, and its deltas do not", async () => {
    const database = memoryDatabase()
    const { sessions } = await project().open({ database })
    await sessions.prompt("s", "hello", async () => {
      await expect.poll(() => database.writes).toHaveLength(1)
      return "done"
    })
    expect(database.writes.map(({ provisional }) => provisional)).toEqual([true, false])
  })

  test("a new session is read from the cache, and not built again from its changes", async () => {
    const { sessions } = await stored().open()
    const info = sessions.create({ id: "s" })
    expect(sessions.get("s")).toBe(info)
  })

  test("a value that is not JSON is reported, and the rest of the session is stored", async () => {
    const place = stored()
    const host = await place.open()
    const metadata = { big: 1n }
    metadata.self = metadata
    await host.sessions.prompt("s", "hello", () => ({ parts: [{ type: "text", text: "odd", metadata }] }))
    expect(codes(host)).toEqual(["database-value"])
    const [part] = (await place.open()).sessions.messages("s")[1].parts
    expect(part.metadata).toEqual({ big: "1", self: "[circular]" })
    expect(() => host.sessions.create({ id: "é".repeat(513) })).toThrow("over 1024 bytes")
  })

  test("a prompt that waited behind the turn that was cut off gets an aborted reply too", async () => {
    const place = stored()
    await place.run(`const { sessions } = await api.createHost({ database: "data/sessions.db", watch: false })
      for (const text of ["running", "waiting"]) void sessions.prompt("s", text, () => new Promise(() => {}))
      while (sessions.messages("s").length < 3) await new Promise(setImmediate)
      await sessions.flush()
      process.exit()`)
    const messages = (await place.open()).sessions.messages("s").map(({ info }) => info)
    const replies = messages
      .filter(({ role }) => role === "assistant")
      .map(({ parentID, error }) => [parentID, error.name])
    expect(replies).toEqual(messages.filter(({ role }) => role === "user").map(({ id }) => [id, "MessageAbortedError"]))
  })
})

describe("the format", () => {
  test("the file of version 1 opens, with all that it holds", async () => {
    const host = await version1().open()
    const { sessions } = host
    expect(texts(sessions.messages("ses_whole"))).toEqual(["NUL \0, half \ud800 and 😀", "|Done."])
    expect(sessions.messages("ses_whole")[1].parts[0].state).toMatchObject({ status: "completed", output: "worked" })
    expect(sessions.todos("ses_whole")).toEqual([{ content: "Ship it", status: "pending", priority: "high" }])
    expect(sessions.children("ses_whole").map(({ id }) => id)).toEqual(["ses_child"])
    const { info, parts } = sessions.messages("ses_cut")[1]
    expect([info.error.name, parts[0].state.status]).toEqual(["MessageAbortedError", "error"])
    expect(host.permission("external_directory", "/elsewhere/a").action).toBe("allow")
    expect(await host.storage("notes").scan()).toEqual({ entries: [{ key: "odd \0\ud800", value: { count: 1 } }] })
  })

  test.each([
    ["a text file", (path) => writeFileSync(path, "Dear diary\n".repeat(100)), "database-invalid"],
    ["a file of one byte", (path) => writeFileSync(path, "x"), "database-invalid"],
    [
      "another program's database",
      (path) => {
        rmSync(path)
        return otherProgram(path, "CREATE TABLE t (a)")
      },
      "database-invalid",
    ],
    ["a newer file", async (path) => (await otherProgram(path, "PRAGMA user_version = 3"))(), "database-newer"],
  ])("%s is refused by name, and left untouched", async (_, spoil, code) => {
    const place = version1()
    await spoil(place.database)
    const state = () => [readdirSync(place.path("data")), readFileSync(place.database, "hex")]
    const before = state()
    await expect(place.open()).rejects.toMatchObject({ code, message: expect.stringContaining(place.database) })
    expect(state()).toEqual(before)
  })

  test.each(["", {}, 1])("%j is refused as a database", async (database) => {
    await expect(project().open({ database })).rejects.toMatchObject({ code: "option-invalid" })
  })

  test("an address is refused, and neither repeated nor made into a file", async () => {
    const place = project()
    for (const database of [
      "postgres://app:hunter2@db.invalid/app",
      ' "POSTGRESQL://db.invalid/app?password=hunter2"',
      "jdbc:postgresql://db.invalid/app?password=hunter2",
      "app:hunter2@db.invalid/app",
      "host=db.invalid password=hunter2",
      ":memory:",
    ]) {
      const error = await place.open({ database }).catch((thrown) => thrown)
      expect(error.code).toBe("option-invalid")
      expect(inspect(error)).not.toContain("hunter2")
    }
    const { stderr } = await command(place, "sessions", "postgres://app:hunter2@db.invalid/app")
    expect([stderr.includes("not an address"), stderr.includes("hunter2")]).toEqual([true, false])
  })
})

describe("faults", () => {
  test("a turn waits for a locked file", async () => {
    const place = stored()
    const host = await place.open({ timeouts: { database: Infinity } })
    const end = await otherProgram(place.database, "BEGIN IMMEDIATE")
    await host.sessions.prompt("s", "hello", (turn) => {
      void end()
      return echo(turn)
    })
    expect(texts((await place.open()).sessions.messages("s"))).toEqual(["hello", "re: hello"])
  })

  test("a file that stays locked rejects the turn, which is stored once it can be", async () => {
    const place = stored()
    const host = await place.open({ timeouts: { database: 20 } })
    const reader = await place.open()
    const end = await otherProgram(place.database, "BEGIN IMMEDIATE")
    await expect(host.sessions.prompt("s", "hello", echo)).rejects.toMatchObject({ code: "database-busy" })
    expect([codes(host), host.sessions.status("s").type]).toEqual([["database-busy"], "idle"])
    await end()
    await expect.poll(() => texts(reader.sessions.messages("s"))).toEqual(["hello", "re: hello"])
  })

  test("a turn keeps its lock until it is stored, so no other host treats it as interrupted", async () => {
    const place = stored()
    const host = await place.open({ timeouts: { database: 20 } })
    const reader = await place.open()
    let end
    const turn = host.sessions.prompt("s", "hello", async () => {
      await host.sessions.flush()
      end = await otherProgram(place.database, "BEGIN IMMEDIATE")
      return "good"
    })
    await expect(turn).rejects.toMatchObject({ code: "database-busy" })
    expect(reader.sessions.messages("s")[1].info.error).toBeUndefined()
    await end()
    await host.sessions.flush()
    await reader.sessions.prompt("s", "next", echo)
    expect(texts(reader.sessions.messages("s"))).toEqual(["hello", "good", "next", "re: next"])
  })

  test.skipIf(onWindows).each(["", "-wal"])("a turn rejects once sessions.db%s is deleted", async (suffix) => {
    const { directory, env, database } = stored()
    const host = await createHost({ directory, env, database, watch: false })
    await host.sessions.prompt("s", "first", echo)
    rmSync(database + suffix)
    const deleted = { code: "database-invalid", message: expect.stringContaining("deleted") }
    await expect(host.sessions.prompt("s", "second", echo)).rejects.toMatchObject(deleted)
    await expect(host.close()).rejects.toMatchObject(deleted)
  })

  test.skipIf(onWindows)("a file that was refused as read-only works once it is writable", async () => {
    const place = stored()
    const { stdout, stderr } = await place.run(`import { execFileSync } from "node:child_process"
      import { chmodSync } from "node:fs"
      const database = "data/sessions.db"
      async function turn() {
        const host = await api.createHost({ database, watch: false, timeouts: { database: 20 } })
        await host.sessions.prompt("s", "hello", () => "hi").finally(() => host.close())
        return "stored"
      }
      await turn()
      // Root may write to any file.
      if (process.getuid() === 0) {
        execFileSync("chown", ["-R", "65534", ".."])
        process.setuid(65534)
      }
      for (const mode of [0o400, 0o600]) {
        chmodSync(database, mode)
        console.log(await turn().catch((error) => error.code))
      }`)
    expect(stdout, stderr).toBe("database-failed\nstored\n")
  })

  test("closing says what it could not store", async () => {
    const place = stored()
    const { directory, env, database } = place
    const host = await createHost({ directory, env, database, watch: false, timeouts: { database: 20 } })
    await otherProgram(database, "BEGIN IMMEDIATE")
    host.sessions.create()
    await expect(host.close()).rejects.toMatchObject({ code: "database-busy" })
  })

  test.runIf(process.platform === "linux")(
    "a full disk rejects the turn, which is stored once there is room",
    async () => {
      const place = stored()
      const script = `import { execFileSync } from "node:child_process"
      const limit = (bytes) => execFileSync("prlimit", ["--pid", String(process.pid), "--fsize=" + bytes + ":"])
      process.on("SIGXFSZ", () => {})
      const { sessions } = await api.createHost({ database: "data/sessions.db", watch: false, timeouts: { database: 20 } })
      limit(200_000)
      await sessions.prompt("s", "big", () => "x".repeat(1e6)).catch((error) => console.log(error.code, error.message))
      limit("unlimited")
      await sessions.prompt("s", "small", () => "y")`
      expect((await place.run(script)).stdout).toMatch(/^database-failed .*sessions\.db.*disk is not full/s)
      expect(texts((await place.open()).sessions.messages("s")).map((text) => text.length)).toEqual([3, 1e6, 5, 1])
    },
  )
})

describe.each([
  ["in memory", () => project().open()],
  ["in a file", () => stored().open()],
])("a plugin's values, %s", (_, open) => {
  test("are its own, are copies, and change in the order of the calls", async () => {
    const host = await open()
    const storage = host.storage("a")
    const value = { list: [1] }
    const calls = [storage.set("key", null), storage.get("key"), storage.set("key", value)]
    value.list.push(2)
    expect(await Promise.all([...calls, storage.get("key")])).toEqual([undefined, null, undefined, { list: [1] }])
    expect(await host.storage("b").get("key")).toBeUndefined()
    await storage.remove("key")
    expect(await storage.scan()).toEqual({ entries: [] })
  })

  test("are scanned by prefix, a page at a time, in the order of their code points", async () => {
    const storage = (await open()).storage("a")
    const keys = ["", "\0", "\x01", "\x02", '"', "A", "\ud7ff", "\ud800", "\udfff", "\uffff", "😀"].map(
      (end) => `k/${end}`,
    )
    for (const key of ["j", "l", ...keys.toReversed()]) await storage.set(key, key)
    const pages = [await storage.scan({ prefix: "k/", limit: 4 })]
    while (pages.at(-1).next) pages.push(await storage.scan({ prefix: "k/", limit: 4, after: pages.at(-1).next }))
    expect(pages.map(({ entries }) => entries.length)).toEqual([4, 4, 3])
    expect(pages.flatMap(({ entries }) => entries)).toEqual(keys.map((key) => ({ key, value: key })))
  })

  test("refuse what cannot be kept", async () => {
    const storage = (await open()).storage("a")
    for (const [key, value] of [
      ["key", undefined],
      ["key", 1n],
      [1, 1],
      ["k".repeat(1025), 1],
    ])
      await expect(storage.set(key, value)).rejects.toMatchObject({ code: "database-value" })
    await expect(storage.scan({ limit: 0 })).rejects.toThrow("above zero")
  })
})

describe("the sessions command", () => {
  const run = (place, ...args) => command(place, "sessions", "data/sessions.db", ...args)
  const json = async (place, ...args) => JSON.parse((await run(place, ...args, "--json")).stdout)

  test("lists, shows and exports, and changes nothing", async () => {
    const place = version1()
    const before = readFileSync(place.database, "hex")
    expect((await run(place)).stdout).toMatch(
      /^ses_cut +\d{4}-\d\d-\d\d \d\d:\d\d +version-1 +Cut off\nses_whole.*\nses_child.*\n$/,
    )
    expect((await run(place, "show", "ses_cut")).stdout).toBe(
      "Cut off\n\nuser\n  Go on\n\nassistant\n  [work] {} error\n  MessageAbortedError\n",
    )
    expect((await run(place, "show", "ses_whole")).stdout).toContain("NUL \\u0000")
    const exported = (await run(place, "export")).stdout
      .trim()
      .split("\n")
      .map((line) => JSON.parse(line))
    expect(readFileSync(place.database, "hex")).toBe(before)

    const { sessions } = await place.open()
    const whole = (info) => ({
      project: "version-1",
      info,
      messages: sessions.messages(info.id),
      todos: sessions.todos(info.id),
    })
    expect(exported).toEqual(sessions.list().map(whole))
  })

  test("removes a session with its children, but not while a turn runs in it", async () => {
    const place = version1()
    const { sessions } = await place.open()
    const refused = await sessions.run("ses_whole", () => run(place, "remove", "ses_whole"))
    expect(refused).toMatchObject({ code: 1, stderr: expect.stringContaining("a turn is running") })
    expect(await json(place, "remove", "ses_whole")).toEqual({ removed: ["ses_whole"] })
    expect([sessions.list().map(({ id }) => id), sessions.get("ses_whole")]).toEqual([["ses_cut"], undefined])
  })

  test("asks which project is meant before it removes", async () => {
    const place = version1()
    await (await project().open({ database: place.database })).sessions.prompt("ses_cut", "mine", echo)
    expect((await run(place, "remove", "ses_cut")).stderr).toContain("--scope")
    await run(place, "remove", "ses_cut", "--project", "version-1")
    expect((await json(place, "list", "ses_cut")).sessions.map((each) => each.project === "version-1")).toEqual([false])
  })

  test("lists and revokes approvals", async () => {
    const place = version1()
    expect((await run(place, "approvals")).stdout).toBe("version-1  external_directory  /elsewhere/*\n")
    expect([await json(place, "revoke", "bash"), await json(place, "revoke")]).toEqual([{ revoked: 0 }, { revoked: 1 }])
    expect((await place.open()).permission("external_directory", "/elsewhere/a").action).toBe("ask")
  })

  test("a revoked approval stops counting in a host that is running", async () => {
    const place = stored({ "opencode.json": { permission: { deploy: "ask" } } })
    const replies = ["always", "reject"]
    const tools = { deploy: { description: "Deploys", args: {}, execute: () => "done" } }
    const host = await place.open({ tools, onPermission: () => replies.shift() })
    for (let call = 0; call < 2; call++) expect((await host.callTool("deploy", {})).output).toBe("done")
    await expect.poll(() => json(place, "revoke")).toEqual({ revoked: 1 })
    await expect(host.callTool("deploy", {})).rejects.toMatchObject({ code: "permission-rejected" })
  })

  test("fails for a file or a session that is not there, and makes neither", async () => {
    const empty = stored()
    expect(await run(empty)).toMatchObject({ code: 1, stderr: expect.stringContaining("sessions.db") })
    expect(readdirSync(empty.directory)).toEqual([".git"])
    expect(await run(version1(), "show", "nope")).toMatchObject({
      code: 1,
      stderr: expect.stringContaining("not found"),
    })
  })
})
