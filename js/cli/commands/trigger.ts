// Implements `trigger`, which fires one hook with sample values, and shows what each plugin changed.
import type { HookName } from "../../../index.js"
import type { Around } from "../../hooks/chains.ts"
import { currentGeneration } from "../../host/open.ts"
import { Builders } from "../../testing/builders.ts"
import { type Change, changesBetween } from "../changes.ts"
import type { Context } from "../context.ts"
import type { Page } from "../page.ts"
import { openSampleHost, renderStep, type Step } from "../sample-host.ts"
import { mapText } from "../style.ts"
import { thrownToDiagnostic } from "../thrown.ts"
import { stopwatch } from "../timings.ts"

interface Outcome {
  hook: string
  steps: (Step & { changes: Change[] })[]
  output: unknown
}

export async function trigger(
  context: Context,
  hook: HookName | "config",
  input = {},
  outputOverrides = {},
): Promise<boolean> {
  const build = new Builders(context.directory)
  // The sample is built before the host opens, so that a misspelt hook runs no plugin.
  const sample =
    hook === "config" ? undefined : ([build.input(hook, input), build.output(hook, outputOverrides)] as const)
  const host = await openSampleHost(context, build)
  const { plan, chains } = currentGeneration(host)
  // The `config` hooks run again, on the config as the files give it.
  const output: unknown = sample?.[1] ?? JSON.parse(plan.configJson)
  const steps: Outcome["steps"] = []

  const recordStep: Around = async ({ plugin }, call) => {
    const before = mapText(output, String)
    const elapsed = stopwatch(host, plugin, hook)
    const record = (error?: Step["error"]) =>
      steps.push({ plugin, milliseconds: elapsed(), changes: changesBetween(before, mapText(output, String)), error })
    await call().then(
      () => record(),
      (thrown) => {
        record(thrownToDiagnostic(thrown))
        throw thrown
      },
    )
  }
  const firing = sample
    ? chains.trigger(hook, sample[0], output, recordStep)
    : chains.trigger(hook, output, {}, recordStep)
  // What a plugin threw is part of its step.
  await context.unlessStopped(firing.catch(() => {}))
  context.print({ hook, steps, output }, render)
  return steps.every(({ error }) => !error)
}

function render(page: Page, { hook, steps }: Outcome): string {
  const formatValue = (value: unknown) => JSON.stringify(value) ?? page.paint("dim", "(none)")
  const row = ({ path, before, after }: Change) => [
    page.paint("cyan", path),
    `${formatValue(before)} → ${formatValue(after)}`,
  ]
  const blocks = steps.map((step) => renderStep(page, step, step.changes.map(row), "no change"))
  return blocks.join("\n\n") || `No plugin has the hook "${hook}".`
}
