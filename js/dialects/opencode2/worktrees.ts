// The `worktree` calls. The strategy that a plugin added last creates a worktree, and Git does if there is none.
import { randomUUID } from "node:crypto"
import { existsSync } from "node:fs"
import { mkdir, realpath } from "node:fs/promises"
import { dirname, join, resolve, sep } from "node:path"
import { badRequest, checkShape } from "../../diagnostics/refusal.ts"
import { collectImplementations, type Implementation, invoke } from "./implementations.ts"
import { type LocalCalls, type Peers, taggedError } from "./local-calls.ts"
import { runProgram } from "./programs.ts"
import { type PluginHandle, PROMISES } from "./registry.ts"

interface Strategy {
  id: string
  create(input: { sourceDirectory: string; directory: string; branch?: string }, context: object): unknown
  remove(input: { directory: string; force: boolean }, context: object): unknown
  list(sourceDirectory: string, context: object): unknown
}

interface Entry {
  directory: string
  type: "root" | "worktree"
}

/** The main checkout has no strategy, and so cannot be removed. */
interface Worktree {
  directory: string
  strategy?: Implementation<Strategy>
}

type CreateInput = Partial<Record<"from" | "branch" | "directory" | "name", string>>

/** If the user's config hides untracked files, Git takes a worktree that has them for clean, and deletes them. */
const GIT_WORKTREE = ["git", "-c", "status.showUntrackedFiles=normal", "worktree"]

export function worktreeCalls({ plugin, all, publish }: Peers): LocalCalls {
  const strategies = (): Implementation<Strategy>[] => [
    { definition: gitStrategy(plugin), owner: { ...plugin, form: PROMISES } },
    ...collectImplementations<Strategy>(all(), "worktree").byId.values(),
  ]

  /** A plugin's strategy may itself use Git, so the last one to list a folder owns it. */
  async function list(root: string): Promise<Worktree[]> {
    const found = new Map<string, Worktree>()
    for (const strategy of strategies()) {
      const entries = await invoke<Entry[]>(strategy, (context) => strategy.definition.list(root, context))
      for (const { directory, type } of entries)
        found.set(await canonical(directory), { directory, ...(type === "worktree" && { strategy }) })
    }
    return [...found.values()].reverse()
  }

  return {
    async "worktree.list"() {
      const worktrees = await list((await plugin.callHost("host.folders")).root)
      return worktrees.map(({ directory, strategy }) => ({
        directory,
        ...(strategy && { strategy: strategy.definition.id }),
      }))
    },
    /** The list is read anew for each call. */
    async "worktree.refresh"() {},

    async "worktree.create"(input: CreateInput) {
      const shape = { from: "string?", branch: "string?", directory: "string?", name: "string?" } as const
      checkShape("A worktree", input, { projectID: "string", ...shape })
      const { root, worktrees, projectID } = await plugin.callHost("host.folders")
      const directory = findFreePath(
        resolve(root, input.directory ?? worktrees),
        input.name ?? randomUUID().slice(0, 8),
      )
      await mkdir(dirname(directory), { recursive: true })
      const { from = ".", branch } = input
      const strategy = strategies().at(-1)!
      const created = await invoke<{ directory: string }>(strategy, (context) =>
        strategy.definition.create(
          { directory, sourceDirectory: resolve(root, from), ...(branch && { branch }) },
          context,
        ),
      )
      publish("worktree.updated", { projectID })
      return { directory: created.directory }
    },

    async "worktree.remove"(input: { directory: string; force?: boolean }) {
      checkShape("A worktree", input, { directory: "string", force: "boolean?" })
      const { root, projectID } = await plugin.callHost("host.folders")
      const wanted = await canonical(resolve(root, input.directory))
      for (const { directory, strategy } of await list(root)) {
        if (!strategy || (await canonical(directory)) !== wanted) continue
        const force = input.force ?? false
        await invoke(strategy, (context) => strategy.definition.remove({ directory, force }, context))
        return publish("worktree.updated", { projectID })
      }
      throw taggedError("Worktree.InvalidDirectoryError", `${input.directory} is not a worktree that can be removed.`)
    },
  }
}

function gitStrategy(plugin: PluginHandle): Strategy {
  async function git(cwd: string, ...args: string[]): Promise<void> {
    await runProgram(plugin, [...GIT_WORKTREE, ...args], { cwd }).catch(({ message }: Error) =>
      Promise.reject(taggedError("Git.WorktreeError", message, { forceRequired: message.includes("--force") })),
    )
  }
  return {
    id: "git",
    async create({ sourceDirectory, directory, branch = "HEAD" }) {
      await git(sourceDirectory, "add", "--quiet", "--detach", "--", directory, branch)
      return { directory: await canonical(directory) }
    },
    remove: ({ directory, force }) => git(plugin.directory, "remove", ...(force ? ["--force"] : []), "--", directory),
    async list(): Promise<Entry[]> {
      const directories = await plugin.callHost("host.gitWorktrees")
      return directories.map((directory, index) => ({ directory, type: index === 0 ? "root" : "worktree" }))
    },
  }
}

function findFreePath(parent: string, name: string): string {
  // `resolve` drops a trailing separator, with which a numbered name would lie inside the folder that is taken.
  const wanted = resolve(join(parent, name))
  if (!wanted.startsWith(join(parent, sep)))
    throw badRequest(`The worktree's name ${JSON.stringify(name)} names no folder within ${parent}.`)
  let path = wanted
  for (let number = 2; existsSync(path); number++) path = `${wanted}-${number}`
  return path
}

/** A worktree whose folder is gone is still listed. */
function canonical(path: string): Promise<string> {
  return realpath(path).catch(() => resolve(path))
}
