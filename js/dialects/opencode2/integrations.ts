// Runs the integration transforms. Each integration becomes an `auth` entry for the provider of the same id.
import type { AuthHook, Credential } from "../../../index.js"
import { describeThrown } from "../../diagnostics/error.ts"
import { storedCredentialToV2 } from "../../formats/opencode2/credentials.ts"
import type * as V2 from "../../formats/opencode2/types.ts"
import type { AuthEntry } from "../../providers/auth.ts"
import { signedHeaders } from "../../providers/fetch.ts"
import { externalCredential } from "./credentials.ts"
import { type Answer, type Field, readInputs, requireComplete, toPrompts } from "./forms.ts"
import type { Peers } from "./local-calls.ts"
import { runProgram } from "./programs.ts"
import { type PluginHandle, runTransforms } from "./registry.ts"

type OAuth = Extract<V2.Credential, { type: "oauth" }>

export interface Registration {
  /** The plugin that added the method. */
  owner: PluginHandle
  integrationID: string
  method: V2.IntegrationMethod & { form?: Field[]; command?: string[] }
  authorize?(answer: object): unknown
  refresh?(credential: V2.Credential): unknown
}

/** An OAuth sign-in that has begun. */
export interface Authorization {
  url: string
  instructions: string
  mode: "auto" | "code"
  expiresAt?: number
  complete(code?: string): Promise<OAuth>
  /** Takes the address that a person pasted, when the browser could not reach this machine. */
  submit?(redirect: string): Promise<unknown>
}

/** As a plugin's `authorize` gives it. In the mode "code", `callback` is a function. */
type PluginAuthorization = Omit<Authorization, "complete"> & { callback: unknown }

interface Integration {
  id: string
  name: string
  registrations: Registration[]
}

/** A token is renewed this long before it expires, so that it outlasts the request. */
const REFRESH_MARGIN_MS = 60_000

/** Returns an entry for each integration that the plugin changes. Each entry includes earlier plugins' methods. */
export function authEntries({ plugin, all }: Peers): AuthEntry[] {
  const plugins = all()
  const integrations = collectIntegrations(plugins.slice(0, plugins.indexOf(plugin)))
  const names = new Map(Array.from(integrations.values(), ({ id, name }) => [id, name]))
  const earlier = new Map(Array.from(integrations.values(), ({ id, registrations }) => [id, registrations]))
  try {
    runTransforms(plugin, "integration", createEditor(plugin, integrations))
  } catch (error) {
    plugin.warn({ code: "hook-failed", message: `failed in integration.transform: ${describeThrown(error)}` })
  }
  const changed = [...integrations.values()].filter(
    ({ id, name, registrations }) => name !== names.get(id) || registrations !== earlier.get(id),
  )
  // The last entry for a provider is the one in force, so an empty one takes an earlier plugin's methods away.
  const removed = [...names].flatMap(([id, name]) => (integrations.has(id) ? [] : { id, name, registrations: [] }))
  return [...changed, ...removed].map(({ id, name, registrations }: Integration) => {
    const methods = registrations.map(({ method }) => method)
    return {
      provider: id,
      methods: registrations.flatMap(toMethods),
      loader: createLoader(plugin, registrations),
      env: methods.flatMap((method) => (method.type === "env" ? method.names : [])),
      dialectData: { id, name, methods } satisfies V2.Integration,
    }
  })
}

export function collectIntegrations(plugins: PluginHandle[]): Map<string, Integration> {
  const integrations = new Map<string, Integration>()
  for (const plugin of plugins) {
    try {
      runTransforms(plugin, "integration", createEditor(plugin, integrations))
    } catch {
      // `authEntries` reports it, for the plugin whose transform it is.
    }
  }
  return integrations
}

export async function authorize(registration: Registration, answer: Answer | undefined): Promise<Authorization> {
  const { settle } = registration.owner.form
  const started = (await settle(
    registration.authorize?.(requireComplete(registration.method.form, answer)),
  )) as PluginAuthorization
  const { url, instructions, mode, expiresAt, callback, submit } = started
  return {
    url,
    instructions,
    mode,
    expiresAt,
    complete: async (code) =>
      (await settle(typeof callback === "function" ? callback.call(started, code) : callback)) as OAuth,
    submit: submit && (async (redirect) => settle(submit.call(started, redirect))),
  }
}

/** Runs a `command` method, whose output is the key. */
export async function readKey(
  { owner, method }: Registration,
  signal: AbortSignal,
  onMessage?: (message: string) => void,
): Promise<{ type: "api"; key: string }> {
  const key = (await runProgram(owner, [...(method.command ?? [])], { signal, onMessage })).trim()
  if (!key) throw new Error("The sign-in command printed no key.")
  return { type: "api", key }
}

function createEditor(owner: PluginHandle, integrations: Map<string, Integration>): object {
  function findOrAdd(id: string): Integration {
    const integration = integrations.get(id) ?? { id, name: id, registrations: [] }
    integrations.set(id, integration)
    return integration
  }
  function removeMethod(id: string, removed: V2.IntegrationMethod): void {
    const integration = integrations.get(id)
    if (!integration) return
    integration.registrations = integration.registrations.filter(
      ({ method }) => methodKey(method) !== methodKey(removed),
    )
  }
  return {
    list: () => [...integrations.values()],
    get: (id: string) => integrations.get(id),
    update: (id: string, update: (integration: Integration) => void) => update(findOrAdd(id)),
    remove: (id: string) => void integrations.delete(id),
    method: {
      list: (id: string) => integrations.get(id)?.registrations.map(({ method }) => method) ?? [],
      update(registration: Omit<Registration, "owner">) {
        removeMethod(registration.integrationID, registration.method)
        const integration = findOrAdd(registration.integrationID)
        integration.registrations = [...integration.registrations, { ...registration, owner }]
      },
      remove: removeMethod,
    },
  }
}

function methodKey(method: V2.IntegrationMethod): string {
  return "id" in method ? `${method.type} ${method.id}` : method.type
}

function toMethods(registration: Registration): AuthHook["methods"] {
  const { method, owner } = registration
  if (method.type === "env") return []
  const { form } = method
  const display = { label: method.label ?? "API key", ...(form && { prompts: toPrompts(form) }) }
  const success = <Fields>(fields: Fields) => ({ ...fields, type: "success" as const })
  if (method.type === "key") return [{ ...display, type: "api" }]
  if (method.type === "command")
    return [{ ...display, type: "api", authorize: async () => success(await readKey(registration, owner.signal)) }]
  if (method.type === "external") {
    const connect = async (inputs?: Record<string, string>) =>
      success(externalCredential(method.id, requireComplete(form, readInputs(form, inputs))))
    return [{ ...display, type: "api", authorize: connect }]
  }
  async function start(inputs?: Record<string, string>) {
    const { url, instructions, mode, complete } = await authorize(registration, readInputs(form, inputs))
    const callback = async (code?: string) => success(await complete(code))
    return mode === "code"
      ? { url, instructions, method: mode, callback }
      : { url, instructions, method: mode, callback }
  }
  return [{ ...display, type: "oauth", authorize: start }]
}

/** The host sends an API key by itself. An OAuth token may have to be renewed before any request. */
function createLoader(plugin: PluginHandle, registrations: Registration[]): AuthHook["loader"] {
  let pendingToken: Promise<string> | undefined

  async function readToken(stored: Credential): Promise<string> {
    const credential = storedCredentialToV2(stored)
    if (credential.type === "key") return credential.key
    const source = registrations.find(({ method }) => methodKey(method) === `oauth ${credential.methodID}`)
    if (!source?.refresh || credential.expires > Date.now() + REFRESH_MARGIN_MS) return credential.access
    const renewed = (await source.owner.form.settle(source.refresh(credential))) as OAuth
    await plugin.callHost("host.storeCredential", { integrationID: source.integrationID, credential: renewed })
    return renewed.access
  }

  return async (getCredential) => {
    const initialCredential = await getCredential()
    if (initialCredential.type !== "oauth") return {}
    async function send(input: string | URL | Request, init?: RequestInit): Promise<Response> {
      // A refresh token may work only once, so concurrent requests share one renewal.
      pendingToken ??= getCredential()
        .then(readToken)
        .finally(() => (pendingToken = undefined))
      return fetch(input, { ...init, headers: signedHeaders({ apiKey: await pendingToken }, input, init) })
    }
    return { apiKey: initialCredential.access, fetch: send }
  }
}
