// Distinguishes the repository in a folder from an unrelated repository that was there before.
import type { Layout } from "../../native/generated/data.ts"
import { identifyFolder } from "./folders.ts"

/** A repository's identity. It is stored with each approval and in a scope's notes. */
export interface Repository {
  /** OpenCode's project id. It survives a new clone, but not a change of `origin`. */
  projectId?: string
  /** The identity of the git directory. It survives a change of `origin`, but not a new clone. */
  gitFolder?: string
}

/** Returns `undefined` outside a repository, and for one that nothing identifies yet. */
export function identifyRepository({ gitDir, projectId }: Layout): Repository | undefined {
  if (!gitDir) return undefined
  const gitFolder = identifyFolder(gitDir)?.id
  if (projectId === "global") return gitFolder ? { gitFolder } : undefined
  return { projectId, gitFolder }
}

export function areUnrelated(one: Repository | undefined, other: Repository | undefined): boolean {
  if (!one || !other) return false
  const hasSameId = one.projectId !== undefined && one.projectId === other.projectId
  const hasSameFolder = one.gitFolder !== undefined && one.gitFolder === other.gitFolder
  return !hasSameId && !hasSameFolder
}
