// The AI SDK's models, by the names that OpenCode has for them.
import type { PreparedRequest } from "../../../index.js"
import type * as Api from "../../../types/ai-sdk.js"
import type { Model } from "../../turn/types.ts"
import { type Identity, placeOptions, readOptions } from "./provider-options.ts"

export type CallSettings = NonNullable<Api.AgentOptions["settings"]>

export function modelToFacts(
  { model, limit }: Api.AgentOptions,
  language: Identity,
  settings: CallSettings,
  name = nameOf(language),
): Omit<Model, "send"> {
  const { temperature, topP, topK, maxOutputTokens, providerOptions } = settings
  return {
    ...name,
    apiID: language.modelId,
    limit: !model || sameName(name, nameOf(model)) ? limit : undefined,
    settings: { temperature, topP, topK, maxOutputTokens, options: readOptions(language, providerOptions) },
  }
}

/** The caller's settings, overridden by the settings and headers that the hooks returned. */
export function callSettings(
  language: Identity,
  callerSettings: CallSettings,
  prepared: Pick<PreparedRequest, "settings" | "headers">,
): CallSettings {
  const { options, ...settings } = prepared.settings
  return {
    ...callerSettings,
    ...settings,
    headers: { ...callerSettings.headers, ...prepared.headers },
    providerOptions: placeOptions(language, callerSettings.providerOptions, options) as CallSettings["providerOptions"],
  }
}

export function nameOf({ provider, modelId }: Identity): Api.ModelName {
  return { providerID: provider.split(".")[0]!, modelID: modelId }
}

export function sameName(a: Api.ModelName, b: Api.ModelName): boolean {
  return a.providerID === b.providerID && a.modelID === b.modelID
}
