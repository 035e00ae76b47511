// Lists the members of a version 2 plugin's context, from the published types of `@opencode/plugin`:
//
//   node scripts/published/version2-api.mjs VERSION
//
// It rewrites __test__/fixtures/opencode2-api.json, which a test compares with what the host offers. Installed whole,
// the package takes 191 MB, so only the tarballs that hold its types are fetched.
import { execFileSync, spawnSync } from "node:child_process"
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"

const [version] = process.argv.slice(2)
const checkout = fileURLToPath(new URL("../..", import.meta.url))

// The compiler spells out a union that it cannot assign to `never`.
const PROBE = `import type { Context } from "./node_modules/@opencode/plugin/dist/promise/plugin.js"
type Paths<T, Prefix extends string = ""> = { [Key in keyof T & string]: Path<T[Key], \`\${Prefix}\${Key}\`> }[keyof T & string]
type Path<T, Name extends string> = Name extends \`\${string}.hook\`
  ? T extends (name: infer Hook extends string, ...rest: never[]) => unknown ? \`\${Name}:\${Hook}\` : never
  : Name extends "app" | "location" | "options" ? Name
  : (T extends Function ? Name : never) | Paths<T, \`\${Name}.\`>
declare const members: \`<\${Paths<Context>}>\`[]
export const shown: never = members
`

// Inside the checkout, the types find its copy of `effect`.
mkdirSync(join(checkout, "node_modules/.cache"), { recursive: true })
const folder = mkdtempSync(join(checkout, "node_modules/.cache/version2-api-"))
try {
  for (const name of ["plugin", "client", "schema"]) {
    const target = join(folder, "node_modules/@opencode", name)
    mkdirSync(target, { recursive: true })
    const tarball = execFileSync("npm", ["pack", "--silent", `@opencode/${name}@${version}`], {
      cwd: folder,
      encoding: "utf8",
    })
    execFileSync("tar", ["xzf", tarball.trim(), "--strip-components=1", "-C", target], { cwd: folder })
  }
  writeFileSync(join(folder, "probe.mts"), PROBE)
  const options = "--ignoreConfig --noEmit --noErrorTruncation --skipLibCheck --module nodenext".split(" ")
  const tsc = join(checkout, "node_modules/.bin/tsc")
  const { stdout } = spawnSync(tsc, [...options, "probe.mts"], { cwd: folder, encoding: "utf8" })
  const members = Array.from(stdout.matchAll(/"<([\w.:]+)>"/g), ([, member]) => member).sort()
  if (!members.includes("session.hook:prompt")) throw new Error(`The types could not be read:\n${stdout}`)
  const list = `${JSON.stringify({ version, members }, null, 2)}\n`
  writeFileSync(join(checkout, "__test__/fixtures/opencode2-api.json"), list)
} finally {
  rmSync(folder, { recursive: true })
}
