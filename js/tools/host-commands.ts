// Guards the shell commands that the host runs for a config, not for a model. Only `enforce` applies to them.
import { toolAfterInput, toolBeforeInput } from "../hooks/inputs.ts"
import { PermissionCheck } from "../permissions/check.ts"
import { createId } from "../formats/id.ts"
import type { CallDeps } from "./call.ts"
import { toText } from "./result.ts"

export class HostCommands {
  readonly #deps: CallDeps

  constructor(deps: CallDeps) {
    this.#deps = deps
  }

  /** Rejects unless the enforced rules allow the command, or a person does where they ask. */
  async admit(
    args: { command: string; workdir?: string },
    sessionID = createId("ses"),
    callID = createId("call"),
    abort: AbortSignal = new AbortController().signal,
  ): Promise<void> {
    const { policy, permissions } = this.#deps
    const guard = new PermissionCheck(
      { policy: policy.onlyEnforced(), permissions, trigger: this.#triggerEnforcers, isHooked: () => false },
      { id: "bash", takes: [] },
      { sessionID, messageID: createId("msg"), callID, agent: policy.defaultAgent(), abort },
    )
    await guard.admit(args)
  }

  /** To `enforce.plugins` this is a call of `bash`. `execute` gets the command as they have left it. */
  async run(
    command: string,
    sessionID: string,
    execute: (command: string) => Promise<string>,
    abort?: AbortSignal,
  ): Promise<string> {
    const call = toolBeforeInput({ tool: "bash", sessionID, callID: createId("call") })
    const { args } = await this.#triggerEnforcers("tool.execute.before", call, { args: { command } })
    const admitted = toText(args.command)
    await this.admit({ command: admitted }, sessionID, call.callID, abort)
    const result = { title: admitted, output: await execute(admitted), metadata: {}, args }
    await this.#triggerEnforcers("tool.execute.after", toolAfterInput(call, args), result)
    return toText(result.output)
  }

  readonly #triggerEnforcers: CallDeps["trigger"] = async (hook, input, output, around) => {
    const { enforced } = this.#deps.phases
    return enforced ? enforced.trigger(hook, input, output, around) : output
  }
}
