// The resolve hook, the same on the main thread and on Node's hooks thread. It acts only for plugin code.
import type { ResolveFnOutput, ResolveHookContext } from "node:module"
import { fileURLToPath, pathToFileURL } from "node:url"
import { ownFile } from "../../native/files.ts"
import { bundleFile, resolveImport } from "../resolve.ts"
import { assetType } from "./assets.ts"
import { SCOPE } from "./compile.ts"
import { isPluginUrl, pluginUrl } from "./generations.ts"

/** Returns `undefined` to leave the import to Node. */
export function resolvePlugin(specifier: string, context: ResolveHookContext): ResolveFnOutput | undefined {
  const found = (url: string): ResolveFnOutput => ({ url, shortCircuit: true, importAttributes: {} })
  if (isPluginUrl(specifier)) return found(specifier)
  if (!isPluginUrl(context.parentURL)) return undefined

  const importer = fileURLToPath(context.parentURL)
  if (specifier === SCOPE || /^bun(?::|$)/.test(specifier)) {
    return found(pluginUrl(importer, `?$provide=${encodeURIComponent(specifier)}`))
  }
  if (/^(?:node:)?module$/.test(specifier)) return found(pluginUrl(ownFile("index.js"), "?$provide=module"))
  const target = resolveImport(specifier, importer, false)
  if ("native" in target) return undefined
  if ("bundle" in target) return found(pluginUrl(bundleFile(target.bundle), "?$type=bundle"))
  if ("hostFile" in target) return found(pathToFileURL(target.hostFile).href)
  const type = context.importAttributes?.type
  const asOther = type && type !== assetType(target.file) ? `&$type=${encodeURIComponent(type)}` : ""
  return found(pluginUrl(target.file, target.suffix) + asOther)
}
