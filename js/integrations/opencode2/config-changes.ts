// Finds what the `config` hooks changed. OpenCode applies the config files itself, so the bridge applies only that.
import type { Config } from "@opencode-ai/sdk/v2"
import { lenientJson } from "../../lib/json.ts"

export interface ConfigChange {
  /** The config as the files have it. */
  before: Config
  /** The config after the `config` hooks. */
  after: Config
}

type Section = Record<string, unknown> | undefined

export function isChanged({ before, after }: ConfigChange, key: keyof Config): boolean {
  return lenientJson(before[key]) !== lenientJson(after[key])
}

/** Returns the keys whose values were added, changed or removed. */
export function changedKeys(before: Section, after: Section): string[] {
  return Object.keys({ ...before, ...after }).filter((key) => lenientJson(before?.[key]) !== lenientJson(after?.[key]))
}
