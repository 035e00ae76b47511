// Shared types and helpers for the calls that run other plugins' functions, and so are answered in the plugins'
// process.
import type { PluginHandle } from "./registry.ts"

/** By the call's name. The input is `never` here so that each handler can declare its own. */
export type LocalCalls = Record<string, (input: never) => Promise<unknown>>

export interface Peers {
  plugin: PluginHandle
  /** The version 2 plugins of this process in load order, with `plugin` among them. */
  all(): PluginHandle[]
  /** Raises an event for all of them. */
  publish(type: string, data: object): void
}

export function located<Data>({ directory }: PluginHandle, data: Data): { location: object; data: Data } {
  return { location: { directory }, data }
}

/** Plugins in the Effect form catch an error by its tag. */
export function taggedError(tag: string, message: string, extraFields?: object): Error {
  return Object.assign(new Error(message), { _tag: tag, name: tag }, extraFields)
}
