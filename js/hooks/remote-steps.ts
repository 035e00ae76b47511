// Runs chains that have hooks in another process. Consecutive remote hooks are sent together. A local step stands in
// for each, so that the watchdog can enforce each hook's own deadline.
import type { Step } from "./hook-call.ts"

/** Runs hooks in another process. */
export interface RemoteHookRunner {
  /** Returns a promise if the steps cannot be called at once. That wait counts against no deadline. */
  ready(steps: Step[]): Promise<void> | undefined
  /**
   * Calls the steps in turn, and updates their statistics. During a slow run, `onStep` gets the index of the running
   * step.
   */
  send(steps: Step[], input: unknown, output: unknown, onStep: (index: number) => void): RemoteRun
}

export interface RemoteRun {
  done: Promise<unknown>
  /** Skips the remaining steps and discards their changes. Does nothing once they are done. */
  abandon(): void
}

export type ChainRunner = <Output>(input: unknown, output: Output) => Promise<Output>

type LocalRunner = <Output>(steps: Step[], input: unknown, output: Output) => Promise<Output>

/** The remote runner keeps the real statistics, so a local stand-in must not count its call again. */
const DISCARDED_STATS = { calls: 0, milliseconds: 0 }

/** `runners` has the remote runner of each step, or nothing for a step that runs in this process. */
export function withRemoteSteps(
  steps: Step[],
  runners: (RemoteHookRunner | undefined)[],
  runLocally: LocalRunner,
): ChainRunner {
  const groups: { runner?: RemoteHookRunner; steps: Step[] }[] = []
  steps.forEach((step, index) => {
    if (index === 0 || runners[index] !== runners[index - 1]) groups.push({ runner: runners[index], steps: [] })
    groups.at(-1)!.steps.push(step)
  })
  return async (input, output) => {
    for (const group of groups) {
      const readiness = group.runner?.ready(group.steps)
      if (readiness) await readiness
    }
    const sentBatches: RemoteRun[] = []
    const localSteps = groups.flatMap((group) =>
      group.runner ? toLocalSteps(group.runner, group.steps, sentBatches) : group.steps,
    )
    try {
      return await runLocally(localSteps, input, output)
    } finally {
      sentBatches.at(-1)?.abandon()
    }
  }
}

/** Makes local steps for one call of a chain. Each lasts as long as its remote step does. */
function toLocalSteps(runner: RemoteHookRunner, steps: Step[], sentBatches: RemoteRun[]): Step[] {
  let reachedStep = 0
  let finishStep: (() => void) | undefined
  function onStep(index: number): void {
    if (index <= reachedStep) return
    reachedStep = index
    finishStep?.()
  }
  return steps.map(({ site, role }, index) => {
    function callee(input: unknown, output: unknown): Promise<void> | undefined {
      if (index < reachedStep) return undefined
      if (index === 0) sentBatches.push(runner.send(steps, input, output, onStep))
      return new Promise((resolve, reject) => {
        finishStep = resolve
        sentBatches.at(-1)!.done.then(() => onStep(steps.length), reject)
      })
    }
    return { site, role, stats: DISCARDED_STATS, callee }
  })
}
