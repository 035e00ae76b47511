// Converts providers and models between the two versions.
import type { Model, ProviderConfig } from "@opencode-ai/sdk/v2"
import { asJson } from "./json.ts"
import type * as V2 from "./types.ts"

type ModelConfig = NonNullable<ProviderConfig["models"]>[string]

export function modelInfoToV2(model: Model): V2.ModelInfo {
  const {
    id,
    api,
    providerID,
    name,
    family,
    capabilities,
    limit,
    cost,
    status,
    headers,
    options,
    variants = {},
  } = model
  return asJson({
    id,
    modelID: api?.id ?? id,
    providerID,
    name,
    family,
    capabilities: capabilities && {
      tools: capabilities.toolcall,
      input: listMedia(capabilities.input),
      output: listMedia(capabilities.output),
    },
    limit,
    cost: [cost],
    status,
    enabled: true,
    headers,
    settings: options,
    variants: Object.entries(variants).map(([variant, { headers: own, ...settings }]) => ({
      id: variant,
      settings,
      headers: own as Record<string, string> | undefined,
    })),
  })
}

function listMedia(accepted: Record<string, boolean> = {}): string[] {
  return Object.keys(accepted).filter((kind) => accepted[kind])
}

export function modelInfoToConfig(model: V2.ModelInfo): ModelConfig {
  const { modelID, name, family, capabilities, limit, status, headers, settings, body, variants = [] } = model
  const [cost] = model.cost ?? []
  return asJson({
    id: modelID,
    name,
    family,
    tool_call: capabilities?.tools,
    modalities:
      capabilities && ({ input: capabilities.input, output: capabilities.output } as ModelConfig["modalities"]),
    limit,
    status,
    headers,
    options: { ...settings, ...body },
    cost: cost && {
      input: cost.input,
      output: cost.output,
      cache_read: cost.cache?.read,
      cache_write: cost.cache?.write,
    },
    variants: Object.fromEntries(
      variants.map((variant) => [variant.id, { ...variant.settings, ...variant.body, headers: variant.headers }]),
    ),
  })
}

export function providerConfigToV2(id: string, { name = id, npm = "", options = {} }: ProviderConfig): V2.ProviderInfo {
  const { headers = {}, ...settings } = options
  return asJson({
    id,
    name,
    activation: "auto",
    package: npm,
    settings,
    headers: headers as Record<string, string>,
    body: {},
  })
}

export function providerInfoToConfig({ name, package: npm, settings, headers }: V2.ProviderInfo): ProviderConfig {
  return asJson({ name, npm: npm?.replace(/^aisdk:/, "") || undefined, options: { ...settings, headers } })
}
