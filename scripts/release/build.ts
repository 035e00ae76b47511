// Builds the binaries that are published.
import { existsSync } from "node:fs"
import { isInstalled, run } from "./commands.ts"
import { type Platform, PLATFORMS, TARGETS } from "./platforms.ts"

/** Lists this operating system's platforms whose Rust standard library is installed. */
export function buildablePlatforms(): Platform[] {
  const hasLibrary = (platform: Platform): boolean =>
    existsSync(run("rustc", ["--print", "target-libdir", "--target", TARGETS[platform].split(".")[0]!]))
  return PLATFORMS.filter((platform) => platform.startsWith(process.platform) && hasLibrary(platform))
}

export function build(platform: Platform, folder: string): void {
  // Zig links against the C library that the target names, whatever this machine has.
  const withZig = platform.startsWith("linux")
  if (withZig && !(isInstalled("zig", "version") && isInstalled("cargo-zigbuild", "--version")))
    throw new Error(`${platform} needs \`zig\` and \`cargo-zigbuild\` on the path: see docs/reference/platforms.md`)
  const what = ["--platform", "--binary-only", "--features", "binding", "--profile", "shipped"]
  const where = ["--target", TARGETS[platform], "--output-dir", folder, ...(withZig ? ["--cross-compile"] : [])]
  run("npx", ["napi", "build", ...what, ...where, "--", "--locked"])
}
