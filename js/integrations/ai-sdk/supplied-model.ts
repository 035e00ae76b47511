// Finds a model that a plugin has made, or has wrapped around the embedding program's model.
import type { TurnRequest } from "../../../index.js"
import type * as Api from "../../../types/ai-sdk.js"
import { hostError } from "../../diagnostics/error.ts"
import type { ModelIdentity } from "../../hooks/turn-points.ts"
import { describeModel } from "../../providers/describe.ts"
import type { TurnServices } from "../../turn/types.ts"

type CallOptions = Parameters<Api.Model["doStream"]>[0]

/** The embedding program's own model for the name, which is asked for only if the plugin needs it. */
interface AgentModel {
  find(): Promise<Api.Model>
  stream(options: CallOptions, request: TurnRequest): PromiseLike<object>
}

export interface SuppliedModel {
  identity: ModelIdentity
  forRequest(request: TurnRequest): Api.Model
}

export async function findSuppliedModel(
  services: TurnServices,
  name: Api.ModelName,
  { apiKey, baseURL }: Api.ProviderSettings,
  agentModel: AgentModel,
): Promise<SuppliedModel | undefined> {
  const { config } = services.host
  const apiID = config.provider?.[name.providerID]?.models?.[name.modelID]?.id ?? name.modelID
  const input = {
    ...describeModel(config, { ...name, apiID }),
    settings: { ...(apiKey && { apiKey }), ...(baseURL && { baseURL }) },
    async agentModel(): Promise<ModelIdentity> {
      const { specificationVersion, provider, modelId, supportedUrls } = await agentModel.find()
      return { specificationVersion, provider, modelId, supportedUrls: await supportedUrls }
    },
  }
  const { model } = await services.triggerTurnHook("model.create", input, {})
  if (!model) return undefined
  function forRequest(request: TurnRequest): Api.Model {
    const route = {
      fetch: request.fetch,
      streamFromAgent: async (options: object) => agentModel.stream(options as CallOptions, request),
    }
    const doStream = (options: object) => model!.doStream(options, route)
    const doGenerate = () => Promise.reject(hostError("unsupported", "A plugin's model is only used to stream."))
    return { ...model, doStream, doGenerate } as Api.Model
  }
  return { identity: model, forRequest }
}
