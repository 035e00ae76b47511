// Recognises a schema's format, and migrates earlier versions.
import type { Pool, Queryable } from "../../../types/postgres.js"
import { hostError } from "../../diagnostics/error.ts"
import { lockNumber } from "./locks.ts"
import { createTables } from "./migration-1.ts"
import { addRevisionChecks } from "./migration-2.ts"

/** Step `n` takes a schema from version `n` to the next. A released step never changes: add a new step. */
const STEPS = [createTables, addRevisionChecks]

/** A schema that is up to date is only read, so the role of a running service needs no right to create anything. */
export async function prepare(pool: Pool, schema: string): Promise<void> {
  if ((await identify(pool, schema)).version === STEPS.length) return
  const client = await pool.connect()
  // The query that is waiting fails too. With no listener, the event would end the process.
  client.on("error", ignore)
  try {
    // A stricter level would not see what the replica before us has made.
    await client.query("BEGIN ISOLATION LEVEL READ COMMITTED")
    await client.query("SELECT pg_advisory_xact_lock($1)", [lockNumber(schema)])
    const { version, exists } = await identify(client, schema)
    if (!exists) await client.query(`CREATE SCHEMA ${quote(schema)}`)
    await client.query(`SET LOCAL search_path TO ${quote(schema)}, pg_temp`)
    for (const step of STEPS.slice(version)) await client.query(step)
    await client.query("UPDATE plugin_host_format SET version = $1", [STEPS.length])
    await client.query("COMMIT")
  } catch (error) {
    // Ending the connection undoes the transaction, even where a ROLLBACK could not be sent.
    client.release(/* destroy */ true)
    throw error
  }
  client.off("error", ignore)
  client.release()
}

export function quote(identifier: string): string {
  return `"${identifier.replaceAll('"', '""')}"`
}

async function identify(database: Queryable, schema: string): Promise<{ version: number; exists: boolean }> {
  const { rows } = await database.query(
    `SELECT current_setting('server_encoding') AS encoding,
       EXISTS (SELECT FROM pg_namespace WHERE nspname = $1) AS exists,
       ARRAY (SELECT relname::text FROM pg_class JOIN pg_namespace n ON n.oid = relnamespace WHERE nspname = $1) AS tables`,
    [schema],
  )
  const { encoding, exists, tables } = rows[0] as { encoding: string; exists: boolean; tables: string[] }
  if (!["UTF8", "SQL_ASCII"].includes(encoding)) {
    const message = `the database's encoding is ${encoding}, which cannot hold every text`
    throw hostError("database-invalid", message, "Use one that was created with ENCODING 'UTF8'.")
  }
  if (tables.length === 0) return { version: 0, exists }

  const format = tables.includes("plugin_host_format")
    ? await database.query(`SELECT version FROM ${quote(schema)}.plugin_host_format`)
    : undefined
  const version = (format?.rows[0] as { version: number } | undefined)?.version
  if (!version) {
    const message = `the schema ${quote(schema)} is not one of opencode-plugin-host`
    throw hostError("database-invalid", message, "It was left as it is. Name another with the option `schema`.")
  }
  if (version > STEPS.length) {
    const message = `the schema ${quote(schema)} has the newer format ${version}, and this release reads up to ${STEPS.length}`
    throw hostError("database-newer", message, "It was left as it is. Upgrade opencode-plugin-host, or name another.")
  }
  return { version, exists }
}

function ignore(): void {}
