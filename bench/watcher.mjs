// The watcher beside @parcel/watcher and chokidar, each in fresh processes that take turns; then the cost of reloads.
//   node bench/watcher.mjs [--directories 5000] [--rounds 5]
import { execFileSync } from "node:child_process"
import { mkdirSync, writeFileSync } from "node:fs"
import { cpus } from "node:os"
import { join } from "node:path"
import { setTimeout as sleep } from "node:timers/promises"
import { fileURLToPath } from "node:url"
import { parseArgs } from "node:util"
import { tempFolder } from "../__test__/support/temp-project.js"

const FILES_EACH = 10
const WRITES = 200
const MISSED_AFTER_MS = 2000
const IDLE_MS = 2000
const RELOADS = 200

const { values: options } = parseArgs({
  options: {
    directories: { type: "string", default: "5000" },
    rounds: { type: "string", default: "5" },
    measure: { type: "string" },
  },
})
const directories = Number(options.directories)
const folder = (root, index) => join(root, `group-${Math.floor(index / 100)}`, `folder-${index}`)
const quantile = (values, q) => values.toSorted((a, b) => a - b)[Math.floor(values.length * q)]
function memory() {
  globalThis.gc()
  return process.memoryUsage()
}
const MB = 2 ** 20

/** Each loads its library, which is not timed, and gives a function that starts watching. */
const watchers = {
  async host() {
    const { createHost } = await import("../dist/index.js")
    // This loads the addon, as importing Parcel's does. All of the second createHost counts as the watcher's time.
    await (await createHost({ watch: false, offline: true })).close()
    return async (root, heard) => {
      const host = await createHost({ directory: root, watch: true, offline: true })
      host.on("file.watcher.updated", ({ properties }) => heard(properties.file))
    }
  },
  async parcel() {
    const { default: parcel } = await import("@parcel/watcher")
    const options = { backend: process.platform === "linux" ? "inotify" : undefined }
    return (root, heard) => parcel.subscribe(root, (_, events) => events.forEach(({ path }) => heard(path)), options)
  },
  async chokidar() {
    const { watch } = await import("chokidar")
    return (root, heard) =>
      new Promise((ready) => watch(root, { ignoreInitial: true }).on("change", heard).on("ready", ready))
  },
}

async function measureWatcher(name) {
  const root = process.cwd()
  const start = await watchers[name]()
  const awaited = new Map()
  const latencies = []
  const before = memory().rss
  const startedAt = performance.now()
  await start(root, (file) => awaited.get(file)?.(performance.now()))
  const ready = performance.now() - startedAt
  const added = (memory().rss - before) / MB

  // Each write follows the event of the one before. Writing faster would only prolong Parcel's debounce.
  for (let index = 0; index < WRITES; index++) {
    const file = join(folder(root, (index * 37) % directories), `file-${index % FILES_EACH}.txt`)
    const heard = new Promise((resolve) => awaited.set(file, resolve))
    const writtenAt = performance.now()
    writeFileSync(file, String(index))
    const heardAt = await Promise.race([heard, sleep(MISSED_AFTER_MS)])
    if (heardAt) latencies.push(heardAt - writtenAt)
  }
  await sleep(MISSED_AFTER_MS)
  const cpuBefore = process.cpuUsage()
  await sleep(IDLE_MS)
  const { user, system } = process.cpuUsage(cpuBefore)
  const p50 = quantile(latencies, 0.5)
  const p99 = quantile(latencies, 0.99)
  return { ready, p50, p99, added, idle: (user + system) / 1000, missed: WRITES - latencies.length }
}

async function measureReloads() {
  const { createHost } = await import("../dist/index.js")
  mkdirSync(".opencode/plugins", { recursive: true })
  const edit = (version) => {
    const hook = `"shell.env": async (_: unknown, output: any) => { output.env.VERSION = "${version}" }`
    writeFileSync(".opencode/plugins/edited.ts", `export default async () => ({ ${hook} })`)
  }
  edit("first")
  const host = await createHost({ watch: false, offline: true })
  const before = memory()
  const startedAt = performance.now()
  for (let version = 1; version <= RELOADS; version++) {
    edit(version)
    await host.reload()
    const { env } = await host.trigger("shell.env", { cwd: "." }, { env: {} })
    if (env.VERSION !== String(version)) throw new Error(`reload ${version} left version ${env.VERSION} running`)
  }
  const each = (performance.now() - startedAt) / RELOADS
  const after = memory()
  return { each, rss: (after.rss - before.rss) / MB, heap: (after.heapUsed - before.heapUsed) / MB }
}

function compare(scratch) {
  const [tree, plugins, home] = ["tree", "plugins", "home"].map((name) => join(scratch, name))
  for (const path of [plugins, home]) mkdirSync(path)
  for (let index = 0; index < directories; index++) {
    mkdirSync(folder(tree, index), { recursive: true })
    for (let file = 0; file < FILES_EACH; file++) writeFileSync(join(folder(tree, index), `file-${file}.txt`), "")
  }
  const fresh = (name, cwd) => {
    const args = [
      "--expose-gc",
      fileURLToPath(import.meta.url),
      "--measure",
      name,
      "--directories",
      options.directories,
    ]
    return JSON.parse(execFileSync(process.execPath, args, { cwd, env: { PATH: process.env.PATH, HOME: home } }))
  }
  const names = Object.keys(watchers)
  const rounds = Array.from({ length: Number(options.rounds) }, () => names.map((name) => fresh(name, tree)))
  const medians = names.map((_, column) => {
    const median = (key) =>
      Number(
        quantile(
          rounds.map((round) => round[column][key]),
          0.5,
        ).toFixed(2),
      )
    return Object.fromEntries(Object.keys(rounds[0][column]).map((key) => [key, median(key)]))
  })

  console.log(`Node ${process.versions.node}, ${cpus().length} x ${cpus()[0].model}`)
  console.log(`${directories} directories, ${directories * FILES_EACH} files; medians of ${rounds.length} rounds`)
  console.log(`Times in ms, added memory in MB, idle as the whole process's CPU ms in ${IDLE_MS} ms`)
  console.table(Object.fromEntries(names.map((name, column) => [name, medians[column]])))
  const [host, parcel] = medians
  for (const [label, value, limit] of [
    ["time to ready, of Parcel's", host.ready / parcel.ready, 0.5],
    ["median latency, of Parcel's", host.p50 / parcel.p50, 0.1],
    ["added memory, of Parcel's", host.added / parcel.added, 1],
    ["idle CPU, in % of a core", (host.idle / IDLE_MS) * 100, 0.1],
  ]) {
    console.log(`${label}: ${value.toFixed(2)} (target: at most ${limit}) ${value <= limit ? "met" : "MISSED"}`)
  }
  const { each, rss, heap } = fresh("reloads", plugins)
  console.log(
    `${RELOADS} reloads of an edited plugin: ${each.toFixed(1)} ms each, ${rss.toFixed(1)} MB resident, ${heap.toFixed(1)} MB heap`,
  )
}

if (options.measure) {
  const result = options.measure === "reloads" ? await measureReloads() : await measureWatcher(options.measure)
  // Parcel's and chokidar's watchers would keep the process alive.
  process.stdout.write(JSON.stringify(result), () => process.exit())
} else {
  compare(tempFolder())
}
