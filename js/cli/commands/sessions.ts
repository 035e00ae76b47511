// The `sessions` command shows and edits what a database file holds, in all its scopes. It opens no host, so it runs no
// plugin.
import { existsSync, realpathSync } from "node:fs"
import { isAbsolute, resolve } from "node:path"
import type { Connection, Part, Session, StoredMessage } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import { badRequest, notFound } from "../../diagnostics/refusal.ts"
import { Archive } from "../../sessions/archive/index.ts"
import { DEFAULT_TIMEOUT_MS } from "../../storage/failures.ts"
import { DatabaseFile } from "../../storage/file.ts"
import { StoredApprovals } from "../../storage/approvals.ts"
import { escapeName } from "../../storage/names.ts"
import { Outbox } from "../../storage/outbox.ts"
import { checkoutRoot } from "../../storage/scopes/folders.ts"
import { moveScope } from "../../storage/scopes/move.ts"
import type { Context } from "../context.ts"
import { count, indent, type Page } from "../page.ts"
import type { SessionAction } from "../invocation.ts"

interface OpenScope {
  name: string
  connection: Connection
  archive: Archive
  grants: StoredApprovals
}

interface FoundSession {
  project: OpenScope
  info: Session
}

export async function sessions(context: Context, path: string, action: SessionAction, ids: string[]): Promise<boolean> {
  if (action === "move") return move(context, path, ids)
  const file = new DatabaseFile(path, { mayCreate: false })
  // Failures are also thrown, so they need no report.
  const report = (): void => {}
  const outbox = new Outbox(DEFAULT_TIMEOUT_MS, report)
  // A turn that was cut off is shown as aborted, but looking changes nothing.
  if (action !== "remove") outbox.close()
  try {
    const scopes = file.scopes().flatMap((name): OpenScope[] => {
      if (name !== (context.flags.scope ?? context.flags.project ?? name)) return []
      const connection = file.connect(escapeName(name))
      const archive = new Archive({ connection, isFile: true, outbox, report })
      return [{ name, connection, archive, grants: new StoredApprovals(connection, outbox) }]
    })
    await actions[action](context, scopes, ids)
    return true
  } finally {
    outbox.close()
    file.close()
  }
}

async function move(context: Context, path: string, names: string[]): Promise<boolean> {
  const [from, to] = names
  if (!from || !to || names.length > 2)
    throw badRequest("`move` needs two scopes.", "Name the old folder or scope, and then the new one.")
  // The first opening refuses a file that is not there, and the second migrates it.
  new DatabaseFile(path, { mayCreate: false }).close()
  const file = new DatabaseFile(path, { mayCreate: true })
  try {
    const scopes = file.scopes()
    const source = scopes.includes(from) ? from : resolve(context.directory, from)
    const target = scopes.includes(to) ? to : resolveTargetScope(to, context.directory)
    const moved = await moveScope((scope) => file.connect(scope), source, target)
    context.print({ from: source, to: target, moved }, (page, shown) => {
      const done = `Moved ${count(moved.sessions, "session")} and ${count(moved.values, "value")} to ${page.path(shown.to)}.`
      return moved.left > 0 ? `${done}\nLeft ${count(moved.left, "value")}, whose keys are in use there.` : done
    })
    return true
  } finally {
    file.close()
  }
}

/** A folder stands for the scope that a host has there by default. Any other word is a scope's name. */
function resolveTargetScope(written: string, directory: string): string {
  const path = resolve(directory, written)
  const isPath = isAbsolute(written) || /^\.\.?($|[\\/])/.test(written)
  if (!isPath && existsSync(path)) {
    const help = `For the folder, write ./${written}. For a scope of that name, run the command in another folder.`
    throw badRequest(`${JSON.stringify(written)} could be a folder or a new scope's name.`, help)
  }
  if (!isPath) return written
  if (!existsSync(path)) throw notFound(`Folder not found: ${path}`)
  const real = realpathSync.native(path)
  return checkoutRoot(real) ?? real
}

type Action = (context: Context, scopes: OpenScope[], ids: string[]) => unknown

const actions: Record<Exclude<SessionAction, "move">, Action> = {
  list(context, scopes, ids) {
    const found = find(scopes, ids).map(({ project, info }) => ({ project: project.name, ...info }))
    context.print({ sessions: found }, (page, shown) => {
      const rows = shown.sessions.map(({ id, time, project, title }) => [
        id,
        new Date(time.updated).toISOString().replace(/T(.{5}).*/, " $1"),
        page.paint("dim", page.path(project)),
        String(title).split("\n")[0]!,
      ])
      return page.table(rows, { cut: true }) || page.paint("dim", "no sessions")
    })
  },

  show(context, scopes, ids) {
    const matching = find(scopes, requireIds(ids))
    const hasSeveralScopes = new Set(matching.map(({ project }) => project)).size > 1
    for (const found of matching) {
      const label = hasSeveralScopes ? ` (${found.project.name})` : ""
      context.print(exportSession(found), (page, { info, messages }) =>
        [page.paint("bold", String(info.title) + label), ...messages.map((each) => formatMessage(page, each))].join(
          "\n\n",
        ),
      )
    }
  },

  export(_context, scopes, ids) {
    for (const found of find(scopes, ids)) process.stdout.write(`${JSON.stringify(exportSession(found))}\n`)
  },

  async remove(context, scopes, ids) {
    const found = find(scopes, [...new Set(requireIds(ids))])
    for (const { project, info } of found) {
      const name = JSON.stringify(info.id)
      if (found.some((other) => other.info.id === info.id && other.project !== project))
        throw badRequest(`Several scopes have a session ${name}.`, "Choose one with --scope.")
      if (await project.connection.isLocked(escapeName(info.id)))
        throw hostError("database-busy", `a turn is running in the session ${name}`, "Try again when it has ended.")
    }
    for (const { project, info } of found) {
      project.archive.remove(info.id)
      await project.archive.flush()
    }
    context.print({ removed: found.map(({ info }) => info.id) }, () => `Removed ${count(found.length, "session")}.`)
  },

  async approvals(context, scopes) {
    const approvals = []
    for (const { name, grants } of scopes)
      for (const { permission, always } of await grants.all()) approvals.push({ project: name, permission, always })
    context.print({ approvals }, (page, shown) => {
      const rows = shown.approvals.flatMap(({ project, permission, always }) =>
        always.map((pattern) => [page.paint("dim", page.path(project)), permission, pattern]),
      )
      return page.table(rows) || page.paint("dim", "no approvals")
    })
  },

  async revoke(context, scopes, permissions) {
    let revoked = 0
    for (const { grants } of scopes) revoked += await grants.revoke(permissions)
    context.print({ revoked }, () => `Revoked ${count(revoked, "approval")}.`)
  },
}

function requireIds(ids: string[]): string[] {
  if (ids.length === 0) throw badRequest("No session is named.", "Add the id of one, as `list` shows it.")
  return ids
}

/** Finds the sessions with these ids, or all sessions if there is no id. */
function find(scopes: OpenScope[], ids: string[]): FoundSession[] {
  const all = scopes.flatMap((project) => project.archive.list()!.map((info) => ({ project, info })))
  if (ids.length === 0) return all.sort((a, b) => b.info.time.updated - a.info.time.updated)
  return ids.flatMap((id) => {
    const found = all.filter(({ info }) => info.id === id)
    if (found.length === 0) throw notFound(`Session not found: ${id}`)
    return found
  })
}

function exportSession({ project, info }: FoundSession) {
  const conversation = project.archive.find(info.id)
  project.archive.memory.delete(info.id)
  return { project: project.name, info, messages: conversation?.messages() ?? [], todos: conversation?.todos ?? [] }
}

function formatMessage(page: Page, { info, parts }: StoredMessage): string {
  const lines = parts.flatMap((part) => formatPart(page, part))
  if (info.role === "assistant" && info.error) lines.push(page.paint("red", info.error.name))
  return [page.paint("cyan", info.role), ...lines.map(indent)].join("\n")
}

function formatPart(page: Page, part: Part): string[] {
  if (part.type === "text") return [part.text]
  if (part.type === "tool")
    return [`[${part.tool}] ${JSON.stringify(part.state.input)} ${page.status(part.state.status)}`]
  return part.type.startsWith("step-") ? [] : [page.paint("dim", `[${part.type}]`)]
}
