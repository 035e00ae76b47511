// Converts a provider's credential between the two versions.
import type { Credential } from "../../../index.js"
import { asJson } from "./json.ts"
import type * as V2 from "./types.ts"

export function credentialToV1({ metadata, ...credential }: V2.Credential): Credential {
  if (metadata?.version1) return metadata.version1 as Credential
  if (credential.type === "key") return asJson({ type: "api", key: credential.key, metadata }) as Credential
  const { refresh, access, expires } = credential
  const account = { accountId: metadata?.accountID, enterpriseUrl: metadata?.enterpriseUrl }
  return asJson({ type: "oauth", refresh, access, expires, ...account }) as Credential
}

/** In OpenCode 2 only an OAuth method can run a plugin's code, so an API key from a plugin is stored as OAuth too. */
export function credentialToV2(credential: Credential, methodID: string): V2.Credential {
  const { refresh, access, expires } =
    credential.type === "oauth" ? credential : { refresh: "", access: credential.key, expires: Number.MAX_SAFE_INTEGER }
  return {
    type: "oauth",
    methodID,
    refresh,
    access,
    expires: Math.floor(expires),
    metadata: { version1: asJson(credential) },
  }
}

/** For a credential in the host's store. One from a version 2 sign-in has kept its `methodID` and `metadata`. */
export function storedCredentialToV2(credential: Credential): V2.Credential {
  if (credential.type === "oauth") return { methodID: "", ...credential }
  if (credential.type === "wellknown") return { type: "key", key: credential.token }
  return asJson({ type: "key", key: credential.key, metadata: credential.metadata })
}
