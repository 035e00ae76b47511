// Tool names in the form that providers accept.

const MAX_LENGTH = 64
const VALID_NAME = /^[a-zA-Z_][\w-]{0,63}$/

/** The key, in a call's context, of the error for a tool that the request did not offer. */
export const UNOFFERED = Symbol("unoffered")

/** A name that has to change ends in a hash of itself, so it depends on no other tool and clashes with none. */
export function wireName(id: string): string {
  if (VALID_NAME.test(id)) return id
  const hash = process.getBuiltinModule("node:crypto").createHash("sha256").update(id).digest("hex").slice(0, 6)
  const letters = id.replace(/[^\w-]/g, "_").replace(/^(?![a-zA-Z_])/, "_")
  return `${letters.slice(0, MAX_LENGTH - hash.length - 1)}_${hash}`
}

/** Finds the name that a model meant, if it got the case wrong or used the tool's unconverted name. */
export function resolveToolName(names: string[], calledName: string): string | undefined {
  if (names.includes(calledName)) return calledName
  if (names.includes(wireName(calledName))) return wireName(calledName)
  const caseMatches = names.filter((name) => name.toLowerCase() === calledName.toLowerCase())
  return caseMatches.length === 1 ? caseMatches[0] : undefined
}
