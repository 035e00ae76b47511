// The hook points of a turn and of its HTTP requests. Dialects subscribe to them by these names.
import type { TurnRequest } from "../../index.js"
import type { ErrorKind } from "../formats/provider-errors.ts"
import type * as Sdk from "@opencode-ai/sdk/v2"
import type { RequestContext, RequestScope } from "../formats/request-context.ts"

export type RequestOrigin = Omit<RequestScope, "kind"> & { kind: TurnRequest["kind"] }

/** The members of one of the AI SDK's language models that are data. */
export interface ModelIdentity {
  specificationVersion: string
  provider: string
  modelId: string
  supportedUrls: unknown
}

/** The ways in which a plugin's model may send one request. */
export interface RequestRoute {
  fetch: typeof fetch
  /** The `doStream` of the agent's own model. */
  streamFromAgent(options: object): Promise<object>
}

export interface TurnHookPoints {
  /** The AI SDK adapter needs a model. One that a subscriber sets is used in place of the agent's. */
  "model.create": {
    input: {
      model: Sdk.Model
      provider: Sdk.Provider
      /** From the provider's sign-in. */
      settings: { apiKey?: string; baseURL?: string }
      /** Rejects if the agent has no such model. */
      agentModel(): Promise<ModelIdentity>
    }
    output: { model?: ModelIdentity & { doStream(options: object, route: RequestRoute): Promise<object> } }
  }
  /** A request of a session is about to be built. Another model of the same provider may serve it. */
  "model.resolve": { input: Omit<RequestOrigin, "model">; output: Pick<RequestOrigin, "model"> }
  /** The model has given its answer. It is not fired after a failure, or while a call waits for a person. */
  "turn.ending": {
    input: RequestScope & {
      /** Set for a subagent's session. */
      parentID?: string
      messageID: string
      text: string
      /** How often this hook has kept the turn going already. */
      continuations: number
      /** False at the step limit, where added messages are dropped. */
      canContinue: boolean
    }
    /** Each becomes a text of one user message, which the model then answers. */
    output: { messages: string[] }
  }
  /** A request has failed. `attempt` is the number of the next one, so it starts at 2. */
  "request.retry": {
    input: RequestOrigin & {
      attempt: number
      error: { kind: ErrorKind; message: string; status?: number; body?: string }
    }
    output: { retry: boolean; delayMs: number }
  }
  /** A session is about to get its title. Setting `title` skips the request. */
  "session.title": {
    input: RequestScope
    output: RequestContext
  }
  /** A fork has been made, with its messages. `sessionID` is that of the new session. */
  "session.fork": { input: { sessionID: string }; output: object }
  "http.request": { input: RequestOrigin; output: { request: Request } }
  "http.response": { input: RequestOrigin & { request: Request }; output: { response: Response } }
}

export type TriggerTurnHook = <Name extends keyof TurnHookPoints>(
  hook: Name,
  input: TurnHookPoints[Name]["input"],
  output: TurnHookPoints[Name]["output"],
) => Promise<TurnHookPoints[Name]["output"]>
