// Wraps work in OpenTelemetry spans. Until the embedding program registers a tracer provider, the API is not imported
// and no span is created.
import type { Attributes } from "@opentelemetry/api"
import { HostError } from "./error.ts"
import { SERVICE } from "./journal.ts"

/** The global under which every copy of `@opentelemetry/api` 1.x keeps the registered providers. */
const REGISTRY = Symbol.for("opentelemetry.js.api.1")

let api: Promise<typeof import("@opentelemetry/api") | undefined> | undefined

/** OpenCode's ids for the providers that OpenTelemetry's conventions call something else. */
const PROVIDER_NAMES = new Map([
  ["amazon-bedrock", "aws.bedrock"],
  ["bedrock", "aws.bedrock"],
  ["azure", "azure.ai.openai"],
  ["azure-cognitive-services", "azure.ai.inference"],
  ["google", "gcp.gemini"],
  ["google-vertex", "gcp.vertex_ai"],
  ["google-vertex-anthropic", "gcp.vertex_ai"],
  ["vertex", "gcp.vertex_ai"],
  ["mistral", "mistral_ai"],
  ["xai", "x_ai"],
])

/** The value of `gen_ai.provider.name`. */
export function spanProviderName(providerID: string): string {
  return PROVIDER_NAMES.get(providerID) ?? providerID
}

export function isTracing(): boolean {
  return (globalThis as { [REGISTRY]?: { trace?: unknown } })[REGISTRY]?.trace !== undefined
}

export function traced<Result>(name: string, attributes: Attributes, work: () => Promise<Result>): Promise<Result> {
  return isTracing() ? inSpan(name, attributes, work) : work()
}

async function inSpan<Result>(name: string, attributes: Attributes, work: () => Promise<Result>): Promise<Result> {
  const otel = await (api ??= import("@opentelemetry/api").catch(() => undefined))
  if (!otel) return work()
  return otel.trace.getTracer(SERVICE).startActiveSpan(name, { attributes }, async (span) => {
    try {
      return await work()
    } catch (error) {
      const type = errorType(error)
      span.setAttribute("error.type", type)
      span.setStatus({ code: otel.SpanStatusCode.ERROR, message: type })
      throw error
    } finally {
      span.end()
    }
  })
}

/** An error's message often quotes a call's arguments, which may hold secrets, so a span gets only its kind. */
function errorType(error: unknown): string {
  try {
    if (error instanceof HostError) return error.code
    return error instanceof Error && /^\w{1,64}$/.test(error.name) ? error.name : "Error"
  } catch {
    // Plugins throw anything, even objects that throw when they are read.
    return "Error"
  }
}
