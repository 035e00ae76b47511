// Converts the config of an MCP server between the two versions.
//
// Version 1's `timeout` limits everything. Version 2 has separate limits for starting the server, listing its tools and
// calling one. The host adds `startup_timeout` to version 1's config, for the first two.
import { isRecord } from "../../lib/plain.ts"
import { asJson } from "./json.ts"

type Server = Record<string, unknown>

export function mcpServerToV2({
  enabled,
  timeout,
  startup_timeout: startup = timeout,
  oauth,
  ...rest
}: Server): Server {
  return asJson({
    ...rest,
    disabled: enabled === false,
    timeout: startup ? { startup, catalog: startup, execution: timeout } : undefined,
    oauth: renameKeys(oauth, (key) => key.replace(/[A-Z]/g, (letter) => `_${letter.toLowerCase()}`)),
  })
}

export function mcpServerToV1({ disabled, timeout, oauth, ...rest }: Server): Server {
  const { startup, execution } = isRecord(timeout) ? timeout : { startup: timeout, execution: timeout }
  return asJson({
    ...rest,
    enabled: !disabled,
    timeout: execution,
    startup_timeout: startup === execution ? undefined : startup,
    oauth: renameKeys(oauth, (key) => key.replace(/_([a-z])/g, (_, letter: string) => letter.toUpperCase())),
  })
}

/** `oauth` may also be `false`, which is kept. */
function renameKeys(oauth: unknown, rename: (key: string) => string): unknown {
  if (!isRecord(oauth)) return oauth
  return Object.fromEntries(Object.entries(oauth).map(([key, value]) => [rename(key), value]))
}
