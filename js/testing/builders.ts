// Builds events, hook inputs and hook outputs by merging a test's overrides into sample values.
import type { Backend, EventOf, HookName, Host } from "../../index.js"
import type { TestHost } from "../../types/testing.js"
import { addon } from "../native/addon.ts"
import { createId } from "../formats/id.ts"
import { sampleEvents, sampleHooks, type SampleContext, sampleSession } from "./samples.ts"

export class Builders implements SampleContext {
  readonly sessionID = createId("ses")
  readonly messageID = createId("msg")
  readonly partID = createId("prt")
  readonly callID = createId("call")

  constructor(readonly directory: string) {}

  /**
   * Lets a plugin's client find the sample session. Really creating the session would raise an event that the test did
   * not send.
   */
  sessions(host: () => Host | undefined): Backend["sessions"] {
    const isSampleSession = (id: string) => id === this.sessionID
    return {
      get: (id) => (isSampleSession(id) ? (host()?.sessions.get(id) ?? sampleSession(this)) : undefined),
      messages: (id) => (isSampleSession(id) ? (host()?.sessions.messages(id) ?? []) : undefined),
      todos: (id) => (isSampleSession(id) ? (host()?.sessions.todos(id) ?? []) : undefined),
    }
  }

  readonly event: TestHost["event"] = (type, properties) => {
    if (typeof type !== "string")
      throw new TypeError(`Give the event's type first, as in ("session.idle", properties).`)
    checkSpelling(type)
    const samples: Record<string, object> = sampleEvents(this.#contextFor(properties, type))
    return { id: createId("evt"), type, properties: mergeOverrides(samples[type] ?? {}, properties) } as EventOf<
      typeof type
    >
  }

  /** Whether OpenCode 1 documents this event. */
  hasSample(type: string): boolean {
    return Object.hasOwn(sampleEvents(this), type)
  }

  readonly input: TestHost["input"] = (hook, input) => mergeOverrides(sample(hook, this.#contextFor(input))[0], input)

  readonly output: TestHost["output"] = (hook, output) => mergeOverrides(sample(hook, this)[1], output)

  /** Takes the ids from the overrides, so that an id given once is used everywhere in the sample. */
  #contextFor(overrides: unknown, type = ""): SampleContext {
    const given = (overrides ?? {}) as Partial<SampleContext> & {
      info?: Partial<SampleContext> & { id?: string }
      part?: Partial<SampleContext>
    }
    const nestedSessionID = type.startsWith("session.") ? given.info?.id : (given.info ?? given.part)?.sessionID
    return {
      ...this,
      sessionID: given.sessionID ?? nestedSessionID ?? this.sessionID,
      messageID: given.messageID ?? this.messageID,
    }
  }
}

/**
 * Throws for a misspelt event type. Custom types pass, and so do types with a digit, which are versions of OpenCode's
 * events.
 */
function checkSpelling(type: string): void {
  const suggestedName = /\d/.test(type) ? null : addon().meantName(type.toWellFormed())
  if (!suggestedName?.includes(".")) return
  if (addon().hookNames().includes(suggestedName))
    throw new TypeError(`"${suggestedName}" is a hook, and no event. Trigger it.`)
  if (suggestedName !== type) throw new TypeError(`OpenCode has no event "${type}". Did you mean "${suggestedName}"?`)
}

function sample<Name extends HookName>(hook: Name, context: SampleContext): ReturnType<typeof sampleHooks>[Name] {
  const samples = sampleHooks(context)
  if (Object.hasOwn(samples, hook)) return samples[hook]
  const hooks = Object.keys(samples).join(", ")
  throw new TypeError(
    `"${hook}" is not a hook with an input and an output. Emit it if it is an event, or use one of: ${hooks}`,
  )
}

export function mergeOverrides<Value>(sampled: Value, overrides: unknown): Value {
  if (overrides === undefined) return sampled
  if (!isRecord(sampled) || !isRecord(overrides)) return overrides as Value
  const given = Object.entries(overrides).map(([key, value]) => [
    key,
    value === undefined ? value : mergeOverrides(sampled[key], value),
  ])
  return { ...sampled, ...Object.fromEntries(given) }
}

function isRecord(value: unknown): value is Record<string, unknown> {
  return Object.prototype.toString.call(value) === "[object Object]"
}
