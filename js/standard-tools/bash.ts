// The `bash` tool, which runs a command in a new shell and reports its output as progress.
import { parse, resolve } from "node:path"
import type { ToolCallContext, ToolDefinition } from "../../index.js"
import type { StandardToolsOptions } from "../../types/tools.js"
import { FILE_TOOL, type MaybeFileTool } from "../tools/file-tool.ts"
import { asFinal, getServices } from "../tools/services.ts"
import { withCallSignal } from "./call-signal.ts"
import { CommandOutput } from "./command-output.ts"
import type { Ending } from "../lib/process-group.ts"
import { type Command, runCommand } from "./run-command.ts"
import { statIfExists } from "./text-file.ts"

const DEFAULT_TIMEOUT_MS = 120_000
/** Each report of progress is an event for every plugin, and a write to the session. */
const PROGRESS_INTERVAL_MS = 100

interface Args {
  command: string
  timeout?: number
  workdir?: string
}

export function bashTool({
  shell,
  timeout: defaultTimeout = DEFAULT_TIMEOUT_MS,
}: StandardToolsOptions): ToolDefinition & MaybeFileTool {
  return {
    // A command may use any file on the disk. A folder's path does not end with a separator.
    [FILE_TOOL]: { paths: (_args, directory) => [parse(directory).root.slice(0, -1)] },
    description:
      `Run a command in ${shell ?? (process.platform === "win32" ? "PowerShell" : "bash")}, and get what it prints. ` +
      "Each call starts a new shell, with no input. Long output is cut to its end, and the whole is saved in a file. " +
      "To read, search or change files, prefer the tools for that.",
    args: {
      type: "object",
      properties: {
        command: { type: "string", description: "The command" },
        timeout: {
          type: "integer",
          exclusiveMinimum: 0,
          description: `Stop the command after this many milliseconds. Default: ${defaultTimeout}`,
        },
        workdir: { type: "string", description: "The folder to run it in. Default: the working directory" },
      },
      required: ["command"],
    },
    async execute({ command, timeout: timeoutMs = defaultTimeout, workdir = "." }: Args, context) {
      const { policy, report, trigger, env: hostEnv = process.env } = getServices(context)
      const { sessionID, callID } = context
      const cwd = resolve(context.directory, workdir)
      if (!(await statIfExists(cwd))?.isDirectory()) throw new Error(`workdir is not a directory: ${cwd}`)
      const added = await trigger("shell.env", { cwd, sessionID, callID }, { env: {} })
      const env = { ...hostEnv, ...added.env }

      const output = new CommandOutput(policy, report)
      const { exit, timedOut } = await runWithProgress({ command, shell, cwd, env, timeoutMs }, output, context)
      const { text, ...saved } = output.finish()
      return asFinal({
        title: command,
        output: (text || "(no output)") + (timedOut ? describeTimeout(timeoutMs) : ""),
        metadata: { output: output.preview || "(no output)", exit, ...saved },
      })
    },
  }
}

function runWithProgress(
  command: Omit<Command, "signal" | "onOutput">,
  output: CommandOutput,
  context: ToolCallContext,
): Promise<Ending> {
  let progressTimer: NodeJS.Timeout | undefined
  function onOutput(text: string): void {
    output.append(text)
    progressTimer ??= setTimeout(() => {
      progressTimer = undefined
      context.metadata({ metadata: { output: output.preview } })
    }, PROGRESS_INTERVAL_MS)
  }

  return withCallSignal(context, async (signal) => {
    // An aborted call fails at once, and its part keeps the last metadata.
    const keepOutput = () => context.metadata({ metadata: { output: output.preview, interrupted: true } })
    signal.addEventListener("abort", keepOutput)
    try {
      const ending = await runCommand({ ...command, signal, onOutput })
      signal.throwIfAborted()
      return ending
    } finally {
      clearTimeout(progressTimer)
    }
  })
}

function describeTimeout(timeoutMs: number): string {
  const note =
    `shell tool terminated command after exceeding timeout ${timeoutMs} ms. ` +
    "If it needs longer, and is not waiting for input, call it again with a larger timeout."
  return `\n\n<shell_metadata>\n${note}\n</shell_metadata>`
}
