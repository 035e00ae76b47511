// Runs whole processes to compare in a benchmark: the host, a script, or OpenCode.
import { execFileSync } from "node:child_process"
import { readFileSync } from "node:fs"
import { join } from "node:path"
import { tempProject } from "../__test__/support/temp-project.js"
import { offline } from "../programs/index.mjs"

export const entry = JSON.stringify(import.meta.resolve("opencode-plugin-host"))

/** A project in which OpenCode 1 finds nothing to install. */
export function withSdk(files) {
  const place = tempProject({ ".git/opencode": "bench", ...files })
  place.supplySdk()
  return place
}

/** `run` throws unless the process prints `proof`. `peak` gives its peak memory in MiB, and needs GNU `time`. */
export function launcher(command, { directory, env }, proof = "") {
  const options = { cwd: directory, env: { ...env, ...offline }, stdio: ["ignore", "pipe", "ignore"] }
  return {
    run() {
      if (!execFileSync(command[0], command.slice(1), options).includes(proof))
        throw new Error(`${command.join(" ")} did not print ${proof}`)
    },
    peak() {
      execFileSync("/usr/bin/time", ["--format=%M", "--output=peak", ...command], options)
      return Number(readFileSync(join(directory, "peak"), "utf8")) / 1024
    },
  }
}
