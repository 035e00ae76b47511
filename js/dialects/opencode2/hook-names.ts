// Advice for a hook that a plugin registers under a name that its domain does not have.
import { HOOKS, UNSUPPORTED_HOOKS } from "./api.ts"

const lettersOf = (name: string) => name.toLowerCase().replace(/[^a-z]/g, "")

/** Whether OpenCode 2 has this hook, be it supported here or not. */
export function isHookName(domain: string, name: string): boolean {
  return [HOOKS, UNSUPPORTED_HOOKS].some((table) => table[domain]?.split(" ").includes(name))
}

/** The usual mistakes are another domain, another spelling, and a name that repeats the domain. */
export function adviseOnHookName(domain: string, written: string): string {
  const letters = lettersOf(written)
  for (const [owner, names] of Object.entries(HOOKS)) {
    const meant = names.split(" ").find((name) => [name, owner + name].map(lettersOf).includes(letters))
    if (meant) return owner === domain ? `Did you mean "${meant}"?` : `Did you mean ${owner}.hook("${meant}")?`
  }
  const known = HOOKS[domain] ? ` The ${domain} hooks here are ${HOOKS[domain].replaceAll(" ", ", ")}.` : ""
  return `Check its name and its domain.${known}`
}
