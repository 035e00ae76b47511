// Node runs plugin code through module hooks.
import Module from "node:module"
import { fileURLToPath, pathToFileURL } from "node:url"
import type { MessagePort } from "node:worker_threads"
import { ownFile } from "../../native/files.ts"
import { nodeHasReached } from "../../native/supported.ts"
import { describeFailure } from "../failure.ts"
import { type Link, recordLink, retrying } from "../graph.ts"
import type { Exports, Runtime } from "../runtime.ts"
import { assetType } from "./assets.ts"
import { loadBundle } from "./bundles.ts"
import { requireOwnEarly } from "./commonjs.ts"
import { compile, prelude, readContent } from "./compile.ts"
import { invalidate, isPluginUrl, pluginUrl } from "./generations.ts"
import type { SourceReply, SourceRequest } from "./hooks-thread.ts"
import { resolvePlugin } from "./hooks.ts"
import { facade } from "./facade.ts"
import { restoreStacks, trace } from "./stacks.ts"

/** The code of an ES module, or a facade for anything else. */
function loadSource(url: string): string {
  const file = fileURLToPath(url)
  if (/&\$(?:provide|type)=/.test(url) || assetType(file) || file.endsWith(".node")) return facade(url)
  const content = readContent(file)
  const bundle = loadBundle(url, file, content)
  if (bundle) return bundle
  const { format, scope, code } = compile(file, content)
  return format === "module" ? prelude(scope) + code : facade(url)
}

function hookThisThread(): undefined {
  Module.registerHooks({
    resolve: (specifier, context, next) => resolvePlugin(specifier, context) ?? next(specifier, context),
    load: (url, context, next) =>
      isPluginUrl(url) ? { format: "module", source: loadSource(url), shortCircuit: true } : next(url, context),
  })
}

function startHooksThread(): MessagePort {
  // On these releases a `require` of an ES module waits for that thread, and can hang the imports that are under way.
  if (nodeHasReached([22, 15])) requireOwnEarly()
  const { port1, port2 } = new (process.getBuiltinModule("node:worker_threads").MessageChannel)()
  Module.register(pathToFileURL(ownFile("node-hooks-thread.js")), { data: port2, transferList: [port2] })
  port1.on("message", (message: Link | SourceRequest) => {
    if (Array.isArray(message)) recordLink(message)
    else message.reply.postMessage(answer(message.url))
  })
  port1.unref()
  return port1
}

function answer(url: string): SourceReply {
  try {
    return { source: loadSource(url) }
  } catch (error) {
    // Not everything that can be thrown can cross to another thread.
    const { message, ...position } = describeFailure(error, trace)
    const { code, stack } = (error ?? {}) as Partial<NodeJS.ErrnoException>
    return { failure: { message, position, ...(typeof code === "string" && { code }), stack: String(stack) } }
  }
}

/** Before these releases, any `load` hook on this thread takes `require.cache` and more from all imported CommonJS. */
const hasWorkingSyncHooks = nodeHasReached([22, 22, 3], [24, 11, 1], [25, 1])

/** Registers the hooks. Call it once. */
export function nodeRuntime(): Runtime {
  const hooksThread = hasWorkingSyncHooks ? hookThisThread() : startHooksThread()
  restoreStacks()
  return retrying({
    invalidate(paths, cacheDir) {
      invalidate({ paths, cacheDir })
      hooksThread?.postMessage({ paths, cacheDir })
    },
    import: async (file) => ({ ...((await import(pluginUrl(file))) as Exports) }),
    trace,
  })
}
