// Translates Bun's glob syntax into a regular expression. The glob libraries would make a guard miss paths that it
// catches on Bun: their wildcards refuse the segments `.` and `..`.
import { sep } from "node:path"

const lexemes = [
  /\\./, // an escape
  /[?*+@!]\(/, // the start of an extended group
  /(?<=^|[/{,])\*\*(?:\/|(?=$|[,}]))/, // any number of folders
  /\[[!^]?\]?(?:\\.|[^\]\\])*\]/, // a class
  /\{(?:-?\d+\.\.-?\d+|[a-zA-Z]\.\.[a-zA-Z])(?:\.\.-?\d+)?\}/, // a range
  /./,
]
const token = new RegExp(lexemes.map((lexeme) => lexeme.source).join("|"), "gsu")

export function compile(pattern: string): (path: string) => boolean {
  const withoutNegation = pattern.replace(/^(!(?!\())+/, "")
  const negated = (pattern.length - withoutNegation.length) % 2 === 1
  try {
    const expression = new RegExp(`^${translate(withoutNegation.match(token) ?? [], "$")}$`, "su")
    return (path) => expression.test(path.replaceAll(sep, "/")) !== negated
  } catch {
    // An unclosed brace, or a backward class such as `[z-a]`, matches nothing.
    return () => negated
  }
}

/** `following` is the expression for whatever comes after these tokens, which `!(…)` has to look ahead to. */
function translate(tokens: string[], following: string): string {
  const start = tokens.findIndex(opensGroup)
  if (start === -1) return tokens.map(atom).join("")

  const opener = tokens[start]!
  const before = tokens.slice(0, start).map(atom).join("")
  const group = splitGroup(opener, tokens.slice(start + 1))
  if (!group && opener === "{") throw new SyntaxError("Unclosed brace")
  if (!group) return before + atom(opener[0]!) + literal("(") + translate(tokens.slice(start + 1), following)

  const rest = translate(group.rest, following)
  const choice = `(?:${group.choices.map((tokens) => translate(tokens, rest + following)).join("|")})`
  if (opener === "!(") return `${before}(?!${choice}${rest}${following})[^/]*${rest}`
  return before + choice + ("?*+".includes(opener[0]!) ? opener[0] : "") + rest
}

function opensGroup(text: string): boolean {
  return /^(\{|[?*+@!]\()$/.test(text)
}

function splitGroup(opener: string, tokens: string[]): { choices: string[][]; rest: string[] } | undefined {
  const findCloser = (text: string) => (text === "{" ? "}" : ")")
  const closers = [findCloser(opener)]
  const choices: string[][] = [[]]
  for (const [index, text] of tokens.entries()) {
    if (opensGroup(text)) closers.push(findCloser(text))
    if (text === closers.at(-1)) closers.pop()
    if (closers.length === 0) return { choices, rest: tokens.slice(index + 1) }
    if (closers.length === 1 && text === (opener === "{" ? "," : "|")) choices.push([])
    else choices.at(-1)!.push(text)
  }
  return undefined
}

function atom(text: string): string {
  if (text === "**/") return "(?:.*/)?"
  if (text === "**") return ".*"
  if (text === "*") return "[^/]*"
  if (text === "?") return "[^/]"
  if (text.length > 1 && text.startsWith("[")) return characterClass(text)
  if (text.startsWith("{")) return range(text)
  return literal(text)
}

function characterClass(text: string): string {
  const negated = /^\[[!^]/.test(text)
  return `[${negated ? "^" : ""}${text.slice(negated ? 2 : 1, -1).replace(/\\.|[^-]/gsu, literal)}]`
}

function range(text: string): string {
  const [first = "", last = "", stepText] = text.slice(1, -1).split("..")
  const numeric = /\d/.test(first)
  const [from, to] = numeric ? [Number(first), Number(last)] : [first.charCodeAt(0), last.charCodeAt(0)]
  const step = (Math.abs(Number(stepText)) || 1) * (to < from ? -1 : 1)
  const width = /^0\d/.test(first) || /^0\d/.test(last) ? Math.max(first.length, last.length) : 0
  const values = Array.from({ length: Math.floor((to - from) / step) + 1 }, (_, index) => from + index * step)
  const valueToPattern = (value: number) =>
    numeric ? String(value).padStart(width, "0") : literal(String.fromCharCode(value))
  return `(?:${values.map(valueToPattern).join("|")})`
}

/** Returns an expression that matches one character exactly. `text` is that character, with or without a backslash. */
function literal(text: string): string {
  return `\\u{${[...text].at(-1)!.codePointAt(0)!.toString(16)}}`
}
