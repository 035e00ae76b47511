// `$.escape` and `$.braces`, which work on text and run nothing.

/** Quotes the same strings as Bun, in the same way. */
export function escape(input: unknown): string {
  const text = String(input)
  return /^$|[\b\t\n\r "#$&'()*,\d;<=>?[\\\]`{|}~]/.test(text) ? `"${text.replace(/[$`"\\]/g, "\\$&")}"` : text
}

/** Expands `{a,b}`. Bun has no ranges, which rules out the libraries that follow bash. */
export function braces(pattern: string): string[] {
  if (!firstGroup(pattern)) return [pattern]
  return expand(pattern).map((word) => word.replace(/\\(.)/gs, "$1"))
}

function expand(pattern: string): string[] {
  const bounds = firstGroup(pattern)
  if (!bounds) return [pattern]
  const before = pattern.slice(0, bounds[0])
  const after = pattern.slice(bounds.at(-1)! + 1)
  return bounds.slice(1).flatMap((end, index) => expand(before + pattern.slice(bounds[index]! + 1, end) + after))
}

/** The positions of the `{`, the commas and the `}` of the leftmost group that offers a choice. */
function firstGroup(pattern: string): number[] | undefined {
  const open: number[][] = []
  let first: number[] | undefined
  for (const { 0: token, index } of pattern.matchAll(/\\.|[{,}]/gs)) {
    if (token === "{") open.push([index])
    if (token === ",") open.at(-1)?.push(index)
    const group = token === "}" ? open.pop() : undefined
    if (group && group.length > 1 && (!first || group[0]! < first[0]!)) first = [...group, index]
  }
  return first
}
