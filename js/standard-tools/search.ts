// `grep` and `glob`. The core searches on other threads, and this file lays out what it finds as OpenCode does.
import { statSync } from "node:fs"
import { relative, resolve } from "node:path"
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import { job } from "../native/job.ts"
import type { Hit, SearchRequest, SearchResult } from "../native/generated/data.ts"
import { findAncestors, sessionRules } from "../permissions/ancestors.ts"
import { FILE_TOOL, type MaybeFileTool } from "../tools/file-tool.ts"
import { asFinal, getServices } from "../tools/services.ts"
import { withCallSignal } from "./call-signal.ts"
import { readsArgument, shownPath } from "./paths.ts"

const MAX_RESULTS = 100
const MAX_LINE_LENGTH = 2000
const NOTHING_FOUND = "No files found"

export function grepTool(): ToolDefinition & MaybeFileTool {
  return {
    [FILE_TOOL]: readsArgument("path"),
    description:
      "Search the contents of files with a regular expression, in ripgrep's syntax. " +
      `Gives up to ${MAX_RESULTS} matching lines, with their files and numbers. Ignored files are not searched.`,
    args: {
      type: "object",
      properties: {
        pattern: { type: "string", description: "The regular expression. It matches within one line" },
        path: { type: "string", description: "The folder or file to search. Default: the working directory" },
        include: { type: "string", description: 'Search only files that match this glob, such as "*.{ts,tsx}"' },
      },
      required: ["pattern"],
    },
    async execute({ pattern, path = ".", include }: { pattern: string; path?: string; include?: string }, context) {
      if (pattern === "") throw new Error("pattern is required")
      const root = resolve(context.directory, path)
      // A file that the call names is read like any other, so a person may be asked about it.
      if (!isFolder(root)) {
        const patterns = [relative(context.worktree, root)]
        await context.ask({ permission: "read", patterns, always: ["*"], metadata: { filepath: root } })
      }
      const found = await search(context, { root, regex: pattern, glob: include || undefined, hidden: true })

      const sections = [found.hits.length > 0 ? formatMatches(found) : NOTHING_FOUND]
      if (found.hasMore) sections.push("(Results truncated. Consider using a more specific path or pattern.)")
      const output = [...sections, ...describeOmissions(found)].join("\n\n")
      const metadata = { matches: found.hits.length, truncated: found.hasMore, ...withheldCount(found) }

      const { policy, report } = getServices(context)
      const { cut, problem } = policy.truncate(output)
      if (problem) report(problem)
      if (!cut) return asFinal({ title: pattern, output, metadata })
      const cutMetadata = { ...metadata, truncated: true, outputPath: cut.path }
      const cutOutput = [cut.output, ...describeOmissions(found)].join("\n\n")
      return asFinal({ title: pattern, output: cutOutput, metadata: cutMetadata })
    },
  }
}

export function globTool(): ToolDefinition & MaybeFileTool {
  return {
    [FILE_TOOL]: readsArgument("path"),
    description:
      'Find files by name with a glob, such as "src/**/*.ts". A glob without a slash matches in any folder. ' +
      `Gives up to ${MAX_RESULTS} paths. Ignored files are not listed. ` +
      'To look in a hidden folder, name it, as in ".github/**/*.yml".',
    args: {
      type: "object",
      properties: {
        pattern: { type: "string", description: "The glob" },
        path: { type: "string", description: "The folder to search. Default: the working directory" },
      },
      required: ["pattern"],
    },
    async execute({ pattern, path = "." }: { pattern: string; path?: string }, context) {
      const root = resolve(context.directory, path)
      if (!isFolder(root)) throw new Error(`glob path must be a directory: ${root}`)
      const found = await search(context, { root, glob: pattern, hidden: false })

      const sections = [found.hits.map((hit) => hit.path).join("\n") || NOTHING_FOUND]
      if (found.hasMore) {
        sections.push(
          `(Results are truncated: showing first ${MAX_RESULTS} results. Consider using a more specific path or pattern.)`,
        )
      }
      return {
        title: shownPath(context, root),
        output: [...sections, ...describeOmissions(found)].join("\n\n"),
        metadata: { count: found.hits.length, truncated: found.hasMore, ...withheldCount(found) },
      }
    },
  }
}

function isFolder(path: string): boolean {
  const stats = statSync(path, { throwIfNoEntry: false })
  if (!stats) throw new Error(`Path not found: ${path}`)
  if (!stats.isDirectory() && !stats.isFile()) throw new Error(`Cannot search ${path}: it is not a regular file`)
  return stats.isDirectory()
}

async function search(
  context: ToolCallContext,
  { root, regex, glob, hidden }: Pick<SearchRequest, "root" | "regex" | "glob" | "hidden">,
): Promise<SearchResult> {
  const { policy, permissions, sessions } = getServices(context)
  const { agent } = context
  const session = sessions.get(context.sessionID)
  const request: SearchRequest = {
    root: root.toWellFormed(),
    regex: regex?.toWellFormed(),
    glob: glob?.toWellFormed(),
    hidden,
    limit: MAX_RESULTS,
    reader: { agent, rules: sessionRules(session) },
    ancestors: session ? await findAncestors(sessions, permissions.callers, session, agent) : [],
  }
  return withCallSignal(context, async (signal) => {
    const found = await job<SearchResult>((report) => {
      const running = permissions.startSearch(policy, request, report)
      signal.addEventListener("abort", () => running.cancel())
    })
    signal.throwIfAborted()
    return found
  })
}

function formatMatches({ hits, hasMore }: SearchResult): string {
  const lines = [`Found ${hits.length} matches${hasMore ? " (more matches available)" : ""}`]
  let previous: Hit | undefined
  for (const hit of hits) {
    if (hit.path !== previous?.path) lines.push(`${previous ? "\n" : ""}${hit.path}:`)
    const text = hit.text.length > MAX_LINE_LENGTH ? `${hit.text.slice(0, MAX_LINE_LENGTH)}...` : hit.text
    lines.push(`  Line ${hit.line}: ${text.toWellFormed()}`)
    previous = hit
  }
  return lines.join("\n")
}

function describeOmissions({ withheld, unreadable }: SearchResult): string[] {
  const notes = []
  if (withheld > 0) notes.push(`(${withheld} ${withheld === 1 ? "file" : "files"} left out by the permission rules)`)
  if (unreadable > 0) notes.push(`(${unreadable} ${unreadable === 1 ? "path" : "paths"} could not be read)`)
  return notes
}

function withheldCount({ withheld }: SearchResult): { withheld?: number } {
  return withheld > 0 ? { withheld } : {}
}
