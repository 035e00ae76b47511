// Refuses the calls that a suspended plugin would have seen. A plugin is suspended if it is a guard that did not load,
// or if it is isolated and keeps crashing. The refusal comes from `RemoteHookRunner.ready`, before any hook has run.
import { type Diagnostic, HostError } from "../diagnostics/error.ts"
import type { Instance, Owner } from "./instance.ts"

/**
 * `cause` supplies the source position and the help text. Without an owner, the error is about all isolated plugins.
 */
export function suspendedError(owner: Owner | undefined, message: string, cause: Partial<Diagnostic> = {}): HostError {
  return new HostError({
    help: "Correct the plugin, or disable it.",
    ...(owner?.file && { file: owner.file }),
    ...cause,
    ...(owner && { plugin: owner.plugin }),
    severity: "error",
    code: "plugin-suspended",
    message,
  })
}

/** Takes the place of a plugin in the chains of `hooks`, and refuses every call of them. */
export function suspendedInstance(owner: Owner, hooks: string[], error: HostError): Instance {
  const refuse = (): Promise<never> => Promise.reject(error)
  return {
    owner,
    hooks: new Map(hooks.map((hook) => [hook, refuse])),
    remote: { ready: refuse, send: () => ({ done: refuse(), abandon() {} }) },
    diagnose: () => error.diagnostic,
  }
}
