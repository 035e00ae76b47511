// Reads OpenCode's providers and models in version 1's form, and applies a changed version 1 model to OpenCode's.
import type * as Sdk from "@opencode-ai/sdk/v2"
import { fromConfig, modelFromConfig } from "../../providers/catalogue.ts"
import type { EventFeed } from "./event-feed.ts"
import type * as V2 from "./api.ts"
import { asJson } from "../../formats/opencode2/json.ts"

export class Catalogue {
  readonly #opencode: V2.Context
  #providers: Promise<Sdk.Provider[]> | undefined

  constructor(opencode: V2.Context, feed: EventFeed) {
    this.#opencode = opencode
    feed.on(["provider.updated", "model.updated", "plugin.updated"], () => this.invalidate())
  }

  invalidate(): void {
    this.#providers = undefined
  }

  /** Returns the providers that can be used now. */
  providers(): Promise<Sdk.Provider[]> {
    return (this.#providers ??= this.#read())
  }

  /** Returns copies, which a hook may change. */
  async describe({ providerID, id }: V2.ModelRef): Promise<{ provider: Sdk.Provider; model: Sdk.Model }> {
    const provider =
      (await this.providers()).find((candidate) => candidate.id === providerID) ?? fromConfig(providerID, {})
    const model = structuredClone(provider.models[id] ?? modelFromConfig(providerID, {}, id, { temperature: true }))
    return {
      model,
      provider: { ...provider, options: { ...provider.options }, models: { ...provider.models, [id]: model } },
    }
  }

  async #read(): Promise<Sdk.Provider[]> {
    const [providers, models] = await Promise.all([this.#opencode.provider.list(), this.#opencode.model.list()])
    return providers.data.map(({ id, name, settings }) => {
      const providerModels = models.data.filter(({ providerID }) => providerID === id)
      const configured = Object.fromEntries(providerModels.map((model) => [model.id, modelToV1Config(model)]))
      return fromConfig(id, { name, options: settings, models: configured })
    })
  }
}

function modelToV1Config({ modelID, capabilities, variants, cost: [cost], settings, ...model }: V2.Model): object {
  const { tools, temperature = true, input, output } = capabilities
  const npm = model.package?.replace(/^aisdk:/, "").replace(/^@opencode\/ai\/providers\/([^/]+).*/, "@ai-sdk/$1")
  return {
    ...model,
    id: modelID,
    provider: { npm, api: settings?.baseURL },
    temperature,
    tool_call: tools,
    reasoning: variants.length > 0,
    attachment: input.length > 1,
    modalities: { input, output },
    cost: cost && { ...cost, cache_read: cost.cache.read, cache_write: cost.cache.write },
    variants: Object.fromEntries(variants.map((variant) => [variant.id, variant.settings])),
  }
}

/** Sets the fields in which `after` differs from `before`. A model that a hook made may lack any field. */
export function editModel(model: V2.Model, before: Sdk.Model | undefined, after: Partial<Sdk.Model>): void {
  const changed = <Key extends keyof Sdk.Model>(key: Key) =>
    JSON.stringify(before?.[key]) === JSON.stringify(after[key]) ? undefined : asJson(after[key] ?? null)
  const enabledModalities = (flags: object = { text: true }) =>
    Object.entries(flags).flatMap(([modality, isOn]) => (isOn ? modality : []))
  const api = changed("api")
  const cost = changed("cost")
  const limit = changed("limit")
  const capabilities = changed("capabilities")
  const variants = changed("variants")
  model.name = changed("name") ?? model.name
  model.settings = { ...model.settings, ...changed("options"), ...(api?.url && { baseURL: api.url }) }
  model.headers = { ...model.headers, ...changed("headers") }
  if (api?.id) model.modelID = api.id
  if (api?.npm && api.npm !== before?.api.npm) model.package = `aisdk:${api.npm}`
  if (cost) model.cost = [{ input: cost.input, output: cost.output, cache: cost.cache ?? { read: 0, write: 0 } }]
  if (limit?.context) model.limit = { ...model.limit, ...limit }
  if (variants) model.variants = Object.entries(variants).map(([id, settings]) => ({ id, settings }))
  if (!capabilities) return
  const { toolcall: tools = true, temperature = true } = capabilities
  model.capabilities = {
    ...model.capabilities,
    tools,
    temperature,
    input: enabledModalities(capabilities.input),
    output: enabledModalities(capabilities.output),
  }
}
