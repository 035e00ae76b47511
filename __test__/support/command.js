// Runs the built command in a project, on the runtime that runs the tests.
import { spawn } from "node:child_process"
import { fileURLToPath, pathToFileURL } from "node:url"
import { onTestFinished } from "vitest"
import { portable } from "./project.js"

export const commandPath = fileURLToPath(new URL("../../dist/cli.js", import.meta.url))

/** The command, its child and npm would otherwise compile the same files at every start. */
const NODE_COMPILE_CACHE = fileURLToPath(new URL("../../node_modules/.cache/commands", import.meta.url))

/** `output` fills as the command prints. `ended` gives it with the exit code, and with paths and times made stable. */
export function start(place, args, { env, path = commandPath } = {}) {
  const child = spawn(process.execPath, [path, ...args], {
    cwd: place.directory,
    env: { ...place.env, NODE_COMPILE_CACHE, ...env },
  })
  const output = { stdout: "", stderr: "" }
  for (const name of ["stdout", "stderr"]) child[name].setEncoding("utf8").on("data", (text) => (output[name] += text))
  onTestFinished(() => void child.kill())
  const stable = (text) =>
    portable(text)
      .replaceAll(pathToFileURL(place.root).href, "file://<root>")
      .replaceAll(portable(place.root), "<root>")
      .replace(/[\d.]+ ms/g, "N ms")
      .replace(/\d\d:\d\d:\d\d/g, "<time>")
      .replace("Loading plugins…\n", "")
  const ended = new Promise((resolve) =>
    child.on("close", (code) => resolve({ code, stdout: stable(output.stdout), stderr: stable(output.stderr) })),
  )
  return { child, output, ended }
}

export function command(place, ...args) {
  return start(place, args).ended
}
