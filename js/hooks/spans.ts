// Wraps each plugin's hook call in a tracing span.
import { isTracing, traced } from "../diagnostics/tracing.ts"
import type { Around, Dispatcher, Phases, Trigger } from "./chains.ts"

export function withSpans(trigger: Trigger): Trigger {
  return (hook, input, output, around) => trigger(hook, input, output, isTracing() ? inSpans(hook, around) : around)
}

export function phasesWithSpans({ unenforced, enforced }: Phases): Phases {
  const wrap = ({ trigger, isHooked }: Dispatcher): Dispatcher => ({ trigger: withSpans(trigger), isHooked })
  return { unenforced: wrap(unenforced), enforced: enforced && wrap(enforced) }
}

function inSpans(hook: string, around: Around | undefined): Around {
  return (owner, call) =>
    traced(`hook ${hook}`, { "opencode.hook": hook, "opencode.plugin": owner.plugin }, () =>
      around ? around(owner, call) : call(),
    )
}
