// Finds and loads the Rust addon for this platform, once.
import { createRequire } from "node:module"

let loaded: unknown

/** Each module states the part of the addon that it uses. */
export function addon<Exports>(): Exports {
  const abi = process.platform === "linux" ? "-gnu" : ""
  loaded ??= createRequire(import.meta.url)(`./opencode-plugin-host.${process.platform}-${process.arch}${abi}.node`)
  return loaded as Exports
}
