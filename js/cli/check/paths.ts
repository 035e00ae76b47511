// Rewrites the paths in a verdict. The check runs on a temporary installed copy, but the author needs paths in the
// package's own folder.
import { join, relative } from "node:path"
import type { Diagnostic } from "../../../index.js"
import { addon } from "../../native/addon.ts"
import { mapText } from "../style.ts"
import type { Subject } from "./subject.ts"

const MISSING_FILE_MESSAGE = /its entry `(.+)` does not exist|Cannot find module '(\..*)'/

export function inAuthorsTerms<Verdict extends { diagnostics: Diagnostic[] }>(
  { kind, path, spec, project }: Subject,
  verdict: Verdict,
): Verdict {
  const configFile = join(project.directory, "opencode.json")
  const name = spec.split("@file:")[0]!
  const installedPath = new RegExp(
    `${escapeRegExp(project.home)}\\S*?${escapeRegExp(join("/node_modules", name))}(?![\\w.-])`,
    "g",
  )
  const rewritten = mapText(verdict, (text) =>
    kind === "package" ? text.replace(installedPath, () => path).replaceAll(spec, name) : text,
  )
  const diagnostics = rewritten.diagnostics.map(({ line, column, excerpt, ...each }) => {
    if (each.file !== configFile) return withUnpublishedHelp(path, { ...each, line, column, excerpt })
    return withUnpublishedHelp(path, { ...each, file: kind === "package" ? join(path, "package.json") : path })
  })
  return { ...rewritten, diagnostics }
}

/** If the author's folder has a file that the installed copy lacks, the help says to publish that file. */
function withUnpublishedHelp(folder: string, diagnostic: Diagnostic): Diagnostic {
  const [, entry, imported] = MISSING_FILE_MESSAGE.exec(diagnostic.message) ?? []
  const specifier = entry ? `./${entry}` : imported
  const found = specifier && diagnostic.file && new (addon().Resolver)(true).resolve(specifier, diagnostic.file, false)
  if (!found || !("file" in found)) return diagnostic
  const help = `${relative(folder, found.file)} is not published. Add it to \`files\` in package.json.`
  return { ...diagnostic, help }
}

function escapeRegExp(text: string): string {
  return text.replace(/[^\w\s]/g, "\\$&")
}
