// From process start to 20 loaded TypeScript plugins, warm, beside a script that only imports them precompiled.
// With OPENCODE_BIN set, also beside OpenCode. Run that in a network namespace with only loopback.
import { execFileSync } from "node:child_process"
import { mkdirSync, readFileSync, symlinkSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { figure, layOut, race, row, times } from "./measure.mjs"

const { OPENCODE_BIN } = process.env
const OPENCODE_OFFLINE = Object.fromEntries(
  ["MODELS_FETCH", "AUTOUPDATE", "DEFAULT_PLUGINS"].map((name) => [`OPENCODE_DISABLE_${name}`, "1"]),
)
const sdk = fileURLToPath(new URL("../node_modules/@opencode-ai", import.meta.url))

function plugin(index, { typed, withTool }) {
  const tool = withTool
    ? `tool: { t${index}: tool({ description: "d", args: { a: tool.schema.string() }, execute: async () => "" }) },`
    : ""
  return [
    typed && `import type { Plugin } from "@opencode-ai/plugin"`,
    withTool && `import { tool } from "@opencode-ai/plugin"`,
    `export const P${typed ? ": Plugin" : ""} = async ({ client, $ }) => ({ ${tool} "shell.env": async (_, output) => { output.env.P = "${index}" } })`,
  ]
    .filter(Boolean)
    .join("\n")
}

function linkSdk(folder) {
  mkdirSync(join(folder, "node_modules"), { recursive: true })
  symlinkSync(sdk, join(folder, "node_modules/@opencode-ai"))
  // With this, OpenCode takes its SDK to be installed.
  writeFileSync(
    join(folder, "package-lock.json"),
    JSON.stringify({ packages: { "": { dependencies: { "@opencode-ai/plugin": "*" } } } }),
  )
}

/** The second value is the peak memory in MiB. */
function launcher(command, { directory, env }) {
  const options = { cwd: directory, env: { ...env, ...OPENCODE_OFFLINE }, stdio: ["ignore", "ignore", "inherit"] }
  const peak = () => {
    execFileSync("/usr/bin/time", ["--format=%M", "--output=peak", ...command], options)
    return Number(readFileSync(join(directory, "peak"), "utf8")) / 1024
  }
  return { run: () => execFileSync(command[0], command.slice(1), options), peak }
}

for (const withTool of [false, true]) {
  const files = {
    ...Object.fromEntries(
      times(20, (index) => [`.opencode/plugins/p${index}.ts`, plugin(index, { typed: true, withTool })]),
    ),
    ...Object.fromEntries(times(20, (index) => [`compiled/p${index}.mjs`, plugin(index, { withTool })])),
    "compiled/main.mjs": `for (const { P } of await Promise.all(Array.from({ length: 20 }, (_, at) => import("./p" + at + ".mjs")))) await P({})`,
    "main.mjs": `import { createHost } from ${JSON.stringify(import.meta.resolve("opencode-plugin-host"))}
      if ((await createHost()).plugins.filter(({ status }) => status === "loaded").length !== 20) process.exit(1)`,
  }
  const [ours, theirs] = [layOut(files), layOut(files)]
  for (const folder of [
    join(ours.directory, "compiled"),
    join(theirs.directory, ".opencode"),
    join(theirs.env.HOME, ".config/opencode"),
  ])
    linkSdk(folder)
  const host = launcher([process.execPath, "main.mjs"], ours)
  const script = launcher([process.execPath, "compiled/main.mjs"], ours)
  const openCode = OPENCODE_BIN && launcher([OPENCODE_BIN, "debug", "config"], theirs)
  const result = await race(
    { host: host.run, script: script.run, ...(openCode && { openCode: openCode.run }) },
    { rounds: 21, warmUp: 2 },
  )
  row(
    withTool ? "start, plugins import `tool`" : "start, type imports only",
    `${figure(result.host)} ms`,
    `${figure(result.host - result.script)} ms over the script`,
    ...(openCode
      ? [
          `${figure(result.openCode / result.host)}x as fast as OpenCode`,
          `${figure(host.peak() / openCode.peak())} of its peak memory`,
        ]
      : []),
  )
}
