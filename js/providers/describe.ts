// Describes a model and its provider in the form that OpenCode passes to hooks, and computes a request's cost.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { Config } from "../../index.js"
import type { ModelName } from "../formats/messages.ts"
import { modelFromConfig } from "./catalogue.ts"

export interface Described {
  model: Sdk.Model
  provider: Sdk.Provider
}

/** What the embedding program knows of its model. The other fields come from the config. */
export interface ModelFacts extends ModelName {
  /** The model's id in the provider's API. */
  apiID: string
  limit?: { context: number; output: number }
}

/** OpenCode asks no model for more than this. */
const MAX_OUTPUT_TOKENS = 32_000

export function describeModel(config: Config, { providerID, modelID: id, apiID, limit }: ModelFacts): Described {
  const configured = (config as Sdk.Config).provider?.[providerID]
  const entry = configured?.models?.[id]
  // The embedding program supplies a working model, so it is assumed to support a temperature unless the config says
  // otherwise.
  const settings = { family: "", temperature: true, ...entry, id: apiID }
  const described = modelFromConfig(providerID, { npm: "", ...configured }, id, settings)
  const model: Sdk.Model = { ...described, limit: { context: 0, output: 0, ...(limit ?? entry?.limit) } }
  const provider: Sdk.Provider = {
    id: providerID,
    name: configured?.name ?? providerID,
    source: configured ? "config" : "custom",
    env: configured?.env ?? [],
    options: { ...configured?.options },
    models: { [id]: model },
  }
  return { model, provider }
}

export function outputLimit(model: Sdk.Model): number | undefined {
  return Math.min(model.limit.output, MAX_OUTPUT_TOKENS) || undefined
}

/** Prices are per million tokens. The largest tier that the context exceeds sets the prices for the whole request. */
export function costOf(
  { input, output, reasoning, cache }: Sdk.AssistantMessage["tokens"],
  { cost }: Sdk.Model,
): number {
  const contextTokens = input + cache.read + cache.write
  const exceededTiers = cost.tiers?.filter(({ tier }) => contextTokens > tier.size) ?? []
  const prices = exceededTiers.sort((a, b) => b.tier.size - a.tier.size)[0] ?? cost
  const cacheCost = cache.read * prices.cache.read + cache.write * prices.cache.write
  return (input * prices.input + (output + reasoning) * prices.output + cacheCost) / 1e6
}
