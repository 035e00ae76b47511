// Skills, agents, rules and output limits, as the core works them out once the `config` hooks have run.
import type { AgentInfo, Diagnostic, Setting, Skill } from "../index.js"
import { addon, job, type NativePlan } from "./native.ts"

/** The whole config, as JSON, after the hook of the plugin in `file` changed it. */
export interface ConfigEdit {
  file: string
  config: string
}

export interface NativePolicy {
  diagnostics(): Diagnostic[]
  inputs(): string[]
  revision(): string
  defaultAgent(): string
  agents(): AgentInfo[]
  misspeltAgent(name: string): Diagnostic | null
  skills(agent?: string): Skill[]
  skillsPrompt(agent?: string): string
  hasSkill(name: string): boolean
  skillBody(name: string): string | null
  loadSkill(name: string): { output: string; dir: string } | null
  isVisible(tool: string, declared: string[] | undefined, agent: string): boolean
  truncate(text: string): { cut?: { output: string; path: string }; problem?: Diagnostic }
  explain(key: string): Setting[]
}

interface Exports {
  loadPolicy(plan: NativePlan, edits: ConfigEdit[], previous: NativePolicy | undefined, report: unknown): void
  isSwitchedOn(tool: string, switches: Switch[]): boolean
}

/** A tool's or a permission's name, perhaps with wildcards, and whether it is on. */
export type Switch = readonly [name: string, on: boolean]

export function isSwitchedOn(tool: string, switches: Switch[]): boolean {
  return switches.length === 0 || addon<Exports>().isSwitchedOn(tool, switches)
}

/** A skill whose file has broken since `previous` keeps its working version. */
export async function loadPolicy(plan: NativePlan, edits: ConfigEdit[], previous?: Policy): Promise<Policy> {
  return new Policy(
    await job<NativePolicy>((report) => addon<Exports>().loadPolicy(plan, edits, previous?.native, report)),
  )
}

export class Policy {
  readonly native: NativePolicy
  readonly diagnostics: Diagnostic[]
  readonly defaultAgent: string

  constructor(native: NativePolicy) {
    this.native = native
    this.diagnostics = native.diagnostics()
    this.defaultAgent = native.defaultAgent()
  }

  /** The skills' roots, folders and files, found or not. */
  get inputs(): string[] {
    return this.native.inputs()
  }

  /** Changes when any skill does. */
  get revision(): string {
    return this.native.revision()
  }

  /** Without an agent, all of them. */
  skills(agent?: string): Skill[] {
    return this.native.skills(agent)
  }

  /** Without an agent, for the default one: a model reads this. */
  skillsPrompt(agent?: string): string {
    return this.native.skillsPrompt(agent)
  }

  agents(): AgentInfo[] {
    return this.native.agents()
  }

  explain(key: string): Setting[] {
    return this.native.explain(key)
  }
}
