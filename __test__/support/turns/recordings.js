// The cases of one version of OpenCode, and what that program did with them.
import { existsSync, readFileSync } from "node:fs"

export async function loadRecordings(version) {
  const file = new URL(`../../fixtures/turns/version${version}.json`, import.meta.url)
  const { default: cases } = await import(new URL(`version${version}.js`, file).href)
  return { file, cases, recorded: existsSync(file) ? JSON.parse(readFileSync(file, "utf8")) : {} }
}
