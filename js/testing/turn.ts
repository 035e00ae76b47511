// One whole turn, as `createAgent` runs it, with a script in the place of the model.
import type { Host, ModelReply, ToolDefinition, TurnEvent } from "../../index.js"
import type { PlayedTurn, ScriptedCall, ScriptedStep } from "../../types/testing.js"
import { describeThrown, HostError } from "../diagnostics/error.ts"
import { createId } from "../formats/id.ts"
import { currentGeneration, getTurnRunner } from "../host/open.ts"
import { isRecord } from "../lib/plain.ts"
import type { TurnInput } from "../turn/index.ts"
import type { Driver, Model } from "../turn/types.ts"
import { modelName } from "./samples.ts"
import { runningVersions } from "./version.ts"

type Call = ScriptedCall & { id: string }

const CALL_KEYS = ["tool", "args", "result"]
const LAST_WORD = "Done."

export async function playTurn(host: Host, input: TurnInput, steps: ScriptedStep[]): Promise<PlayedTurn> {
  checkScript(steps)
  const toHostCall = runningVersions(host).find((version) => version.toHostCall)?.toHostCall
  // A tool that the test supplies keeps its name, even if that is one of another version's.
  const { tools: ownTools } = currentGeneration(host).executor.registry.current
  const toCall = (call: ScriptedCall): Call => ({
    ...call,
    ...(!ownTools.has(call.tool) && toHostCall?.(call.tool, call.args ?? {})),
    id: createId("call"),
  })
  const script = steps.map((step) => (typeof step === "string" ? step : [step].flat().map(toCall)))
  const requests: PlayedTurn["requests"] = []
  const send: Model["send"] = async ({ system, messages, tools, settings, headers }) =>
    toReply(script[requests.push({ system, messages, tools, settings, headers }) - 1] ?? LAST_WORD)
  const driver: Driver = {
    nameModel: (wanted, configured) => wanted ?? configured ?? modelName,
    findModel: async (name) => ({ ...name, apiID: name.modelID, settings: {}, mayCallAnyTool: true, send }),
  }

  const calls = new Map<string, PlayedTurn["calls"][number]>()
  const unknownToolCallIDs = new Set<string>()
  function onEvent(event: TurnEvent): void {
    if (event.type === "tool-call") calls.set(event.call.id, { tool: event.call.name })
    if (event.type === "tool-result") calls.get(event.call.id)!.output = event.output.output
    if (event.type !== "tool-error") return
    calls.get(event.call.id)!.error = describeThrown(event.error)
    if (event.error instanceof HostError && event.error.code === "tool-unknown") unknownToolCallIDs.add(event.call.id)
  }

  const scriptedCalls = script.flat().filter((step) => typeof step !== "string")
  const standIns = standInsFor(scriptedCalls)
  const remove = Object.keys(standIns).length > 0 ? host.addTools(standIns) : undefined
  try {
    host.sessions.create({ id: input.sessionID })
    const { text } = await (await getTurnRunner(host)).run(driver, { ...input, onEvent })
    requireResults(scriptedCalls.filter(({ id }) => unknownToolCallIDs.has(id)))
    return { text, requests, calls: [...calls.values()] }
  } finally {
    remove?.()
  }
}

/** A call whose arguments are under another key would run with none, and a test of a guard would prove nothing. */
function checkScript(steps: unknown): void {
  if (!Array.isArray(steps)) throw new TypeError('The steps of a turn must be a list, such as ["Done."].')
  for (const call of steps.filter((step) => typeof step !== "string").flat()) {
    if (!isRecord(call) || typeof call.tool !== "string")
      throw new TypeError("A step must be text, a call such as { tool, args, result }, or a list of calls.")
    const unknown = Object.keys(call).find((key) => !CALL_KEYS.includes(key))
    if (unknown)
      throw new TypeError(`The call of "${call.tool}" has \`${unknown}\`. A call takes ${CALL_KEYS.join(", ")}.`)
  }
}

/** This is checked after the turn, because a hook may send a call to another tool. */
function requireResults(callsOfUnknownTools: Call[]): void {
  const call = callsOfUnknownTools.find(({ result }) => result === undefined)
  if (call)
    throw new TypeError(
      `The call of "${call.tool}" needs a \`result\`, since neither the plugin nor \`tools\` has that tool.`,
    )
}

function toReply(step: string | Call[]): ModelReply {
  if (typeof step === "string") return { role: "assistant", content: [{ type: "text", text: step }] }
  return {
    role: "assistant",
    content: step.map(({ id, tool, args = {} }) => ({ type: "tool-call", id, name: tool, input: args })),
  }
}

/** For the agent's tools that the script gives results for. */
function standInsFor(calls: Call[]): Record<string, ToolDefinition> {
  const answered = calls.filter(({ result }) => result !== undefined)
  const execute: ToolDefinition["execute"] = (args, { callID }) => {
    const { result = "" } = calls.find(({ id }) => id === callID) ?? {}
    return typeof result === "function" ? result(args) : result
  }
  return Object.fromEntries(answered.map(({ tool }) => [tool, { description: "", args: {}, execute }]))
}
