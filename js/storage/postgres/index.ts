// Implements `opencode-plugin-host/postgres`, a database on the embedding program's own connection pool. It never
// imports `pg`.
import type { SessionEntry, SessionRow } from "../../../index.js"
import type * as api from "../../../types/postgres.js"
import { hostError } from "../../diagnostics/error.ts"
import { withDatabaseErrors } from "../failures.ts"
import { checkName, unescapeName, escapeName } from "../names.ts"
import type { FullConnection } from "../full-connection.ts"
import { moveScope as moveBetween } from "../scopes/move.ts"
import { NAMED, NOTES } from "../scopes/notes.ts"
import { prepare, quote } from "./format.ts"
import { lockNumber, locksFor } from "./locks.ts"
import { ABANDONED, Statements } from "./statements.ts"

/** The server would cut a longer name short, and two schemas could become one. */
const MAX_SCHEMA_BYTES = 63

const DEFAULT_SCHEMA = "opencode_plugin_host"

function checkArguments(pool: api.Pool, schema: string): void {
  // A `Client` has both methods too, but only a pool's connections can be released.
  if (typeof pool?.connect !== "function" || typeof pool.query !== "function" || "connectionParameters" in pool)
    throw hostError("option-invalid", "postgres() needs a pool", "Give it `new pg.Pool()`.")
  if ((pool.options?.max ?? 2) < 2)
    throw hostError("option-invalid", "the pool needs a `max` of at least 2, since running turns keep one connection")
  if (typeof schema !== "string" || !schema || schema.includes("\0") || Buffer.byteLength(schema) > MAX_SCHEMA_BYTES)
    throw hostError("option-invalid", `the option \`schema\` must be a name of 1 to ${MAX_SCHEMA_BYTES} bytes`)
}

export const moveScope: typeof api.moveScope = async (pool, from, to, { schema = DEFAULT_SCHEMA } = {}) => {
  checkArguments(pool, schema)
  return withDatabaseErrors(async () => {
    await prepare(pool, schema)
    return moveBetween((scope) => connect(pool, schema, scope), from, to)
  })
}

export const postgres: typeof api.postgres = (pool, { schema = DEFAULT_SCHEMA, project, ...others } = {}) => {
  checkArguments(pool, schema)
  // Ignoring this would put all tenants into one scope.
  if ("scope" in others)
    throw hostError("option-invalid", "`scope` is not an option of postgres()", "Give it to `createHost`.")
  const projectScope = project === undefined ? undefined : escapeName(checkName(project))
  return {
    scope: project,
    async open(scope, options) {
      await prepare(pool, schema)
      if (projectScope === undefined) return connect(pool, schema, scope)
      // The tenants of one project must not share stored data.
      const isTenant = options?.named === true && scope !== projectScope
      return connect(
        pool,
        schema,
        isTenant ? escapeName(checkName(JSON.stringify([project, unescapeName(scope)]))) : projectScope,
      )
    },
  }
}

function connect(pool: api.Pool, schema: string, scope: string): FullConnection {
  const quotedSchema = quote(schema)
  const locks = locksFor(pool)
  const statements = new Statements(pool, quotedSchema, scope)
  const query = statements.query.bind(statements)
  const change = statements.change.bind(statements)
  const columns = "id, parent, revision, updated::float8, info"

  return {
    list: (parent) =>
      parent === undefined
        ? query(`SELECT ${columns} FROM ${quotedSchema}.sessions WHERE project = $1`)
        : query(`SELECT ${columns} FROM ${quotedSchema}.sessions WHERE project = $1 AND parent = $2`, parent),

    async read(id, known) {
      // A single statement reads a consistent snapshot. Its first row is the session, and the rest are the entries.
      const [head, ...rest] = await query<{ section: string; key: string; value: string }>(
        `WITH found AS (SELECT * FROM ${quotedSchema}.sessions WHERE project = $1 AND id = $2)
         SELECT 0 AS position, '' AS section, '' AS key,
           (SELECT row_to_json(fields) FROM (SELECT ${columns}) fields)::text AS value FROM found
         UNION ALL
         SELECT position, section, key, value FROM found JOIN ${quotedSchema}.entries ON session = number
         WHERE revision IS DISTINCT FROM $3
         ORDER BY position`,
        id,
        known,
      )
      if (!head) return undefined
      const session: SessionRow = JSON.parse(head.value)
      const entries = rest.map(({ section, key, value }): SessionEntry => [section, key, value])
      return { session, entries: session.revision === known ? null : entries }
    },

    async write({ session: { id, parent, revision, updated, info }, expected, create, replace, removals, entries }) {
      const [row] = await change<{ before: string | null }>(
        (condition) =>
          `SELECT ${quotedSchema}.write_revision($1, $2, $3, $4, $5, $6, $7, $8, $9, $10, $11, $12) AS before WHERE ${condition}`,
        schema,
        id,
        expected,
        parent,
        revision,
        updated,
        info,
        create,
        replace,
        JSON.stringify(removals),
        JSON.stringify(entries),
      )
      return row!.before ?? undefined
    },

    async remove(id) {
      await change(
        (condition) => `DELETE FROM ${quotedSchema}.sessions WHERE project = $1 AND id = $2 AND ${condition}`,
        id,
      )
    },

    async take(from, ids) {
      const move = (condition: string) =>
        `UPDATE ${quotedSchema}.sessions moving SET project = $1 WHERE project = $2 AND id = ANY ($3) AND ${condition}
         AND NOT EXISTS (SELECT FROM ${quotedSchema}.sessions WHERE project = $1 AND id = moving.id)`
      await change(move, from, ids)
    },

    async scopes() {
      const rows = await query<{ project: string }>(
        `SELECT project FROM ${quotedSchema}.sessions WHERE project <> $1
         EXCEPT SELECT project FROM ${quotedSchema}.items WHERE space = $2 AND key = $3`,
        NOTES,
        NAMED,
      )
      return rows.map(({ project }) => project)
    },

    async spaces() {
      const text = `SELECT DISTINCT space FROM ${quotedSchema}.items WHERE project = $1 AND space <> $2`
      return (await query<{ space: string }>(text, ABANDONED)).map(({ space }) => space)
    },

    async get(space, key) {
      const text = `SELECT value FROM ${quotedSchema}.items WHERE project = $1 AND space = $2 AND key = $3`
      return (await query<{ value: string }>(text, space, key))[0]?.value
    },

    async set(space, key, value) {
      const put = (condition: string) =>
        `INSERT INTO ${quotedSchema}.items SELECT $1::text, $2, $3, $4 WHERE ${condition}
         ON CONFLICT (project, space, key) DO UPDATE SET value = excluded.value`
      const remove = (condition: string) =>
        `DELETE FROM ${quotedSchema}.items WHERE project = $1 AND space = $2 AND key = $3 AND ${condition}`
      if (value === undefined) await change(remove, space, key)
      else await change(put, space, key, value)
    },

    async scan(space, { prefix, after, limit }) {
      const rows = await query<{ key: string; value: string }>(
        `SELECT key, value FROM ${quotedSchema}.items
         WHERE project = $1 AND space = $2 AND key >= $3 AND starts_with(key, $3) AND ($4::text IS NULL OR key > $4)
         ORDER BY key LIMIT $5`,
        space,
        prefix,
        after,
        limit,
      )
      return rows.map(({ key, value }) => [key, value])
    },

    lock: (id, onLost, options) =>
      locks.take(lockNumber(schema, scope, id), { onLost, isOptional: options?.optional ?? false }),
    checkLocks: () => locks.check(),
    isLocked: (id) => locks.isHeld(lockNumber(schema, scope, id)),
  }
}
