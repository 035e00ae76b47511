// The module hooks for a Node without a working `registerHooks`, where they run on their own thread. Sources come from
// the main thread: only it can evaluate a facade's module, and many releases cannot `require` the compiler here.
import { once } from "node:events"
import type { InitializeHook, LoadHook, ResolveHook } from "node:module"
import { MessageChannel, type MessagePort, receiveMessageOnPort } from "node:worker_threads"
import { forwardLinks } from "../graph.ts"
import { type Invalidation, invalidate, isPluginUrl } from "./generations.ts"
import { resolvePlugin } from "./hooks.ts"

export interface SourceRequest {
  url: string
  reply: MessagePort
}

export type SourceReply = { source: string } | { failure: object }

let main: MessagePort

export const initialize: InitializeHook<MessagePort> = (port) => {
  main = port
  forwardLinks((link) => port.postMessage(link))
}

export const resolve: ResolveHook = (specifier, context, next) => {
  // Read here and not by a listener, so that an invalidation always precedes the import that followed it.
  for (let sent = receiveMessageOnPort(main); sent; sent = receiveMessageOnPort(main))
    invalidate(sent.message as Invalidation)
  return resolvePlugin(specifier, context) ?? next(specifier, context)
}

export const load: LoadHook = async (url, context, next) => {
  if (!isPluginUrl(url)) return next(url, context)
  return { format: "module", source: await requestSource(url), shortCircuit: true }
}

async function requestSource(url: string): Promise<string> {
  const { port1, port2 } = new MessageChannel()
  main.postMessage({ url, reply: port2 } satisfies SourceRequest, [port2])
  // Node sees a new request only when this thread's loop turns, and the main thread may be blocked on one.
  const turning = setInterval(() => {}, 1)
  const [reply] = (await once(port1, "message")) as [SourceReply]
  clearInterval(turning)
  port1.close()
  if ("source" in reply) return reply.source
  throw Object.assign(new Error(), reply.failure)
}
