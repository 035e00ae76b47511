// Publishes a release to a registry on loopback. It packs the binary in dist/, or uses the tarballs in the folder
// RELEASE.
import { readdirSync } from "node:fs"
import { join, resolve } from "node:path"
import { afterAll } from "vitest"
import { bun } from "../../runtimes/index.mjs"
import { startRegistry } from "../support/registry.js"
import { checkout, run, withoutRust } from "./consumer.js"
import { removeFolder, tempFolder } from "../support/temp-project.js"

/** The returned `env` makes a package manager install from that registry. */
export async function publishedRelease() {
  const scratch = tempFolder()
  const release = resolve(process.env.RELEASE ?? scratch)
  if (release === scratch) await run(bun, ["scripts/release/main.ts", "pack", "dist", release], checkout)
  const tarballs = readdirSync(release).flatMap((file) => (file.endsWith(".tgz") ? join(release, file) : []))
  const registry = await startRegistry({ uplink: true })
  afterAll(async () => {
    await registry.stop()
    removeFolder(scratch)
  })
  for (const tarball of tarballs)
    await registry.publish(JSON.parse(await run("tar", ["-xzOf", tarball, "package/package.json"])), {}, tarball)
  const env = {
    ...withoutRust,
    NPM_CONFIG_REGISTRY: registry.url,
    NPM_CONFIG_CACHE: join(scratch, "npm-cache"),
    NPM_CONFIG_AUDIT: "false",
    BUN_INSTALL_CACHE_DIR: join(scratch, "bun-cache"),
  }
  return { registry, tarballs, env }
}
