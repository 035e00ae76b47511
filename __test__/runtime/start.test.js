// A start reads only the code that the project needs.
import Module from "node:module"
import { expect, test } from "vitest"
import { project } from "../support/project.js"

const canWatchImports = !process.versions.bun && "registerHooks" in Module

test.runIf(canWatchImports)("without a version 2 plugin, a start loads none of its dialect's chunks", async () => {
  const { run } = project({ ".opencode/plugins/first.js": "export default async () => ({ event() {} })" })
  const { stdout } = await run(`
    const { readFileSync, writeFileSync } = await import("node:fs")
    const { registerHooks } = await import("node:module")
    const loaded = []
    registerHooks({ load: (url, context, next) => (loaded.push(url), next(url, context)) })
    // The bundler puts each module's path in a comment before its code.
    const version2 = () => loaded.filter((url) => url.includes("/dist/"))
      .flatMap((url) => readFileSync(new URL(url), "utf8").match(/^\\/\\/ js\\/.*opencode2.*/gm) ?? [])
    const host = await api.createHost({ offline: true, watch: false })
    const before = version2()
    writeFileSync(".opencode/plugins/second.js", "export default { id: 'second', setup() {} }")
    await host.reload()
    console.log(JSON.stringify([before, version2()]))`)
  const [before, after] = JSON.parse(stdout)
  expect(before).toEqual([])
  expect(after).toContain("// js/dialects/opencode2/index.ts")
})
