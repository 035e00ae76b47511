import { globSync } from "tinyglobby"
import { readFileSync } from "node:fs"
import { resolve } from "node:path"
import { defineConfig, type Plugin, rolldown } from "rolldown"
import { minifySync } from "rolldown/utils"

const { dependencies, optionalDependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"))
const installed = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })

// The SDK's client and `tool` are bundled: as their many small files they take ten times as long to import.
const bundled = ["@opencode-ai/plugin", "@opencode-ai/sdk", "zod"]

const entries = {
  index: "js/host/index.ts",
  "ai-sdk": "js/integrations/ai-sdk/index.ts",
  mcp: "js/integrations/mcp-server/index.ts",
  postgres: "js/storage/postgres/index.ts",
  server: "js/integrations/opencode2/index.ts",
  pi: "js/integrations/pi/index.ts",
  testing: "js/testing/index.ts",
  tools: "js/standard-tools/index.ts",
  jest: "js/testing/jest.ts",
  "isolated-child": "js/host/child.ts",
  cli: "js/cli/main.ts",
  "node-loader": "js/loader/node/index.ts",
  "node-hooks-thread": "js/loader/node/hooks-thread.ts",
  "supplied-plugin": "js/loader/supplied/plugin.ts",
  "supplied-plugin2": "js/loader/supplied/plugin2.ts",
  "supplied-zod": "js/loader/supplied/zod.ts",
  bun: "js/bun-compat/index.ts",
  "bun-ffi": "js/bun-compat/ffi.ts",
  "bun-sqlite": "js/bun-compat/sqlite.ts",
}

/**
 * An `import` of a built-in module makes Node run every lazy getter on it, 7 ms for `node:fs` alone, and is hoisted out
 * of code that we evaluate only on first use. `process.getBuiltinModule` does neither. An old runtime lacks it, so
 * the check of the runtime comes first.
 */
const builtinsOnDemand: Plugin = {
  name: "builtins-on-demand",
  transform: {
    filter: { id: { include: /\.ts$/, exclude: /node_modules/ } },
    handler(code, id) {
      const imports = this.parse(code, { lang: "ts" }).body.filter((node) => node.type === "ImportDeclaration")
      const builtins = imports.filter(
        ({ source, importKind }) => source.value.startsWith("node:") && importKind !== "type",
      )
      if (builtins.length === 0) return code
      const onDemand = builtins.reduceRight((rest, { start, end, source, specifiers }) => {
        const bindings = specifiers.flatMap((specifier) => {
          if (specifier.type !== "ImportSpecifier") return specifier.local.name
          const { imported, local, importKind } = specifier
          return importKind === "type" ? [] : `{ ${code.slice(imported.start, imported.end)}: ${local.name} }`
        })
        const declarations = bindings.map((binding) => `const ${binding} = process.getBuiltinModule(${source.raw});`)
        return rest.slice(0, start) + declarations.join("") + rest.slice(end)
      }, code)
      // pi needs a newer runtime than we do, and an idle extension should load no second file.
      if (/integrations[\\/]pi[\\/]/.test(id)) return onDemand
      return `import ${JSON.stringify(resolve("js/native/supported.ts"))};${onDemand}`
    },
  },
}

/** The plugin SDK is shipped, and is no dependency: it would bring 48 MB of `effect`, which only its types name. */
const pluginSdk: Plugin = {
  name: "plugin-sdk",
  generateBundle() {
    const cwd = "node_modules/@opencode-ai/plugin"
    const emit = (file: string, source: string) =>
      this.emitFile({ type: "asset", fileName: `plugin-sdk/${file}`, source })
    const { name, version, license, type } = JSON.parse(readFileSync(`${cwd}/package.json`, "utf8"))
    emit("package.json", JSON.stringify({ name, version, license, type }))
    for (const file of globSync(["**", "!example*"], { cwd: `${cwd}/dist` }))
      emit(file, readFileSync(`${cwd}/dist/${file}`, "utf8"))
  },
}

/** Writes the licence notices of the packages that went into a bundle. */
function licenses(fileName: string): Plugin {
  return {
    name: "licenses",
    generateBundle() {
      const folders = [...this.getModuleIds()].flatMap(
        (id) => /^.*node_modules[\\/](@[^\\/]+[\\/])?[^\\/]+/.exec(id)?.[0] ?? [],
      )
      const notices = [...new Set(folders)].sort().map((cwd) => {
        const { name, license } = JSON.parse(readFileSync(`${cwd}/package.json`, "utf8"))
        const texts = globSync("{LICENSE,license}*", { cwd, absolute: true }).map((file) => readFileSync(file, "utf8"))
        return [`${name} (${license})`, ...texts].join("\n\n")
      })
      this.emitFile({ type: "asset", fileName, source: notices.join("\n\n") })
    },
  }
}

/** Makes an install smaller. Our own code stays readable, for the sake of stack traces. */
const minifiedLibraries: Plugin = {
  name: "minified-libraries",
  generateBundle(_options, bundle) {
    const options = { module: true, compress: false, mangle: { keepNames: true }, codegen: { asciiOnly: true } }
    for (const file of Object.values(bundle)) {
      if (file.type !== "chunk" || file.isEntry || !file.moduleIds.every((id) => id.includes("node_modules"))) continue
      file.code = minifySync(file.fileName, file.code, options).code
    }
  },
}

/** The child as text, with all that it imports on Bun, for agents that are bundled and so have none of our files. */
const embeddedChild: Plugin = {
  name: "embedded-child",
  resolveId: { filter: { id: /^embedded:child$/ }, handler: () => "\0embedded-child" },
  load: {
    filter: { id: /^\0embedded-child$/ },
    async handler() {
      const input = { "isolated-child": entries["isolated-child"] }
      const build = await rolldown({
        input,
        platform: "node",
        external: /^bun(:|$)/,
        plugins: [builtinsOnDemand],
      })
      const { output } = await build.generate({ minify: true })
      const sources = output.flatMap((file) => (file.type === "chunk" ? [[file.fileName, file.code]] : []))
      return `export default ${JSON.stringify(Object.fromEntries(sources))}`
    },
  },
}

const main = defineConfig({
  input: entries,
  platform: "node",
  external: [
    /^bun(:|$)/,
    // The extension for pi imports the public API by its name, and pi supplies its own package.
    "opencode-plugin-host",
    "@earendil-works/pi-coding-agent",
    ...installed.filter((name) => !bundled.includes(name)).map((name) => new RegExp(`^${name}(/|$)`)),
  ],
  plugins: [builtinsOnDemand, pluginSdk, licenses("bundled.LICENSE"), embeddedChild, minifiedLibraries],
  transform: { target: "node20.19" },
  // V8 would compile the modules that are evaluated on first use at every start.
  optimization: { pifeForModuleWrappers: false },
  output: {
    dir: "dist",
    // pi supplies its package only to files that it compiles. It compiles a .js file only after a failed import.
    entryFileNames: ({ name }) => (name === "pi" ? "pi.ts" : "[name].js"),
    chunkFileNames: "chunk-[name].js",
    keepNames: false,
    comments: { jsdoc: false },
    // One character beyond Latin-1 doubles the size of a file's source in memory.
    charset: "ascii",
    // Each file costs a start about a millisecond. The first is all that Node's hooks thread and an idle bridge need.
    codeSplitting: {
      groups: [
        {
          name: "resolve",
          test: /js[\\/](loader[\\/]resolve|native[\\/]plan|diagnostics[\\/]journal)\.ts$/,
          priority: 1,
        },
        { name: "host", test: /js[\\/]host[\\/]index\.ts$/ },
        { name: "node-hooks", test: /js[\\/]loader[\\/]node[\\/]hooks\.ts$/ },
      ],
    },
  },
})

/** The loader has to `require` Sucrase. As a dependency, with its command line, it would add 2 MB to an install. */
const sucrase = defineConfig({
  input: { sucrase: "sucrase" },
  platform: "node",
  plugins: [licenses("sucrase.LICENSE")],
  output: { dir: "dist", format: "cjs", entryFileNames: "[name].cjs", minify: true },
})

export default [main, sucrase]
