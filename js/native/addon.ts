// Finds and loads the Rust addon, once: a local build beside this file, or else the platform's prebuilt package.
import { closeSync, fstatSync, openSync, readFileSync, readSync } from "node:fs"
import { name, version } from "../../package.json"
import type { DiagnosticCode } from "../../index.js"
import { describeThrown, hostError } from "../diagnostics/error.ts"
import { isBundled, ownRequire } from "./files.ts"

type Addon = typeof import("./generated/binding.ts")

// oxfmt-ignore
const PREBUILT = [
  "darwin-arm64", "darwin-x64", "linux-arm64-gnu", "linux-arm64-musl", "linux-x64-gnu", "linux-x64-musl",
  "win32-arm64-msvc", "win32-x64-msvc",
]
const MODULE_NOT_FOUND = /^Cannot (?:find|require) (?:module|package)/

let loaded: Addon | undefined

/** Throws a `HostError` if there is no usable binary. */
export function addon(): Addon {
  return (loaded ??= load(currentPlatform()))
}

/** The file that the addon was loaded from, which in a compiled program is inside the executable. */
export function addonFile(): { path: string; name: string } {
  const exports = addon()
  const { cache } = ownRequire()
  const path = Object.keys(cache).find((key) => key.endsWith(".node") && cache[key]?.exports === exports)
  return { path: path!, name: `${name}.${currentPlatform()}.node` }
}

function load(platform: string): Addon {
  if (!process.versions.bun && isBundled()) {
    const help = `Mark it as external: \`--external:${name}\` for esbuild, \`serverExternalPackages: ["${name}"]\` for Next.js.`
    throw hostError("bundled", `${name} has been bundled, and on Node it needs its own files`, help)
  }
  const localBuild = `./${name}.${platform}.node`
  const prebuilt = `@${name}/${platform}`
  const build = `build it from source, with Rust and a C compiler: run \`npm ci && npm run build\` in a checkout of ${name}`
  const install = PREBUILT.includes(platform)
    ? `run \`npm install ${prebuilt}@${version}\`, or install ${name} again on this machine, with its optional dependencies`
    : `there are prebuilt binaries only for ${PREBUILT.join(", ")}`
  const unusable = (code: DiagnosticCode, problem: string, help: string): Error =>
    hostError(code, `${name}'s native binary for ${platform} ${problem}`, help)
  const attempt = (specifier: string, help: string): Addon | undefined => {
    try {
      if (process.platform === "linux" && isTruncated(specifier)) throw new Error("the file is incomplete")
      return requireBinary(specifier, platform)
    } catch (error) {
      if (MODULE_NOT_FOUND.test(describeThrown(error))) return undefined
      throw unusable("binary-unusable", `cannot be loaded: ${describeThrown(error)}`, help)
    }
  }

  const local = attempt(localBuild, build)
  if (local) return local
  const installed = attempt(prebuilt, install)
  if (!installed) throw unusable("binary-missing", "is not installed", `${install}; otherwise ${build}`)
  const found = installed.version?.() ?? "unknown"
  if (found !== version) throw unusable("binary-mismatch", `is version ${found}, but ${version} is needed`, install)
  return installed
}

/** Returns the platform's name as napi-rs writes it in the binaries' file names. */
function currentPlatform(): string {
  const { platform, arch } = process
  if (platform === "linux") return `linux-${arch}-${runsOnMusl() ? "musl" : "gnu"}`
  return platform === "win32" ? `win32-${arch}-msvc` : `${platform}-${arch}`
}

/** What counts is the C library of this process: a machine may have both. */
function runsOnMusl(): boolean {
  try {
    // This tests for glibc's absence, since musl's file has another name on Debian than on Alpine.
    return !/\/libc(\.so\.6|-2\.\d+\.so)/.test(readFileSync("/proc/self/maps", "latin1"))
  } catch {
    // The report is many times slower, so it is used only where there is no /proc.
    return !("glibcVersionRuntime" in (process.report.getReport() as { header: object }).header)
  }
}

/** Linux maps a truncated library without complaint, then kills the process that reads past its end. */
function isTruncated(specifier: string): boolean {
  let file: number | undefined
  try {
    file = openSync(ownRequire().resolve(specifier), "r")
    const header = Buffer.alloc(64)
    readSync(file, header)
    // A 64-bit ELF file ends with its section table, whose offset the header holds.
    return header.toString("latin1", 0, 5) === "\x7fELF\x02" && header.readBigUInt64LE(0x28) > fstatSync(file).size
  } catch {
    // The file is absent, or embedded in the program.
    return false
  } finally {
    if (file !== undefined) closeSync(file)
  }
}

/**
 * `bun build --compile` embeds only what is required by a literal name, and allows an absent file only within a `try`.
 * It reads `module.require` as `require`, which our own bundler would rename.
 */
function requireBinary(specifier: string, platform: string): Addon {
  if (!process.versions.bun || !isBundled() || !PREBUILT.includes(platform)) return ownRequire()(specifier)
  let thrown: unknown
  try {
    // oxfmt-ignore
    switch (specifier) {
      case "./opencode-plugin-host.darwin-arm64.node": return module.require("./opencode-plugin-host.darwin-arm64.node")
      case "./opencode-plugin-host.darwin-x64.node": return module.require("./opencode-plugin-host.darwin-x64.node")
      case "./opencode-plugin-host.linux-arm64-gnu.node": return module.require("./opencode-plugin-host.linux-arm64-gnu.node")
      case "./opencode-plugin-host.linux-arm64-musl.node": return module.require("./opencode-plugin-host.linux-arm64-musl.node")
      case "./opencode-plugin-host.linux-x64-gnu.node": return module.require("./opencode-plugin-host.linux-x64-gnu.node")
      case "./opencode-plugin-host.linux-x64-musl.node": return module.require("./opencode-plugin-host.linux-x64-musl.node")
      case "./opencode-plugin-host.win32-arm64-msvc.node": return module.require("./opencode-plugin-host.win32-arm64-msvc.node")
      case "./opencode-plugin-host.win32-x64-msvc.node": return module.require("./opencode-plugin-host.win32-x64-msvc.node")
      case "@opencode-plugin-host/darwin-arm64": return module.require("@opencode-plugin-host/darwin-arm64")
      case "@opencode-plugin-host/darwin-x64": return module.require("@opencode-plugin-host/darwin-x64")
      case "@opencode-plugin-host/linux-arm64-gnu": return module.require("@opencode-plugin-host/linux-arm64-gnu")
      case "@opencode-plugin-host/linux-arm64-musl": return module.require("@opencode-plugin-host/linux-arm64-musl")
      case "@opencode-plugin-host/linux-x64-gnu": return module.require("@opencode-plugin-host/linux-x64-gnu")
      case "@opencode-plugin-host/linux-x64-musl": return module.require("@opencode-plugin-host/linux-x64-musl")
      case "@opencode-plugin-host/win32-arm64-msvc": return module.require("@opencode-plugin-host/win32-arm64-msvc")
      case "@opencode-plugin-host/win32-x64-msvc": return module.require("@opencode-plugin-host/win32-x64-msvc")
    }
  } catch (error) {
    thrown = error
  }
  throw thrown
}
