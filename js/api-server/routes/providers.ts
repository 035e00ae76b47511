// Serves the routes for providers, credentials and signing in. No route reads a stored credential.
import type { Auth, Authorization, Provider } from "../../../index.js"
import { declaredProviders, withPluginModels } from "../../providers/catalogue.ts"
import { badRequest, checkShape } from "../../diagnostics/refusal.ts"
import type { Call, Routes } from "./route.ts"

/** For each host, the sign-in that each provider has waiting for its callback. */
const pendingSignIns = new WeakMap<Auth, Map<string, Authorization>>()

export const providerRoutes: Routes = {
  async "GET /provider"(call) {
    const all = await listProviders(call)
    return { all, default: firstModels(all), connected: all.map(({ id }) => id) }
  },

  async "GET /config/providers"(call) {
    const providers = await listProviders(call)
    return { providers, default: firstModels(providers) }
  },

  // JSON leaves the methods' functions out.
  "GET /provider/auth": ({ auth }) =>
    Object.fromEntries(auth.list().map(({ provider, methods }) => [provider, methods])),

  async "POST /provider/:id/oauth/authorize"({ auth, body }, provider) {
    checkShape("A sign-in", body, { method: "number", inputs: "object?" })
    const authorization = await auth.authorize(provider, body.method, body.inputs ?? {})
    pendingSignIns.set(auth, (pendingSignIns.get(auth) ?? new Map()).set(provider, authorization))
    return authorization
  },

  async "POST /provider/:id/oauth/callback"({ auth, body }, provider) {
    checkShape("A callback", body, { code: "string?" })
    const authorization = pendingSignIns.get(auth)?.get(provider)
    if (!authorization)
      throw badRequest(`No sign-in to "${provider}" is waiting.`, "Call provider.oauth.authorize first.")
    await authorization.complete(body.code)
    pendingSignIns.get(auth)?.delete(provider)
    return true
  },

  async "PUT /auth/:id"({ auth, body }, provider) {
    await auth.set(provider, body)
    return true
  },

  async "DELETE /auth/:id"({ auth }, provider) {
    await auth.set(provider, undefined)
    return true
  },
}

async function listProviders({ view, backends, auth }: Call): Promise<Provider[]> {
  const { config, providers: hooks } = view()
  return withPluginModels(await declaredProviders(config, backends.get("providers")), hooks, (id) => auth.get(id))
}

function firstModels(providers: Provider[]): Record<string, string | undefined> {
  return Object.fromEntries(providers.map(({ id, models }) => [id, Object.keys(models ?? {})[0]]))
}
