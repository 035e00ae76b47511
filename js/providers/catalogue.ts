// Lists providers and their models. They come from the back end, or else from the config: the host has no built-in
// catalogue.
import type { Model, Provider, ProviderConfig } from "@opencode-ai/sdk/v2"
import type { Backend, Config, Credential, ProviderHook } from "../../index.js"

type ModelConfig = NonNullable<ProviderConfig["models"]>[string]

/** Runs the plugins' `provider.models` hooks, and replaces each provider's models in place. */
export async function withPluginModels(
  providers: Provider[],
  hooks: ProviderHook[],
  credential: (provider: string) => Promise<Credential | undefined>,
): Promise<Provider[]> {
  for (const hook of hooks) {
    const provider = providers.find(({ id }) => id === hook.id)
    if (provider && hook.models) provider.models = await hook.models(provider, { auth: await credential(hook.id) })
  }
  return providers
}

export async function declaredProviders(
  config: Config,
  listBackendProviders: Backend["providers"],
): Promise<Provider[]> {
  const backendProviders = await listBackendProviders?.()
  if (backendProviders) return backendProviders.map((provider) => ({ ...provider }))
  const { provider = {}, disabled_providers: disabled, enabled_providers: enabled } = config
  return Object.entries(provider as Record<string, ProviderConfig>)
    .filter(([id]) => !disabled?.includes(id) && (enabled?.includes(id) ?? true))
    .map(([id, settings]) => fromConfig(id, settings))
}

export function fromConfig(id: string, config: ProviderConfig): Provider {
  const models = Object.entries(config.models ?? {})
    .filter(([name]) => !config.blacklist?.includes(name) && (config.whitelist?.includes(name) ?? true))
    .map(([name, model]) => [name, modelFromConfig(id, config, name, model)])
  return {
    id,
    name: config.name ?? id,
    source: "config",
    env: config.env ?? [],
    options: config.options ?? {},
    models: Object.fromEntries(models),
  }
}

export function modelFromConfig(providerID: string, provider: ProviderConfig, id: string, model: ModelConfig): Model {
  const { cost, modalities } = model
  return {
    id,
    providerID,
    name: model.name ?? id,
    family: model.family,
    api: {
      id: model.id ?? id,
      url: model.provider?.api ?? provider.api ?? "",
      npm: model.provider?.npm ?? provider.npm ?? "@ai-sdk/openai-compatible",
    },
    capabilities: {
      temperature: model.temperature ?? false,
      reasoning: model.reasoning ?? false,
      attachment: model.attachment ?? false,
      toolcall: model.tool_call ?? true,
      input: toModalityFlags(modalities?.input),
      output: toModalityFlags(modalities?.output),
      interleaved: typeof model.interleaved === "string" ? { field: model.interleaved } : (model.interleaved ?? false),
    },
    cost: costFromConfig(cost),
    limit: model.limit ?? { context: 0, output: 0 },
    status: model.status ?? "active",
    options: { ...model.options },
    headers: { ...model.headers },
    release_date: model.release_date ?? "",
    variants: { ...model.variants },
  }
}

type Prices = Partial<Record<"input" | "output" | "cache_read" | "cache_write", number>>
type Tier = NonNullable<Model["cost"]["tiers"]>[number]["tier"]

function costFromConfig(cost: Prices & { tiers?: (Prices & { tier: Tier })[] } = {}): Model["cost"] {
  const tiers = cost.tiers?.map((each) => ({ ...pricesFromConfig(each), tier: each.tier }))
  return { ...pricesFromConfig(cost), ...(tiers && { tiers }) }
}

function pricesFromConfig({ input = 0, output = 0, cache_read: read = 0, cache_write: write = 0 }: Prices) {
  return { input, output, cache: { read, write } }
}

function toModalityFlags(kinds: string[] = ["text"]): Model["capabilities"]["input"] {
  const has = (kind: string): boolean => kinds.includes(kind)
  return { text: has("text"), audio: has("audio"), image: has("image"), video: has("video"), pdf: has("pdf") }
}
