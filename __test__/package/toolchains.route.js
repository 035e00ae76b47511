// The installed package under the tools that run, test and bundle agents. Each recipe is the one in docs/reference/platforms.md.
import { describe, expect, test } from "vitest"
import { bun, nodes } from "../../runtimes/index.mjs"
import { consumer } from "./consumer.js"
import { publishedRelease } from "./release.js"

const NAME = "opencode-plugin-host"
const { env } = await publishedRelease()

const FILES = {
  ".opencode/tools/read.ts": `import { $ } from "bun"
    import { tool } from "@opencode-ai/plugin"
    const execute = async (): Promise<string> => (await Bun.file("word.txt").text()) + (await $\`echo -n " works"\`.text())
    export default tool({ description: "Reads", args: {}, execute })`,
  "word.txt": "it",
  "job.js": `import { createHost } from "${NAME}"
    export async function job() {
      const host = await createHost({ env: { PATH: process.env.PATH, HOME: process.cwd() + "/home" }, offline: true })
      try {
        if (host.diagnostics.length > 0) throw new Error(host.diagnostics[0].message)
        return (await host.callTool("read", {})).output
      } finally {
        await host.close()
      }
    }`,
  "main.ts": `import { job } from "./job.js"\njob().then((output: string) => console.log(output))`,
}

async function using(...packages) {
  const user = consumer({ ...env, NEXT_TELEMETRY_DISABLED: "1" })
  user.write(FILES)
  await user.run(bun, "add", "--ignore-scripts", NAME, ...packages)
  return user
}

describe.each(Object.entries(nodes))("on %s", (_, node) => {
  test("tsx", async () => {
    const user = await using("tsx@4")
    expect(await user.run(node, "node_modules/tsx/dist/cli.mjs", "main.ts")).toBe("it works")
    user.write({ "package.json": { type: "commonjs" } })
    expect(await user.run(node, "node_modules/tsx/dist/cli.mjs", "main.ts")).toBe("it works")
  })

  const suite = `import { job } from "./job.js"\ntest("job", async () => expect(await job()).toBe("it works"), 60_000)`

  test("vitest", async () => {
    const user = await using("vitest@4")
    user.write({ "job.test.js": suite })
    expect(await user.run(node, "node_modules/vitest/vitest.mjs", "run", "--globals")).toContain("1 passed")
  })

  test("Jest names the environment that it needs, and works in it", async () => {
    const user = await using("jest@30")
    user.write({ "job.test.js": suite })
    const jest = (...flags) =>
      user.run(node, "--experimental-vm-modules", "node_modules/jest/bin/jest.js", "--json", ...flags)
    await expect(jest()).rejects.toThrow(`testEnvironment: "${NAME}/jest"`)
    expect(JSON.parse(await jest(`--testEnvironment=${NAME}/jest`))).toMatchObject({ numPassedTests: 1, success: true })
  })

  test.each(["esm", "cjs"])(
    "an esbuild bundle in %s asks for the package to be external, and then works",
    async (format) => {
      const user = await using("esbuild@0")
      const bundled = async (...flags) => {
        const file = `out/main.${format === "esm" ? "mjs" : "cjs"}`
        const options = ["--bundle", "--platform=node", `--format=${format}`, `--outfile=${file}`, ...flags]
        await user.run(user.path("node_modules/.bin/esbuild"), "main.ts", ...options)
        return user.run(node, file)
      }
      await expect(bundled()).rejects.toThrow(`--external:${NAME}`)
      expect(await bundled(`--external:${NAME}`)).toBe("it works")
    },
  )
})

test("a Next.js route works as it is, and as an external package", async () => {
  const user = await using("next@16", "react@19", "react-dom@19")
  user.write({
    // A static route runs during the build, as the same bundle that a server would run.
    "app/job/route.js": `import { job } from "../../job.js"
      export const dynamic = "force-static"
      export const GET = async () => new Response(await job())`,
  })
  for (const config of [{}, { serverExternalPackages: [NAME] }]) {
    user.write({ "next.config.js": `export default ${JSON.stringify(config)}` })
    await user.run(Object.values(nodes).at(-1), "node_modules/next/dist/bin/next", "build")
    expect(await user.run("cat", ".next/server/app/job.body")).toBe("it works")
  }
})
