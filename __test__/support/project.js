// A temporary project that a test can open, and that is removed when the test ends.
import { execFile } from "node:child_process"
import { mkdtempSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { createHost } from "opencode-plugin-host"
import { onTestFinished } from "vitest"
import { onWindows, tempProject, underWine } from "./temp-project.js"

export { EMPTY_REPOSITORY, onWindows, underWine } from "./temp-project.js"

export const entryUrl = new URL("../../dist/index.js", import.meta.url).href

/** Whether this run of the suite is the isolated one. See vitest.config.js. */
export const isolate = process.env.ISOLATE === "1"

/** Removes the warnings that Bun prints under Wine about unrelated files. */
const withoutWinesNoise = (text) => (underWine ? text.replace(/^Internal error: directory mismatch.*\n/gm, "") : text)

/** Text from Windows, with the separators and line ends of other systems. */
export const portable = (text) =>
  onWindows
    ? withoutWinesNoise(text)
        .replace(/\\{1,2}(?=[\w.*-])(?!n\b|u[\da-f]{4})/g, "/")
        .replaceAll("\r\n", "\n")
    : text

/** Takes the arguments of `tempProject`. */
export function project(files, setup) {
  const place = tempProject(files, setup)
  const { root, directory, env } = place
  onTestFinished(place.remove)

  return {
    ...place,
    /** Offline and unwatched unless the options say otherwise. */
    async open(options) {
      const host = await createHost({ directory, env, offline: true, watch: false, isolate, ...options })
      onTestFinished(() => host.close())
      return host
    },
    /** Runs a script in a fresh process of this runtime, in the project, with the package imported as `api`. */
    run(script, { command = [process.execPath], ...options } = {}) {
      const file = join(mkdtempSync(join(root, "script-")), "main.mjs")
      writeFileSync(file, `import * as api from ${JSON.stringify(entryUrl)}\n${script}`)
      return new Promise((resolve) => {
        const done = (error, stdout, stderr) =>
          resolve({ code: error ? (error.code ?? error.signal) : 0, stdout, stderr: withoutWinesNoise(stderr) })
        execFile(
          command[0],
          [...command.slice(1), file],
          { cwd: directory, env, timeout: 50_000, killSignal: "SIGKILL", ...options },
          done,
        )
      })
    },
  }
}
