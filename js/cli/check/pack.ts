// Packs a package as it would be published. The package manager does it, since it knows what `files` and the ignore
// files mean.
import { once } from "node:events"
import { readdirSync } from "node:fs"
import { join } from "node:path"
import { text } from "node:stream/consumers"
import { hostError } from "../../diagnostics/error.ts"

/** Returns the tarball's path. `destination` must be empty. None of the package's scripts run. */
export async function pack(folder: string, destination: string, signal: AbortSignal): Promise<string> {
  const { default: spawn } = await import("cross-spawn")
  const [program, ...args] = process.versions.bun
    ? [process.execPath, "pm", "pack", "--quiet", "--destination"]
    : ["npm", "pack", "--loglevel=error", "--no-dry-run", "--no-update-notifier", "--pack-destination"]
  const packer = spawn(program, [...args, destination, "--ignore-scripts"], {
    cwd: folder,
    stdio: ["ignore", "ignore", "pipe"],
    signal,
  })
  const [errorOutput] = await Promise.all([text(packer.stderr!), once(packer, "close")]).catch((error) => [
    String(error),
  ])
  const [tarball] = readdirSync(destination)
  if (tarball) return join(destination, tarball)
  const cause = errorOutput!.replace(/^npm error |^.*A complete log.*/gm, "").trim()
  throw hostError(
    "pack-failed",
    `${folder} cannot be packed: ${cause}`,
    "Its package.json needs a `name` and a `version`.",
  )
}
