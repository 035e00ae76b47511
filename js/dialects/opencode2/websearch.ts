// Web search through the providers that plugins add. OpenCode's own providers are hosted services, and are not here.
import { checkShape } from "../../diagnostics/refusal.ts"
import { collectImplementations, type Implementation, invoke } from "./implementations.ts"
import { located, type LocalCalls, type Peers, taggedError } from "./local-calls.ts"
import type { Tool } from "./tools.ts"

interface Provider {
  id: string
  name: string
  execute(input: { query: string }, context: object): unknown
}

interface Query {
  query: string
  providerID?: string
}

interface Answer {
  providerID: string
  results: { url: string; title?: string; content?: string }[]
}

export function websearchCalls(peers: Peers): LocalCalls {
  return {
    async "websearch.providers"() {
      const { allowed } = await findProviders(peers)
      return located(
        peers.plugin,
        allowed.map(({ definition: { id, name } }) => ({ id, name })),
      )
    },
    "websearch.query": async (input: Query) => located(peers.plugin, await search(peers, input)),
  }
}

/** Returns the `websearch` tool, unless no provider is allowed or web search is switched off. */
export async function websearchTools(peers: Peers): Promise<Tool[]> {
  const { allowed, selection } = await findProviders(peers)
  return allowed.length > 0 && selection !== false ? [createTool(peers)] : []
}

function createTool(peers: Peers): Tool {
  async function answer(input: Query, signal: AbortSignal): Promise<object> {
    const { providerID, results } = await search(peers, { query: input.query }, signal)
    const entries = results.map(({ title, url, content }) => [title, url, content].filter(Boolean).join("\n"))
    return { content: entries.join("\n\n") || "The search found nothing.", metadata: { provider: providerID } }
  }
  return {
    name: "websearch",
    description: "Searches the web, and returns the address and an excerpt of each result.",
    input: { type: "object", properties: { query: { type: "string" } }, required: ["query"] },
    execute: (input, context) =>
      peers.plugin.form.lift(() => answer(input as Query, (context as { signal: AbortSignal }).signal)),
  }
}

/** As with agents, the config's choice outranks a transform's. */
async function findProviders({ plugin, all }: Peers) {
  const { byId, selection } = collectImplementations<Provider>(all(), "websearch")
  const forbidden = await plugin.callHost("host.forbidden", {
    action: "websearch.use",
    names: [...byId.keys()],
  })
  const allowed: Implementation<Provider>[] = [...byId].flatMap(([id, each]) => (forbidden.includes(id) ? [] : each))
  const configured = await plugin.callHost("host.websearchProvider")
  return { allowed, selection: configured ?? selection }
}

async function search(peers: Peers, input: Query, signal?: AbortSignal): Promise<Answer> {
  checkShape("A search", input, { query: "string", providerID: "string?" })
  const { allowed, selection } = await findProviders(peers)
  if (selection === false) throw taggedError("WebSearch.Disabled", "Web search is switched off.")
  const wanted = input.providerID ?? (selection === "random" ? undefined : selection)
  const provider = allowed.findLast(({ definition }) => (wanted ?? definition.id) === definition.id)
  if (!provider) {
    const message = `No plugin offers ${wanted ? `the web search provider "${wanted}"` : "a web search provider"}, or a policy forbids it.`
    peers.plugin.warn({ code: "unsupported", message: `searches the web, and fails: ${message}` })
    throw taggedError("WebSearch.ProviderNotFound", message)
  }
  const { definition } = provider
  const run = (context: object) => definition.execute({ query: input.query }, context)
  return { providerID: definition.id, results: await invoke(provider, run, signal) }
}
