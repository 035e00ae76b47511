// The AI SDK's models as a turn's driver.
import { AsyncLocalStorage } from "node:async_hooks"
import type { TurnRequest } from "../../../index.js"
import type * as Api from "../../../types/ai-sdk.js"
import { hostError } from "../../diagnostics/error.ts"
import { UNKNOWN_MODEL } from "../../formats/messages.ts"
import type { Driver, DriverReply, TurnServices } from "../../turn/types.ts"
import { send } from "./send.ts"
import { modelToFacts, nameOf, sameName } from "./models.ts"
import type { StreamPart } from "./stream.ts"
import { findSuppliedModel } from "./supplied-model.ts"

/** What the embedding program's `model` or `resolveModel` has for a name. */
interface AgentModel {
  language: Api.Model
  isResolved: boolean
  hasApiKey: boolean
  forRequest(request: TurnRequest): Promise<Api.Model>
}

/** A provider is given its `fetch` once, and may be kept for many requests. This store holds the current request. */
const currentRequest = new AsyncLocalStorage<TurnRequest>()

export function createDriver(
  options: Api.AgentOptions,
  services: TurnServices,
  onPart?: (part: StreamPart, request: TurnRequest) => void,
): Driver {
  const { model, resolveModel, settings = {}, system, maxSteps, titles } = options

  async function findAgentModel(name: Api.ModelName): Promise<AgentModel> {
    const { providerID, modelID } = name
    const isDefaultModel = providerID === UNKNOWN_MODEL.providerID || (model && sameName(name, nameOf(model)))
    const resolve = async () => resolveModel?.(name, await providerSettings(services, name))
    // A `resolveModel` that declares a second parameter takes the provider's settings, which hold the key.
    const takesSettings = providerID !== UNKNOWN_MODEL.providerID && (resolveModel?.length ?? 0) > 1
    // `model` was made without the host's `fetch`, so plugins reach its requests only through `resolveModel`.
    const resolvedModel =
      !isDefaultModel || (takesSettings && (await needsFetch(services, providerID))) ? await resolve() : undefined
    const language = resolvedModel ?? model
    if (!language) {
      const message = isDefaultModel
        ? "No model is named."
        : `\`resolveModel\` gives no model for ${providerID}/${modelID}.`
      throw hostError("option-invalid", message, 'Set "model" in the config, or pass `model`.')
    }
    return {
      language,
      isResolved: resolvedModel !== undefined,
      hasApiKey: resolvedModel !== undefined && takesSettings,
      forRequest: async ({ redirect }) =>
        (redirect && takesSettings && !resolvedModel ? await resolve() : undefined) ?? language,
    }
  }

  async function findPluginModel(name: Api.ModelName, agentModel: () => Promise<AgentModel>) {
    return findSuppliedModel(services, name, await providerSettings(services, name), {
      find: async () => (await agentModel()).language,
      async stream(callOptions, request) {
        const language = await (await agentModel()).forRequest(request)
        return currentRequest.run(request, () => language.doStream(callOptions))
      },
    })
  }

  function sendTo(language: Api.Model, request: TurnRequest): Promise<DriverReply> {
    const forward = onPart && ((part: StreamPart) => onPart(part, request))
    return currentRequest.run(request, () => send(language, settings, request, forward))
  }

  return {
    system,
    maxSteps,
    titles,
    maxRetries: settings.maxRetries,
    nameModel: (requestedModel, configuredModel) =>
      (resolveModel && (requestedModel ?? configuredModel)) ?? (model ? nameOf(model) : UNKNOWN_MODEL),
    async findModel({ providerID, modelID }) {
      const name = { providerID, modelID }
      let finding: Promise<AgentModel> | undefined
      const agentModel = () => (finding ??= findAgentModel(name))
      const supplied = services.isHooked("model.create") && (await findPluginModel(name, agentModel))
      if (supplied) {
        const facts = modelToFacts(options, supplied.identity, settings, name)
        return { ...facts, hasApiKey: true, send: (request) => sendTo(supplied.forRequest(request), request) }
      }
      const { language, isResolved, hasApiKey, forRequest } = await agentModel()
      return {
        ...modelToFacts(options, language, settings, isResolved ? name : undefined),
        hasApiKey,
        send: async (request) => sendTo(await forRequest(request), request),
      }
    },
  }
}

async function needsFetch(services: TurnServices, providerID: string): Promise<boolean> {
  if (services.isHooked("http.request") || services.isHooked("http.response")) return true
  return (await services.connection(providerID)) !== undefined
}

async function providerSettings(
  services: TurnServices,
  { providerID, modelID }: Api.ModelName,
): Promise<Api.ProviderSettings> {
  const connection = await services.connection(providerID)
  const credential = await services.host.auth.get(providerID)
  const apiKey = connection?.apiKey ?? (credential?.type === "api" ? credential.key : undefined)
  const fetchOutsideTurn = services.fetchFor({
    sessionID: "",
    agent: "",
    model: { providerID, id: modelID },
    kind: "generate",
  })
  const routedFetch = (...args: Parameters<typeof fetch>) =>
    (currentRequest.getStore()?.fetch ?? fetchOutsideTurn)(...args)
  return {
    fetch: Object.assign(routedFetch, fetchOutsideTurn),
    ...(apiKey && { apiKey }),
    ...(connection?.baseURL && { baseURL: connection.baseURL }),
  }
}
