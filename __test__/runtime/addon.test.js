// Tests how the addon is found, and the errors when it is not. The install tests are in package/.
import { execFile } from "node:child_process"
import { cpSync, mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { fileURLToPath, pathToFileURL } from "node:url"
import { promisify } from "node:util"
import { expect, test } from "vitest"
import { entryUrl, project } from "../support/project.js"

const execute = promisify(execFile)
const inCheckout = (path) => fileURLToPath(new URL(`../../${path}`, import.meta.url))
const manifest = JSON.parse(readFileSync(inCheckout("package.json"), "utf8"))
const binary = readdirSync(inCheckout("dist")).find((name) => name.endsWith(".node"))
const platform = binary.split(".")[1]
const bytes = readFileSync(inCheckout(`dist/${binary}`))
const local = `dist/${binary}`
const prebuilt = `node_modules/@${manifest.name}/${platform}`

const installed = (content) => ({
  [`${prebuilt}/package.json`]: readFileSync(inCheckout(`npm/${platform}/package.json`)),
  [`${prebuilt}/${binary}`]: content,
})

/** Opens a host from a copy of the package that has only the binaries among `files`. */
async function openWith(files, before = "") {
  const { path, write, run } = project({ "package.json": { type: "module" } }, { git: false })
  cpSync(inCheckout("dist"), path("dist"), { recursive: true, filter: (file) => !file.endsWith(".node") })
  for (const name of Object.keys(manifest.dependencies)) {
    mkdirSync(path(`node_modules/${name}/..`), { recursive: true })
    symlinkSync(inCheckout(`node_modules/${name}`), path(`node_modules/${name}`))
  }
  write(files)
  const { stdout, stderr } = await run(`${before}
    const { createHost, HostError } = await import(${JSON.stringify(pathToFileURL(path("dist/index.js")))})
    const outcome = await createHost().then(
      (host) => host.close().then(() => "opened"),
      (error) => ({ code: error instanceof HostError && error.code, message: error.message }))
    console.log(JSON.stringify(outcome))`)
  expect(stderr).toBe("")
  return JSON.parse(stdout)
}

test("the platform's package is used when there is no local build", async () => {
  expect(await openWith(installed(bytes))).toBe("opened")
})

test("a local build comes first", async () => {
  expect(await openWith({ ...installed("broken"), [local]: bytes })).toBe("opened")
})

test.each([
  ["missing", {}, "binary-missing", "is not installed"],
  ["not a library", installed("broken"), "binary-unusable", "cannot be loaded"],
  ["cut short", installed(bytes.subarray(0, 100_000)), "binary-unusable", "cannot be loaded"],
  [
    "of another version",
    { [`${prebuilt}/index.js`]: `exports.version = () => "0.0.1"`, [`${prebuilt}/package.json`]: {} },
    "binary-mismatch",
    `is version 0.0.1, but ${manifest.version} is needed`,
  ],
])("a binary that is %s is named in an error that says how to fix it", async (_, files, code, problem) => {
  const error = await openWith(files)
  expect(error.code).toBe(code)
  expect(error.message).toContain(`for ${platform} ${problem}`)
  expect(error.message).toContain(`npm install @${manifest.name}/${platform}@${manifest.version}`)
})

test("a broken local build asks for a new one", async () => {
  expect(await openWith({ [local]: "broken" })).toEqual({
    code: "binary-unusable",
    message: expect.stringContaining("npm run build"),
  })
})

test("a platform with no prebuilt binary gets an error that lists the prebuilt ones and says how to build", async () => {
  const { code, message } = await openWith({}, `Object.defineProperty(process, "arch", { value: "riscv64" })`)
  expect(code).toBe("binary-missing")
  expect(message).toMatch(/riscv64.*npm run build/s)
  const listed = /only for (.*);/.exec(message)[1].split(", ")
  expect(readdirSync(inCheckout("npm")).sort()).toEqual(["README.md", ...listed])
})

test.each([
  ["node", "20.18.3", "Node 20.18.3"],
  ["node", "21.7.3", "Node 21.7.3"],
  ["node", "22.12.0", "Node 22.12.0"],
  ["node", "23.4.0", "Node 23.4.0"],
  ["bun", "1.3.14", "Bun 1.3.14"],
  ["deno", "2.5.0", "Deno 2.5.0"],
])("%s %s is refused by name", async (runtime, version, name) => {
  const { stdout } = await execute(process.execPath, [
    "--input-type=module",
    "-e",
    `delete process.versions.bun
    Object.defineProperty(process.versions, "${runtime}", { value: "${version}" })
    await import(${JSON.stringify(entryUrl)}).catch((error) => console.log(error.code, error.message))`,
  ])
  expect(stdout).toContain(`runtime-unsupported ${manifest.name} does not run on ${name}`)
})
