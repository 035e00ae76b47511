// Why a reply stopped and what it used, in the form that OpenCode stores.
import type { ModelReply, Tokens } from "../../index.js"

/** Providers' words for why a reply stopped, as OpenCode stores them. */
const FINISH_REASONS = new Map([
  ["end_turn", "stop"],
  ["stop_sequence", "stop"],
  ["completed", "stop"],
  ["tool_use", "tool-calls"],
  ["tool_calls", "tool-calls"],
  ["max_tokens", "length"],
  ["max_output_tokens", "length"],
  ["model_context_window_exceeded", "length"],
  ["incomplete", "length"],
  ["refusal", "content-filter"],
  ["content_filter", "content-filter"],
  ["content_filtered", "content-filter"],
  ["guardrail_intervened", "content-filter"],
  ["safety", "content-filter"],
  ["recitation", "content-filter"],
  ["failed", "error"],
])

export function finishReason(reported: unknown, hasCalls: boolean): string {
  const defaultReason = hasCalls ? "tool-calls" : "stop"
  const reason = typeof reported === "string" ? reported.toLowerCase() : defaultReason
  return FINISH_REASONS.get(reason) ?? reason
}

/** A count that the provider does not give is zero. */
export function allTokens(reported: ModelReply["tokens"]): Tokens {
  return {
    ...(reported?.total !== undefined && { total: reported.total }),
    input: reported?.input ?? 0,
    output: reported?.output ?? 0,
    reasoning: reported?.reasoning ?? 0,
    cache: { read: reported?.cache?.read ?? 0, write: reported?.cache?.write ?? 0 },
  }
}
