// Reads a plugin's own code, so that the bridge can search it for the names of events.
import { readFileSync, statSync } from "node:fs"
import { dirname, resolve } from "node:path"

const RELATIVE_IMPORT = /\b(?:from|import|require)\s*\(?\s*["'](\.\.?\/[^"']*)["']/g
const SUFFIXES = ["", ".ts", ".js", "/index.ts", "/index.js"]

/** Returns the text of `entry`, and of the files that it reaches through relative imports. */
export function readPluginSource(entry: string): string {
  const files = new Set([entry].filter(isFile))
  const texts: string[] = []
  // A loop over a set also visits what is added on the way.
  for (const file of files) {
    const text = readFileSync(file, "utf8")
    texts.push(text)
    for (const [, specifier = ""] of text.matchAll(RELATIVE_IMPORT)) {
      const path = resolve(dirname(file), specifier)
      const imported = [...SUFFIXES.map((suffix) => path + suffix), path.replace(/js$/, "ts")].find(isFile)
      if (imported) files.add(imported)
    }
  }
  return texts.join("\n")
}

function isFile(path: string): boolean {
  try {
    return statSync(path).isFile()
  } catch {
    return false
  }
}
