// Runs the commands that a plugin implements as functions. The first prompt that a command sends to its own session is
// captured, and becomes the command's turn.
import type { CommandOutput } from "../../formats/messages.ts"
import { filesToV2, promptToV1Parts } from "../../formats/opencode2/prompts.ts"
import type { Prompt } from "../../formats/opencode2/types.ts"
import type { Config } from "./config-sections.ts"
import { type PluginHandle, runTransforms } from "./registry.ts"

interface Command {
  name: string
  description?: string
  execute(invocation: object): unknown
}

type SentPrompt = Prompt & { sessionID: string; resume?: boolean }

export function editCommands(plugin: PluginHandle, commands: Map<string, Command>): void {
  runTransforms(plugin, "command", { add: (command: Command) => void commands.set(command.name, command) })
}

export class Commands {
  readonly #plugin: PluginHandle
  #commands = new Map<string, Command>()
  /** By session, the running command's captured prompt. */
  readonly #running = new Map<string, { prompt?: SentPrompt; capturesPrompt: boolean }>()

  constructor(plugin: PluginHandle) {
    this.#plugin = plugin
  }

  /** As in OpenCode, a command of the config outranks a plugin's. */
  transform(configured: NonNullable<Config["command"]>): void {
    const commands = new Map<string, Command>()
    editCommands(this.#plugin, commands)
    for (const { name, description } of commands.values())
      if (!configured[name]?.template) configured[name] = { template: "", description, plugin: this.#plugin.id }
    this.#commands = commands
  }

  readonly execute = async (
    input: { command: string; sessionID: string; arguments: string },
    output: CommandOutput,
  ) => {
    const { callHost, form, id } = this.#plugin
    const { sessionID } = input
    const command = this.#commands.get(input.command)
    if (!command || (await callHost("host.ownerOfCommand", { name: input.command })) !== id) return
    const run: { prompt?: SentPrompt; capturesPrompt: boolean } = { capturesPrompt: true }
    this.#running.set(sessionID, run)
    try {
      const prompt = { text: input.arguments, files: filesToV2(output.parts) }
      await form.settle(command.execute({ sessionID, prompt, delivery: "steer" }))
    } finally {
      this.#running.delete(sessionID)
    }
    output.parts = run.prompt ? promptToV1Parts(run.prompt) : []
    output.isDone = !run.prompt
  }

  /**
   * Forwards a call to the host. A captured prompt is sent first, because later calls in its session may depend on it.
   */
  async forwardToHost(call: string, input?: object): Promise<unknown> {
    const promptInput = input as SentPrompt | undefined
    const run = this.#running.get(promptInput?.sessionID ?? "")
    if (run?.capturesPrompt && call === "session.prompt" && !run.prompt && promptInput?.resume !== false) {
      run.prompt = promptInput
      return {
        sessionID: promptInput!.sessionID,
        type: "user",
        payload: { text: promptInput!.text },
        delivery: "steer",
      }
    }
    if (run && (run.prompt || call.startsWith("session.switch"))) {
      const { prompt } = run
      Object.assign(run, { prompt: undefined, capturesPrompt: false })
      if (prompt) await this.#plugin.callHost("session.prompt", prompt)
    }
    return this.#plugin.forwardToHost(call, input)
  }
}
