// An external credential names a source, such as a cloud profile, and holds no secret. The host's store has no such
// type, so it is kept as an empty API key, which is never sent.
import type { Credential } from "../../../index.js"
import { storedCredentialToV2 } from "../../formats/opencode2/credentials.ts"
import type * as V2 from "../../formats/opencode2/types.ts"

interface External {
  type: "external"
  methodID: string
  metadata?: object
}

export function externalCredential(
  methodID: string,
  metadata: object | undefined,
): Extract<Credential, { type: "api" }> {
  return { type: "api", key: "", metadata: { external: JSON.stringify({ methodID, metadata }) } }
}

export function readCredential(stored: Credential): V2.Credential | External {
  const external = stored.type === "api" && stored.key === "" && stored.metadata?.external
  return external ? { type: "external", ...JSON.parse(external) } : storedCredentialToV2(stored)
}
