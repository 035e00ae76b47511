// Keeps the "always" approvals in a database. Each has a key of its own, so replicas never write over one another's.
import { createHash } from "node:crypto"
import type { Grant } from "../native/generated/data.ts"
import { withDatabaseErrors, DEFAULT_TIMEOUT_MS, retry } from "./failures.ts"
import type { Outbox } from "./outbox.ts"
import { areUnrelated, type Repository } from "./scopes/repository.ts"
import type { Items } from "./values.ts"

/** The approvals' key-value space in the database, and their key in the outbox. */
export const APPROVALS = "approvals"

/** Approvals are stored by path, which an unrelated repository can take over. So each records where it was given. */
type StoredGrant = Grant & { repository?: Repository }

export class StoredApprovals {
  readonly #items: Items
  readonly #outbox: Outbox
  readonly #repository: Repository | undefined
  readonly #unsentGrants = new Set<string>()

  /** With a `repository`, the approvals of unrelated repositories are left out. */
  constructor(items: Items, outbox: Outbox, repository?: Repository) {
    this.#items = items
    this.#outbox = outbox
    this.#repository = repository
  }

  /** Returns the stored approvals, and this host's that are still to be written. */
  async all(): Promise<Grant[]> {
    const unsentBefore = [...this.#unsentGrants]
    const rows = await withDatabaseErrors(() => this.#items.scan(APPROVALS, { prefix: "" }))
    const storedGrants = rows
      .map(([, json]): StoredGrant => JSON.parse(json))
      .filter(({ repository }) => !areUnrelated(repository, this.#repository))
    const all = new Set([...storedGrants.map(grantToJson), ...unsentBefore, ...this.#unsentGrants])
    return Array.from(all, (json): Grant => JSON.parse(json))
  }

  /** Removes the approvals of these permissions, or all if none is named. Returns how many there were. */
  async revoke(permissions: string[]): Promise<number> {
    const allRows = await this.#items.scan(APPROVALS, { prefix: "" })
    const rows = allRows.filter(
      ([, json]) => permissions.length === 0 || permissions.includes(JSON.parse(json).permission),
    )
    for (const [key] of rows) await retry(DEFAULT_TIMEOUT_MS, () => this.#items.set(APPROVALS, key, undefined))
    return rows.length
  }

  add(grant: Grant): void {
    if (grant.always.length === 0) return
    this.#unsentGrants.add(grantToJson(grant))
    this.#outbox.enqueue(APPROVALS, async () => {
      for (const json of this.#unsentGrants) {
        const key = createHash("sha256").update(json).digest("hex")
        await this.#items.set(APPROVALS, key, withRepository(json, this.#repository))
        this.#unsentGrants.delete(json)
      }
    })
  }
}

/** Ties to this repository the approvals that have none, and updates its own after a new clone or a new `origin`. */
export async function claimApprovals(items: Items, repository: Repository): Promise<void> {
  for (const [key, json] of await items.scan(APPROVALS, { prefix: "" })) {
    const grant: StoredGrant = JSON.parse(json)
    const claimed = withRepository(json, repository)
    if (claimed !== json && !areUnrelated(grant.repository, repository)) await items.set(APPROVALS, key, claimed)
  }
}

function grantToJson({ permission, always, enforced, exact }: Grant): string {
  return JSON.stringify({ permission, always, enforced, exact })
}

function withRepository(json: string, repository: Repository | undefined): string {
  return JSON.stringify({ ...JSON.parse(json), repository })
}
