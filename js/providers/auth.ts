// Runs the plugins' `auth` methods and loaders. Credentials go to the back end or stay in memory, never to disk.
import type { Auth, AuthHook, Authorization, Credential, CredentialStore, Provider } from "../../index.js"
import { badRequest, checkShape, notFound, type Shape } from "../diagnostics/refusal.ts"
import { fromConfig } from "./catalogue.ts"

type Method = AuthHook["methods"][number]
/** The published type is that of an older SDK. */
type LoaderProvider = Parameters<NonNullable<AuthHook["loader"]>>[1]
type Outcome = { type: "failed" } | { type: "success"; provider?: string }

const CREDENTIAL_SHAPES = new Map<unknown, Shape>([
  ["api", { key: "string" }],
  ["oauth", { refresh: "string", access: "string", expires: "number" }],
  ["wellknown", { key: "string", token: "string" }],
])

/** A dialect may name the variables that supply a key when none is stored, and keep data of its own. */
export type AuthEntry = AuthHook & { env?: string[]; dialectData?: unknown }

/** What an auth plugin's loader gives for the model's client. */
export interface ConnectionSettings {
  fetch?: typeof fetch
  apiKey?: string
  baseURL?: string
  headers?: Record<string, string>
}

/** These are functions because a reload or a new back end changes their results. */
interface Sources {
  hooks(): AuthHook[]
  store(): CredentialStore | undefined
  providers(): Promise<Provider[]>
  env: Record<string, string>
}

export class PluginAuth implements Auth {
  readonly list: () => AuthHook[]
  readonly #sources: Sources
  readonly #memory = new Map<string, Credential | undefined>()
  readonly #settingsCache = new WeakMap<AuthHook, { key: string; settings: Promise<ConnectionSettings | undefined> }>()

  constructor(sources: Sources) {
    this.#sources = sources
    this.list = sources.hooks
  }

  async get(provider: string): Promise<Credential | undefined> {
    const stored = this.#memory.has(provider) ? this.#memory.get(provider) : await this.#sources.store()?.get(provider)
    if (stored) return stored
    const hook: AuthEntry | undefined = this.#hook(provider)
    const key = hook?.env?.map((name) => this.#sources.env[name]).find(Boolean)
    return key ? { type: "api", key } : undefined
  }

  async set(provider: string, credential: Credential | undefined): Promise<void> {
    if (credential !== undefined) {
      const shape = CREDENTIAL_SHAPES.get(credential?.type)
      if (!shape)
        throw badRequest(`A credential's \`type\` must be one of ${[...CREDENTIAL_SHAPES.keys()].join(", ")}.`)
      checkShape("The credential", credential, shape)
    }
    const store = this.#sources.store()
    if (!store?.set) return void this.#memory.set(provider, credential)
    await store.set(provider, credential)
    this.#memory.delete(provider)
  }

  async authorize(
    provider: string,
    indexOrLabel: number | string = 0,
    inputs: Record<string, string> = {},
  ): Promise<Authorization> {
    const method = this.#method(provider, indexOrLabel)
    for (const prompt of method.prompts ?? []) {
      const value = inputs[prompt.key]
      const problem = prompt.type === "text" && value !== undefined && (await prompt.validate?.(value))
      if (problem) throw badRequest(`The answer to "${prompt.message}" is not accepted: ${problem}`)
    }

    if (method.type === "api") {
      const { key, ...metadata } = inputs
      if (!method.authorize && !key) throw badRequest(`"${method.label}" needs an API key.`, "Pass it as `inputs.key`.")
      const enteredKey = { type: "success" as const, key, ...(Object.keys(metadata).length > 0 && { metadata }) }
      return {
        method: "auto",
        complete: async () =>
          this.#storeOutcome(provider, method.authorize ? await method.authorize(inputs) : enteredKey),
      }
    }

    const started = await method.authorize(inputs)
    return {
      url: started.url,
      instructions: started.instructions,
      method: started.method,
      complete: async (code) => {
        if (started.method === "auto") return this.#storeOutcome(provider, await started.callback())
        if (!code) throw badRequest(`"${method.label}" needs the code that the person was shown.`)
        return this.#storeOutcome(provider, await started.callback(code))
      },
    }
  }

  async load(provider: string, info?: Provider): Promise<Record<string, unknown> | undefined> {
    const hook = this.#hook(provider)
    if (!hook?.loader || !(await this.get(provider))) return undefined
    // A provider that nobody declares has no models.
    const providerInfo =
      info ?? (await this.#sources.providers()).find(({ id }) => id === provider) ?? fromConfig(provider, {})
    // Loaders keep this function, and call it before each request for the tokens of that moment.
    return hook.loader(() => this.get(provider) as Promise<Credential>, providerInfo as Provider & LoaderProvider)
  }

  /** As `load`, but a loader runs again only for another credential. Loaders read fresh OAuth tokens by themselves. */
  async connection(provider: string): Promise<ConnectionSettings | undefined> {
    const hook = this.#hook(provider)
    const credential = hook?.loader && (await this.get(provider))
    if (!hook || !credential) return undefined
    const key = credential.type === "oauth" ? credential.type : JSON.stringify(credential)
    const cached = this.#settingsCache.get(hook)
    if (cached?.key === key) return cached.settings
    const apiKey = credential.type === "api" ? credential.key : undefined
    const settings = this.load(provider).then((loaded): ConnectionSettings => ({ apiKey, ...loaded }))
    this.#settingsCache.set(hook, { key, settings })
    settings.catch(() => this.#settingsCache.delete(hook))
    return settings
  }

  #hook(provider: string): AuthHook | undefined {
    return this.list().findLast((hook) => hook.provider === provider)
  }

  #method(provider: string, indexOrLabel: number | string): Method {
    const methods = this.#hook(provider)?.methods
    if (!methods)
      throw notFound(`No plugin signs in to "${provider}".`, "host.auth.list() shows the providers that have one.")
    const method =
      typeof indexOrLabel === "number" ? methods[indexOrLabel] : methods.find(({ label }) => label === indexOrLabel)
    if (method) return method
    throw notFound(
      `"${provider}" has no sign-in method ${JSON.stringify(indexOrLabel)}.`,
      `It has: ${methods.map(({ label }) => label).join(", ")}.`,
    )
  }

  async #storeOutcome(requestedProvider: string, outcome: Outcome | undefined): Promise<Credential> {
    if (outcome?.type !== "success")
      throw badRequest(
        `Signing in to "${requestedProvider}" failed.`,
        "The plugin gave no reason. Start the sign-in again.",
      )
    const { provider = requestedProvider, ...fields } = outcome
    const credential = { ...fields, type: "refresh" in fields ? "oauth" : "api" } as Credential
    await this.set(provider, credential)
    return credential
  }
}
