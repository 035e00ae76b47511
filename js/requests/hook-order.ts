// Runs a request's hooks in order: those on its parts, and then those on the whole request.
import type { ModelMessage, StoredMessage, ToolInfo } from "../../index.js"
import type { Dispatcher, Phases } from "../hooks/chains.ts"
import { toDrafts } from "../formats/drafts.ts"
import { toModelMessages } from "../formats/model-messages.ts"
import { runContextHook, draftToScope, type RequestBody, withIds } from "./context.ts"
import { HISTORY_HOOK, type History, transformMessages } from "./history.ts"
import { type RequestDraft, paramsHook, buildSystemAndSettings, systemHook } from "./hooks.ts"

export interface RequestHookDeps extends Dispatcher {
  phases: Phases
}

interface Contents {
  history: History
  tools: ToolInfo[]
}

const CONTEXT_HOOK = "request.transform"

export async function runRequestHooks(
  deps: RequestHookDeps,
  draft: RequestDraft,
  { history, tools }: Contents,
): Promise<RequestBody> {
  const model = { providerID: draft.model.providerID, modelID: draft.model.id }
  const { unenforced, enforced } = deps.phases
  // Each chain already ends with the `enforce` hooks. They need their own pass only if
  // another plugin's hook would follow.
  const enforcedPass = unenforced.isHooked(CONTEXT_HOOK) ? enforced : undefined
  const firstPass = enforcedPass ? unenforced : deps
  const hasContextHook = deps.isHooked(CONTEXT_HOOK)
  const hasHistoryHook = deps.isHooked(HISTORY_HOOK)
  let messages: ModelMessage[]
  if (hasHistoryHook || hasContextHook) {
    const stored = hasHistoryHook ? await transformMessages(firstPass, history.stored()) : history.stored()
    messages = hasContextHook
      ? withIds(stored, model, history.sources)
      : toModelMessages(stored, model, history.sources)
  } else messages = history.forModel()
  let body: RequestBody = { ...(await buildSystemAndSettings(firstPass, draft)), messages, tools }
  if (hasContextHook) body = await runContextHook(firstPass.trigger, CONTEXT_HOOK, draftToScope(draft), body)
  if (!enforcedPass) return body

  const { sessionID } = draft.message
  // Drafts lack the ids and times of stored messages, which the conversion back does not need.
  const drafts: object[] = toDrafts(body.messages).map(({ parts, ...info }) => ({
    info: { ...info, sessionID },
    parts,
  }))
  const enforcedBody = {
    messages: toModelMessages(await transformMessages(enforcedPass, drafts as StoredMessage[]), model, body.messages),
    system: await systemHook(enforcedPass, draft, body.system),
    settings: { ...body.settings, ...(await paramsHook(enforcedPass, draft, body.settings)) },
    tools: body.tools,
  }
  return enforcedPass.isHooked(CONTEXT_HOOK)
    ? runContextHook(enforcedPass.trigger, CONTEXT_HOOK, draftToScope(draft), enforcedBody)
    : enforcedBody
}
