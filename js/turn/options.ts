// The options of `host.runTurn`, checked and turned into a driver.
import type { AgentInfo, RunTurnOptions } from "../../index.js"
import { hostError } from "../diagnostics/error.ts"
import type { Driver } from "./types.ts"

/** `send` knows one model, so that model answers whichever one an agent or a command names. */
export function driverFor(options: RunTurnOptions): Driver {
  const { model, send, system, settings = {}, maxSteps, maxRetries, titles }: Partial<RunTurnOptions> = options ?? {}
  if (typeof send !== "function") throw hostError("option-invalid", "`send` is not a function.")
  if (typeof model?.providerID !== "string" || typeof model.modelID !== "string")
    throw hostError("option-invalid", "`model` must be { providerID, modelID }.")
  checkMaxSteps(maxSteps)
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
