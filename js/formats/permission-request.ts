// Copies a permission request for plugins and listeners.
import type { PermissionRequest } from "../../index.js"

/** Plugins get a copy, so that none can change what the person is shown. */
export function copyRequest(request: PermissionRequest): PermissionRequest & { metadata: Record<string, unknown> } {
  return { ...request, patterns: [...request.patterns], always: [...request.always], metadata: { ...request.metadata } }
}

/** The input of `permission.ask`. Plugins are written against the published type, which has other names for the same things. */
export function askHookInput(request: PermissionRequest) {
  const { permission: type, patterns, tool } = request
  const publishedFields = { type, pattern: [...patterns], title: patterns.join(", "), messageID: "", ...tool }
  return { ...copyRequest(request), ...publishedFields, time: { created: Date.now() } }
}
