// What the benchmarks share: interleaved timing, temporary projects and the table of ratios.
import { mkdirSync, mkdtempSync, realpathSync, rmSync, writeFileSync } from "node:fs"
import { tmpdir } from "node:os"
import { dirname, join } from "node:path"

export const runtime = process.versions.bun ? "Bun" : `Node ${Number.parseInt(process.versions.node)}`

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

/** Median milliseconds for each contender, which take turns so that drift hits all alike. */
export async function race(contenders, { rounds = 21, warmUp = 3 } = {}) {
  const times = Object.fromEntries(Object.keys(contenders).map((name) => [name, []]))
  for (let round = -warmUp; round < rounds; round++) {
    for (const [name, run] of Object.entries(contenders)) {
      await new Promise((resolve) => setImmediate(resolve))
      const started = performance.now()
      await run()
      if (round >= 0) times[name].push(performance.now() - started)
    }
  }
  return Object.fromEntries(Object.entries(times).map(([name, values]) => [name, median(values)]))
}

/** A repository with a home of its own, removed when the process ends. */
export function layOut(files) {
  const root = realpathSync(mkdtempSync(join(tmpdir(), "plugin-host-bench-")))
  process.once("exit", () => rmSync(root, { recursive: true, force: true }))
  const directory = join(root, "project")
  const repository = {
    ".git/HEAD": "ref: refs/heads/main\n",
    ".git/opencode": "bench",
    ".git/objects/.keep": "",
    ".git/refs/.keep": "",
  }
  for (const [path, text] of Object.entries({ ...repository, ...files })) {
    mkdirSync(dirname(join(directory, path)), { recursive: true })
    writeFileSync(join(directory, path), text)
  }
  return {
    directory,
    env: { PATH: process.env.PATH, HOME: join(root, "home"), OPENCODE_TEST_MANAGED_CONFIG_DIR: join(root, "none") },
  }
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))

export const figure = (value) => String(Number(value.toPrecision(3)))

export function row(work, ...cells) {
  console.log([runtime.padEnd(8), work.padEnd(30), ...cells].join("  "))
}
