// Runs the hooks of a session's start, its prompts, its compactions and the end of its turns.
import type { HookInput, HookOutput } from "../../../index.js"
import { hostError } from "../../diagnostics/error.ts"
import { createId } from "../../formats/id.ts"
import type { InputOf, OutputOf } from "../../hooks/points.ts"
import { signalOf } from "../../hooks/signals.ts"
import type { Answer } from "./answer.ts"
import type { HookGroup } from "./group.ts"
import type { HookEvent } from "./matching.ts"
import type { HookRunner } from "./runner.ts"
import { textsOf } from "./tool-hooks.ts"

const MAX_CONTINUATIONS = 8

export function sessionHooks(runner: HookRunner, group: HookGroup): Record<string, unknown> {
  const { sessions } = group

  function requireNoBlock(answers: Answer[], event: string): void {
    const reason = textsOf(answers, "block")[0] ?? answers.find(({ stop }) => stop !== undefined)?.stop
    if (reason === undefined) return
    throw hostError("permission-denied", `a ${event} hook of ${runner.name} refused the prompt: ${reason}`)
  }

  async function onCommand(input: HookInput<"command.execute.before">, output: object): Promise<void> {
    const { sessionID, command: name, arguments: args } = input
    const prompt = `/${name} ${args}`.trim()
    const fields = { expansion_type: "slash_command", command_name: name, command_args: args, prompt }
    const event: HookEvent = { name: "UserPromptExpansion", sessionID, subject: name, fields }
    const answers = await group.answers(runner, output, () => [event])
    const state = sessions.stateOf(sessionID)
    state.slashCommand = undefined
    requireNoBlock(answers, event.name)
    state.slashCommand = prompt
    state.pending.push(...textsOf(answers, "context"))
  }

  async function onPrompt(input: HookInput<"chat.message">, output: HookOutput<"chat.message">): Promise<void> {
    const { sessionID } = input
    const signal = signalOf(input)
    const state = sessions.stateOf(sessionID)
    state.agent = input.agent
    await group.start(sessionID, signal)
    const answers = await group.answers(runner, output, () => {
      const texts = output.parts.flatMap((part) => (part.type === "text" && !part.synthetic ? part.text : []))
      const prompt = state.slashCommand ?? texts.join("\n")
      state.slashCommand = undefined
      const isFromUser = !state.isSubagent && prompt !== ""
      return isFromUser ? [{ name: "UserPromptSubmit", sessionID, fields: { prompt }, signal }] : []
    })
    requireNoBlock(answers, "UserPromptSubmit")
    for (const text of [...state.pending.splice(0), ...textsOf(answers, "context")].filter(Boolean))
      output.parts.push({
        id: createId("prt"),
        sessionID,
        messageID: output.message.id,
        type: "text",
        text,
        synthetic: true,
      })
  }

  /** The system prompt holds this context, so that it outlasts a refused prompt and is replaced after a compaction. */
  async function system({ sessionID }: { sessionID?: string }, output: { system: string[] }): Promise<void> {
    if (!sessionID) return
    const answers = (await group.start(sessionID)).get(runner.name) ?? []
    output.system.push(
      ...textsOf(
        answers.filter(({ block }) => block === undefined),
        "context",
      ),
    )
  }

  function shellEnv({ sessionID }: HookInput<"shell.env">, output: HookOutput<"shell.env">): void {
    if (sessionID) Object.assign(output.env, sessions.states.get(sessions.parentOf(sessionID) ?? sessionID)?.env)
  }

  async function onCompacting({ sessionID }: { sessionID: string }, output: { context: string[] }): Promise<void> {
    const fields = { trigger: "auto", custom_instructions: null }
    const event: HookEvent = { name: "PreCompact", sessionID, subject: "auto", fields }
    const answers = await group.answers(runner, output, () => [event])
    const [reason] = textsOf(answers, "block")
    if (reason !== undefined)
      throw hostError("permission-denied", `a PreCompact hook of ${runner.name} refused the compaction: ${reason}`)
    output.context.push(...textsOf(answers, "context"))
  }

  async function onTurnEnding(input: InputOf<"turn.ending">, output: OutputOf<"turn.ending">): Promise<void> {
    const { sessionID, parentID, agent, continuations, text } = input
    const fields = { stop_hook_active: continuations > 0, last_assistant_message: text }
    const common = { sessionID, fields, signal: signalOf(input) }
    const event: HookEvent = parentID
      ? { ...common, name: "SubagentStop", subject: agent }
      : { ...common, name: "Stop" }
    const answers = await group.answers(runner, output, () => [event])
    if (continuations >= MAX_CONTINUATIONS || answers.some(({ stop }) => stop !== undefined)) return
    const reasons = textsOf(answers, "block").map((reason) => `${event.name} hook feedback:\n${reason}`)
    output.messages.push(...reasons, ...textsOf(answers, "context"))
  }

  const followsSessions = runner.has("SessionStart", "SessionEnd", "SubagentStart", "SubagentStop")
  return {
    "command.execute.before": runner.has("UserPromptSubmit", "UserPromptExpansion") && onCommand,
    "chat.message":
      (followsSessions || runner.has("UserPromptSubmit", "UserPromptExpansion") || runner.hasBackgroundHooks) &&
      onPrompt,
    "experimental.chat.system.transform": runner.has("SessionStart", "SubagentStart") && system,
    "shell.env": runner.has("SessionStart") && shellEnv,
    "experimental.session.compacting": runner.has("PreCompact") && onCompacting,
    "turn.ending": runner.has("Stop", "SubagentStop") && onTurnEnding,
  }
}
