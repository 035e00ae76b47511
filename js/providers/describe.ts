// A model and its provider, as OpenCode describes them to hooks.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { Config } from "../../index.js"
import type { ModelName } from "../formats/messages.ts"
import { modelFromConfig } from "./catalogue.ts"

export interface Described {
  model: Sdk.Model
  provider: Sdk.Provider
}

/** What the agent knows of its model. The config says the rest. */
export interface ModelFacts extends ModelName {
  /** What the provider calls it. */
  apiID: string
  limit?: { context: number; output: number }
}

/** OpenCode asks no model for more than this. */
const MOST_OUTPUT = 32_000

export function describeModel(config: Config, { providerID, modelID: id, apiID, limit }: ModelFacts): Described {
  const configured = (config as Sdk.Config).provider?.[providerID]
  const entry = configured?.models?.[id]
  // The agent hands over a working model, so it is taken to do what the config does not rule out.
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
  return Math.min(model.limit.output, MOST_OUTPUT) || undefined
}

/** Prices are by the million. The largest tier that the context exceeds sets them for the whole request. */
export function costOf(
  { input, output, reasoning, cache }: Sdk.AssistantMessage["tokens"],
  { cost }: Sdk.Model,
): number {
  const context = input + cache.read + cache.write
  const exceeded = cost.tiers?.filter(({ tier }) => context > tier.size) ?? []
  const prices = exceeded.sort((a, b) => b.tier.size - a.tier.size)[0] ?? cost
  const cached = cache.read * prices.cache.read + cache.write * prices.cache.write
  return (input * prices.input + (output + reasoning) * prices.output + cached) / 1e6
}
