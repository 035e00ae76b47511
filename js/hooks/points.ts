// The types of the host's own hook points. `INTERNAL_HOOKS` in src/hooks/points.rs lists their names.
// OpenCode's published hooks are typed by `HookInput` and `HookOutput` in index.d.ts.
import type { Action } from "../../index.js"
import type { RequestContext, RequestScope } from "../formats/request-context.ts"
import type { EditableTool, ToolEdits } from "../formats/tool-edits.ts"
import type { ToolCallInput } from "./inputs.ts"
import type { TurnHookPoints } from "./turn-points.ts"

/** `agent` and `messageID` are set only if a loaded dialect has the trait `needsCaller`. */
export interface CallInput extends ToolCallInput {
  agent?: string
  messageID?: string
}

/** The output of `tool.execute.before`. A dialect with the trait `redirectsCalls` may name another tool. */
export interface BeforeCallOutput {
  args: unknown
  redirectTo?: string
  /** A dialect sets this to have a person asked, even where the rules allow the call. */
  askBecause?: string
}

export interface InternalHooks extends TurnHookPoints {
  "compaction.transform": { input: RequestScope; output: RequestContext }
  "permission.evaluate": {
    input: Omit<CallInput, "tool"> & { permission: string; patterns: string[]; metadata: object }
    output: { effect: Action; message?: string }
  }
  "request.transform": { input: RequestScope; output: RequestContext }
  "shell.execute.before": {
    input: CallInput
    output: { args: { command?: string; workdir?: string; timeout?: number }; env: Record<string, string | undefined> }
  }
  "tool.execute.failed": {
    /** `wasAdmitted` is false if validation or a rule refused the call, so that the tool never ran. */
    input: CallInput & { args: unknown; wasAdmitted: boolean }
    output: { message: string }
  }
  "tools.transform": { input: { tools: EditableTool[] }; output: { edits: ToolEdits } }
}

export type InternalHook = keyof InternalHooks
export type InputOf<Name extends InternalHook> = InternalHooks[Name]["input"]
export type OutputOf<Name extends InternalHook> = InternalHooks[Name]["output"]

/** A dialect's subscribers to the internal hook points. `false` marks a hook point that the plugin does not use. */
export type InternalSubscribers = {
  [Name in InternalHook]?: false | ((input: InputOf<Name>, output: OutputOf<Name>) => unknown)
}

/** Fires an internal hook point, with its input and output checked against the table above. */
export function fireHook<Name extends InternalHook>(
  trigger: <Output>(hook: string, input: unknown, output: Output) => Promise<Output>,
  hook: Name,
  input: InputOf<Name>,
  output: OutputOf<Name>,
): Promise<OutputOf<Name>> {
  return trigger(hook, input, output)
}
