// Applies the providers and default model that `config` hooks set, and runs the `provider` hooks and `auth` loaders.
import type { Provider } from "../../../index.js"
import { parseModel } from "../../formats/messages.ts"
import { fromConfig } from "../../providers/catalogue.ts"
import type { Bridge } from "./bridge.ts"
import { editModel } from "./catalogue.ts"
import { changedKeys, isChanged } from "./config-changes.ts"
import { asJson } from "../../formats/opencode2/json.ts"
import { connectAuthOptions, type AuthOptions } from "./auth-options.ts"

export async function connectProviders(bridge: Bridge): Promise<void> {
  const { config, transforms } = bridge
  const defaultModel = isChanged(config, "model") && parseModel(config.after.model)
  if (defaultModel)
    await transforms.add("model", (editor) => editor.default.set(defaultModel.providerID, defaultModel.modelID))
  for (const id of changedKeys(config.before.provider, config.after.provider)) await applyProviderConfig(bridge, id)
  const { providers, auth } = bridge.host
  const loaders = auth.list().filter(({ loader }) => loader)
  for (const id of new Set([...providers.map((hook) => hook.id), ...loaders.map(({ provider }) => provider)]))
    await connectProviderHooks(bridge, id)
}

async function applyProviderConfig({ config, transforms }: Bridge, id: string): Promise<void> {
  const fromFiles = config.before.provider?.[id]
  const wanted = config.after.provider?.[id]
  if (!wanted) return
  const before = fromConfig(id, fromFiles ?? {})
  const after = fromConfig(id, wanted)
  const { headers, ...settings } = asJson<Record<string, unknown>>({
    ...(wanted.api && { baseURL: wanted.api }),
    ...wanted.options,
  })
  await transforms.add("provider", (editor) => {
    editor.update(id, (provider) => {
      const npm = wanted.npm ?? (provider.package ? undefined : "@ai-sdk/openai-compatible")
      Object.assign(provider, { activation: "enabled", name: wanted.name ?? provider.name })
      if (npm) provider.package = `aisdk:${npm}`
      provider.settings = { ...provider.settings, ...settings }
      provider.headers = { ...provider.headers, ...(headers as object) }
    })
    for (const name of changedKeys(before.models, after.models)) {
      // A new model is compared with an empty entry, so that fields the hook did not set keep OpenCode's values.
      const baseline = before.models[name] ?? fromConfig(id, { ...wanted, models: { [name]: {} } }).models[name]
      editor.models.update(id, name, (model) => editModel(model, baseline, after.models[name] ?? {}))
    }
  })
}

/** The hooks of one provider run once OpenCode knows its providers, and again after each sign-in. */
async function connectProviderHooks(bridge: Bridge, id: string): Promise<void> {
  const { host, opencode, catalogue, transforms, feed } = bridge
  const loaded: AuthOptions = { options: {} }
  /** The provider's models, before and after the `provider` hooks. */
  let before: Provider["models"] = {}
  let after: Provider["models"] = {}

  async function runHooks(): Promise<void> {
    // The hooks must see OpenCode's own models, so their previous changes are undone first.
    after = before
    await opencode.model.reload()
    catalogue.invalidate()
    const known = (await catalogue.providers()).find((provider) => provider.id === id)
    const provider = structuredClone(known ?? fromConfig(id, {}))
    for (const hook of host.providers)
      if (hook.id === id && known && hook.models)
        provider.models = await hook.models(provider, { auth: await host.auth.get(id) })
    loaded.options = (await host.auth.load(id, provider)) ?? {}
    before = known?.models ?? {}
    after = provider.models
    await opencode.provider.reload()
    await opencode.model.reload()
    catalogue.invalidate()
  }

  await transforms.add("model", (editor) => {
    for (const name of changedKeys(before, after)) {
      const wanted = after?.[name]
      if (wanted) editor.update(id, name, (model) => editModel(model, before?.[name], wanted))
      else editor.remove(id, name)
    }
  })
  await connectAuthOptions(bridge, id, loaded)
  transforms.afterSettled(runHooks)
  feed.on(["credential.updated", "credential.switched"], ({ data }) => data.integrationID === id && runHooks())
}
