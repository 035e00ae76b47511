// The calls that read the project's Git repository and its references.
import { join, resolve } from "node:path"
import { checkShape } from "../../../diagnostics/refusal.ts"
import type { HostServices } from "../../services.ts"
import type { Config } from "../config-sections.ts"
import { Git } from "./git.ts"
import type { Calls, RepositoryInputs } from "./inputs.ts"
import { found, located } from "./replies.ts"

export const repositoryCalls = {
  async "vcs.get"(host) {
    const git = await openRepository(host)
    if (!git) return located(host, { branch: {} })
    const branch = { current: await git.currentBranch(), default: (await git.defaultBranch())?.name }
    return located(host, { provider: "git", branch })
  },
  async "vcs.base"(host) {
    const base = await (await openRepository(host))?.defaultBranch()
    return located(host, base ? { ...base, source: "default" } : null)
  },
  async "vcs.branch.list"(host, { search = "", limit }) {
    const branches = (await (await openRepository(host))?.branches()) ?? []
    return located(host, branches.filter((name) => name.toLowerCase().includes(search.toLowerCase())).slice(0, limit))
  },
  async "vcs.status"(host) {
    const git = await openRepository(host)
    return located(host, git ? await git.changes({ from: await git.head() }) : [])
  },
  async "vcs.diff"(host, input) {
    checkShape("A diff", input, { mode: "string", base: "string?", context: "number?" })
    const git = await openRepository(host)
    if (!git) return located(host, [])
    const { mode, base, context = 3 } = input
    const from = mode === "working" ? await git.head() : await findForkPoint(git, base)
    return located(host, await git.changes({ from, to: mode === "committed" ? "HEAD" : undefined }, context))
  },

  /** The main checkout comes first. */
  "host.gitWorktrees": async (host) => (await (await openRepository(host))?.worktrees()) ?? [host.layout.directory],
  "host.folders"({ layout: { root, gitDir, home, projectId }, env, view }) {
    const { worktree }: Config = view().config
    const data = env.XDG_DATA_HOME || join(home, ".local", "share")
    const worktrees = worktree?.directory ?? join(data, "opencode", "worktree", projectId.slice(0, 6))
    return { root, gitDir, worktrees, projectID: projectId }
  },

  "reference.list"(host) {
    const config: Config = host.view().config
    // The host clones nothing, so only a local reference has a path to give.
    const references = Object.entries(config.references ?? {}).flatMap(([name, reference]) => {
      const local =
        typeof reference === "string" ? { path: /^[./]/.test(reference) ? reference : undefined } : reference
      if (!local.path) return []
      const path = resolve(host.layout.directory, local.path)
      const { description, hidden } = local
      return { name, path, description, hidden, source: { type: "local", path } }
    })
    return located(host, references)
  },
} satisfies Calls<RepositoryInputs>

function openRepository({ layout, env }: HostServices): Promise<Git | undefined> {
  return Git.open(layout.directory, env)
}

async function findForkPoint(git: Git, base: string | undefined): Promise<string> {
  const ref = found("branch", "default", base ?? (await git.defaultBranch())?.ref)
  return found("common commit with", ref, await git.mergeBase(ref))
}
