// `export { Shape } from "./shapes"` may name a type, which one file alone cannot show. Bun lets that pass and Node
// refuses to link it, so such names are blanked out. This reads compiled code, which has one statement to a line.
import { resolveImport } from "../resolve.ts"
import { compile, readSource, TYPESCRIPT } from "./compile.ts"

const LIST = /^(import|export) (?:[\w$]+, )?\{ (.*) \}(?: from "(.*)")?;$/gm
const ITEM = /([\w$]+)(?: as ([\w$]+))?,?/g

export function withoutTypeExports(file: string, code: string, visiting: string[] = []): string {
  if (!TYPESCRIPT.test(file) || !/^export \{ /m.test(code) || visiting.includes(file)) return code
  const lists = [...code.matchAll(LIST)]
  const exportedLocals = lists.flatMap(([, keyword, items, from]) =>
    keyword === "export" && !from ? [...items!.matchAll(ITEM)].map(([, name]) => name) : [],
  )
  const erasedLocals = new Set<string>()

  return code.replace(LIST, (statement, keyword: string, items: string, from?: string) => {
    const kept = items.replace(ITEM, (item, name: string, alias: string = name) => {
      if (keyword === "import" && !exportedLocals.includes(alias)) return item
      if (!(from ? isType(name, from, [...visiting, file]) : erasedLocals.has(name))) return item
      if (keyword === "import") erasedLocals.add(alias)
      return " ".repeat(item.length)
    })
    return statement.replace(`{ ${items} }`, () => `{ ${kept} }`)
  })
}

function isType(name: string, specifier: string, visiting: string[]): boolean {
  const target = resolveImport(specifier, visiting.at(-1)!, false)
  if (!("file" in target) || !TYPESCRIPT.test(target.file) || visiting.includes(target.file)) return false
  const source = readSource(target.file)
  const { format, code = source } = compile(target.file, source)
  if (format === "commonjs") return false

  const word = `(?<![\\w$])${name.replaceAll("$", "\\$")}(?![\\w$])`
  const exportsValue = new RegExp(
    `^export (?:(?:async )?(?:function\\*?|class|const|let|var|\\* as) |\\{.*)?${word}`,
    "m",
  )
  const exportsIt = exportsValue.test(code)
  if (exportsIt) return !exportsValue.test(withoutTypeExports(target.file, code, visiting))
  if (new RegExp(`\\b(?:interface|type)\\s+${word}|\\bexport\\s*(?:type\\s*)?\\{[^}]*${word}`).test(source)) return true
  const stars = source.matchAll(/^export (?:type )?\* from ["'](.*?)["']/gm)
  return [...stars].some(([, from]) => isType(name, from!, [...visiting, target.file]))
}
