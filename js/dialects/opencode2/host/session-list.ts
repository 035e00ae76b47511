// `session.list`, a page at a time.
import { resolve } from "node:path"
import type { Session } from "../../../../index.js"
import { badRequest } from "../../../diagnostics/refusal.ts"
import { sessionToV2, totalUsage } from "../../../formats/opencode2/sessions.ts"
import type { HostServices } from "../../services.ts"
import type { SessionQuery } from "./inputs.ts"

/** A cursor holds the query, so the next call needs nothing else. */
type Cursor = SessionQuery & { anchor?: Position; isBackwards?: boolean }
type Position = Pick<Session, "id"> & { updated: number }

const DEFAULT_LIMIT = 50

export async function listSessions(host: HostServices, input: SessionQuery): Promise<object> {
  const { anchor, isBackwards, ...query }: Cursor = input.cursor ? readCursor(input.cursor) : input
  const limit = input.limit ?? DEFAULT_LIMIT
  const direction = (query.order === "asc" ? 1 : -1) * (isBackwards ? -1 : 1)
  const compare = (a: Position, b: Position) => direction * (a.updated - b.updated || compareIds(a.id, b.id))
  const page = (await host.sessionApi.list())
    .filter((session) => matches(host, session, query) && (!anchor || compare(positionOf(session), anchor) > 0))
    .sort((a, b) => compare(positionOf(a), positionOf(b)))
    .slice(0, limit)
  if (isBackwards) page.reverse()

  const data = []
  for (const session of page) {
    const usage = !session.tokens && totalUsage(await host.sessionApi.messages(session.id))
    data.push({ ...sessionToV2(session), ...usage })
  }
  const cursorAt = (session: Session | undefined, backwards: boolean) =>
    session && writeCursor({ ...query, anchor: positionOf(session), isBackwards: backwards })
  return { data, cursor: { previous: cursorAt(page[0], true), next: cursorAt(page.at(-1), false) } }
}

function matches({ layout }: HostServices, session: Session, query: SessionQuery): boolean {
  const { parentID, search = "", archived, project, subpath } = query
  const directory = query.directory ?? (subpath === undefined ? undefined : resolve(layout.root, subpath))
  return (
    (parentID === undefined || (session.parentID ?? null) === parentID) &&
    (archived === undefined || Boolean(session.time.archived) === archived) &&
    (project === undefined || session.projectID === project) &&
    (directory === undefined || session.directory === directory) &&
    session.title.toLowerCase().includes(search.toLowerCase())
  )
}

function positionOf({ id, time }: Session): Position {
  return { id, updated: time.updated }
}

function compareIds(a: string, b: string): number {
  return Number(a > b) - Number(a < b)
}

function writeCursor(cursor: Cursor): string {
  return Buffer.from(JSON.stringify(cursor)).toString("base64url")
}

function readCursor(text: string): Cursor {
  try {
    return { ...JSON.parse(Buffer.from(text, "base64url").toString()) }
  } catch {
    throw badRequest("The `cursor` is not one that `session.list` gave.")
  }
}
