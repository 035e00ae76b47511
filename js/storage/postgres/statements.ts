// Sends one scope's statements, and keeps a change that failed from taking effect later.
//
// A statement that has timed out may still be on its way, and would undo what was stored after it. A removal or a
// plugin's value has no revision to stop that. So each change has a token, and runs only if that token is not listed
// as abandoned. The tokens of failed changes are listed before the next change is sent.
import type { Pool } from "../../../types/postgres.js"

/** The space of `items` that lists the tokens. It is part of the format. */
export const ABANDONED = "abandoned-writes"

/** Makes the commit wait for the disk, even on a server that is set not to. The condition is always true. */
const FORCE_DURABLE_COMMIT = `(current_setting('synchronous_commit') <> 'off' OR set_config('synchronous_commit', 'on', true) = 'on')`

export class Statements {
  readonly #pool: Pool
  readonly #items: string
  readonly #scope: string
  readonly #failedTokens = new Set<string>()

  constructor(pool: Pool, quotedSchema: string, scope: string) {
    this.#pool = pool
    this.#items = `${quotedSchema}.items`
    this.#scope = scope
  }

  /** `$1` is always the scope, and `values` follow it. */
  async query<Row>(text: string, ...values: unknown[]): Promise<Row[]> {
    const { rows } = await this.#pool.query(text, [this.#scope, ...values])
    return rows as Row[]
  }

  /** Like `query`. The statement must have the condition that it is given in its WHERE clause. */
  async change<Row>(statement: (condition: string) => string, ...values: unknown[]): Promise<Row[]> {
    if (this.#failedTokens.size > 0) await this.#abandonFailed()
    const token = crypto.randomUUID()
    const findAbandonedToken = `SELECT FROM ${this.#items} WHERE project = $1 AND space = '${ABANDONED}' AND key = $${values.length + 2}`
    try {
      return await this.query(
        statement(`NOT EXISTS (${findAbandonedToken}) AND ${FORCE_DURABLE_COMMIT}`),
        ...values,
        token,
      )
    } catch (error) {
      // A statement that the server has rejected cannot take effect later.
      const wasRefused = error instanceof Error && "severity" in error
      if (!wasRefused) this.#failedTokens.add(token)
      throw error
    }
  }

  /** Also drops the tokens that are older than a day, by when no statement is still on its way. */
  async #abandonFailed(): Promise<void> {
    const tokens = [...this.#failedTokens]
    await this.query(
      `WITH expired AS (
         DELETE FROM ${this.#items} WHERE project = $1
           AND CASE WHEN space = '${ABANDONED}' THEN value::float8 < extract(epoch FROM now()) - 86400 END
           AND space = '${ABANDONED}'
       )
       INSERT INTO ${this.#items} SELECT $1, '${ABANDONED}', unnest($2::text[]), extract(epoch FROM now())::text
       ON CONFLICT DO NOTHING`,
      tokens,
    )
    for (const token of tokens) this.#failedTokens.delete(token)
  }
}
