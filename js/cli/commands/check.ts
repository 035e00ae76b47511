// `check`: whether each version of OpenCode would load a plugin as it would be published, and why not.
import { resolve } from "node:path"
import type { LogEntry } from "../../../index.js"
import { SERVICE } from "../../diagnostics/journal.ts"
import { opencodeVersions } from "../../dialects/index.ts"
import { TemporaryProject } from "../../testing/project.ts"
import { stage } from "../check/subject.ts"
import { addTraps, judge, type Verdict } from "../check/verdict.ts"
import type { Context } from "../context.ts"
import type { Page } from "../page.ts"

export async function check(context: Context, path: string): Promise<boolean> {
  const { directory, flags, stopped } = context
  const project = new TemporaryProject()
  const verdicts: Verdict[] = []
  // The host's own log entries would name paths in the temporary copy.
  const onLog = (entry: LogEntry) => entry.service !== SERVICE && context.log(entry)
  try {
    const subject = await stage(resolve(directory, path), project, stopped)
    if (subject.kind === "package") context.progress("Installing the packed package…")
    for (const opencode of opencodeVersions())
      verdicts.push(await context.unlessStopped(judge(subject, opencode, { options: flags.options, onLog })))
    for (const opencode of opencodeVersions()) await addTraps(subject, opencode, verdicts)
  } finally {
    await project.remove()
  }
  context.print({ verdicts }, render)
  const passes = ({ loads, diagnostics }: Verdict) => loads && !(flags.strict && diagnostics.length > 0)
  const intended = verdicts.filter((verdict) => verdict.intended)
  return intended.length > 0 && intended.every(passes)
}

function render(page: Page, { verdicts }: { verdicts: Verdict[] }): string {
  // A fault that both versions meet is shown once.
  const problems = new Set(verdicts.flatMap(({ diagnostics }) => diagnostics.map((each) => page.diagnostic(each))))
  return [...verdicts.map((verdict) => renderVerdict(page, verdict)), ...problems].join("\n\n")
}

function renderVerdict(page: Page, { version, intended, loads, reason, entry, hooks, tools }: Verdict): string {
  const refusal = intended ? page.paint("red", "does not load") : page.paint("dim", "does not load: not written for it")
  const heading = `${page.paint("bold", `OpenCode ${version}`)}  ${loads ? page.paint("green", "loads") : refusal}`
  if (!loads) return page.facts(heading, { reason })
  return page.facts(heading, { entry: page.path(entry!), hooks: hooks.join(", "), tools: tools.join(", ") })
}
