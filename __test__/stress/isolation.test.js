// Many isolated hosts under random faults. `npm run stress` runs it at full size.
import { setTimeout as sleep } from "node:timers/promises"
import { expect, test } from "vitest"
import { isRunning, openPlugins } from "../support/isolated.js"

const long = process.env.STRESS === "long"
const [HOSTS, FAULTS] = long ? [50, 1000] : [3, 15]
/** On a small machine, more hosts at once would time out waiting for a processor. */
const AT_ONCE = 4

const DEADLY = {
  exit: "process.exit(1)",
  kill: "process.kill(process.pid, 'SIGKILL')",
  lateExit: "await new Promise(() => setTimeout(process.exit, 5))",
  spin: "for (;;);",
  memory: "for (let a; ; ) a = { a, b: a, c: a, d: a, e: a, f: a }",
  garbage: "(await import('node:fs')).writeSync(3, 'garbage\\n'); await new Promise(() => {})",
}
const HARMLESS = { stray: "setTimeout(() => { throw new Error('stray') })", rejection: "Promise.reject('stray')" }
const KINDS = [...Object.keys(DEADLY), ...Object.keys(HARMLESS), "fromOutside"]

const plugins = {
  a: `console.log(process.pid)
    export default () => ({ async mine({ number, wait }, output) {
      if (wait) await new Promise((done) => setTimeout(done, wait))
      output.push(process.env.TENANT, number)
    } })`,
  b: `export default () => ({ mine: ({ code }) => code && eval(\`(async () => { \${code} })()\`) })`,
  guard: `export default () => ({ mine({ number }, output) { if (number % 3 === 0) throw new Error("guarded"); output.push("checked") } })`,
}

function seeded(state) {
  return (below) => Math.floor(((state = (state * 48_271) % 2_147_483_647) / 2_147_483_647) * below)
}

test.runIf(process.platform === "linux")(
  `${HOSTS} hosts under ${FAULTS} faults give no wrong answer, and leave no call or process`,
  { timeout: long ? 1_800_000 : 180_000 },
  async () => {
    const random = seeded(Number(process.env.SEED ?? 12_345))
    const isolate = { wrap: (command) => ["prlimit", "--core=0", "--data=800000000", ...command] }
    const tenants = []
    for (let id = 0; id < HOSTS; id++) {
      const opened = await openPlugins(plugins, { isolate, env: { TENANT: `t${id}` }, timeouts: { hook: 2000 } })
      tenants.push({ ...opened, name: `t${id}` })
    }
    const counts = {}
    const count = (what) => (counts[what] = (counts[what] ?? 0) + 1) && what

    /** Gives "answered", or the code that it was refused with. */
    async function call({ host, name }, more) {
      const number = random(1e6)
      const outcome = await host.trigger("mine", { number, ...more }, []).catch((error) => error)
      // The child goes on after it has sent garbage, so with other calls under way there is no telling whose it was.
      const named = outcome.diagnostic?.plugin
      if (more?.code === DEADLY.garbage) expect([host.plugins[1].spec, undefined]).toContain(named)
      else if (Object.values(DEADLY).includes(more?.code)) expect(named).toBe(host.plugins[1].spec)
      if (outcome.code) return count(outcome.code)
      expect(outcome).toEqual(number % 3 === 0 ? new Error("guarded") : [name, number, "checked"])
      return count("answered")
    }

    async function causeFault(tenant, kind) {
      // Nothing but a suspension may refuse a call between faults.
      for (let outcome = await call(tenant); outcome !== "answered"; outcome = await call(tenant)) {
        expect(outcome).toBe("plugin-suspended")
        await sleep(200)
      }
      const bystanders = Array.from({ length: random(4) }, () => call(tenant, { wait: random(20) }))
      if (kind === "fromOutside") {
        const pid = Number(tenant.said("stdout").at(-1))
        process.kill(pid, "SIGKILL")
        await call(tenant, { code: "await new Promise(() => {})" })
      } else if (kind in DEADLY) {
        expect(await call(tenant, { code: DEADLY[kind] })).toMatch(/^(ended-early|timeout)$/)
      } else {
        expect(await Promise.all([call(tenant, { code: HARMLESS[kind] }), ...bystanders])).toEqual(
          Array(bystanders.length + 1).fill("answered"),
        )
      }
      await Promise.all(bystanders)
    }

    const free = [...tenants]
    let left = FAULTS
    async function work() {
      while (free.length > 0 && left-- > 0) {
        const [tenant] = free.splice(random(free.length), 1)
        await causeFault(tenant, count(KINDS[random(KINDS.length)]))
        free.push(tenant)
      }
    }
    await Promise.all(Array.from({ length: AT_ONCE }, work))
    await Promise.all(tenants.map(({ host }) => host.close()))

    const pids = tenants.flatMap(({ said }) => said("stdout").map(Number).filter(Boolean))
    expect(KINDS.reduce((sum, kind) => sum + (counts[kind] ?? 0), 0)).toBe(FAULTS)
    expect(pids.length).toBeGreaterThan(HOSTS)
    await expect.poll(() => pids.filter(isRunning)).toEqual([])
    if (long) console.log(`${pids.length} children`, counts)
  },
)
