// Tests the ways to install the package that need no compiler.
import { existsSync, lstatSync, readdirSync, readFileSync, rmSync } from "node:fs"
import { join } from "node:path"
import { expect, test } from "vitest"
import { bun } from "../../runtimes/index.mjs"
import { checkout, consumer, run } from "./consumer.js"
import { publishedRelease } from "./release.js"

const { name, version, exports } = JSON.parse(readFileSync(join(checkout, "package.json"), "utf8"))
const tool = (program) => join(checkout, "node_modules/.bin", program)
const { registry, tarballs, env } = await publishedRelease()

test.each([
  ["npm", "npm", ["ci"]],
  ["Bun", bun, ["install", "--frozen-lockfile"]],
])("%s installs the published packages, with scripts off and no Rust", async (_, installer, fromLockfile) => {
  const user = consumer(env)
  await expect(user.run("cargo", "--version")).rejects.toThrow("ENOENT")
  await user.run(installer, "add", "--ignore-scripts", name)
  rmSync(user.path("node_modules"), { recursive: true })
  await user.run(installer, ...fromLockfile, "--ignore-scripts")

  expect(readdirSync(user.path(`node_modules/${name}/dist`)).filter((file) => file.endsWith(".node"))).toEqual([])
  expect(existsSync(user.path(`node_modules/${name}/LICENSE`))).toBe(true)
  await user.expectMainJob()
  expect(await user.run(user.path(`node_modules/.bin/${name}`), "--version")).toContain(version)
})

// A debug build fails this: its binary is several times as large.
test("an install takes at most 35 MB", async () => {
  const user = consumer(env)
  await user.run("npm", "install", "--ignore-scripts", name)
  const files = readdirSync(user.path("node_modules"), { recursive: true })
  const bytes = files.reduce((sum, file) => sum + lstatSync(user.path(`node_modules/${file}`)).size, 0)
  console.log(`${(bytes / 1e6).toFixed(1)} MB in ${files.length} files and folders`)
  expect(bytes).toBeLessThanOrEqual(35e6)
})

test("the tarball of a plain `npm pack` carries its own binary", async () => {
  const user = consumer(env)
  const tarball = await run("npm", ["pack", "--silent", "--pack-destination", user.path(".")], checkout)
  await user.run("npm", "install", "--ignore-scripts", `./${tarball}`)
  expect(readdirSync(user.path("node_modules")).filter((each) => each.includes(name))).toEqual([name])
  await user.expectMainJob()
  await run(tool("publint"), ["--strict", user.path(tarball)])
})

test("a compiled Bun agent carries the binary, supplies the SDK and finds a plugin's dependencies", async () => {
  const builder = consumer(env)
  const user = consumer(env)
  await builder.run(bun, "add", "--ignore-scripts", name)
  const compile = (output, ...flags) =>
    builder.run(bun, "build", "--compile", ...flags, "agent.mjs", "--outfile", user.path(output))
  await compile("agent", "--compile-autoload-package-json")
  await compile("agent-without-flag")
  rmSync(builder.path("node_modules"), { recursive: true })

  const esm = { version: "1.0.0", type: "module" }
  await registry.publish(
    { ...esm, name: `${name}-test-library`, exports: "./library.js" },
    { "library.js": "export const answer = 42" },
  )
  await registry.publish(
    { ...esm, name: `${name}-test-plugin`, main: "plugin.ts", dependencies: { [`${name}-test-library`]: "1" } },
    {
      "plugin.ts": `import { answer } from "${name}-test-library"
        export default async (): Promise<object> => { if (answer !== 42) throw new Error("no answer"); return {} }`,
    },
  )
  user.write({ ".opencode/opencode.json": { plugin: [`${name}-test-plugin`] } })

  expect(await user.run(user.path("agent"))).toBe("2 loaded")
  expect(await user.run(user.path("agent-without-flag"))).toBe("2 loaded")

  // The host resolves a plugin's imports. The flag is for those that a plugin has Bun resolve from elsewhere.
  user.write({
    ".opencode/package.json": { dependencies: { [`${name}-test-library`]: "1" } },
    ".opencode/plugins/indirect.ts": `import { createRequire } from "node:module"
      createRequire(import.meta.dir + "/")("${name}-test-library")
      export default async () => ({})`,
  })
  expect(await user.run(user.path("agent"))).toBe("3 loaded")
  await expect(user.run(user.path("agent-without-flag"))).rejects.toThrow("--compile-autoload-package-json")
})

test("the types check in a consumer, under nodenext and bundler resolution", async () => {
  const user = consumer(env)
  const peers = ["ai@6", "@modelcontextprotocol/server@2", "@types/node@24", "jest-environment-node@30"]
  await user.run(bun, "add", "--ignore-scripts", name, ...peers)
  const subpaths = Object.keys(exports).filter((path) => exports[path].types)
  user.write({
    "main.ts": `${subpaths.map((path, index) => `export * as entry${index} from "${name}${path.slice(1)}"`).join("\n")}
      import { createHost } from "${name}"
      await using host = await createHost({ onPermission: () => "once" })
      const input = { tool: "read", sessionID: "s", callID: "c" }
      const { args } = await host.trigger("tool.execute.before", input, { args: {} })
      console.log(args)
      // @ts-expect-error A hook's input is typed.
      await host.trigger("tool.execute.before", { tool: 1 }, { args: {} })
      // @ts-expect-error So are the options.
      await createHost({ offline: "yes" })`,
  })
  for (const [module, moduleResolution] of [
    ["nodenext", "nodenext"],
    ["preserve", "bundler"],
  ]) {
    const compilerOptions = { module, moduleResolution, target: "esnext", strict: true, noEmit: true, types: ["node"] }
    user.write({ "tsconfig.json": { compilerOptions, files: ["main.ts"] } })
    // Our declarations are checked too. Errors within other packages' declarations are theirs.
    const output = await user
      .run(tool("tsc"), "--pretty", "false")
      .catch((error) => error.cause.stdout || error.message)
    const theirs = new RegExp(`^(\\s|node_modules/(?!${name}/))`)
    expect(output.split("\n").filter((line) => line && !theirs.test(line))).toEqual([])
  }
})

test("publint is clean on every tarball", async () => {
  for (const tarball of tarballs) expect(await run(tool("publint"), ["--strict", tarball])).toContain("All good")
})
