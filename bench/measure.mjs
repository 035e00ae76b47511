// What the benchmarks share: interleaved timing, temporary projects and the table of ratios.
import { tempProject } from "../__test__/support/temp-project.js"

export const runtime = process.versions.bun ? "Bun" : `Node ${Number.parseInt(process.versions.node)}`

export const median = (values) => values.toSorted((a, b) => a - b)[values.length >> 1]

/** Returns the median milliseconds of each contender. Their runs are interleaved, so that drift affects all equally. */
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

/** The `directory` and `env` of a repository that has been opened before, so that its id is cached. */
export function layOut(files) {
  const { directory, env } = tempProject({ ".git/opencode": "bench", ...files })
  return { directory, env }
}

export const times = (count, make) => Array.from({ length: count }, (_, index) => make(index))

export const figure = (value) => String(Number(value.toPrecision(3)))

export function row(work, ...cells) {
  console.log([runtime.padEnd(8), work.padEnd(30), ...cells].join("  "))
}
