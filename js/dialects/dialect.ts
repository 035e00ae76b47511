// A dialect is one plugin format. It turns a plugin into subscribers of the host's hook points.
import type { HostOptions, Plugin, PluginInfo } from "../../index.js"
import type { Diagnostic } from "../diagnostics/error.ts"
import type { DialectTraits } from "../hooks/instance.ts"
import type { Plugin as Planned, SkipCause } from "../native/generated/data.ts"
import type { Context } from "./context.ts"
import type { HostServices } from "./services.ts"

/**
 * Starts a plugin, and returns its hooks by the host's names, or nothing if it turns out to be no plugin.
 * After it has returned, `update` replaces all of its hooks, and resolves when the new ones are active.
 */
export type Factory = (
  context: Context,
  options: Record<string, unknown> | undefined,
  update: (hooks: ReadonlyMap<string, unknown>) => Promise<void>,
) => Promise<ReadonlyMap<string, unknown> | undefined>

/** Makes a factory of a version 1 plugin function. The audit supplies one that watches the plugin. */
export type ToFactory = (plugin: Plugin) => Factory

/** The factories in load order, or the reason why the module does not run. Only `unsupported` causes a warning. */
export type Found =
  | { factories: Factory[]; id?: string }
  | { unsupported: string }
  | { passedOver: string; id?: string; skipCause?: SkipCause }

export interface ImportedModule {
  exports: Record<string, unknown>
  planned: Planned
  /** Every file that this runtime is to load. */
  files: ReadonlySet<string>
}

/** A plugin that was given as a value, in `plugins`, in `enforce.plugins` or to the testing kit. */
export interface GivenPlugin {
  name: string
  id?: string
  factory: Factory
  /** Its code as text, which shows whether it may be a guard if it fails. */
  source: string
}

/** What `check` and the audit need to know of one version of OpenCode. */
export interface OpenCodeFacts {
  version: number
  /** A config that lists one plugin for this version. */
  toConfig(spec: string, options: object | undefined): object
  /**
   * Why a plugin listed that way is not meant for this version, if that shows. `skippedAt` is the stage that skipped
   * it.
   */
  whyNotWrittenFor(plugin: PluginInfo, skippedAt: string | undefined): string | undefined
  /** Makes a plugin that is given as a value, and is written for several versions, run as this version's. */
  halfOf?(plugin: unknown): unknown
  /** Translates a call from this version's names for tools and arguments. The host's own names stay as they are. */
  toHostCall?(tool: string, args: object): { tool: string; args: object }
  /** Finds the mistakes that this version silently accepts in a plugin that loads. */
  findTraps?(subject: TrapSubject): Promise<Diagnostic[]>
}

/** A plugin under `check`, where its author has it. */
export interface TrapSubject {
  /** Present for a package. */
  folder?: string
  entry: string
  /** Whether another version of OpenCode loads the same file. */
  isSharedEntry: boolean
}

/**
 * The key of an instance's {@link Inspection}. It is stored among the hooks so that it reaches the host from an
 * isolated child process.
 */
export const INSPECTION = "dialect.inspection"

/** A plugin under its dialect's own names. From an isolated child process, every result is a promise. */
export interface Inspection {
  describe(): { hooks: string[]; traps: Diagnostic[] }
  /** Calls the plugin's callbacks for one hook, and returns the event. `complete` fills in the sample event first. */
  fire(
    hook: string,
    sessionID: string,
    complete: (sample: Record<string, unknown>) => Record<string, unknown>,
  ): Promise<Record<string, unknown>>
  /** Resolves when the plugin has handled the event. */
  emit(type: string, data: object): Promise<void>
}

/** A dialect has only the members that its format needs. Keep its file small: every host loads it. */
export interface Dialect extends DialectTraits {
  /** Present if a version of OpenCode runs this format. */
  readonly opencode?: OpenCodeFacts
  /** The host option that enables this dialect's discovery module. Its value is passed to that module. */
  readonly option?: keyof HostOptions
  /** Claims a folder, and gives the host options that load it as a plugin. The testing kit asks this. */
  optionsFor?(path: string): HostOptions | undefined
  /** Claims a module that has been imported, or returns nothing to leave it to the next dialect. */
  detect?(module: ImportedModule, toFactory?: ToFactory): Found | undefined
  /** Claims a plugin that was given as a value. */
  adopt?(plugin: unknown, toFactory?: ToFactory): GivenPlugin | undefined
  /** Starts a plugin that has no module, from what discovery has read. It always runs in the host's process. */
  declared?(definition: unknown, services: HostServices): Factory
  /** Runs in the host's process, and answers what the dialect's plugin side sends through `CALL_HOST`. */
  answer?(request: string, services: HostServices): Promise<string>
}
