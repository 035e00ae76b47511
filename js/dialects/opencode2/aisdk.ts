// Runs the `aisdk` hooks, which create or wrap the AI SDK's model for a provider that OpenCode has no built-in client
// for.
import { AsyncLocalStorage } from "node:async_hooks"
import { modelInfoToV2 } from "../../formats/opencode2/providers.ts"
import type { InputOf, OutputOf } from "../../hooks/points.ts"
import type { ModelIdentity, RequestRoute } from "../../hooks/turn-points.ts"
import type { Peers } from "./local-calls.ts"
import { fire, type PluginHandle } from "./registry.ts"

type Language = ModelIdentity & { doStream(options: object): PromiseLike<object> }
type Input = InputOf<"model.create">

interface Sdk {
  languageModel(modelID: string): Language
}

export const AISDK_HOOKS: string[] = ["aisdk.sdk", "aisdk.language"]

/** OpenCode 2.2.5 has its own client for each of these, and fires no `aisdk` hook for them. */
const BUILT_IN_PACKAGES = new Set([
  ...`alibaba amazon-bedrock anthropic azure cerebras cohere deepinfra gateway google google-vertex
    google-vertex/anthropic groq mistral openai openai-compatible togetherai xai`
    .split(/\s+/)
    .map((name) => `@ai-sdk/${name}`),
  "@openrouter/ai-sdk-provider",
  "ai-gateway-provider",
  "venice-ai-sdk-provider",
])

/** One client serves many requests, so the current request's route to the provider is kept in async context. */
const currentRoute = new AsyncLocalStorage<RequestRoute>()

export function modelCreator({ all }: Peers): (input: Input, output: OutputOf<"model.create">) => Promise<void> {
  /** By model. As in OpenCode, the hooks run again only when something that they were given has changed. */
  const cachedModels = new Map<string, { key: unknown[]; language: Promise<Language | undefined> }>()

  return async (input, output) => {
    const { model, provider, settings } = input
    const { npm } = model.api
    // One plugin's SDK goes to another's `language` hook, so the first plugin in the chain runs the hooks of all.
    if (output.model || !npm || npm.startsWith("@opencode/") || BUILT_IN_PACKAGES.has(npm)) return
    const plugins = all()
    const callbacks = plugins.flatMap(({ registry }) => AISDK_HOOKS.flatMap((name) => registry.callbacks(name)))
    const key = [JSON.stringify([model, provider.options, settings]), ...callbacks]
    const name = `${model.providerID}/${model.id}`
    let entry = cachedModels.get(name)
    if (entry?.key.length !== key.length || entry.key.some((each, index) => each !== key[index])) {
      entry = { key, language: createLanguage(plugins, input) }
      cachedModels.set(name, entry)
      entry.language.catch(() => cachedModels.delete(name))
    }
    const language = await entry.language
    if (!language) return
    // A plain object, because the methods of a class do not reach the host from an isolated plugin.
    output.model = {
      specificationVersion: language.specificationVersion,
      provider: language.provider,
      modelId: language.modelId,
      supportedUrls: await language.supportedUrls,
      doStream: async (options, route) => currentRoute.run(route, () => language.doStream(options)),
    }
  }
}

/** OpenCode would install the provider's package. Here the embedding program's model is used instead. */
async function createLanguage(plugins: PluginHandle[], input: Input): Promise<Language | undefined> {
  const { provider, settings } = input
  const { id: modelID, npm } = input.model.api
  const mergedSettings = { ...provider.options, ...input.model.options, ...settings }
  const model = { ...modelInfoToV2(input.model), package: `aisdk:${npm}`, settings: mergedSettings }
  const routedFetch = (...args: Parameters<typeof fetch>) => (currentRoute.getStore()?.fetch ?? fetch)(...args)
  const options = { name: provider.id, ...mergedSettings, fetch: routedFetch }

  const sdkEvent: { sdk?: Sdk } & Record<string, unknown> = { model, package: npm, options }
  for (const plugin of plugins) await fire(plugin, "aisdk.sdk", sdkEvent)
  const fallbackModel: Language | undefined = sdkEvent.sdk
    ? undefined
    : { ...(await input.agentModel()), doStream: (call) => currentRoute.getStore()!.streamFromAgent(call) }
  const sdk = sdkEvent.sdk ?? { languageModel: () => fallbackModel! }

  const languageEvent: { language?: Language } & Record<string, unknown> = { model, sdk, options }
  for (const plugin of plugins) await fire(plugin, "aisdk.language", languageEvent)
  return languageEvent.language ?? sdkEvent.sdk?.languageModel(modelID)
}
