// Runs published plugins on every supported runtime, and writes the tables in docs/reference/plugins-tested.md.
//
//   bun scripts/published/check.ts [part of a name]     with a name, only prints
//   ISOLATE=1 bun scripts/published/check.ts            with `isolate`, and only prints
//
// Installing runs no plugin code. Everything else has a throwaway home and no network, which needs Linux.
import { spawnSync } from "node:child_process"
import { readdirSync, readFileSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { fileURLToPath } from "node:url"
import { isDeepStrictEqual } from "node:util"
import { install } from "opencode-plugin-host"
import { runtimes } from "../../runtimes/index.mjs"
import { tempProject } from "../../__test__/support/temp-project.js"

interface Trial {
  spec: string
  /** 2 lists it under `plugins`, with the probe after it. */
  version?: 2
  files?: Record<string, string | object>
  /** The scenario's path. Without one, the plugin is only loaded. */
  scenario?: string
}
type Outcome = { value: unknown } | { problem: string }
interface Registered {
  hooks: string[]
  tools: string[]
}

const here = (path: string): string => fileURLToPath(new URL(path, import.meta.url))
const PAGE = here("../../docs/reference/plugins-tested.md")
const RESULTS = "<!-- The rest of this page is written by scripts/published/check.ts. -->"
const CACHE = process.env.PUBLISHED_CACHE ?? here("../../node_modules/.cache/published")
const MODE = process.env.ISOLATE === "1" ? "isolated" : "in-process"
// A process namespace too, so that whatever a plugin starts ends with it.
const UNSHARE = [
  ...(process.getuid?.() === 0 ? [] : ["--map-root-user"]),
  ..."--net --pid --fork --kill-child --mount-proc sh -c".split(" "),
  'ip link set lo up && "$@"',
  "sh",
]

async function inProject<T>({ spec, version, files }: Trial, use: (root: string) => T): Promise<Awaited<T>> {
  const config = version ? { plugins: [spec, here("probe")] } : { plugin: [spec] }
  const { root, remove } = tempProject({ "opencode.json": config, ...files })
  try {
    return await use(root)
  } finally {
    remove()
  }
}

function observe(root: string, binary: string, mode: string, scenario = ""): Outcome {
  const answer = join(root, "answer.json")
  const { status, stderr, error } = spawnSync(
    "unshare",
    [...UNSHARE, binary, here("observe.mjs"), answer, mode, scenario],
    {
      cwd: join(root, "project"),
      env: { PATH: process.env.PATH, HOME: join(root, "home"), TMPDIR: root, XDG_CACHE_HOME: CACHE },
      encoding: "utf8",
      stdio: ["ignore", "ignore", "pipe"],
      timeout: 180_000,
      killSignal: "SIGKILL",
    },
  )
  if (status !== 0) return { problem: error?.message ?? `exit ${status}\n${stderr}` }
  const value: unknown = JSON.parse(readFileSync(answer, "utf8"))
  return value ? { value } : { problem: `the scenario gave ${value}` }
}

/** Gives what Bun, the plugins' own runtime, saw, and each runtime's verdict beside that or beside a recording. */
async function check(trial: Trial, recorded?: Outcome): Promise<{ onBun: unknown; verdicts: string[] }> {
  const { diagnostics } = await inProject(trial, (root) => {
    const env = { ...process.env, XDG_CACHE_HOME: CACHE, XDG_CONFIG_HOME: join(root, "home/.config") }
    return install({ directory: join(root, "project"), env })
  })
  for (const { message } of diagnostics) console.error(message)

  const outcomes = new Map<string, Outcome>()
  for (const [name, binary] of Object.entries(runtimes)) {
    outcomes.set(name, await inProject(trial, (root) => observe(root, binary, MODE, trial.scenario)))
  }
  const inProcess = (root: string) => observe(root, runtimes.bun!, "in-process", trial.scenario)
  const reference = recorded ?? (MODE === "in-process" ? outcomes.get("bun")! : await inProject(trial, inProcess))
  const verdicts = [...outcomes].map(([name, outcome]) => {
    const verdict = "problem" in outcome ? "fails" : isDeepStrictEqual(outcome, reference) ? "yes" : "differs"
    if (verdict === "yes") return verdict
    process.exitCode = 1
    console.error(name, "problem" in outcome ? outcome.problem : JSON.stringify({ outcome, reference }))
    return verdict
  })
  console.log(trial.spec, trial.scenario ? "works:" : "loads:", verdicts.join(" "))
  return { onBun: "value" in reference ? reference.value : undefined, verdicts }
}

function table(headings: string[], rows: unknown[][]): string {
  const versions = Object.entries(runtimes).map(([name, binary]) => {
    const version = spawnSync(binary, ["--version"], { encoding: "utf8" }).stdout.trim().replace("v", "")
    return `${name === "bun" ? "Bun" : "Node"} ${version}`
  })
  const head = [...headings, ...versions]
  return [head, head.map(() => "---"), ...rows].map((cells) => `| ${cells.join(" | ")} |`).join("\n")
}

const only = process.argv[2] ?? ""
const loading: unknown[][] = []
const second: unknown[][] = []
const work: unknown[][] = []

for (const spec of JSON.parse(readFileSync(here("plugins.json"), "utf8")) as string[]) {
  if (!spec.includes(only)) continue
  const { onBun, verdicts } = await check({ spec })
  const registered = onBun as Registered | undefined
  loading.push([`\`${spec}\``, registered?.hooks.length ?? "", registered?.tools.length ?? "", ...verdicts])
}
for (const [spec, recorded] of Object.entries<Record<string, string[]>>(
  JSON.parse(readFileSync(here("version2.json"), "utf8")),
)) {
  if (!spec.includes(only)) continue
  const { verdicts } = await check({ spec, version: 2, scenario: here("probe/scenario.mjs") }, { value: recorded })
  second.push([`\`${spec}\``, ...Object.values(recorded).map((names) => names.length), ...verdicts])
}
for (const name of readdirSync(here("work")).sort()) {
  if (!name.endsWith(".mjs")) continue
  const scenario = here(`work/${name}`)
  const { spec, version, files, title = name } = (await import(scenario)).default as Trial & { title?: string }
  if (!spec.includes(only)) continue
  const { verdicts } = await check({ spec, version, files, scenario })
  work.push([`\`${spec}\``, `[${title}](../../scripts/published/work/${name})`, ...verdicts])
}

if (!only && MODE === "in-process") {
  const [introduction] = readFileSync(PAGE, "utf8").split(RESULTS)
  const sections = [
    `## Work\n\n${table(["Plugin", "Scenario"], work)}`,
    `## Version 2\n\n${table(["Plugin", "Tools", "Agents", "Commands", "Skills", "MCP servers"], second)}`,
    `## Loading\n\n${table(["Plugin", "Hooks", "Tools"], loading)}`,
  ]
  writeFileSync(PAGE, `${introduction}${RESULTS}\n\n${sections.join("\n\n")}\n`)
}
