// Serves the routes for the project, config, tools, permissions and logging.
import type { Reply } from "../../../index.js"
import { listCommands, skillsWithContent } from "../../commands/index.ts"
import { LEVELS, logEntry } from "../log.ts"
import { badRequest, checkShape, notFound } from "../../diagnostics/refusal.ts"
import { locateProgram } from "../../lib/programs.ts"
import { VERSION } from "../../sessions/store.ts"
import type { Call, Routes } from "./route.ts"

export const hostRoutes: Routes = {
  "GET /global/health": () => ({ healthy: true, version: VERSION }),
  "GET /config": ({ view }) => view().config,
  "GET /project": ({ project }) => [project],
  "GET /project/current": ({ project }) => project,
  "GET /path": ({ layout }) => ({
    home: layout.home,
    state: layout.stateDir,
    config: layout.configDir,
    worktree: layout.worktree,
    directory: layout.directory,
  }),
  "GET /vcs": async (call) => ({ branch: await currentBranch(call) }),
  "GET /agent": ({ view }) => view().policy.agents(),
  "GET /command": ({ view }) => listCommands(view()),
  "GET /skill": ({ view }) => skillsWithContent(view().policy),
  "GET /mcp": ({ mcpStatus }) => Object.fromEntries(mcpStatus().map(({ name, ...status }) => [name, status])),
  "GET /experimental/tool": async ({ view }) =>
    (await view().executor.list()).map(({ id, description, parameters }) => ({ id, description, parameters })),
  "GET /experimental/tool/ids": async ({ view }) => (await view().executor.list()).map(({ id }) => id),

  "GET /permission": async ({ permissions, backends }) => [
    ...permissions.pending(),
    ...((await backends.get("permissions")?.list()) ?? []),
  ],
  "POST /permission/:request/reply": (call, request) => reply(call, request, "reply"),
  "POST /session/:id/permissions/:request": (call, _, request) => reply(call, request, "response"),

  "POST /log"({ log, body, plugin }) {
    const entry = logEntry(body, plugin)
    if (!entry)
      throw badRequest(
        `A log entry needs \`service\` and \`message\` as text, and a \`level\` among ${LEVELS.join(", ")}.`,
      )
    log(entry)
    return true
  },
}

async function reply({ permissions, backends, body }: Call, request: string, field: string): Promise<true> {
  checkShape("A reply", body, { [field]: "string", message: "string?" })
  const choice: Reply = body[field]
  if (!["once", "always", "reject"].includes(choice)) throw badRequest(`\`${field}\` must be once, always or reject.`)
  const answer = [request, choice, body.message] as const
  const isAnsweredByHost = permissions.reply(...answer)
  if (isAnsweredByHost) return true
  const isAnsweredByAgent = await backends.get("permissions")?.reply(...answer)
  if (!isAnsweredByAgent) throw notFound(`No permission request ${request} is waiting.`)
  return true
}

/** Asks git each time, since a checkout may change the branch. Without git, returns the branch at start-up. */
async function currentBranch({ layout, env }: Call): Promise<string | undefined> {
  if (!layout.gitDir) return undefined
  const { execFile } = process.getBuiltinModule("node:child_process")
  return new Promise<string | undefined>((resolve, reject) => {
    execFile(locateProgram("git", env), ["branch", "--show-current"], { cwd: layout.directory, env }, (error, stdout) =>
      error ? reject(error) : resolve(stdout.trim() || undefined),
    )
  }).catch(() => layout.branch ?? undefined)
}
