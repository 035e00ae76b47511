// Writes values into a shell command so that each is read as text.

/** Quotes a word for a place outside any quotes. */
export function quoteWord(word: string): string {
  return /^[\w@%+:,./-]+$/.test(word) ? word : `'${word.replaceAll("'", "'\\''")}'`
}

/** Joins a template's `pieces` and quoted `values` into one command, so that rules can be matched against it. */
export function joinCommand(pieces: string[], values: string[]): string {
  /** The quotes and substitutions that are open, innermost last. */
  const openQuotes: string[] = []
  let command = ""
  for (const [index, piece] of pieces.entries()) {
    trackQuotes(piece, openQuotes)
    command += piece
    const value = values[index]
    if (value === undefined) continue
    const quote = openQuotes.at(-1) === "(" ? "" : (openQuotes.at(-1) ?? "")
    command += quote + quoteWord(value) + quote
  }
  return command
}

function trackQuotes(syntax: string, openQuotes: string[]): void {
  for (let at = 0; at < syntax.length; at++) {
    const character = syntax[at]!
    const innermost = openQuotes.at(-1)
    if (innermost === "'") {
      if (character === "'") openQuotes.pop()
    } else if (character === "\\") {
      at++
    } else if (innermost === '"') {
      if (character === '"') openQuotes.pop()
      else if (character === "(" && syntax[at - 1] === "$") openQuotes.push("(")
    } else if (character === ")") {
      openQuotes.pop()
    } else if (`'"(`.includes(character)) {
      openQuotes.push(character)
    }
  }
}
