// Writes a request's settings into the body that pi has built for the provider.
import type { ModelSettings } from "opencode-plugin-host"
import type { Args, Model } from "./api.ts"

interface Format {
  /** The field of the body that holds the settings, if it is not the body itself. */
  settingsField?: string
  /** The provider's field for each of the host's settings. */
  fieldNames: Record<string, string>
}

const SAMPLING = { temperature: "temperature", topP: "top_p" }
const CAMEL_CASE = { temperature: "temperature", topP: "topP" }
const RESPONSES = { fieldNames: { ...SAMPLING, maxOutputTokens: "max_output_tokens" } }
const GOOGLE = {
  settingsField: "config",
  fieldNames: { ...CAMEL_CASE, topK: "topK", maxOutputTokens: "maxOutputTokens", stopSequences: "stopSequences" },
}

const FORMATS: Record<string, Format> = {
  "openai-completions": {
    fieldNames: {
      ...SAMPLING,
      maxOutputTokens: "max_tokens",
      seed: "seed",
      stopSequences: "stop",
      frequencyPenalty: "frequency_penalty",
      presencePenalty: "presence_penalty",
      reasoningEffort: "reasoning_effort",
      textVerbosity: "verbosity",
    },
  },
  "openai-responses": RESPONSES,
  "azure-openai-responses": RESPONSES,
  "anthropic-messages": {
    fieldNames: { ...SAMPLING, topK: "top_k", maxOutputTokens: "max_tokens", stopSequences: "stop_sequences" },
  },
  "google-generative-ai": GOOGLE,
  "google-vertex": GOOGLE,
  "bedrock-converse-stream": {
    settingsField: "inferenceConfig",
    fieldNames: { ...CAMEL_CASE, maxOutputTokens: "maxTokens" },
  },
}

/** Edits `payload` in place. Returns the names of the settings that the provider's API does not support. */
export function applySettings(payload: Args, model: Model, { options = {}, ...settings }: ModelSettings): string[] {
  const { settingsField, fieldNames = {} } = FORMATS[model.api] ?? {}
  const target = (settingsField ? (payload[settingsField] ??= {}) : payload) as Args
  const unsupported: string[] = []
  for (const [name, value] of Object.entries({ ...options, ...settings })) {
    // pi lowers its output limit to fit the remaining context, so that limit stays unless a hook has chosen another.
    if (value === undefined || (name === "maxOutputTokens" && value === model.maxTokens)) continue
    // As in OpenCode, an OpenAI-compatible provider gets unknown options as they are.
    const field = fieldNames[name] ?? (model.api === "openai-completions" && name in options ? name : undefined)
    if (field === undefined) unsupported.push(name)
    else if (field === "max_tokens" && "max_completion_tokens" in target) target.max_completion_tokens = value
    else target[field] = value
  }
  return unsupported
}
