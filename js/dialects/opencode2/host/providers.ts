// The calls about providers, models and sign-ins. The host keeps one credential for each provider.
import type { Provider } from "../../../../index.js"
import { hostError } from "../../../diagnostics/error.ts"
import { checkShape } from "../../../diagnostics/refusal.ts"
import { parseModel } from "../../../formats/messages.ts"
import { modelInfoToV2 } from "../../../formats/opencode2/providers.ts"
import type * as V2 from "../../../formats/opencode2/types.ts"
import type { AuthEntry } from "../../../providers/auth.ts"
import { declaredProviders } from "../../../providers/catalogue.ts"
import type { HostServices } from "../../services.ts"
import { readCredential } from "../credentials.ts"
import type { Calls, ProviderInputs } from "./inputs.ts"
import { found, located } from "./replies.ts"

const CREDENTIAL_PREFIX = "cred_"

export const providerCalls = {
  "provider.list": async (host) => located(host, (await listProviders(host)).map(toSummary)),
  async "provider.get"(host, { providerID }) {
    const provider = (await listProviders(host)).find(({ id }) => id === providerID)
    return located(host, toSummary(found("provider", providerID, provider)))
  },
  "model.list": async (host) => located(host, listModels(await listProviders(host))),
  async "model.default"(host) {
    const wanted = parseModel(host.view().config.model)
    const isWanted = ({ id, providerID }: V2.ModelInfo) => id === wanted?.modelID && providerID === wanted.providerID
    return located(host, listModels(await listProviders(host)).find(isWanted))
  },

  "integration.list": async (host) => located(host, await listIntegrations(host)),
  async "integration.get"(host, { integrationID }) {
    const integration = (await listIntegrations(host)).find(({ id }) => id === integrationID)
    return located(host, found("integration", integrationID, integration))
  },
  "integration.connect.key"(host, input) {
    checkShape("A key", input, { integrationID: "string", key: "string", answer: "object?" })
    requireConnectable(host, input)
    return host.auth.set(input.integrationID, {
      type: "api",
      key: input.key,
      ...(input.answer && { metadata: input.answer }),
    })
  },
  "integration.connection.active": (host, { integrationID }) => findConnection(host, integrationID),
  async "integration.connection.resolve"(host, connection) {
    if (connection.type === "env") {
      const isDeclared = authEntries(host).some(({ env }) => env?.includes(connection.name))
      const key = isDeclared && host.env[connection.name]
      return key ? { type: "key", key } : undefined
    }
    const credential = await host.auth.get(connection.id.slice(CREDENTIAL_PREFIX.length))
    return credential && readCredential(credential)
  },
  "integration.connection.status"({ report, plugin }, { integrationID, status }) {
    if (!status) return
    const message = `${integrationID} needs a new sign-in: ${status.message}`
    report({ severity: "warning", code: "request-failed", message, plugin, help: "Sign in with host.auth.authorize." })
  },
  /** A provider's only credential is active already. */
  async "credential.activate"({ auth }, input) {
    checkShape("A credential", input, { credentialID: "string" })
    found("credential", input.credentialID, await auth.get(input.credentialID.slice(CREDENTIAL_PREFIX.length)))
  },

  "host.agentModels": async ({ backends }) => listModels((await backends.get("providers")?.()) ?? []),
  "host.requireConnectable": requireConnectable,
  "host.storeCredential": ({ auth }, { integrationID, credential }) => auth.set(integrationID, credential),
} satisfies Calls<ProviderInputs>

function requireConnectable({ view }: HostServices, { integrationID }: { integrationID: string }): void {
  if (view().policy.forbids("integration.connect", integrationID))
    throw hostError("permission-denied", `a policy in the config forbids signing in to "${integrationID}"`)
}

function listProviders({ view, backends }: HostServices): Promise<Provider[]> {
  return declaredProviders(view().config, backends.get("providers"))
}

/** Without its options, which hold keys. */
function toSummary({ id, name }: Provider): object {
  return { id, name }
}

function listModels(providers: Provider[]): V2.ModelInfo[] {
  return providers.flatMap(({ models }) => Object.values(models)).map(modelInfoToV2)
}

function authEntries({ auth }: HostServices): AuthEntry[] {
  return auth.list()
}

async function listIntegrations(host: HostServices): Promise<V2.Integration[]> {
  const all = new Map<string, V2.Integration>()
  for (const { id, name } of await listProviders(host)) all.set(id, { id, name, methods: [{ type: "key" }] })
  for (const { provider: id, dialectData } of authEntries(host))
    all.set(id, (dialectData as V2.Integration | undefined) ?? all.get(id) ?? { id, name: id, methods: [] })
  const described = Array.from(all.values(), async (integration) => {
    const connection = await findConnection(host, integration.id)
    return { ...integration, connections: connection ? [connection] : [] }
  })
  return Promise.all(described)
}

async function findConnection(host: HostServices, id: string): Promise<V2.Connection | undefined> {
  const credential = await host.auth.get(id)
  if (!credential) return undefined
  const variables = authEntries(host).findLast(({ provider }) => provider === id)?.env
  const name = credential.type === "api" && variables?.find((each) => host.env[each] === credential.key)
  if (name) return { type: "env", name }
  return {
    type: "credential",
    id: CREDENTIAL_PREFIX + id,
    label: id,
    method: readCredential(credential).type,
  }
}
