// The options of `host.runTurn`, checked and turned into a driver.
import type { AgentInfo, RunTurnOptions } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import type { Driver } from "./types.ts"

const HOST_OPTIONS = ["tools", "onPermission", "enforce"]

/**
 * Refuses the options that a caller may expect to limit, continue or stop a turn, and that would have no effect. Other unknown
 * names pass, because callers spread their own objects into the options.
 */
export function checkTurnOptions(options: object, signalName: "signal" | "abortSignal"): void {
  const names = Object.entries(options).flatMap(([name, value]) => (value === undefined ? [] : [name]))
  const refuse = (name: string, help: string): never => {
    throw hostError("option-invalid", `\`${name}\` is not an option of a turn.`, help)
  }
  for (const name of names) {
    if (HOST_OPTIONS.includes(name)) refuse(name, "Give it to `createHost` or `createAgent`.")
    if (name === "messages") refuse(name, "Pass the new `prompt`, with the `sessionID` of the earlier turns.")
    let meant = name
    if (/^session_?id$/i.test(name)) meant = "sessionID"
    else if (/^(abort)?signal$/i.test(name)) meant = signalName
    if (!names.includes(meant)) refuse(name, `Rename it to \`${meant}\`.`)
  }
  if (names.includes("replies") && !names.includes("sessionID"))
    throw hostError("option-invalid", "`replies` needs a `sessionID`.", "Pass the one of the turn that waits.")
}

/** `send` knows one model, so that model answers whichever one an agent or a command names. */
export function driverFor(options: RunTurnOptions): Driver {
  const { model, send, system, settings = {}, maxSteps, maxRetries, titles }: Partial<RunTurnOptions> = options ?? {}
  if (typeof send !== "function") throw hostError("option-invalid", "`send` is not a function.")
  if (typeof model?.providerID !== "string" || typeof model.modelID !== "string")
    throw hostError("option-invalid", "`model` must be { providerID, modelID }.")
  checkMaxSteps(maxSteps)
  checkTurnOptions(options, "signal")
  const { providerID, modelID, apiID = modelID, limit } = model
  return {
    nameModel: () => ({ providerID, modelID }),
    findModel: async () => ({ providerID, modelID, apiID, limit, settings, send }),
    system,
    maxSteps,
    maxRetries,
    titles,
  }
}

/** What the driver puts at the start of this agent's system prompt. */
export function openingSystem({ system = [] }: Driver, agent: AgentInfo): string[] {
  if (Array.isArray(system)) return system
  return agent.prompt === undefined ? [system] : []
}

export function checkMaxSteps(maxSteps: unknown): void {
  if (maxSteps === undefined || (typeof maxSteps === "number" && maxSteps >= 1)) return
  throw hostError(
    "option-invalid",
    `\`maxSteps\` is ${JSON.stringify(maxSteps)}.`,
    "Pass a number from 1 up, or `Infinity`.",
  )
}
