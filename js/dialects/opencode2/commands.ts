// Commands that are code. The first prompt that one sends to its own session becomes the command's turn.
import type { CommandOutput } from "../../formats/messages.ts"
import { filesToV2, promptToV1Parts } from "../../formats/opencode2/prompts.ts"
import type { Prompt } from "../../formats/opencode2/types.ts"
import { type PluginHandle, replay } from "./registry.ts"

interface Command {
  name: string
  description?: string
  execute(invocation: object): unknown
}

type Configured = Record<string, { template?: string; description?: string; plugin?: string } | undefined>
type Sent = Prompt & { sessionID: string; resume?: boolean }

export function editCommands(plugin: PluginHandle, commands: Map<string, Command>): void {
  replay(plugin, "command", { add: (command: Command) => void commands.set(command.name, command) })
}

export class Commands {
  readonly #plugin: PluginHandle
  #commands = new Map<string, Command>()
  /** For each session in which one is running, the prompt that it has sent. */
  readonly #running = new Map<string, { prompt?: Sent; isHeld: boolean }>()

  constructor(plugin: PluginHandle) {
    this.#plugin = plugin
  }

  /** As in OpenCode, a command of the config outranks a plugin's. */
  transform(configured: Configured): void {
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
    const { ask, form, id } = this.#plugin
    const { sessionID } = input
    const command = this.#commands.get(input.command)
    if (!command || (await ask("host.ownerOfCommand", { name: input.command })) !== id) return
    const run: { prompt?: Sent; isHeld: boolean } = { isHeld: true }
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

  /** A command that goes on to other calls in its session may count on its prompt, which is then sent first. */
  async ask(call: string, input?: object): Promise<unknown> {
    const sent = input as Sent | undefined
    const run = this.#running.get(sent?.sessionID ?? "")
    if (run?.isHeld && call === "session.prompt" && !run.prompt && sent?.resume !== false) {
      run.prompt = sent
      return { sessionID: sent!.sessionID, type: "user", payload: { text: sent!.text }, delivery: "steer" }
    }
    if (run && (run.prompt || call.startsWith("session.switch"))) {
      const { prompt } = run
      Object.assign(run, { prompt: undefined, isHeld: false })
      if (prompt) await this.#plugin.ask("session.prompt", prompt)
    }
    return this.#plugin.ask(call, input)
  }
}
