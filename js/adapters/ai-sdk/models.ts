// Chooses the model for a name, and describes it as OpenCode describes a model and its provider to hooks.
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { AgentOptions, Model, ModelName } from "../../../ai-sdk.js"
import type { Host } from "../../../index.js"
import { modelFromConfig } from "../../server/providers.ts"

/** What the parts of one agent share. */
export interface Setup {
  readonly host: Host
  readonly options: AgentOptions
}

export interface Described {
  model: Sdk.Model
  provider: Sdk.Provider
  /** Where the model looks in `providerOptions`. */
  optionsKey: string
}

export interface Chosen extends Described {
  language: Model
}

type Identity = Pick<Model, "provider" | "modelId">

/** A provider calls its models "openai.chat", "openai.responses" and so on. */
export function nameOf({ provider, modelId }: Identity): ModelName {
  return { providerID: provider.split(".")[0]!, modelID: modelId }
}

function sameName(a: ModelName, b: ModelName): boolean {
  return a.providerID === b.providerID && a.modelID === b.modelID
}

export async function chooseModel(setup: Setup, { providerID, modelID }: ModelName): Promise<Chosen> {
  const { model, resolveModel } = setup.options
  const name = { providerID, modelID }
  const unnamed = providerID === "unknown" || sameName(name, nameOf(model))
  const found = unnamed ? undefined : await resolveModel?.(name)
  return found
    ? { language: found, ...describeModel(setup, found, name) }
    : { language: model, ...describeModel(setup, model) }
}

export function describeModel({ host, options }: Setup, language: Identity, name = nameOf(language)): Described {
  const { providerID, modelID: id } = name
  const configured = (host.config as Sdk.Config).provider?.[providerID]
  const entry = configured?.models?.[id]
  const limit = sameName(name, nameOf(options.model)) ? options.limit : undefined
  // The agent hands over a working model, so it is taken to do what the config does not rule out.
  const settings = { family: "", temperature: true, ...entry, id: language.modelId }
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
  return { model, provider, optionsKey: nameOf(language).providerID }
}

/** OpenCode asks no model for more than this. */
const MOST_OUTPUT = 32_000

export function outputLimit(model: Sdk.Model): number | undefined {
  return Math.min(model.limit.output, MOST_OUTPUT) || undefined
}
