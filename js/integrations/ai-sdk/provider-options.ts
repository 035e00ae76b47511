// The keys of `providerOptions` that a model reads. Hooks see one flat set of options, whichever key the caller used.
import type { Model } from "../../../types/ai-sdk.js"
import { isRecord } from "../../lib/plain.ts"

export type Identity = Pick<Model, "provider" | "modelId">
export type Options = Record<string, ModelOptions | undefined>
type ModelOptions = Record<string, unknown>

interface Keys {
  /** The key that the package reads in both AI SDK 6 and 7. */
  main: string
  /** Every key that the package reads, strongest first. */
  all: string[]
  /** Whether the package merges the options under all keys. Otherwise it reads only the first key that is present. */
  isMerged?: boolean
}

/** The Claude models that refuse a signed thought once the system prompt, a tool or an earlier message has changed. */
const BINDS_THOUGHTS = /claude-((fable|mythos)-5-[1-9]|[a-z]+-5-[5-9]|[a-z]+-[6-9])\b/

/** A package names its models "openai.chat", "openai.responses" and so on, unless the caller gave it another name. */
function findKeys(language: Identity): Keys {
  const { provider, modelId } = language
  const words = provider.split(".")
  const name = words[0]!
  if (words.includes("anthropic")) return { main: "anthropic", all: [name, "anthropic"], isMerged: true }
  if (words.includes("vertex")) return { main: "vertex", all: ["googleVertex", "vertex", "google"] }
  if (provider === "amazon-bedrock") return { main: "bedrock", all: ["amazonBedrock", "bedrock"] }
  if (provider === "azure.chat") return { main: "openai", all: ["azure", "openai"], isMerged: true }
  if (provider === "gateway" && modelId.includes("/")) {
    const maker = modelId.startsWith("amazon/") ? "bedrock" : modelId.split("/")[0]!
    return { main: maker, all: [maker] }
  }
  if (isResponsesApi(language)) {
    const main = provider.includes("azure") ? "azure" : "openai"
    return { main, all: [main, "openai"] }
  }
  const camelCase = name.replace(/[_-]([a-z])/g, (_match, letter: string) => letter.toUpperCase())
  return { main: name, all: [camelCase, name], isMerged: true }
}

export function optionsKey(language: Identity): string {
  return findKeys(language).main
}

/** The options that the model would take from `callerOptions`. */
export function readOptions(language: Identity, callerOptions: Options = {}): ModelOptions | undefined {
  const { all, isMerged } = findKeys(language)
  const optionSets = all.map((key) => callerOptions[key]).filter((options) => options !== undefined)
  return isMerged && optionSets.length > 1
    ? optionSets.reduce((stronger, weaker) => ({ ...weaker, ...stronger }))
    : optionSets[0]
}

/** The caller's `providerOptions`, with this model's options replaced by the options that the hooks returned. */
export function placeOptions(language: Identity, callerOptions: Options = {}, hookOptions: ModelOptions = {}): Options {
  const { main, all } = findKeys(language)
  const options =
    main === "anthropic" && BINDS_THOUGHTS.test(language.modelId) ? droppingStaleThoughts(hookOptions) : hookOptions
  if (language.provider === "gateway") {
    // The gateway reads its own options under its name, and passes on those under the name of the model's maker.
    const { gateway, ...makerOptions } = options
    return {
      ...callerOptions,
      [main]: makerOptions,
      gateway: { ...callerOptions.gateway, ...(isRecord(gateway) && gateway) },
    }
  }
  const placedOptions = { ...callerOptions, [main]: options }
  for (const key of all) if (callerOptions[key]) placedOptions[key] = options
  // A renamed model of OpenAI's package still reads "openai", and other packages with such names read their own name.
  const [name = "", api] = language.provider.split(".")
  let otherKey: string | undefined
  if (api === "chat") otherKey = "openai"
  else if (api === "responses") otherKey = name
  if (otherKey && !all.includes(otherKey) && Object.keys(options).length > 0)
    placedOptions[otherKey] = { ...callerOptions[otherKey], ...options }
  return placedOptions
}

/** Agents and plugins often change what comes before a thought. The API is asked to drop the thought, not to fail. */
function droppingStaleThoughts(options: ModelOptions): ModelOptions {
  // These models think adaptively by default, and no other mode takes the setting.
  const thinking = options.thinking ?? { type: "adaptive" }
  if (!isRecord(thinking) || thinking.type !== "adaptive") return options
  return { ...options, thinking: { blockBinding: { prefixMismatchBehavior: "drop_block" }, ...thinking } }
}

/** Whether the model is on OpenAI's Responses API. xAI and Hugging Face have packages of their own for theirs. */
export function isResponsesApi({ provider, modelId }: Identity): boolean {
  if (provider === "gateway") return modelId.startsWith("openai/")
  return provider.endsWith(".responses") && !/^(xai|huggingface)\./.test(provider)
}
