// Validates one entry of the config's `mcp`, and fills in its defaults.
import type { McpOAuthConfig } from "@opencode-ai/sdk/v2"
import { isRecord } from "../lib/plain.ts"
import { MAX_TIMER_MS } from "../lib/timers.ts"

const PROTOCOLS = ["legacy", "auto", "2026-07-28"] as const
const DEFAULT_TIMEOUT_MS = 30_000

interface CommonConfig {
  protocol: (typeof PROTOCOLS)[number] | undefined
  startupTimeoutMs: number
  requestTimeoutMs: number
}

export interface LocalConfig extends CommonConfig {
  type: "local"
  command: string[]
  cwd: string | undefined
  environment: Record<string, string>
}

export interface RemoteConfig extends CommonConfig {
  type: "remote"
  url: URL
  headers: Record<string, string>
  /** Absent if OAuth is switched off, or if the headers carry a credential already. */
  oauth: McpOAuthConfig | undefined
}

export type ServerConfig = LocalConfig | RemoteConfig

/** `defaultTimeout` is the config's `experimental.mcp_timeout`. Errors read as the end of a sentence about the server. */
export function parseConfig(entry: unknown, defaultTimeout: unknown): ServerConfig {
  if (!isRecord(entry) || (entry.type !== "local" && entry.type !== "remote"))
    throw new Error('its "type" must be "local" or "remote"')
  const protocol = PROTOCOLS.find((known) => known === entry.protocol)
  if (entry.protocol !== undefined && !protocol)
    throw new Error(`its "protocol" must be one of ${PROTOCOLS.join(", ")}`)
  const timeout = parseTimeout('its "timeout"', entry.timeout)
  const common = {
    protocol,
    startupTimeoutMs: parseTimeout("its start-up timeout", entry.startup_timeout) ?? timeout ?? DEFAULT_TIMEOUT_MS,
    requestTimeoutMs: timeout ?? parseTimeout('"experimental.mcp_timeout"', defaultTimeout) ?? DEFAULT_TIMEOUT_MS,
  }
  return entry.type === "local" ? parseLocal(entry, common) : parseRemote(entry, common)
}

function parseLocal({ command, cwd, environment }: Record<string, unknown>, common: CommonConfig): LocalConfig {
  if (!Array.isArray(command) || command.length === 0 || !command.every((word) => typeof word === "string"))
    throw new Error('its "command" must be a list of strings')
  return {
    ...common,
    type: "local",
    command,
    cwd: parseString("cwd", cwd),
    environment: parseStringMap("environment", environment),
  }
}

function parseRemote(entry: Record<string, unknown>, common: CommonConfig): RemoteConfig {
  const url = String(entry.url)
  if (!/^https?:\/\//i.test(url) || !URL.canParse(url)) throw new Error('its "url" must be an HTTP address')
  const headers = parseStringMap("headers", entry.headers)
  const hasCredential = Object.keys(headers).some((name) => name.toLowerCase() === "authorization")
  const oauth =
    entry.oauth === false || hasCredential ? undefined : parseOAuth(isRecord(entry.oauth) ? entry.oauth : {})
  return { ...common, type: "remote", url: new URL(url), headers, oauth }
}

/** The keys may be in camel case or in snake case. */
function parseOAuth(oauth: Record<string, unknown>): McpOAuthConfig {
  const callbackPort = oauth.callbackPort ?? oauth.callback_port
  if (callbackPort !== undefined && typeof callbackPort !== "number")
    throw new Error('its "oauth.callbackPort" must be a number')
  const redirectUri = parseString("oauth.redirectUri", oauth.redirectUri ?? oauth.redirect_uri)
  if (redirectUri !== undefined && !URL.canParse(redirectUri)) throw new Error('its "oauth.redirectUri" must be a URL')
  return {
    clientId: parseString("oauth.clientId", oauth.clientId ?? oauth.client_id),
    clientSecret: parseString("oauth.clientSecret", oauth.clientSecret ?? oauth.client_secret),
    scope: parseString("oauth.scope", oauth.scope),
    callbackPort,
    redirectUri,
  }
}

function parseTimeout(what: string, value: unknown): number | undefined {
  if (value === undefined || value === null) return undefined
  if (typeof value !== "number" || !(value > 0)) throw new Error(`${what} must be a number of milliseconds`)
  return Math.min(Math.ceil(value), MAX_TIMER_MS)
}

function parseString(key: string, value: unknown): string | undefined {
  if (value === undefined || typeof value === "string") return value
  throw new Error(`its "${key}" must be a string`)
}

function parseStringMap(key: string, value: unknown): Record<string, string> {
  if (value === undefined || value === null) return {}
  if (!isRecord(value)) throw new Error(`its "${key}" must be an object`)
  const defined = Object.entries(value).filter(([, text]) => text !== undefined)
  return Object.fromEntries(defined.map(([name, text]) => [name, String(text)]))
}
