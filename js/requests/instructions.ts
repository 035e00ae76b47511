// `AGENTS.md` and the config's `instructions`, as entries of the system prompt. A URL is fetched at first use.
import { describeThrown, type Report } from "../diagnostics/error.ts"
import type { Instruction } from "../native/generated/data.ts"
import type { Policy } from "../native/policy.ts"

const FETCH_MS = 5000
const MAX_FETCHED_BYTES = 8 << 20

const instructionsByPolicy = new WeakMap<Policy, Promise<string[]>>()

export function loadInstructions(policy: Policy, report: Report): Promise<string[]> {
  if (!instructionsByPolicy.has(policy))
    instructionsByPolicy.set(
      policy,
      Promise.all(policy.instructions().map((instruction) => instructionToText(instruction, report))),
    )
  return instructionsByPolicy.get(policy)!
}

async function instructionToText({ source, text }: Instruction, report: Report): Promise<string> {
  // An address may have a token in it.
  const shownSource = text === undefined ? source.replace(/(?<=\/\/)[^/]*@|[?#].*/g, "") : source
  try {
    return `Instructions from: ${shownSource}\n${text ?? (await fetchText(source))}`
  } catch (error) {
    const message = `the instructions at ${shownSource} are left out: ${describeThrown(error).replaceAll(source, shownSource)}`
    report({ severity: "warning", code: "instructions-unfetched", message, help: "A reload tries again." })
    return ""
  }
}

async function fetchText(address: string): Promise<string> {
  const response = await fetch(address, { signal: AbortSignal.timeout(FETCH_MS) })
  if (!response.ok) throw new Error(`the server answered ${response.status}`)
  const chunks: Uint8Array[] = []
  let size = 0
  for await (const chunk of response.body ?? []) {
    size += chunk.length
    if (size > MAX_FETCHED_BYTES) throw new Error("they are over the limit of 8 MiB")
    chunks.push(chunk)
  }
  return new TextDecoder().decode(Buffer.concat(chunks))
}
