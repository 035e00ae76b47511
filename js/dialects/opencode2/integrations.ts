// The integration transform. Each integration becomes an `auth` entry for the provider of the same id.
import type { AuthHook, Credential } from "../../../index.js"
import { describeThrown } from "../../diagnostics/error.ts"
import { storedCredentialToV2 } from "../../formats/opencode2/credentials.ts"
import type * as V2 from "../../formats/opencode2/types.ts"
import type { AuthEntry } from "../../providers/auth.ts"
import { signedHeaders } from "../../providers/fetch.ts"
import { type PluginHandle, replay } from "./registry.ts"

type OAuth = Extract<V2.Credential, { type: "oauth" }>

interface Registration {
  integrationID: string
  method: V2.IntegrationMethod
  authorize?(answer: object): unknown
  refresh?(credential: V2.Credential): unknown
}

type Authorization = { url: string; instructions: string } & (
  | { mode: "auto"; callback: unknown }
  | { mode: "code"; callback(code: string): unknown }
)

interface Integration {
  id: string
  name: string
  registrations: Registration[]
}

/** A token is renewed this long before it expires, so that it outlasts the request. */
const REFRESH_MARGIN_MS = 60_000

export function authEntries(plugin: PluginHandle): AuthEntry[] {
  const integrations = new Map<string, Integration>()
  try {
    replay(plugin, "integration", createEditor(integrations))
  } catch (error) {
    plugin.warn({ code: "hook-failed", message: `failed in integration.transform: ${describeThrown(error)}` })
  }
  return Array.from(integrations.values(), ({ id, name, registrations }) => {
    const methods = registrations.map(({ method }) => method)
    return {
      provider: id,
      methods: registrations.flatMap((registration) => toMethods(plugin, registration)),
      loader: createLoader(plugin, registrations),
      env: methods.flatMap((method) => (method.type === "env" ? method.names : [])),
      dialectData: { id, name, methods } satisfies V2.Integration,
    }
  })
}

function createEditor(integrations: Map<string, Integration>): object {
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
      update(registration: Registration) {
        removeMethod(registration.integrationID, registration.method)
        findOrAdd(registration.integrationID).registrations.push(registration)
      },
      remove: removeMethod,
    },
  }
}

function methodKey(method: V2.IntegrationMethod): string {
  return "id" in method ? `${method.type} ${method.id}` : method.type
}

function toMethods(plugin: PluginHandle, registration: Registration): AuthHook["methods"] {
  const { method } = registration
  if (method.type === "env") return []
  if (method.type === "key") return [{ type: "api", label: method.label ?? "API key" }]
  if (method.type !== "oauth") {
    plugin.warn({
      code: "unsupported",
      message: `adds a sign-in method of type "${method.type}", which is not offered`,
    })
    return []
  }
  const { settle } = plugin.form
  const finish = async (pending: unknown) => ({ ...((await settle(pending)) as OAuth), type: "success" as const })
  async function authorize(answer: object = {}) {
    const started = (await settle(registration.authorize?.(answer))) as Authorization
    const { url, instructions } = started
    return started.mode === "code"
      ? { url, instructions, method: "code" as const, callback: (code: string) => finish(started.callback(code)) }
      : { url, instructions, method: "auto" as const, callback: () => finish(started.callback) }
  }
  return [{ type: "oauth", label: method.label, authorize }]
}

/** The host sends an API key by itself. An OAuth token may have to be renewed before any request. */
function createLoader(plugin: PluginHandle, registrations: Registration[]): AuthHook["loader"] {
  let reading: Promise<string> | undefined

  async function readToken(stored: Credential): Promise<string> {
    const credential = storedCredentialToV2(stored)
    if (credential.type === "key") return credential.key
    const owner = registrations.find(({ method }) => methodKey(method) === `oauth ${credential.methodID}`)
    if (!owner?.refresh || credential.expires > Date.now() + REFRESH_MARGIN_MS) return credential.access
    const renewed = (await plugin.form.settle(owner.refresh(credential))) as OAuth
    await plugin.ask("host.storeCredential", { integrationID: owner.integrationID, credential: renewed })
    return renewed.access
  }

  return async (getCredential) => {
    const first = await getCredential()
    if (first.type !== "oauth") return {}
    async function send(input: string | URL | Request, init?: RequestInit): Promise<Response> {
      // A refresh token may work only once, so concurrent requests share one renewal.
      reading ??= getCredential()
        .then(readToken)
        .finally(() => (reading = undefined))
      return fetch(input, { ...init, headers: signedHeaders({ apiKey: await reading }, input, init) })
    }
    return { apiKey: first.access, fetch: send }
  }
}
