// Registers the commands that `config` hooks add. If a plugin has a `command.execute.before` hook, the commands from
// config files are registered too, so that the host runs them and the hook fires.
import { commandPrompt, parseCommand } from "../../commands/index.ts"
import { createId } from "../../formats/id.ts"
import { currentGeneration } from "../../host/open.ts"
import { placeToEnvironment } from "../../native/plan.ts"
import type { Bridge } from "./bridge.ts"
import { changedKeys } from "./config-changes.ts"
import type { Prompt } from "./api.ts"
import { promptToParts } from "../../formats/opencode2/prompts.ts"

export async function connectCommands(bridge: Bridge): Promise<void> {
  const { config, transforms, hasHook } = bridge
  const changed = changedKeys(config.before.command, config.after.command)
  const commands = Object.entries(config.after.command ?? {}).filter(
    ([name, command]) => command && (changed.includes(name) || hasHook("command.execute.before")),
  )
  await transforms.add("command", (editor) => {
    for (const [name, { description }] of commands) {
      const described = typeof description === "string" && { description }
      editor.add({
        name,
        ...described,
        execute: ({ sessionID, prompt }) => runCommand(bridge, name, sessionID, prompt),
      })
    }
  })
}

/** `opencode run` sends a slash command as plain text. Claude Code runs a plugin's command from its command line too. */
export async function expandTypedCommand({ host }: Bridge, sessionID: string, prompt: Prompt): Promise<void> {
  const generation = currentGeneration(host)
  // It also puts quotes around an argument that has a space.
  const unquoted = /^"(.*)"$/s.exec(prompt.text)?.[1]?.replaceAll('\\"', '"')
  const typed = parseCommand(generation, unquoted ?? prompt.text)
  const isNamespaced = generation.plan.plugins.some(
    ({ name, declared }) => declared && typed?.command.startsWith(`${name}:`),
  )
  if (!typed || !isNamespaced) return
  const deps = {
    layout: generation.plan.layout,
    env: placeToEnvironment({ directory: host.directory }).env,
    trigger: generation.trigger,
    current: () => generation,
    shellGuard: () => generation.executor.hostCommands,
    agentOf: () => host.sessions.get(sessionID)?.agent,
  }
  const { parts } = await commandPrompt(deps, sessionID, typed)()
  prompt.text = parts.flatMap((part) => (part.type === "text" ? part.text : [])).join("\n")
}

/** Resolves once the prompt is accepted, as OpenCode expects. The host's `command` resolves only with the answer. */
async function runCommand(
  { host, notices }: Bridge,
  command: string,
  sessionID: string,
  prompt: Prompt,
): Promise<void> {
  const messageID = createId("msg")
  const accepted = Promise.withResolvers<void>()
  const stopListening = host.on(
    "session.status",
    ({ properties }) => properties.sessionID === sessionID && accepted.resolve(),
  )
  const parts = promptToParts(prompt).filter((part) => part.type === "file")
  const answered = host.sessions.command(sessionID, { command, arguments: prompt.text, parts, messageID })
  await Promise.race([accepted.promise, answered]).finally(stopListening)
  answered.catch(notices.reportError)
}
