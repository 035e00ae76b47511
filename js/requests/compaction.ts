// The hooks of a compaction that the caller's own loop carries out.
import type { ModelRequest, PreparedCompaction } from "../../index.js"
import { compactingInput } from "../hooks/inputs.ts"
import { checkRequest } from "./check.ts"
import { draftToScope, runContextHook, withIds } from "./context.ts"
import { transformMessages } from "./history.ts"
import { findSubject, type RequestDeps } from "./prepare.ts"
import { sendableMessages } from "./sendable.ts"

export async function runCompactionHooks(deps: RequestDeps, request: ModelRequest): Promise<PreparedCompaction> {
  checkRequest(request)
  const { history, prompt: message, ...subject } = await findSubject(deps, request)
  const hookOutput: Pick<PreparedCompaction, "context" | "prompt"> = { context: [], prompt: undefined }
  await deps.trigger("experimental.session.compacting", compactingInput(request.sessionID), hookOutput)
  const transformed = await transformMessages(deps, history.stored())
  const scope = draftToScope({ ...subject, message, system: [], settings: {} })
  const { messages, summary } = await runContextHook(deps.trigger, "compaction.transform", scope, {
    system: [],
    messages: withIds(transformed, request.model, history.sources),
    tools: [],
    settings: {},
  })
  return { ...hookOutput, messages: sendableMessages(messages, request.model), summary }
}
