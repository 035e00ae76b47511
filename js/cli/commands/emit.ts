// Implements `emit`, which sends one event with sample properties, and shows what each plugin did in response.
import type { Event } from "../../../index.js"
import { currentGeneration } from "../../host/open.ts"
import { Builders } from "../../testing/builders.ts"
import type { Context } from "../context.ts"
import type { Page } from "../page.ts"
import { openSampleHost, renderStep, type Step } from "../sample-host.ts"
import { stopwatch } from "../timings.ts"

type Effect = { type: string; properties: object }

interface Outcome {
  event: Effect
  /** `effects` are the events that followed, and log entries as "host.log". */
  steps: (Step & { effects: Effect[] })[]
}

export async function emit(context: Context, type: string, properties = {}): Promise<boolean> {
  const build = new Builders(context.directory)
  const event = build.event(type, properties)
  const host = await openSampleHost(context, build)
  const steps: Outcome["steps"] = []
  const effects: Effect[] = []

  await context.unlessStopped(host.settled())
  host.on("*", ({ type, properties }: Event) => effects.push({ type, properties }))
  context.onLog = (entry) => effects.push({ type: "host.log", properties: entry })
  for (const { instance, call } of currentGeneration(host).chains.subscribers("event")) {
    const step: Step = { plugin: instance.owner.plugin, milliseconds: 0 }
    const elapsed = stopwatch(host, step.plugin, "event")
    await context.unlessStopped(call({ event }, (error) => (step.error = error)))
    step.milliseconds = elapsed()
    await context.unlessStopped(host.settled())
    steps.push({ ...step, effects: effects.splice(0) })
  }
  context.showLogs()
  context.print({ event, steps }, render)
  return steps.every(({ error }) => !error)
}

function render(page: Page, { steps }: Outcome): string {
  const row = ({ type, properties }: Effect) => [page.paint("cyan", type), JSON.stringify(properties)]
  const blocks = steps.map((step) => renderStep(page, step, step.effects.map(row), "no event, and no log"))
  return blocks.join("\n\n") || 'No plugin has an "event" hook.'
}
