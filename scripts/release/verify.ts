// Installs a release's tarballs outside the checkout, and runs an agent on them under Node and Bun.
import { cpSync, mkdtempSync, readFileSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { join } from "node:path"
import { checkout, run } from "./commands.ts"
import type { Platform } from "./platforms.ts"

export function verify(platform: Platform, folder: string): void {
  const { name, version } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"))
  const tarballs = [name, `${name}-${platform}`].map((each) => join(folder, `${each}-${version}.tgz`))
  const root = mkdtempSync(join(tmpdir(), "plugin-host-verify-"))
  try {
    cpSync(join(checkout, "__test__/fixtures/package"), root, { recursive: true })
    writeFileSync(join(root, "package.json"), "{}")
    run("npm", ["install", "--ignore-scripts", "--no-audit", "--no-fund", ...tarballs], root)
    for (const runtime of ["node", "bun"]) console.log(`${platform}, ${runtime}: ${run(runtime, ["agent.mjs"], root)}`)
  } finally {
    rmSync(root, { recursive: true, force: true, maxRetries: 3 })
  }
}
