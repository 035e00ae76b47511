// Offers the plugins' sign-in methods in OpenCode, and gives the plugins OpenCode's credentials.
import { readFile } from "node:fs/promises"
import { homedir } from "node:os"
import { join } from "node:path"
import type { AuthHook, Credential, CredentialStore } from "../../../index.js"
import { credentialToV1, credentialToV2 } from "../../formats/opencode2/credentials.ts"
import { asJson } from "../../formats/opencode2/json.ts"
import type * as V2 from "./api.ts"
import type { Bridge } from "./bridge.ts"

type Method = AuthHook["methods"][number]

/** A credential that a plugin renewed. It is used only while OpenCode still has the one that it was renewed from. */
interface Renewal {
  from?: Credential
  to?: Credential
}

/** A plugin cannot write OpenCode's credentials, so renewed tokens go into the bridge's own storage. */
export function createCredentialStore({ integration: { connection }, storage }: V2.Context): CredentialStore {
  async function readOriginal(provider: string): Promise<Credential | undefined> {
    const active = await connection.active(provider)
    const credential = active && (await connection.resolve(active))
    const connectedKey = `connected:${provider}`
    const wasConnected = await storage.get(connectedKey)
    // Signing out must not bring version 1's credential back.
    if (!credential) return wasConnected ? undefined : (await readV1Credentials())[provider]
    if (!wasConnected) await storage.set(connectedKey, true)
    return credentialToV1(credential)
  }
  return {
    async get(provider) {
      const original = await readOriginal(provider)
      const renewal = (await storage.get(`credential:${provider}`)) as Renewal | undefined
      return renewal && JSON.stringify(renewal.from) === JSON.stringify(original) ? renewal.to : original
    },
    async set(provider, credential) {
      const renewal: Renewal = { from: await readOriginal(provider), to: credential }
      await storage.set(`credential:${provider}`, asJson(renewal))
    },
  }
}

/** OpenCode 2 imports this file only when it upgrades a version 1 database, so it may not have these credentials. */
async function readV1Credentials(): Promise<Record<string, Credential>> {
  const file = join(process.env.XDG_DATA_HOME || join(homedir(), ".local/share"), "opencode/auth.json")
  try {
    return (JSON.parse(await readFile(file, "utf8")) as Record<string, Credential> | null) ?? {}
  } catch {
    return {}
  }
}

export async function connectSignIn({ host, transforms }: Bridge): Promise<void> {
  const hooks = new Map(host.auth.list().map((hook) => [hook.provider, hook]))
  if (hooks.size === 0) return

  function methodToV2(integrationID: string, { label, prompts = [], authorize }: Method, index: number): V2.SignIn {
    const id = `version1-${index}`
    const form = prompts.length > 0 && { form: prompts.map(promptToFormField) }
    if (!authorize) return { integrationID, method: { type: "key", label, ...form } }
    return {
      integrationID,
      method: { type: "oauth", id, label, ...form },
      async authorize(answers) {
        const attempt = await host.auth.authorize(integrationID, index, answers)
        const { url = "", instructions = "", method, complete } = attempt
        const finish = async (code?: string) => credentialToV2(await complete(code), id)
        return { url, instructions, mode: method, callback: method === "auto" ? finish() : finish }
      },
    }
  }

  await transforms.add("integration", (editor) => {
    for (const { provider, methods = [] } of hooks.values())
      methods.forEach((method, index) => editor.method.update(methodToV2(provider, method, index)))
  })
}

function promptToFormField(prompt: NonNullable<Method["prompts"]>[number]): object {
  const { key, message: title, when } = prompt
  const options = prompt.type === "select" ? prompt.options.map(({ label, value }) => ({ label, value })) : undefined
  const placeholder = prompt.type === "text" ? prompt.placeholder : undefined
  return asJson({ type: "string", key, title, placeholder, options, when: when && [when] })
}
