// The agent's three tools. They have OpenCode's names and arguments, which plugins and permission rules look for.
import { execFile } from "node:child_process"
import { mkdir, readFile, writeFile } from "node:fs/promises"
import { dirname, resolve } from "node:path"
import type { Host, ToolDefinition } from "opencode-plugin-host"
import * as z from "zod"

export function createTools(getHost: () => Host): Record<string, ToolDefinition> {
  const read: ToolDefinition = {
    description: "Reads a text file.",
    args: { filePath: z.string() },
    execute: ({ filePath }: { filePath: string }, { directory }) => readFile(resolve(directory, filePath), "utf8"),
  }

  // A model may ask for several edits of one file at once. Each waits for the one before.
  let editing: Promise<unknown> = Promise.resolve()
  const edit: ToolDefinition = {
    description: "Replaces the one occurrence of oldString in a file. An empty oldString creates a new file.",
    args: { filePath: z.string(), oldString: z.string(), newString: z.string() },
    async execute(args: { filePath: string; oldString: string; newString: string }, { directory }) {
      const file = resolve(directory, args.filePath)
      const edited = editing.then(() => replace(file, args.oldString, args.newString))
      editing = edited.catch(() => {})
      await edited
      getHost().emit({ type: "file.edited", properties: { file } })
      return `Edited ${args.filePath}.`
    },
  }

  const bash: ToolDefinition = {
    description: "Runs a shell command in the project, for two minutes at most.",
    args: { command: z.string() },
    async execute({ command }: { command: string }, { directory: cwd, sessionID, callID, abort: signal }) {
      const { env } = await getHost().trigger("shell.env", { cwd, sessionID, callID }, { env: {} })
      const options = { cwd, env: { ...process.env, ...env }, signal, timeout: 120_000 }
      return new Promise<string>((done) => {
        const child = execFile("bash", ["-c", command], options, (error, stdout, stderr) => {
          done(stdout + stderr + (error ? `\n[ended with ${error.code ?? error.signal}]` : ""))
        })
        child.stdin?.end()
      })
    },
  }

  return { read, edit, bash }
}

async function replace(file: string, oldString: string, newString: string): Promise<void> {
  if (oldString === "") {
    await mkdir(dirname(file), { recursive: true })
    return writeFile(file, newString, { flag: "wx" })
  }
  // Strict, so that a file in another encoding is refused and not damaged.
  const text = new TextDecoder("utf-8", { fatal: true, ignoreBOM: true }).decode(await readFile(file))
  const pieces = text.split(oldString)
  if (pieces.length !== 2)
    throw new Error(`oldString occurs ${pieces.length - 1} times in ${file}, and must occur once.`)
  await writeFile(file, pieces.join(newString))
}
