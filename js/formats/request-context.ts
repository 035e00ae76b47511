// A whole model request, as the hooks `request.transform` and `compaction.transform` get it. The tools have
// OpenCode 1's names.
import type { JsonSchema, ModelMessage } from "../../index.js"

/** Identifies a request's session, agent and model. The hooks get this as their input. */
export interface RequestScope {
  sessionID: string
  agent: string
  model: { providerID: string; id: string }
  /** Set for a question that a plugin asks about a session, whose answer is not stored. */
  kind?: "generate"
}

export interface RequestContext {
  system: { type: "text"; text: string }[]
  messages: ModelMessage[]
  tools: Record<string, { description: string; input: JsonSchema }>
  /** The settings, and beside them the provider's own options. */
  options: Record<string, unknown>
  /** A hook sets this summary to compact the session without a model. */
  result?: { summary: string }
  /** A hook sets this title to name the session without a model. */
  title?: string
}
