// A throwaway project and home for one turn, and the programs that run in it.
import { spawn } from "node:child_process"
import { once } from "node:events"
import { readFileSync } from "node:fs"
import { networkInterfaces } from "node:os"
import { join } from "node:path"
import { offline } from "../../../programs/index.mjs"
import { tempProject } from "../temp-project.js"

export { checkout } from "../temp-project.js"

/** Real programs and third-party plugins may only run without network access. */
export function requireLoopbackOnly() {
  const addresses = Object.values(networkInterfaces()).flat()
  if (addresses.some(({ internal }) => !internal)) throw new Error("Run this under scripts/loopback-only.sh.")
}

/** A temporary project in which plugins can log to the file that `TRACE` names. */
export function stage(files = {}, variables = {}) {
  const place = tempProject({ "../trace": "", ...files })
  const { root, directory, env } = place
  const trace = join(root, "trace")
  Object.assign(env, { PWD: directory, TMPDIR: root, TRACE: trace }, offline, variables)

  return {
    ...place,
    /** The lines that plugins have logged. */
    trace: () => readFileSync(trace, "utf8").replaceAll(root, "<root>").split("\n").slice(0, -1),
    /** Gives all that the program printed. */
    async run([program, ...args], timeout = 120_000) {
      const options = {
        cwd: directory,
        env,
        stdio: ["ignore", "pipe", "pipe"],
        timeout,
        killSignal: "SIGKILL",
      }
      const child = spawn(program, args, options)
      let printed = ""
      for (const stream of [child.stdout, child.stderr]) stream.on("data", (chunk) => (printed += chunk))
      await once(child, "close")
      return printed
    },
  }
}
