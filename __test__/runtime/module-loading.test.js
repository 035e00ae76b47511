// Plugin code is written for Bun. Every case here must give the same result on Node.
import { readdirSync, writeFileSync } from "node:fs"
import { join } from "node:path"
import { pathToFileURL } from "node:url"
import { describe, expect, test } from "vitest"
import { isolate, project } from "../support/project.js"

const onBun = Boolean(process.versions.bun)
const ENTRY = ".opencode/plugins/probe.ts"

const probe = (imports, expression) =>
  `${imports}\nexport const Probe = async () => ({ "chat.params": async (_, output) => { output.value = ${expression} } })`

const under = (folder, files) => Object.fromEntries(Object.entries(files).map(([name, text]) => [folder + name, text]))

async function valueIn(host) {
  expect(host.diagnostics).toEqual([])
  return (await host.trigger("chat.params", {}, {})).value
}

/** `files` are relative to `.opencode/`. */
const setUp = (imports, expression, files = {}) =>
  project({ [ENTRY]: probe(imports, expression), ...under(".opencode/", files) })
const evaluate = async (...plugin) => valueIn(await setUp(...plugin).open())

describe("syntax and resolution", () => {
  test.each([
    [
      "enums, and imports without an extension, of a folder, and of .js for .ts",
      `import { A } from "../a"; import b from "../b"; import c from "../c.js"`,
      "[A.Two, b, c]",
      { "a.ts": "export enum A { One = 1, Two }", "b/index.ts": "export default 3", "c.ts": "export default 4" },
      [2, 3, 4],
    ],
    [
      "TypeScript in node_modules",
      `import { two } from "demo"`,
      "two",
      {
        "node_modules/demo/package.json": { main: "index.ts" },
        "node_modules/demo/index.ts": `export * from "./two"`,
        "node_modules/demo/two.ts": "export const two: number = 2",
      },
      2,
    ],
    [
      "syntax, not the package's type, decides the format",
      `import a from "../esm/a.js"; import b from "../cjs/b.js"; import c from "../cjs/c.ts"`,
      "[a, b, c]",
      {
        "esm/package.json": { type: "commonjs" },
        "esm/a.js": "const exports = 1; export default exports",
        "cjs/b.js": "#!/usr/bin/env node\nmodule.exports = 2; return",
        "cjs/c.ts": `import type { T } from "./none"\nconst c: T = 3; module.exports = c`,
      },
      [1, 2, 3],
    ],
    [
      "computed CommonJS export names, and __esModule",
      `import { ab } from "../a.cjs"; import b from "../b.cjs"`,
      "[ab, b]",
      { "a.cjs": `exports["a" + "b"] = 1`, "b.cjs": "exports.__esModule = true; exports.default = 2" },
      [1, 2],
    ],
    [
      "a CommonJS cycle, with one instance for import and require",
      `import a from "../a.cjs"`,
      `[a.seen, a === require("../a.cjs")]`,
      {
        "a.cjs": `exports.early = 1; exports.seen = require("./b.cjs")`,
        "b.cjs": `module.exports = require("./a.cjs").early`,
      },
      [1, true],
    ],
    [
      "require of an ES module, and import() from CommonJS",
      `import a from "../a.cjs"`,
      "[a.b, (await a.c()).c]",
      {
        "a.cjs": `module.exports = { b: require("./b").b, c: () => import("./c") }`,
        "b.ts": `import { c } from "./c"; export const b: string = c + import.meta.file`,
        "c.ts": "export const c: number = 1",
      },
      ["1b.ts", 1],
    ],
    [
      "require of an ES module that makes its own require",
      "",
      `require("../a.mjs").default`,
      {
        "a.mjs": `import { createRequire } from "node:module"\nconst require = createRequire(import.meta.url)\nexport default ["we require it", require("node:path").posix.sep]`,
      },
      ["we require it", "/"],
    ],
    [
      "JSON and text, with and without attributes",
      `import a, { n } from "../a.json"; import b from "../b.txt"; import c from "../c.md" with { type: "text" }
       import d from "../d.jsonc"; import e from "../a.json" with { type: "json" }`,
      "[a, n, b, c, d, e]",
      { "a.json": { n: 1 }, "b.txt": "`b`\n", "c.md": "# c", "d.jsonc": `// note\n{ "d": [1,], }` },
      [{ n: 1 }, 1, "`b`\n", "# c", { d: [1] }, { n: 1 }],
    ],
    [
      "using, and decorators",
      `const seen: string[] = []
       function work() { using _ = { [Symbol.dispose]: () => seen.push("disposed") } }
       const mark = (_: unknown) => { seen.push("decorated") }
       @mark class Marked {}
       work()`,
      "seen",
      {},
      ["decorated", "disposed"],
    ],
    ["a plugin is never the main module", "", "require.main === module", {}, false],
    [
      "tsconfig paths",
      `import a from "@lib/a"`,
      "a",
      { "tsconfig.json": { compilerOptions: { paths: { "@lib/*": ["./lib/*"] } } }, "lib/a.ts": "export default 1" },
      1,
    ],
    [
      "an optional dependency that is absent",
      `let code; try { require("absent") } catch (error) { code = error.code }`,
      `[code, await import("absent").catch((error) => error.code)]`,
      {},
      ["MODULE_NOT_FOUND", "ERR_MODULE_NOT_FOUND"],
    ],
    [
      "the SDK and zod, without node_modules",
      `import { tool } from "@opencode-ai/plugin"; import { z } from "zod"; import a from "../a.cjs"
       import { createOpencodeClient } from "@opencode-ai/sdk"`,
      "[tool.schema.string === z.string, a === tool, typeof createOpencodeClient]",
      { "a.cjs": `module.exports = require("@opencode-ai/plugin/tool").tool` },
      [true, true, "function"],
    ],
    [
      "the SDK's other entries",
      `import * as effect from "@opencode-ai/plugin/v2/effect"; import { define } from "@opencode-ai/plugin/v2/promise"`,
      "[typeof effect.define, typeof define]",
      {},
      ["function", "function"],
    ],
    [
      "a plugin's own copy of the SDK comes first",
      `import { tool } from "@opencode-ai/plugin"`,
      "tool",
      { "node_modules/@opencode-ai/plugin/index.js": `export const tool = "own"` },
      "own",
    ],
    [
      "a query gives another instance",
      `import a from "../a.ts"`,
      `a === (await import("../a.ts?again")).default`,
      { "a.ts": "export default {}" },
      false,
    ],
    [
      "odd characters in a path",
      `import a from "../é 100% $&/a"`,
      "a",
      { "é 100% $&/a.ts": "export default import.meta.file" },
      "a.ts",
    ],
  ])("%s", async (_, imports, expression, files, expected) => {
    expect(await evaluate(imports, expression, files)).toEqual(expected)
  })

  test("import.meta, __dirname and __filename are Bun's", async () => {
    const { open, path } = setUp(
      "const { url, dir, path, file, main, env } = import.meta",
      `[url, dir, path, file, main, env === process.env, __dirname, __filename, import.meta.require("node:path").posix.sep]`,
    )
    const file = path(ENTRY)
    const dir = path(".opencode/plugins")
    expect(await valueIn(await open())).toEqual([
      pathToFileURL(file).href,
      dir,
      file,
      "probe.ts",
      false,
      true,
      dir,
      file,
      "/",
    ])
  })

  test.each([
    ["module.exports = plugin"],
    ["exports.Named = plugin"],
    ["exports.__esModule = true; exports.default = plugin"],
    [`module.exports = { id: "demo", server: plugin }`],
  ])("a CommonJS plugin loads once: %s", async (statement) => {
    const plugin = `const plugin = async () => ({ "chat.params": (_, output) => { output.value = (output.value ?? 0) + 1 } })`
    expect(await valueIn(await project({ ".opencode/plugins/a.js": `${plugin}\n${statement}` }).open())).toBe(1)
  })
})

describe("Bun's API", () => {
  const reaches = `(() => { const alias = globalThis; return [Bun, globalThis.Bun, alias.Bun, global.Bun, alias["Bun"]].map((bun) => typeof bun.file) })()`

  test("is available to modules, CommonJS and dependencies, however they access it", async () => {
    const value = await evaluate(
      `import a from "../a.cjs"; import b from "esm"; import c from "cjs"; import { file } from "bun"`,
      `[${reaches}, a, b, c, file === Bun.file, require("bun").file === file]`,
      {
        "a.cjs": `module.exports = ${reaches}`,
        "node_modules/esm/index.js": `export default ${reaches}`,
        "node_modules/cjs/index.js": `module.exports = ${reaches}`,
      },
    )
    expect(value).toEqual([...Array(4).fill(Array(5).fill("function")), true, true])
  })

  test("is available to a require that a plugin makes", async () => {
    const imports = `import { createRequire } from "node:module"; const load = createRequire(import.meta.url)
      const sqlite = (loading) => loading.then(({ Database }) => typeof Database, ({ message }) => message)`
    const [file, required, imported] = await evaluate(
      imports,
      `[load("bun").file === Bun.file, await sqlite((async () => load("bun:sqlite"))()), await sqlite(import("bun:sqlite"))]`,
    )
    expect([file, required]).toEqual([true, imported])
    expect(required).toMatch(/^function$|needs the node:sqlite of Node 22.16/)
  })

  test("is imported by one plugin while its siblings import Node's modules", async () => {
    const plugin = (from) => `import * as all from "${from}"; export default async () => (all.toString, {})`
    const sources = ["node:fs", "bun", "node:path", "node:os", "bun", "node:child_process", "node:module"]
    const { run } = project(Object.fromEntries(sources.map((from, at) => [`.opencode/plugins/${at}.ts`, plugin(from)])))
    const { stdout } = await run(`const host = await api.createHost({ offline: true, watch: false })
      console.log(JSON.stringify([host.diagnostics, host.plugins.length]))`)
    expect(JSON.parse(stdout)).toEqual([[], sources.length])
  })

  test("leaves local names, strings and the real globals working", async () => {
    const value = await evaluate(
      `import a from "../a.cjs"; const own = (Bun) => Bun.made(); globalThis.setByPlugin = 1`,
      `[own({ made: () => 1 }), a, "Bun.made()", setByPlugin, typeof globalThis.crypto.randomUUID(), globalThis.structuredClone(2)]`,
      { "a.cjs": "const Bun = 2, global = 3; module.exports = Bun + global" },
    )
    expect(value).toEqual([1, 5, "Bun.made()", 1, "string", 2])
    expect(globalThis.setByPlugin).toBe(isolate ? undefined : 1)
    delete globalThis.setByPlugin
  })

  test.skipIf(onBun)("stays out of the agent's modules and globals", async () => {
    const { run, write, path } = setUp(`import shared from "../shared.mjs"; Bun.which("sh")`, "shared", {
      "shared.mjs": "export default typeof Bun",
      "shared.cjs": `module.exports = typeof Bun + typeof require.cache + require("./required.mjs").sep`,
      "required.mjs": `export { sep } from "node:path/posix"`,
    })
    write({ "own.mjs": `import "./.opencode/shared"` })
    const { stdout, stderr } = await run(`
      const host = await api.createHost({ offline: true, watch: false })
      const load = (file) => import(file).then((module) => module.default, (error) => error.code)
      console.log(JSON.stringify([
        (await host.trigger("chat.params", {}, {})).value, "Bun" in globalThis,
        ...await Promise.all(${JSON.stringify([".opencode/shared.mjs", ".opencode/shared.cjs", "own.mjs"].map((name) => pathToFileURL(path(name))))}.map(load)),
      ]))`)
    expect(stderr).toBe("")
    expect(JSON.parse(stdout)).toEqual(["object", false, "undefined", "undefinedobject/", "ERR_MODULE_NOT_FOUND"])
  })

  test("an unknown member is undefined to feature tests", async () => {
    const expression = `[typeof Bun.novel, "novel" in Bun, Bun.novel?.(), Bun.novel ? Bun.novel() : "fallback"]`
    expect(await evaluate("", expression)).toEqual(["undefined", false, undefined, "fallback"])
  })

  test.skipIf(onBun).each([
    ["a.ts", "Bun.novel()"],
    ["a.js", "new Bun.novel"],
    ["a.js", "Bun.novel.member; module.exports = {}"],
    ["a.js", "globalThis.Bun.novel()"],
  ])("using an unknown member names it and the file: %s, %s", async (name, code) => {
    const { open, path } = project({ [`.opencode/plugins/${name}`]: `// one\n\n${code}` })
    const file = path(`.opencode/plugins/${name}`)
    const message = expect.stringContaining(`Bun.novel, which ${file} uses, is not supported on Node`)
    expect((await open()).diagnostics).toMatchObject([{ message, file, line: 3 }])
  })

  test("a tool file passes a path with a space and quotes to Python", async () => {
    const { run } = project({
      "script.py": "import sys; print(sys.argv[1:])",
      ".opencode/tools/inspect.ts": `import { tool } from "@opencode-ai/plugin"
        export default tool({
          description: "Inspects a file",
          args: { filePath: tool.schema.string() },
          execute: (args) => Bun.$\`python3 script.py \${args.filePath}\`.text(),
        })`,
    })
    const { stdout } = await run(`
      const host = await api.createHost({ offline: true, watch: false })
      process.stdout.write((await host.callTool("inspect", { filePath: \`it's a "file".txt\` })).output)`)
    expect(stdout).toBe(`['it\\'s a "file".txt']\n`)
  })
})

describe("failures", () => {
  const types = "interface A {\n  a: 1\n}\n"

  test.each([
    ["a syntax error in TypeScript", "lib.ts", `${types}const é: = 1`, /Unexpected/],
    ["a syntax error in JavaScript", "lib.js", "\n\nexport {}\nconst = 1", /Unexpected|Expected/],
    ["a syntax error in CommonJS", "lib.cjs", "\n\nexports.a = 1\nconst = 1", /Unexpected|Expected/],
    ["a missing file", "lib.ts", `${types}import "./absent"`, /Cannot find module '\.\/absent'/],
    ["a missing package", "lib.cjs", `\n\n\nrequire("absent")`, /Cannot find module 'absent'/],
    ["a missing package, imported", "lib.ts", `${types}import "@no/such/part"`, /Cannot find package '@no\/such'/],
    ["a throw in TypeScript", "lib.ts", `${types}throw new Error("boom")`, /boom/],
    ["a throw in CommonJS", "lib.cjs", `\n\nexports.a = 1\nthrow new Error("boom")`, /boom/],
    ["a throw from a builtin", "lib.ts", `${types}require("node:fs").readFileSync(__dirname + "/absent")`, /ENOENT/],
  ])("%s is reported at its position in the original source", async (_, name, text, cause) => {
    const { open, path } = setUp(`import "../${name}"`, "1", { [name]: text })
    const expected = { message: expect.stringMatching(cause), file: path(`.opencode/${name}`), line: 4 }
    expect((await open()).diagnostics).toMatchObject([expected])
  })

  test.each([
    [`throw "text"`, /text/],
    ["throw null", /null/],
    ["throw { reason: 1 }", /reason: 1/],
    [`import { absent } from "node:path"; absent()`, /absent/],
  ])("%s is blamed on the plugin", async (code, cause) => {
    const { open, path } = project({ [ENTRY]: code })
    expect((await open()).diagnostics).toMatchObject([{ message: expect.stringMatching(cause), file: path(ENTRY) }])
  })

  test("a type that is re-exported as a value is refused by name, as in OpenCode", async () => {
    const files = { "barrel.ts": `export { Shape } from "./shapes"`, "shapes.ts": "export interface Shape {}" }
    const host = await setUp(`import "../barrel"`, "1", files).open()
    expect(host.diagnostics).toMatchObject([{ message: expect.stringContaining("'Shape'") }])
  })

  test.skipIf(onBun).each([
    ["../a.toml", /a\.toml as toml is not supported on Node/],
    ["../a.md", /a\.md as markdown is not supported on Node/],
    ["bun:jsc", /"bun:jsc", which .*probe\.ts imports, is not supported on Node/],
  ])("importing %s is refused by name", async (specifier, cause) => {
    const host = await setUp(`import a from "${specifier}"`, "a", { "a.toml": "a = 1", "a.md": "# a" }).open()
    expect(host.diagnostics).toMatchObject([{ message: expect.stringMatching(cause) }])
  })

  test("a failure deep in the imports is retried once its cause is fixed", async () => {
    const { open, write } = setUp(`import a from "outer"`, "a", {
      "node_modules/outer/index.js": `export { default } from "inner"`,
    })
    const host = await open()
    expect(host.plugins).toMatchObject([{ status: "failed" }])
    write({ ".opencode/node_modules/inner/index.js": "export default 1" })
    await host.reload()
    expect((await host.trigger("chat.params", {}, {})).value).toBe(1)
  })
})

describe("instances", () => {
  test.each([
    ["lib.ts", (value) => `export default ${value}`],
    ["lib.cjs", (value) => `module.exports = ${value}`],
    ["lib.json", (value) => `${value}`],
  ])("an edited %s is evaluated again, and an unchanged module is kept", async (name, text) => {
    const { open, write } = setUp(`import value from "../${name}"; import kept from "../kept"`, "[value, kept]", {
      [name]: text(1),
      "kept.ts": "export default Math.random()",
    })
    const host = await open()
    const [before, kept] = await valueIn(host)
    write({ [`.opencode/${name}`]: text(22) })
    await host.reload()
    const [after, again] = await valueIn(host)
    expect([before, after]).toEqual([1, 22])
    expect(again).toBe(kept)
  })

  // Where `registerHooks` exists and is unreliable, the compiler has to be loaded up front.
  const loadsEarly = /^(22\.(1[5-9]|2[01]|22\.[0-2]$)|23\.|24\.(\d\.|10\.|11\.0$)|25\.0\.)/.test(process.versions.node)
  test.skipIf(onBun)("a warm start does without the compiler, and survives a damaged cache", async () => {
    const { run, home, write } = setUp("", "1 as number")
    const start = async () => {
      const { stdout } = await run(`
        const host = await api.createHost({ offline: true, watch: false })
        const { value } = await host.trigger("chat.params", {}, {})
        console.log(JSON.stringify([value, process.report.getReport().sharedObjects.some((path) => path.includes("transform"))]))`)
      return JSON.parse(stdout)
    }
    expect([await start(), await start()]).toEqual([
      [1, true],
      [1, loadsEarly],
    ])

    const entries = readdirSync(home, { recursive: true }).filter((path) => /compiled[\\/]/.test(path))
    expect(entries).toHaveLength(1)
    writeFileSync(join(home, entries[0]), "{")
    expect(await start()).toEqual([1, true])
    write({ [ENTRY]: probe("", "2 as number") })
    expect(await start()).toEqual([2, true])
  })
})
