// Defines the RPC methods that the host and its child process call on each other, and the values that they exchange.
import type { HostOptions, LogEntry } from "../../../index.js"
import type { Diagnostic } from "../../diagnostics/error.ts"
import type { Plugin as Planned, Role, ToolFile } from "../../native/generated/data.ts"
import type { Answer, CallHost } from "../../dialects/context.ts"
import type { Module, Sources } from "../../plugins/runtime.ts"
import type { Ticket } from "./progress-file.ts"

/**
 * The file descriptors that the child inherits beside the standard three. The lifeline is a pipe that closes when the
 * host's process ends, which makes the child exit.
 */
export const CHANNEL = 3
export const LIFELINE = 4
export const PROGRESS_FILE = 5

/** An instance's hooks, with an `Address` in the place of each function. */
export type Registration = Map<string, unknown>

/** The module, the instance and the path to a function. It finds the same function in the next child. */
export interface Address {
  $address: string
}

export type Loadable = { plugin: Planned } | { toolFile: ToolFile }

export interface PluginContext {
  /** The plugin's context without `client`, `serverUrl` and `$`, which the child creates itself. */
  members: Record<string, unknown>
  answer: Answer
  callHost: CallHost
}

export interface Loaded extends Omit<Module, "instances"> {
  instances: Registration[]
}

/**
 * How a call ended. Only a tool, auth or provider function returns a value. An error that no caller awaits is sent as a
 * diagnostic, in `blame`.
 */
export type Ending = { value?: unknown } | { thrown: unknown } | { blame: Diagnostic }

/** How a call ended, and how long each function that was called took. */
export type Outcome = Ending & { microseconds: number[] }

export interface ChildMethods {
  open(directory: string, timeouts: HostOptions["timeouts"], answer: Answer): void
  refresh(sources: Sources): void
  restore(sources: Sources): void
  load(ticket: Ticket, module: number, loadable: Loadable, context?: PluginContext): Promise<Loaded>
  /** Calls each function in turn with the same arguments, until one throws. Each address is a line. */
  run(ticket: Ticket, addresses: string, role: Role, ...args: unknown[]): Promise<Outcome>
  /** Makes a `run` return now, and skip its remaining functions. */
  abandon(ticket: Ticket): void
  release(module: number): void
  /** Resident memory, in bytes. */
  memory(): number
  ping(): void
  exit(): void
}

export interface HostMethods {
  log(entry: LogEntry): void
  report(diagnostic: Diagnostic): void
  changed(module: number, instance: number, hooks: Registration): Promise<void>
  /** Sent from inside `process.exit`. */
  exiting(module: number | undefined, position: Pick<Diagnostic, "file" | "line" | "column">): void
}
