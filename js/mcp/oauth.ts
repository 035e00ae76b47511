// OAuth for one remote server. The SDK speaks the protocol, and `host.auth` starts a sign-in and stores its tokens.
// Without a sign-in, the only request to the authorization server is the refresh of a stored token.
import type {
  AuthProvider,
  FetchLike,
  OAuthClientProvider,
  OAuthDiscoveryState,
  StoredOAuthClientInformation,
  StoredOAuthTokens,
} from "@modelcontextprotocol/client"
import type { Auth, AuthHook, Credential } from "../../index.js"
import { describeThrown } from "../diagnostics/error.ts"
import { SERVICE } from "../diagnostics/journal.ts"
import { badRequest } from "../diagnostics/refusal.ts"
import type { RemoteConfig } from "./config.ts"
import { fetchWithLimit } from "./message-limit.ts"
import { type CallbackListener, isLoopback, listenForCallback } from "./oauth-callback.ts"
import type { Sdk } from "./sdk.ts"

/** OpenCode's port and path, so that a client which was registered for OpenCode works here. */
const DEFAULT_CALLBACK_PORT = 19876
const CALLBACK_PATH = "/mcp/oauth/callback"

export type Credentials = Pick<Auth, "get" | "set">

export interface OAuthDeps {
  sdk: Sdk
  credentials: Credentials
  closed: AbortSignal
  onSignedIn(): Promise<void>
  warn(message: string): void
}

type StoredCredential = Extract<Credential, { type: "oauth" }> & {
  /** The tokens go only to this address, since another project may give the server's name to another one. */
  serverUrl: string
  issuer?: string
  scope?: string
  /** The client that was registered for the sign-in, unless the config names one. */
  client?: StoredOAuthClientInformation
}

type SignedIn = Omit<StoredCredential, "type"> & { type: "success" }

interface SignIn {
  url: string
  finish(redirect: URLSearchParams): Promise<SignedIn>
}

export function signInHelp(server: string): string {
  return `Sign in with host.auth.authorize(${JSON.stringify(providerId(server))}).`
}

function providerId(server: string): string {
  return `mcp:${server}`
}

export class OAuth {
  /** What the transports use. */
  readonly provider: AuthProvider
  /** What `host.auth` lists. */
  readonly hook: AuthHook
  readonly #id: string
  readonly #config: RemoteConfig
  readonly #deps: OAuthDeps
  /** The scope and metadata URL that the server's authentication challenges have named. */
  #challenge: { resourceMetadataUrl?: URL; scope?: string } = {}
  #refreshing: Promise<void> | undefined
  #listener: CallbackListener | undefined

  constructor(server: string, config: RemoteConfig, deps: OAuthDeps) {
    this.#id = providerId(server)
    this.#config = config
    this.#deps = deps
    this.provider = {
      token: async () => (await this.#readCredential())?.access,
      onUnauthorized: ({ response }) => this.#onUnauthorized(response),
    }
    const browser = { type: "oauth" as const, label: "Browser", authorize: () => this.#signInByCallback() }
    const manual = { type: "oauth" as const, label: "Manual", authorize: () => this.#signInManually() }
    const canListen = isLoopback(new URL(this.#redirectUrl()))
    this.hook = { provider: this.#id, methods: canListen ? [browser, manual] : [manual] }
  }

  /** Whether a new sign-in is the remedy for this error. */
  isRefusal(error: unknown): boolean {
    const { UnauthorizedError, InsufficientScopeError, SdkHttpError } = this.#deps.sdk
    if (error instanceof SdkHttpError) return error.status === 401
    return error instanceof UnauthorizedError || error instanceof InsufficientScopeError
  }

  /** Has the next sign-in ask for the scope that a request lacked. */
  noteRefusal(error: unknown): void {
    if (error instanceof this.#deps.sdk.InsufficientScopeError)
      this.#addChallenge({ scope: error.requiredScope, resourceMetadataUrl: error.resourceMetadataUrl })
  }

  #addChallenge({ scope, resourceMetadataUrl }: { scope?: string; resourceMetadataUrl?: URL }): void {
    this.#challenge = {
      resourceMetadataUrl: resourceMetadataUrl ?? this.#challenge.resourceMetadataUrl,
      scope: this.#deps.sdk.computeScopeUnion(this.#challenge.scope, scope),
    }
  }

  /** Parallel requests share one refresh, because a refresh token may work only once. */
  #onUnauthorized(response: Response): Promise<void> {
    this.#addChallenge(this.#deps.sdk.extractWWWAuthenticateParams(response))
    this.#refreshing ??= this.#refresh().finally(() => {
      this.#refreshing = undefined
    })
    return this.#refreshing
  }

  async #refresh(): Promise<void> {
    const { sdk, warn } = this.#deps
    const stored = await this.#readCredential()
    if (!stored?.refresh) throw new sdk.UnauthorizedError()
    const { access, refresh, issuer, scope, client } = stored
    const provider: OAuthClientProvider = {
      ...this.#baseProvider(this.#redirectUrl()),
      clientInformation: () => this.#configuredClient(issuer) ?? client,
      tokens: () => ({ access_token: access, refresh_token: refresh, token_type: "Bearer", issuer, scope }),
      saveTokens: (tokens) => this.#save({ refresh_token: refresh, scope, ...tokens }, client),
      saveCodeVerifier() {},
      codeVerifier: () => "",
      redirectToAuthorization() {},
    }
    try {
      if ((await sdk.auth(provider, this.#authOptions())) === "AUTHORIZED") return
    } catch (error) {
      warn(`The token could not be refreshed: ${describeThrown(error)}`)
    }
    throw new sdk.UnauthorizedError()
  }

  async #signInByCallback() {
    const state = crypto.randomUUID()
    // An abandoned sign-in may hold the port.
    this.#listener?.close()
    await this.#listener?.result.catch(() => {})
    // A client that registers itself can name any free port.
    const address = this.#redirectUrl(this.#config.oauth?.clientId ? DEFAULT_CALLBACK_PORT : 0)
    const listener = await this.#withSignInError(listenForCallback(address, state, this.#deps.closed))
    this.#listener = listener
    try {
      const { url, finish } = await this.#withSignInError(this.#startSignIn(listener.redirectUrl, state))
      const callback = () => this.#withSignInError(listener.result.then(finish))
      return { method: "auto" as const, url, instructions: "Sign in with a browser on this machine.", callback }
    } catch (error) {
      listener.close()
      throw error
    }
  }

  async #signInManually() {
    const state = crypto.randomUUID()
    const { url, finish } = await this.#withSignInError(this.#startSignIn(this.#redirectUrl(), state))
    const callback = async (address: string): Promise<SignedIn> => {
      const redirect = URL.canParse(address) ? new URL(address).searchParams : undefined
      if (redirect?.get("state") !== state)
        throw badRequest(
          "That is not the address of this sign-in.",
          "Pass the whole address that the browser ended at.",
        )
      return this.#withSignInError(finish(redirect))
    }
    const instructions = "Sign in, and then paste the whole address that the browser ends at."
    return { method: "code" as const, url, instructions, callback }
  }

  async #startSignIn(redirectUrl: string, state: string): Promise<SignIn> {
    const { sdk, onSignedIn } = this.#deps
    const previous = await this.#readCredential()
    const scope = sdk.computeScopeUnion(this.#config.oauth?.scope, previous?.scope, this.#challenge.scope)
    let client = this.#configuredClient()
    let verifier = ""
    let discovery: OAuthDiscoveryState | undefined
    let url: URL | undefined
    const provider: OAuthClientProvider = {
      ...this.#baseProvider(redirectUrl),
      state: () => state,
      clientInformation: () => client,
      saveClientInformation(information) {
        client = information
      },
      tokens: () => undefined,
      saveTokens: (tokens) => this.#save({ scope, ...tokens }, client),
      codeVerifier: () => verifier,
      saveCodeVerifier(value) {
        verifier = value
      },
      discoveryState: () => discovery,
      saveDiscoveryState(value) {
        discovery = value
      },
      redirectToAuthorization(value) {
        url = value
      },
    }
    const options = { ...this.#authOptions(), scope }
    await sdk.auth(provider, options)
    // The embedding program will open this address, and the server chose it.
    if (!url || !/^https?:$/.test(url.protocol)) throw new Error("The server's sign-in page is not an HTTP address.")

    const finish = async (redirect: URLSearchParams): Promise<SignedIn> => {
      const authorizationCode = redirect.get("code")
      if (!authorizationCode) throw new Error(`The server answered ${JSON.stringify(redirect.get("error"))}.`)
      await sdk.auth(provider, { ...options, authorizationCode, iss: redirect.get("iss") ?? undefined })
      await onSignedIn()
      const credential = await this.#readCredential()
      if (!credential) throw new Error("The credential store did not keep the whole credential.")
      return { ...credential, type: "success" }
    }
    return { url: url.href, finish }
  }

  #withSignInError<Result>(work: Promise<Result>): Promise<Result> {
    return work.catch((error: unknown) => {
      throw badRequest(`Signing in to "${this.#id}" failed: ${describeThrown(error)}`)
    })
  }

  async #readCredential(): Promise<StoredCredential | undefined> {
    const credential = await this.#deps.credentials.get(this.#id)
    if (credential?.type !== "oauth" || !("serverUrl" in credential)) return undefined
    return credential.serverUrl === this.#config.url.href ? (credential as StoredCredential) : undefined
  }

  #save(tokens: StoredOAuthTokens, client: StoredOAuthClientInformation | undefined): Promise<void> {
    const credential: StoredCredential = {
      type: "oauth",
      access: tokens.access_token,
      refresh: tokens.refresh_token ?? "",
      expires: tokens.expires_in ? Date.now() + tokens.expires_in * 1000 : 0,
      serverUrl: this.#config.url.href,
      issuer: tokens.issuer,
      scope: tokens.scope,
      ...(!this.#config.oauth?.clientId && { client }),
    }
    return this.#deps.credentials.set(this.#id, credential)
  }

  #configuredClient(issuer?: string): StoredOAuthClientInformation | undefined {
    const { clientId, clientSecret } = this.#config.oauth ?? {}
    return clientId ? { client_id: clientId, client_secret: clientSecret, issuer } : undefined
  }

  #redirectUrl(defaultPort = DEFAULT_CALLBACK_PORT): string {
    const { redirectUri, callbackPort = defaultPort } = this.#config.oauth ?? {}
    return redirectUri ?? `http://127.0.0.1:${callbackPort}${CALLBACK_PATH}`
  }

  #baseProvider(redirectUrl: string): Pick<OAuthClientProvider, "redirectUrl" | "clientMetadata" | "sdkLogger"> {
    const clientMetadata = {
      client_name: SERVICE,
      redirect_uris: [redirectUrl],
      grant_types: ["authorization_code", "refresh_token"],
      response_types: ["code"],
      token_endpoint_auth_method: "none",
    }
    // The SDK's warnings are addressed to the authors of providers, and it would print them.
    return { redirectUrl, clientMetadata, sdkLogger: { warn() {} } }
  }

  #authOptions(): { serverUrl: URL; resourceMetadataUrl?: URL; fetchFn: FetchLike } {
    const { url: serverUrl, headers, requestTimeoutMs } = this.#config
    const fetchFn: FetchLike = (url, init) => {
      // The configured headers may hold secrets, which are not for a separate authorization server.
      const merged = new Headers(new URL(url).origin === serverUrl.origin ? headers : {})
      new Headers(init?.headers).forEach((value, name) => merged.set(name, value))
      const signal = AbortSignal.any([this.#deps.closed, AbortSignal.timeout(requestTimeoutMs)])
      return fetchWithLimit(url, { ...init, headers: merged, signal })
    }
    return { serverUrl, resourceMetadataUrl: this.#challenge.resourceMetadataUrl, fetchFn }
  }
}
