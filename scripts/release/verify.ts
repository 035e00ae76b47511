// Installs a release's tarballs outside the checkout, and runs a plain and an isolated agent on Node and Bun.
import { cpSync, readFileSync } from "node:fs"
import { join } from "node:path"
import { tempProject } from "../../__test__/support/temp-project.js"
import { checkout, run } from "./commands.ts"
import type { Platform } from "./platforms.ts"

export function verify(platform: Platform, folder: string): void {
  const { name, version } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"))
  const tarballs = [name, `${name}-${platform}`].map((each) => join(folder, `${each}-${version}.tgz`))
  const { directory } = tempProject({ "package.json": {} }, { git: false })
  cpSync(join(checkout, "__test__/fixtures/package"), directory, { recursive: true })
  run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", ...tarballs], directory)
  for (const runtime of ["node", "bun"]) {
    for (const agent of ["agent.mjs", "isolated-agent.mjs"])
      console.log(`${platform}, ${runtime}, ${agent}: ${run(runtime, [agent], directory)}`)
  }
}
