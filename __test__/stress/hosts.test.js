// Tests many hosts, and long-running ones, for leaks. `npm run stress` runs the same cases at full size.
import { describe, expect, test } from "vitest"
import { project } from "../support/project.js"

const long = process.env.STRESS === "long"
const timeout = long ? 900_000 : 120_000

/** Runs a script in a fresh process, where `usage()` counts what that process holds, and gives what it printed. */
async function measured(place, script) {
  const prelude = `
    import { readdirSync, readFileSync } from "node:fs"
    const pause = (ms) => new Promise((resolve) => setTimeout(resolve, ms))
    async function usage() {
      for (let round = 0; round < 3; round++) await pause(100).then(() => (globalThis.Bun ? Bun.gc(true) : gc()))
      const name = (task) => { try { return readFileSync("/proc/self/task/" + task + "/comm", "utf8") } catch { return "" } }
      const threads = readdirSync("/proc/self/task").map(name).filter((name) => /^(host-|notify)/.test(name)).length
      return { threads, descriptors: readdirSync("/proc/self/fd").length, megabytes: process.memoryUsage().rss / 2 ** 20 }
    }`
  const { code, stdout, stderr } = await place.run(`${prelude}\n${script}`, {
    // Left alone, V8's young generation grows by over 100 MiB under such a load, which would look like a leak.
    command: [process.execPath, "--expose-gc", ...(process.versions.bun ? [] : ["--max-semi-space-size=4"])],
    timeout,
  })
  expect([code, stderr]).toEqual([0, ""])
  return JSON.parse(stdout)
}

describe.runIf(process.platform === "linux")("stress", { timeout }, () => {
  test("200 hosts share their threads and nothing else", async () => {
    const count = 200
    const projects = Array.from({ length: count }, (_, id) => [
      [`${id}/opencode.json`, { model: `model/${id}`, permission: { act: "ask" } }],
      [`${id}/.opencode/plugins/p.js`, `export default () => ({ "shell.env": (_, seen) => seen.push(${id}) })`],
    ])
    const result = await measured(
      project(Object.fromEntries(projects.flat()), { git: false }),
      `const tools = { act: { description: "d", args: {}, execute: () => "" } }
      // On a busy machine, 200 imports at once take long enough to be reported as slow.
      const isUnexpected = (diagnostic) => diagnostic?.code !== "slow"
      const onLog = ({ level, message, extra }) => ["warn", "error"].includes(level) && isUnexpected(extra) && console.error(message)
      const open = (id) => api.createHost({ directory: String(id), watch: true, tools, onLog, onPermission: () => "always" })
      const hosts = [await open(0)]
      const one = await usage()
      hosts.push(...(await Promise.all(Array.from({ length: ${count - 1} }, (_, at) => open(at + 1)))))
      const heard = hosts.map((host) => { const ids = []; host.on("mine", ({ properties }) => ids.push(properties.id)); return ids })
      hosts.forEach((host, id) => host.emit({ type: "mine", properties: { id } }))
      await hosts[0].callTool("act", {})
      const seen = await Promise.all(hosts.map(async (host, id) =>
        [await host.trigger("shell.env", {}, []), host.config.model, heard[id], host.permission("act", "*").action, host.diagnostics.filter(isUnexpected)]))
      const all = await usage()
      await Promise.all(hosts.map((host) => host.close()))
      console.log(JSON.stringify({ seen, one, all, after: await usage() }))`,
    )
    expect(result.seen).toEqual(projects.map((_, id) => [[id], `model/${id}`, [id], id === 0 ? "allow" : "ask", []]))
    expect(result.one.threads).toBeGreaterThan(0)
    expect([result.all.threads, result.after.threads]).toEqual([result.one.threads, 0])
    expect(result.all.descriptors).toBeLessThan(result.one.descriptors + 10)
  })

  test("closed hosts, replaced plugins and finished calls leave no object behind", async () => {
    const rounds = long ? 300 : 30
    const plugin = `export default () => { const hooks = { event() { hooks }, "shell.env"() { hooks } }; return watched("hooks", hooks) }`
    const alive = await measured(
      project({ ".opencode/plugins/p.js": plugin }),
      `import { writeFileSync } from "node:fs"
      const references = { hooks: [], hosts: [], payloads: [] }
      globalThis.watched = (kind, value) => (references[kind].push(new WeakRef(value)), value)
      const tools = { act: { description: "d", args: {}, execute: (_, context) => void watched("payloads", context) } }
      const lasting = await api.createHost({ tools })
      async function round(number) {
        await watched("hosts", await api.createHost()).close()
        writeFileSync("opencode.json", JSON.stringify({ plugin: [["./.opencode/plugins/p.js", { number }]] }))
        await lasting.reload()
        await lasting.trigger("shell.env", {}, watched("payloads", {}))
        await lasting.callTool("act", {})
        lasting.emit({ type: "tick", properties: watched("payloads", {}) })
      }
      for (let number = 0; number < ${rounds}; number++) await round(number)
      await usage()
      const count = (list) => [list.length, list.filter((reference) => reference.deref()).length]
      console.log(JSON.stringify(Object.values(references).map(count)))
      await lasting.close()`,
    )
    // A collector may keep a few, from a stack or a cache.
    for (const [made, left] of alive) expect([made >= rounds, Math.max(left, 5)]).toEqual([true, 5])
  })

  test("an isolated tool's calls leave no object behind, though it listens to their signals", async () => {
    const collect = "process.versions.bun ? Bun.gc(true) : gc()"
    const plugin = `export default () => ({ collect() { ${collect} }, tool: { act: { description: "", args: {},
      execute: (_, context) => context.abort.addEventListener("abort", () => context.metadata({})) } } })`
    const left = await measured(
      project({ ".opencode/plugins/p.js": plugin }),
      `const host = await api.createHost({ isolate: true, env: { ...process.env, NODE_OPTIONS: "--expose-gc" } })
      const references = []
      async function call({ signal: abort }) {
        references.push(new WeakRef(abort))
        await host.callTool("act", {}, { abort })
      }
      for (let count = 0; count < 200; count++) await call(new AbortController())
      const left = () => references.filter((reference) => reference.deref()).length
      for (let round = 0; round < 20 && left() > 5; round++) await host.trigger("collect", {}, {}).then(usage)
      console.log(left())
      await host.close()`,
    )
    expect(left).toBeLessThanOrEqual(5)
  })

  test("opening, triggering, emitting and closing do not keep growing the process", async () => {
    const [cycles, calls] = long ? [500, 500_000] : [30, 20_000]
    const [half, whole] = await measured(
      project({
        ".opencode/plugins/p.ts": `export default () => ({ "shell.env": async () => {}, event: async () => {} })`,
      }),
      `const usages = []
      for (let round = 0; round < 2; round++) {
        for (let cycle = 0; cycle < ${cycles}; cycle++) await (await api.createHost()).close()
        const host = await api.createHost({ timeouts: { hook: 60_000 } })
        for (let call = 0; call < ${calls}; call++) {
          await host.trigger("shell.env", {}, {})
          host.emit({ type: "tick", properties: {} })
          if (call % 1000 === 0) await new Promise(setImmediate)
        }
        await host.close()
        usages.push(await usage())
      }
      console.log(JSON.stringify(usages))`,
    )
    expect(whole.threads).toBe(0)
    expect(whole.descriptors).toBeLessThanOrEqual(half.descriptors)
    // Memory is a measurement, and belongs to the long form.
    if (long)
      console.log(
        `resident memory after half and all of the work: ${half.megabytes.toFixed()} and ${whole.megabytes.toFixed()} MiB`,
      )
  })
})
