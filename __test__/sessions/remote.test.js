// Sessions in a remote database: reads before a load, and a write that fails under a reply.
import { postgres } from "opencode-plugin-host/postgres"
import { afterAll, expect, test } from "vitest"
import { texts } from "../support/client.js"
import { newPool, newSchema, realUrl, startPGlite } from "../support/postgres.js"
import { project } from "../support/project.js"

const { url, stop } = realUrl ? { url: realUrl } : await startPGlite()
const pool = newPool(url)
afterAll(async () => {
  await pool.end()
  await stop?.()
})

test("a read of a session that is not loaded says to load it", async () => {
  const place = project()
  const database = postgres(pool, { schema: newSchema() })
  const writer = await place.open({ database })
  await writer.sessions.prompt("s", "hello", () => "hi")
  expect(texts(writer.sessions.messages("s"))).toEqual(["hello", "hi"])

  const { sessions } = await place.open({ database })
  for (const read of ["messages", "message", "newestFirst", "todos"])
    expect(() => sessions[read]("s", "m")).toThrow('host.sessions.load("s")')
  sessions.setTodos("s", [])
  expect(() => sessions.messages("s")).toThrow("not loaded")
  await Promise.all([sessions.load("s"), sessions.load("absent")])
  expect(texts(sessions.messages("s"))).toEqual(["hello", "hi"])
  expect([sessions.messages("absent"), sessions.messages(sessions.create().id)]).toEqual([[], []])
})

test("a read that answers from the cache warns once", async () => {
  const host = await project().open({ database: postgres(pool, { schema: newSchema() }), onLog() {} })
  const warnings = () => host.diagnostics.filter(({ code }) => code === "database-not-loaded")
  await host.sessions.load("absent")
  host.sessions.get("absent")
  expect(warnings()).toEqual([])

  for (const read of ["get", "list", "children", "list"]) host.sessions[read]("s")
  const methods = warnings().map(({ message }) => message.split(" ")[0])
  expect(methods).toEqual(["sessions.get()", "sessions.list()", "sessions.children()"])
})

test("a reply that the database has no room for is stored later, as it was", async () => {
  const place = project()
  const schema = newSchema()
  const host = await place.open({ database: postgres(pool, { schema }), timeouts: { database: 1 }, onLog() {} })
  const messages = [{ role: "user", content: [{ type: "text", text: "q" }] }]
  const request = await host.prepareRequest({ sessionID: "s", model: { providerID: "p", modelID: "m" }, messages })
  await pool.query(`
    CREATE FUNCTION ${schema}.refuse() RETURNS trigger LANGUAGE plpgsql
      AS $$ BEGIN RAISE disk_full USING MESSAGE = 'No space left on device'; END $$;
    CREATE TRIGGER refuse BEFORE INSERT OR UPDATE ON ${schema}.sessions EXECUTE FUNCTION ${schema}.refuse()`)
  const reply = { role: "assistant", content: [{ type: "text", text: "a" }] }
  await expect(request.finish(reply)).rejects.toThrow("No space left")
  await request.fail(new Error("The caller gives up."))
  await pool.query(`DROP TRIGGER refuse ON ${schema}.sessions`)
  expect(await request.finish(reply)).toEqual(reply)

  const { sessions } = await place.open({ database: postgres(pool, { schema }) })
  await sessions.load("s")
  expect(sessions.messages("s").flatMap(({ parts }) => parts.flatMap((part) => part.text ?? []))).toEqual(["q", "a"])
  expect(sessions.messages("s")[1].info).not.toHaveProperty("error")
})
