// The `apply_patch` tool, which adds, changes, moves and deletes files. A patch applies completely or not at all.
import { resolve, sep } from "node:path"
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import { describeThrown } from "../diagnostics/error.ts"
import { ChangeSet } from "./change-set.ts"
import { changingTool, type PlannedChange } from "./changing-tool.ts"
import { diffFile, exactDiff, type FileDiff } from "../lib/diff.ts"
import { announceChanges, type FileChange } from "./file-events.ts"
import { applyHunks, parsePatch, type Section } from "./patch-format.ts"
import { shownPath } from "./paths.ts"
import { requireRegularFile, statIfExists } from "./text-file.ts"

/** An entry of `metadata.files`, but for its relative path. */
interface PatchedFile extends FileDiff {
  type: "add" | "delete" | "update" | "move"
  filePath: string
  movePath?: string
}

interface PlannedFile {
  file: PatchedFile
  diff: PlannedChange["diff"]
}

const LETTERS = { add: "A", delete: "D", update: "M", move: "M" }

const DESCRIPTION = `Add, change, move and delete files with one patch. If any part does not fit, nothing is changed.

*** Begin Patch
*** Add File: path/new.txt
+each line of the new file
*** Update File: path/old.js
*** Move to: path/only-to-rename-it.js
@@ an earlier line, such as the function's first, if the context alone is ambiguous
 a line of context
-a line to remove
+a line to add
*** Delete File: path/unwanted.txt
*** End Patch`

export function applyPatchTool(): ToolDefinition {
  return changingTool<{ patchText: string }>({
    description: DESCRIPTION,
    args: {
      type: "object",
      properties: { patchText: { type: "string", description: "The whole patch" } },
      required: ["patchText"],
    },
    paths: ({ patchText }, directory) =>
      readSections(patchText, directory).flatMap((each) => [
        each.path,
        (each.type === "update" && each.moveTo) || each.path,
      ]),
    plan: ({ patchText }, context) => planPatch(readSections(patchText, context.directory), context),
  })
}

function readSections(patchText: string, directory: string): Section[] {
  const sections = parsePatch(patchText).map((section) => withAbsolutePaths(section, directory))
  if (sections.length === 0) throw new Error("patch rejected: empty patch")
  return sections
}

async function planPatch(sections: Section[], context: ToolCallContext): Promise<PlannedChange> {
  const changes = new ChangeSet()
  const planned: PlannedFile[] = []
  try {
    for (const section of sections) planned.push(await planSection(section, changes))
  } catch (error) {
    throw new Error(`apply_patch verification failed: ${describeThrown(error)}`, { cause: error })
  }
  return {
    diff: () => planned.map(({ diff }) => diff()).join(""),
    async apply() {
      await changes.commit()
      const files = planned.map(({ file }) => file)
      announceChanges(context, files.flatMap(toFileChanges))
      return formatResult(files, context)
    },
  }
}

function withAbsolutePaths(section: Section, directory: string): Section {
  const path = resolve(directory, section.path)
  if (section.type !== "update" || section.moveTo === undefined) return { ...section, path }
  const moveTo = resolve(directory, section.moveTo)
  return { ...section, path, moveTo: moveTo === path ? undefined : moveTo }
}

async function planSection(section: Section, changes: ChangeSet): Promise<PlannedFile> {
  const filePath = section.path
  if (section.type === "add") {
    await requireAbsent(filePath, changes)
    const text = section.lines.map((line) => `${line}\n`).join("")
    changes.write(filePath, { text, mark: "" })
    return {
      file: { type: "add", filePath, ...diffFile(filePath, "", text) },
      diff: () => exactDiff(undefined, { path: filePath, text }),
    }
  }

  if (!(await changes.exists(filePath))) throw new Error(`Failed to read file to ${section.type}: ${filePath}`)
  if (section.type === "delete") {
    const stats = await statIfExists(filePath)
    if (stats) requireRegularFile(filePath, stats)
    // A file that is not text can be deleted too. Its size and time stand in for its lines.
    const content = await changes.read(filePath).catch(() => undefined)
    const text = content?.text ?? ""
    const note = content ? "" : `Not shown: ${stats?.size} bytes, last changed ${stats?.mtime.toISOString()}\n`
    changes.remove(filePath)
    // OpenCode counts the empty text after the last line ending.
    const deletions = text.split("\n").length
    return {
      file: { type: "delete", filePath, ...diffFile(filePath, text, ""), deletions },
      diff: () => exactDiff({ path: filePath, text }, undefined) + note,
    }
  }

  const before = (await changes.read(filePath))!
  const text = applyHunks(filePath, before.text, section.hunks)
  const fileDiff = diffFile(filePath, before.text, text)
  const movePath = section.moveTo
  const diff = () => exactDiff({ path: filePath, text: before.text }, { path: movePath ?? filePath, text })
  if (movePath === undefined) {
    changes.write(filePath, { ...before, text })
    return { file: { type: "update", filePath, ...fileDiff }, diff }
  }
  await requireAbsent(movePath, changes)
  changes.write(movePath, { ...before, text })
  changes.remove(filePath)
  return { file: { type: "move", filePath, movePath, ...fileDiff }, diff }
}

async function requireAbsent(path: string, changes: ChangeSet): Promise<void> {
  if (await changes.exists(path))
    throw new Error(`${path} exists already. Update it, or delete it earlier in the patch.`)
}

function toFileChanges({ type, filePath: file, movePath }: PatchedFile): FileChange[] {
  if (type === "add") return [{ file, event: "add" }]
  if (type === "update") return [{ file, event: "change" }]
  const removal: FileChange = { file, event: "unlink" }
  return movePath === undefined ? [removal] : [removal, { file: movePath, event: "add" }]
}

function formatResult(patched: PatchedFile[], context: ToolCallContext) {
  const files = patched.map((file) => {
    const relativePath = shownPath(context, file.movePath ?? file.filePath).replaceAll(sep, "/")
    return { ...file, relativePath }
  })
  const summary = files.map(({ type, relativePath }) => `${LETTERS[type]} ${relativePath}`)
  const output = ["Success. Updated the following files:", ...summary].join("\n")
  const diff = files.map(({ patch }) => `${patch}\n`).join("")
  return { title: output, output, metadata: { diff, files, diagnostics: {} } }
}
