// What the host knows by itself.
import type { Reply } from "../../../index.js"
import type { Core } from "../../core.ts"
import { listCommands, skillsWithContent } from "../commands.ts"
import { LEVELS, logEntry } from "../log.ts"
import { badRequest, checkShape, notFound } from "../refusal.ts"
import { VERSION } from "../sessions/store.ts"
import type { Call, Routes } from "./route.ts"

export const hostRoutes: Routes = {
  "GET /global/health": () => ({ healthy: true, version: VERSION }),
  "GET /config": ({ core }) => core.host.config,
  "GET /project": ({ core }) => [core.host.project],
  "GET /project/current": ({ core }) => core.host.project,
  "GET /path": ({ core: { layout } }) => ({
    home: layout.home,
    state: layout.stateDir,
    config: layout.configDir,
    worktree: layout.worktree,
    directory: layout.directory,
  }),
  "GET /vcs": async ({ core }) => ({ branch: await currentBranch(core) }),
  "GET /agent": ({ core }) => core.host.agents(),
  "GET /command": ({ core }) => listCommands(core),
  "GET /skill": ({ core }) => skillsWithContent(core),
  "GET /experimental/tool": async ({ core }) =>
    (await core.host.tools()).map(({ id, description, parameters }) => ({ id, description, parameters })),
  "GET /experimental/tool/ids": async ({ core }) => (await core.host.tools()).map(({ id }) => id),

  "GET /permission": ({ permissions }) => permissions.pending(),
  "POST /permission/:request/reply": (call, request) => reply(call, request, "reply"),
  "POST /session/:id/permissions/:request": (call, _, request) => reply(call, request, "response"),

  "POST /log"({ core, body, plugin }) {
    const entry = logEntry(body, plugin)
    if (!entry)
      throw badRequest(
        `A log entry needs \`service\` and \`message\` as text, and a \`level\` among ${LEVELS.join(", ")}.`,
      )
    core.log(entry)
    return true
  },
}

function reply({ permissions, body }: Call, request: string, field: string): true {
  checkShape("A reply", body, { [field]: "string", message: "string?" })
  const choice: Reply = body[field]
  if (!["once", "always", "reject"].includes(choice)) throw badRequest(`\`${field}\` must be once, always or reject.`)
  if (!permissions.reply(request, choice, body.message)) throw notFound(`No permission request ${request} is waiting.`)
  return true
}

/** Asked afresh, since a checkout may have changed it. Without git, the branch that the host started on. */
async function currentBranch({ layout, env }: Core): Promise<string | undefined> {
  if (!layout.gitDir) return undefined
  const { execFile } = process.getBuiltinModule("node:child_process")
  return new Promise((resolve) => {
    execFile("git", ["branch", "--show-current"], { cwd: layout.directory, env }, (error, stdout) =>
      resolve(error ? layout.branch : stdout.trim() || undefined),
    )
  })
}
