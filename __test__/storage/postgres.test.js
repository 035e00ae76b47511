// The contract and the faults of a remote database: on PGlite, or on the server that TEST_POSTGRES_URL names.
import { once } from "node:events"
import { readFileSync, renameSync } from "node:fs"
import { moveScope, postgres } from "opencode-plugin-host/postgres"
import { databaseContract } from "opencode-plugin-host/testing"
import pg from "pg"
import { afterAll, describe, expect, onTestFinished, test } from "vitest"
import { ORIGINAL_ROOT, toolsFor } from "../fixtures/storage/checkouts.mjs"
import { connect, say, texts } from "../support/client.js"
import { checkouts, contents, migrationCases } from "../support/migrations.js"
import { cable, newPool, newSchema, realUrl, startPGlite } from "../support/postgres.js"
import { onWindows, project } from "../support/project.js"
import { earlierIdCases, scopeCases } from "../support/scopes.js"

const { url, stop } = realUrl ? { url: realUrl } : await startPGlite()
const pool = newPool(url)
const otherPool = realUrl ? newPool(url) : pool
afterAll(async () => {
  for (const each of new Set([pool, otherPool])) await each.end()
  await stop?.()
})

const echo = ({ text }) => `re: ${text}`
const codes = (host) => host.diagnostics.map(({ code }) => code)

function ownPool(address, more) {
  const made = newPool(address, more)
  onTestFinished(() => made.end())
  return made
}

describe("the contract", () => {
  const options = { schema: `${newSchema()} "$$'; --` }
  for (const { name, run } of databaseContract(postgres(pool, options), postgres(otherPool, options))) test(name, run)
})

test("a session is read after `load`, which a plugin's client and a tool call do by themselves", async () => {
  const database = postgres(pool, { schema: newSchema(), project: "shared" })
  const writer = await project().open({ database })
  for (const id of ["a", "b", "c", "d"]) await writer.sessions.prompt(id, id, echo)
  const execute = (_, { sessionID }) => texts(host.sessions.messages(sessionID)).join()
  const tools = { recall: { description: "Recalls", args: {}, execute } }
  const { host, client } = await connect({}, { database, tools, backend: { prompt: echo } })

  expect([host.sessions.list(), host.sessions.get("a")]).toEqual([[], undefined])
  expect((await client.session.list()).data).toHaveLength(4)
  expect(texts((await client.session.messages({ path: { id: "a" } })).data)).toEqual(["a", "re: a"])
  expect((await host.callTool("recall", {}, { sessionID: "b" })).output).toBe("b,re: b")
  await client.session.prompt(say("c", "a note", { noReply: true }))
  await client.session.delete({ path: { id: "d" } })
  const { data: fork } = await client.session.fork({ path: { id: "c" } })

  await writer.sessions.load(fork.id)
  expect(texts(writer.sessions.messages(fork.id))).toEqual(["c", "re: c", "a note"])
  expect(await writer.sessions.load("d")).toBeUndefined()
})

test("many more turns than the pool has connections run at once, and give all of them back", async () => {
  const small = ownPool(url, { max: 2 })
  const { sessions } = await project().open({ database: postgres(small, { schema: newSchema() }) })
  let running = 0
  let open
  const gate = new Promise((resolve) => (open = resolve))
  const together = () => {
    if (++running === 30) open("all")
    return gate
  }
  const replies = await Promise.all(Array.from({ length: 30 }, (_, at) => sessions.prompt(`s${at}`, "go", together)))
  expect(new Set(texts(replies))).toEqual(new Set(["all"]))
  expect(small.idleCount).toBe(small.totalCount)
})

test("own loops that stop after a tool call share one connection, and give it up to whoever waits", async () => {
  const small = ownPool(url, { max: 2, connectionTimeoutMillis: 10_000 })
  const database = postgres(small, { schema: newSchema() })
  const place = project()
  const hosts = []
  for (const scope of ["a", "b", "c"]) hosts.push(await place.open({ database, scope }))
  for (const host of hosts) {
    const messages = [{ role: "user", content: [{ type: "text", text: "Go" }] }]
    const request = await host.prepareRequest({ sessionID: "s", model: { providerID: "p", modelID: "m" }, messages })
    await request.finish({ role: "assistant", content: [{ type: "tool-call", id: "c", name: "look", input: {} }] })
    await host.sessions.flush()
  }
  expect(small.totalCount - small.idleCount).toBeLessThanOrEqual(1)

  for (const client of await Promise.all([small.connect(), small.connect()])) client.release()
  await hosts[0].sessions.flush()
  const { sessions } = await place.open({ database, scope: "a" })
  await sessions.load("s")
  const { info, parts } = sessions.messages("s").at(-1)
  expect([info.error, parts.find(({ type }) => type === "tool").state.status]).toEqual([undefined, "pending"])
  expect(hosts.flatMap(codes).filter((code) => code.startsWith("database"))).toEqual([])
})

test("while the connection is lost, callers are told and nothing is dropped", async () => {
  const line = await cable(url)
  const schema = newSchema()
  const place = project()
  const host = await place.open({ database: postgres(ownPool(line.url), { schema }), timeouts: { database: 50 } })
  const reader = await place.open({ database: postgres(pool, { schema }) })
  await host.sessions.prompt("s", "first", echo)

  line.cut()
  const failed = { name: "HostError", code: "database-failed" }
  await expect(host.sessions.prompt("s", "refused", echo)).rejects.toMatchObject(failed)
  await expect(host.storage("p").set("key", 1)).rejects.toMatchObject(failed)
  host.sessions.update("s", { title: "Kept" })
  await expect(host.sessions.flush()).rejects.toMatchObject(failed)
  expect(codes(host)).toContain("database-failed")

  line.mend()
  await expect.poll(async () => (await reader.sessions.load("s")).title).toBe("Kept")
  await host.sessions.prompt("s", "second", echo)
  expect(texts(host.sessions.messages("s"))).toEqual(["first", "re: first", "second", "re: second"])
})

test("a turn whose lock is lost is aborted, and stored as that", async () => {
  const line = await cable(url)
  const schema = newSchema()
  const place = project()
  const host = await place.open({ database: postgres(ownPool(line.url), { schema }) })
  const { info } = await host.sessions.prompt("s", "first", () => {
    line.cut()
    line.mend()
    return new Promise(() => {})
  })
  expect([info.error.name, codes(host)]).toEqual(["MessageAbortedError", ["database-lock-lost"]])

  const other = await place.open({ database: postgres(pool, { schema }) })
  await other.sessions.prompt("s", "second", echo)
  expect(other.sessions.messages("s")[1].info).toEqual(info)
})

describe.runIf(realUrl)("on a server", () => {
  test("a turn outlasts the server's idle_session_timeout", async () => {
    const impatient = ownPool(url, { options: "-c idle_session_timeout=1500" })
    const host = await project().open({ database: postgres(impatient, { schema: newSchema() }) })
    const { info } = await host.sessions.prompt("s", "go", async () => {
      const idle = await impatient.connect()
      await once(idle, "error")
      idle.on("error", () => {}).release(true)
    })
    expect([info.error, codes(host)]).toEqual([undefined, []])
  })

  test.each([
    ["goes on waiting is aborted", () => new Promise(() => {})],
    ["answers at once is not stored", () => "from one"],
  ])("a turn whose lock was dropped unnoticed and that %s", async (_, answer) => {
    const line = await cable(url)
    const schema = newSchema()
    const place = project()
    const one = await place.open({ database: postgres(ownPool(line.url), { schema }) })
    const other = await place.open({ database: postgres(pool, { schema }) })
    const outcome = await one.sessions
      .prompt("s", "first", async () => {
        await one.sessions.flush()
        const notice = line.dropSilently("pg_try_advisory_lock(")
        await other.sessions.prompt("s", "second", echo)
        notice()
        return answer()
      })
      .then(
        ({ info }) => info.error?.name,
        (error) => error.code,
      )
    expect(["MessageAbortedError", "database-lock-lost"]).toContain(outcome)
    expect(codes(one)).toContain("database-lock-lost")
    for (const { sessions } of [one, other]) {
      await sessions.load("s")
      expect(texts(sessions.messages("s"))).toEqual(["first", "", "second", "re: second"])
    }
  })
})

test("changes that arrive after they have timed out undo nothing", async () => {
  const late = []
  let isSlow = false
  const slow = {
    connect: () => pool.connect(),
    query(text, values) {
      if (!isSlow || !/write_revision|^(INSERT|DELETE)/.test(text)) return pool.query(text, values)
      isSlow = false
      late.push(() => pool.query(text, values))
      return Promise.reject(new Error("Query read timeout"))
    },
  }
  const schema = newSchema()
  const place = project()
  const host = await place.open({ database: postgres(slow, { schema }) })
  const { sessions } = host
  for (const change of [
    () => sessions.create({ id: "gone" }),
    () => sessions.remove("gone"),
    () => sessions.create({ id: "s" }),
    () => sessions.remove("s"),
    () => sessions.create({ id: "s" }),
    () => sessions.update("s", { title: "Old" }),
    () => host.storage("p").set("key", "old"),
    () => host.storage("p").remove("key"),
  ]) {
    isSlow = true
    await change()
    await sessions.flush()
  }
  sessions.update("s", { title: "New" })
  await sessions.flush()
  await host.storage("p").set("key", "new")
  expect(late).toHaveLength(8)
  for (const arrive of late) await arrive()

  const reader = await place.open({ database: postgres(pool, { schema }) })
  const titles = (await reader.sessions.loadList()).map(({ title }) => title)
  expect([titles, await reader.storage("p").get("key")]).toEqual([["New"], "new"])
})

test("a request for a lock that fails rejects only its own turn", async () => {
  let failsNext = false
  const flaky = {
    query: (text, values) => pool.query(text, values),
    async connect() {
      const client = await pool.connect()
      const query = async (text, values) => {
        const result = await client.query(text, values)
        if (!failsNext || !text.includes("pg_try_advisory_lock")) return result
        failsNext = false
        throw new Error("Query read timeout")
      }
      return { query, on: client.on.bind(client), off: client.off.bind(client), release: client.release }
    },
  }
  const host = await project().open({ database: postgres(flaky, { schema: newSchema() }) })
  const { info } = await host.sessions.prompt("running", "go", async () => {
    failsNext = true
    await expect(host.sessions.prompt("s", "first", echo)).rejects.toMatchObject({ code: "database-failed" })
    await host.sessions.prompt("s", "second", echo)
  })
  expect([info.error, codes(host)]).toEqual([undefined, []])
  expect(texts(host.sessions.messages("s"))).toEqual(["second", "re: second"])
})

test("a schema that was renamed is written to, and not the one with its old name", async () => {
  const name = newSchema()
  const renamed = newSchema()
  const place = project()
  const open = (schema) => place.open({ database: postgres(pool, { schema }) })
  await open(name)
  await pool.query(`ALTER SCHEMA ${name} RENAME TO ${renamed}`)
  const fresh = await open(name)
  const copy = await open(renamed)
  await copy.sessions.prompt("s", "hello", echo)
  expect([(await fresh.sessions.loadList()).length, (await copy.sessions.loadList()).length]).toEqual([0, 1])
})

test("the tenants of one `project` share nothing", async () => {
  const database = postgres(pool, { schema: newSchema(), project: "chat" })
  const count = async (scope) => (await (await project().open({ database, scope })).sessions.loadList()).length
  await (await project().open({ database, scope: "ada" })).sessions.prompt("s", "hello", echo)
  expect([await count("ada"), await count("bob"), await count(undefined)]).toEqual([1, 0, 0])
})

describe("scopes", () =>
  scopeCases(() => {
    const schema = newSchema()
    return { database: postgres(pool, { schema }), move: (_, from, to) => moveScope(pool, from, to, { schema }) }
  }))

test("`get`, `list` and `children` warn when they may leave out a stored session", async () => {
  const host = await project().open({ database: postgres(pool, { schema: newSchema() }) })
  await host.sessions.prompt("s", "hello", echo)
  await host.sessions.load("absent")
  expect([host.sessions.get("s").id, host.sessions.get("absent"), codes(host)]).toEqual(["s", undefined, []])
  host.sessions.get("unloaded")
  host.sessions.list()
  host.sessions.children("s")
  const warned = host.diagnostics.map(({ message }) => message.split(" ")[0])
  expect(warned).toEqual(["sessions.get()", "sessions.list()", "sessions.children()"])
})

describe("checked-in schemas", () => {
  async function restore(format, root, laterByMs = 0) {
    const schema = newSchema()
    const dump = readFileSync(`__test__/fixtures/storage/checkouts-${format}.sql`, "utf8")
    await pool.query(dump.replaceAll("fixture_schema", schema).replaceAll(ORIGINAL_ROOT, root))
    await pool.query(`UPDATE ${schema}.sessions SET updated = updated + ${laterByMs}`)
    return { ...postgres(pool, { schema }), schema }
  }

  migrationCases(restore)
  earlierIdCases(restore)

  test.skipIf(onWindows)("format 1: `moveScope` finds a folder that moved before the upgrade", async () => {
    const place = await checkouts(restore, 1)
    renameSync(place.path("clone"), place.path("new"))
    await moveScope(pool, place.path("clone"), place.path("new"), { schema: place.database.schema })
    const host = await place.open("new", { tools: toolsFor("clone") })
    expect(await contents(host, "clone")).toEqual({ sessions: ["clone"], approval: "allow", value: { from: "clone" } })
  })

  test.each([1, 2])("format %i keeps what was stored under a `project`", async (format) => {
    const schema = newSchema()
    const dump = readFileSync(`__test__/fixtures/storage/checkouts-${format}.sql`, "utf8")
    await pool.query(dump.replaceAll("fixture_schema", schema))
    const database = postgres(pool, { schema, project: "chat" })
    const host = await project().open({ database, tools: toolsFor("chat") })
    expect(await contents(host, "chat")).toEqual({ sessions: ["chat"], approval: "allow", value: { from: "chat" } })
  })
})

test("a schema that belongs to another program, or is newer, is refused by name and left as it is", async () => {
  const foreign = newSchema()
  const newer = newSchema()
  const place = project()
  await pool.query(`CREATE SCHEMA ${foreign}; CREATE TABLE ${foreign}.sessions (id text)`)
  await place.open({ database: postgres(pool, { schema: newer }) })
  await pool.query(`UPDATE ${newer}.plugin_host_format SET version = 3`)

  for (const [schema, code] of [
    [foreign, "database-invalid"],
    [newer, "database-newer"],
  ]) {
    const tables = async () =>
      (await pool.query("SELECT tablename FROM pg_tables WHERE schemaname = $1", [schema])).rows
    const before = await tables()
    const refusal = { code, message: expect.stringContaining(schema) }
    await expect(place.open({ database: postgres(pool, { schema }) })).rejects.toMatchObject(refusal)
    expect(await tables()).toEqual(before)
  }
  expect((await pool.query(`SELECT version FROM ${newer}.plugin_host_format`)).rows).toEqual([{ version: 3 }])
})

test.each([
  ["an address", () => postgres(url), "needs a pool"],
  ["a client", () => postgres(new pg.Client(url)), "needs a pool"],
  ["a pool of one", () => postgres(new pg.Pool({ connectionString: url, max: 1 })), "at least 2"],
  ["a long schema name", () => postgres(pool, { schema: "s".repeat(64) }), "1 to 63 bytes"],
])("%s is refused", (_, make, message) => {
  expect(make).toThrow(message)
})
