// Offers the plugins' tools to OpenCode, and runs the tool hooks around the tools that OpenCode runs itself.
import type { ToolInfo } from "../../../index.js"
import { asJson } from "../../formats/opencode2/json.ts"
import { toVersion1, toVersion2 } from "../../formats/opencode2/names.ts"
import { toolToAction } from "../../formats/opencode2/rules.ts"
import { toolResultToV1, toolResultToV2 } from "../../formats/opencode2/tool-results.ts"
import { shellEnvInput, toolAfterInput, toolBeforeInput } from "../../hooks/inputs.ts"
import { type BeforeCallOutput, fireHook } from "../../hooks/points.ts"
import { withSignal } from "../../hooks/signals.ts"
import { currentGeneration } from "../../host/open.ts"
import { deepCopy, isRecord } from "../../lib/plain.ts"
import type * as V2 from "./api.ts"
import type { Bridge } from "./bridge.ts"
import { createCrashAttributor, triggerAttributingCrashes } from "./crashes.ts"
import { filterGrepResult } from "./grep.ts"
import type { Permissions } from "./permissions.ts"

/** The host runs these tools with `callTool`, which also runs their hooks and checks their permissions. */
export async function connectPluginTools(bridge: Bridge, permissions: Permissions): Promise<void> {
  const { host, toolNames, opencode, mirror } = bridge
  /** OpenCode's progress callback for each running call, by the id of the call's part. */
  const progressCallbacks = new Map<string, (update: Record<string, unknown>) => Promise<void>>()
  host.on("message.part.updated", async ({ properties: { part } }) => {
    if (part.type !== "tool" || part.state.status !== "running" || !(part.state.title ?? part.state.metadata)) return
    await progressCallbacks.get(part.id)?.(asJson({ ...part.state.metadata, title: part.state.title }))
  })
  const attributeCrash = createCrashAttributor(host)

  const toolToV2 = ({ id, description, parameters }: ToolInfo): V2.Tool => ({
    name: toolNames.addPluginTool(id),
    description,
    input: withoutValidation(parameters),
    options: { codemode: false, permission: toolToAction(id) },
    async execute(input, call) {
      const { sessionID, messageID, id: callID, agent, signal: abort } = call
      await mirror.ensureLoaded(sessionID)
      const partID = mirror.ensureToolPart(call, toolNames.toV2(id).tool)
      // If this tool replaces a built-in one, OpenCode's system prompt may lead the model to use version 2's arguments.
      const takesPath = isRecord(parameters.properties) && "path" in parameters.properties
      const args = takesPath ? input : toVersion1.args(toVersion2.name(id), input)
      progressCallbacks.set(partID, call.progress)
      try {
        const run = () => host.callTool(id, args, { sessionID, messageID, callID, agent, abort })
        return toolResultToV2(await permissions.trackPluginCall(call, run))
      } catch (error) {
        throw attributeCrash(error)
      } finally {
        progressCallbacks.delete(partID)
      }
    },
  })
  const tools = (await host.tools()).filter(({ source }) => source !== "builtin").map(toolToV2)
  await opencode.tool.transform((editor) => {
    for (const { name } of tools) editor.remove(toVersion2.name(name))
    for (const tool of tools) editor.add(tool)
  })
}

/** Wraps a JSON Schema as a Standard Schema that accepts anything. The host validates, after the before hooks. */
function withoutValidation(schema: object): object {
  const jsonSchema = { input: () => schema, output: () => schema }
  return { "~standard": { version: 1, vendor: "json-schema", validate: (value: unknown) => ({ value }), jsonSchema } }
}

/** This does not use `host.authorize`, which would apply the default and configured rules that OpenCode applies too. */
export async function connectToolHooks(bridge: Bridge, permissions: Permissions): Promise<void> {
  const { host, toolNames, opencode, transforms, interrupts, hasHook } = bridge
  /** OpenCode does not say which call a new shell belongs to, so the call is looked up by its command. */
  const shellCalls = new Map<string, { sessionID: string; callID: string; command: unknown }>()
  const admitted = new Set<string>()

  await opencode.tool.hook("execute.before", async (call) => {
    const { sessionID, id: callID } = call
    await transforms.settled()
    call.tool = toolNames.replacementFor(call.tool) ?? call.tool
    if (toolNames.isPluginTool(call.tool)) return
    if (call.tool === "skill") call.input = await withSkillID(bridge, call)
    const { tool, args: originalArgs } = toolNames.toV1(call.tool, call.input)
    const input = toolBeforeInput({ tool, sessionID, callID })
    const output: BeforeCallOutput = { args: deepCopy(originalArgs) }
    await triggerAttributingCrashes(host, "tool.execute.before", withSignal(input, interrupts.of(sessionID)), output)
    const { args, askBecause } = output
    permissions.checkPluginRules(call, tool, args)
    if (askBecause !== undefined) await permissions.askAnyway(call, tool, args, askBecause)
    admitted.add(callID)
    call.input = toVersion2.args(tool, args)
    if (tool === "bash" && isRecord(args)) shellCalls.set(callID, { sessionID, callID, command: args.command })
  })

  await opencode.tool.hook("execute.after", async (call) => {
    shellCalls.delete(call.id)
    permissions.endCall(call)
    if (admitted.delete(call.id) && call.error && hasHook("tool.execute.failed"))
      await runFailureHooks(bridge, call, call.error)
    if (!call.result || toolNames.isPluginTool(call.tool)) return
    // This comes first, so that no hook sees a protected file's lines either.
    if (call.tool === "grep") call.result = filterGrepResult(host, call, call.result)
    if (hasHook("tool.execute.after")) call.result = await runAfterHooks(bridge, call, call.result)
  })

  if (!hasHook("shell.env")) return
  await opencode.shell.hook("create.before", async ({ command, cwd, env }) => {
    const call = [...shellCalls.values()].find((candidate) => candidate.command === command)
    if (call) shellCalls.delete(call.callID)
    const output = await host.trigger("shell.env", shellEnvInput(cwd, call), { env: {} })
    Object.assign(env, output.env)
  })
}

/** A plugin's text may tell the model to pass version 1's `name`. OpenCode drops that before any hook runs. */
async function withSkillID({ sessions }: Bridge, call: V2.CallEvent): Promise<unknown> {
  if (!isRecord(call.input) || "id" in call.input) return call.input
  const parts = (await sessions.messages(call.sessionID))?.flatMap((message) => message.parts)
  const stored = parts?.findLast((part) => part.type === "tool" && part.callID === call.id)
  const name = stored?.type === "tool" ? stored.state.input.name : undefined
  return name === undefined ? call.input : { id: name }
}

async function runFailureHooks(
  { host, toolNames }: Bridge,
  call: V2.CallEvent,
  error: { message: string },
): Promise<void> {
  const { tool, args } = toolNames.toV1(call.tool, call.input)
  const input = { ...toolAfterInput({ tool, sessionID: call.sessionID, callID: call.id }, args), wasAdmitted: true }
  const { message } = await fireHook(currentGeneration(host).trigger, "tool.execute.failed", input, {
    message: error.message,
  })
  if (message !== error.message) error.message = message
}

async function runAfterHooks(bridge: Bridge, call: V2.CallEvent, result: V2.ToolResult): Promise<V2.ToolResult> {
  const { host, toolNames } = bridge
  const { tool, args } = toolNames.toV1(call.tool, call.input)
  const original = toolResultToV1(result, { tool, args }, host.worktree)
  const input = toolAfterInput({ tool, sessionID: call.sessionID, callID: call.id }, args)
  const output = await triggerAttributingCrashes(host, "tool.execute.after", input, deepCopy(original))
  const { content, metadata } = toolResultToV2(output)
  const isUnchanged =
    output.output === original.output && JSON.stringify(output.attachments) === JSON.stringify(original.attachments)
  // A result also has structured data, for code mode. It is dropped, since it would still hold what a hook redacted.
  return isUnchanged ? { ...result, metadata } : { content, metadata }
}
