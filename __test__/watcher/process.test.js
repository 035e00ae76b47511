// What the watcher costs a process and leaves behind in it, and how it meets the kernel's limits.
import { spawnSync } from "node:child_process"
import { chmodSync, readFileSync } from "node:fs"
import { describe, expect, test } from "vitest"
import { entryUrl, project } from "../support/project.js"
import { census } from "../support/watching.js"

const NOTHING = { threads: 0, instances: 0, watches: 0 }
const folders = (count, parent) => Object.fromEntries(Array.from({ length: count }, (_, n) => [`${parent}/${n}/a`, ""]))

/** Runs the script and returns the JSON that it prints. Standard error must be empty, or match `expectedStderr`. */
async function answer(p, script, options, expectedStderr = "") {
  const { code, stdout, stderr } = await p.run(census + script, options)
  expect({ code, stderr }).toEqual({ code: 0, stderr: expectedStderr })
  return JSON.parse(stdout)
}

describe.runIf(process.platform === "linux")("on Linux", () => {
  test("an overflow of the kernel's queue loses no file, edit or removal", async () => {
    const count = Math.max(20_000, Number(readFileSync("/proc/sys/fs/inotify/max_queued_events", "utf8")) + 1000)
    const p = project({ "burst/kept": "", edited: "old", removed: "", "gone/deep/a": "", "moved/deep/a": "" })
    const whileStopped = `kill -STOP $PPID
      while [ -n "$(grep -L '^State:.T' /proc/$PPID/task/*/status)" ]; do :; done
      for i in $(seq ${count}); do : > burst/$i; done
      touch -r edited ../time; echo new > edited; touch -r ../time edited
      rm -r removed gone; mv moved renamed; kill -CONT $PPID`
    const seen = await answer(
      p,
      `
      import { execFileSync } from "node:child_process"
      await new Promise((resolve) => setTimeout(resolve, 50))
      const host = await api.createHost({ watch: true })
      const seen = new Set()
      host.on("file.watcher.updated", ({ properties: p }) => seen.add(p.event + " " + p.file.slice(host.directory.length + 1)))
      execFileSync("sh", ["-c", ${JSON.stringify(whileStopped)}])
      await until(() => seen.has("add renamed/deep/a"))
      fs.writeFileSync("renamed/deep/a", "later")
      await until(() => seen.has("change renamed/deep/a"))
      console.log(JSON.stringify([...seen]))`,
    )
    expect(seen.filter((line) => line.startsWith("add burst/"))).toHaveLength(count)
    expect(seen.filter((line) => !/ burst\/\d+$/.test(line)).toSorted()).toEqual([
      "add renamed",
      "add renamed/deep",
      "add renamed/deep/a",
      "change edited",
      "change renamed/deep/a",
      "unlink gone",
      "unlink gone/deep",
      "unlink gone/deep/a",
      "unlink moved",
      "unlink moved/deep",
      "unlink moved/deep/a",
      "unlink removed",
    ])
  })

  test("ignored trees get no watch, and hosts share the rest", async () => {
    const config = { "opencode.json": { watcher: { ignore: ["data/**"] } } }
    const p = project({ ...config, ...folders(20, "data"), ...folders(20, "src/node_modules") })
    const counts = await answer(
      p,
      `
      const hosts = [await api.createHost({ watch: true })]
      const one = census()
      while (hosts.length < 50) hosts.push(await api.createHost({ watch: true }))
      const all = census()
      await Promise.all(hosts.map((host) => host.close()))
      await until(() => census().threads === 0)
      console.log(JSON.stringify([one, all, census()]))`,
    )
    // The directory, its parent, src and .git.
    const shared = { threads: 2, instances: 1, watches: 4 }
    expect(counts).toEqual([shared, shared, NOTHING])
  })

  test.each([
    ["in a repository", {}, {}, [0, 1]],
    ["outside a repository", { git: false }, {}, [0, 0]],
    ["when switched off", {}, { watch: false }, [0, 0]],
    ["under the disabling variable", { env: { OPENCODE_EXPERIMENTAL_DISABLE_FILEWATCHER: "1" } }, {}, [0, 0]],
    ["when asked for", { git: false }, { watch: true }, [1, 1]],
  ])("whether it runs before and after something listens: %s", async (_, setting, options, expected) => {
    const instances = await answer(
      project({}, setting),
      `
      const host = await api.createHost(${JSON.stringify(options)})
      host.on("session.idle", () => {})
      const before = census().instances
      host.on("*", () => {})
      await host.reload()
      console.log(JSON.stringify([before, census().instances]))`,
    )
    expect(instances).toEqual(expected)
  })

  test("terminated workers leave no thread or descriptor", async () => {
    const p = project({
      ...folders(50, "src"),
      "~/worker.mjs": `
        import { writeFileSync } from "node:fs"
        import { parentPort } from "node:worker_threads"
        import { createHost } from ${JSON.stringify(entryUrl)}
        const host = await createHost({ watch: true, hotReload: true })
        host.on("file.watcher.updated", () => parentPort.postMessage("heard"))
        setInterval(() => writeFileSync("src/busy", "x"), 1)`,
    })
    const left = await answer(
      p,
      `
      import { once } from "node:events"
      import { Worker } from "node:worker_threads"
      for (let round = 0; round < 3; round++) {
        const workers = [1, 2].map(() => new Worker(${JSON.stringify(p.path("~/worker.mjs"))}))
        await Promise.all(workers.map((worker) => once(worker, "message").then(() => worker.terminate())))
      }
      await until(() => census().threads === 0)
      console.log(JSON.stringify(census()))`,
    )
    expect(left).toEqual(NOTHING)
  })

  // A user namespace has limits of its own, and one without a mapped user has no power over permissions.
  describe.runIf(spawnSync("unshare", ["-Ur", "true"]).status === 0)("with lower limits", () => {
    const warned = `
      const host = await api.createHost({ watch: true })
      const seen = []
      host.on("file.watcher.updated", ({ properties }) => seen.push(properties.file))
      const report = () => console.log(JSON.stringify(host.diagnostics))`
    const limited = (limit, value) => ({
      command: [
        "unshare",
        "-Ur",
        "sh",
        "-c",
        `echo ${value} > /proc/sys/user/${limit} && exec "$@"`,
        "sh",
        process.execPath,
      ],
    })
    const printsLimit = expect.stringMatching(/warning: .*the system's limit on watches is reached/s)
    const exhausted = [{ code: "watch-limit", severity: "warning", help: expect.stringContaining("watcher.ignore") }]

    test("running out of watches warns once, and the rest is still watched", async () => {
      const script = `${warned}; fs.writeFileSync("top", ""); await until(() => seen.length > 0); report()`
      expect(
        await answer(project(folders(100, "src")), script, limited("max_inotify_watches", 20), printsLimit),
      ).toMatchObject(exhausted)
    })

    test("running out of inotify instances warns", async () => {
      expect(
        await answer(project(), `${warned}; report()`, limited("max_inotify_instances", 0), printsLimit),
      ).toMatchObject(exhausted)
    })

    test("an unreadable folder warns, and is watched once it can be read", async () => {
      const p = project({ "locked/a": "" })
      chmodSync(p.path("locked"), 0)
      const script = `${warned}; fs.chmodSync("locked", 0o700); await until(() => seen.some((file) => file.endsWith("/a"))); report()`
      const printed = expect.stringContaining(`cannot watch ${p.path("locked")}`)
      const diagnostics = await answer(p, script, { command: ["unshare", "-U", process.execPath] }, printed)
      expect(diagnostics).toMatchObject([{ code: "watch-unreadable", file: p.path("locked") }])
    })
  })
})

test("process.exit() amid events ends cleanly", async () => {
  const { code, stderr } = await project().run(`
    import { writeFileSync } from "node:fs"
    const host = await api.createHost({ watch: true })
    let heard = 0
    host.on("file.watcher.updated", () => ++heard === 50 && process.exit(7))
    setInterval(() => { for (let n = 0; n < 100; n++) writeFileSync("f" + n, "x") }, 1)`)
  expect({ code, stderr }).toEqual({ code: 7, stderr: "" })
})

test("a watching host that is never closed lets the process end", async () => {
  const script = `(await api.createHost({ watch: true, hotReload: true })).on("*", () => {})`
  expect(await project().run(script)).toEqual({ code: 0, stdout: "", stderr: "" })
})
