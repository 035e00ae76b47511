// Lets plugins have one request served by another model of the same provider.
import { hostError } from "../diagnostics/error.ts"
import type { RequestOrigin } from "../hooks/turn-points.ts"
import type { Model, TurnContext } from "./types.ts"

export async function modelForRequest(
  { services, driver, sessionID }: TurnContext,
  selected: Model,
  agent: string,
  kind: RequestOrigin["kind"],
): Promise<Model> {
  if (!services.isHooked("model.resolve")) return selected
  const { providerID } = selected
  const hookOutput = { model: { providerID, id: selected.modelID } }
  const { model: wanted } = await services.triggerTurnHook("model.resolve", { sessionID, agent, kind }, hookOutput)
  const name = `${wanted.providerID}/${wanted.id}`
  if (wanted.providerID !== providerID)
    throw hostError(
      "hook-failed",
      `A plugin chose ${name} for a request, and may only choose a model of ${providerID}.`,
    )
  if (wanted.id === selected.modelID) return selected
  const found = await driver.findModel({ providerID, modelID: wanted.id })
  if (found.modelID !== wanted.id) {
    const message = `a plugin chose ${name} for a request, which the agent sends to ${found.modelID}`
    const help = "Use createAgent with a `resolveModel` that has this model."
    services.report({ severity: "warning", code: "hook-unfired", message, help })
  }
  return found
}
