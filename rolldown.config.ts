import { readFileSync } from "node:fs"
import { defineConfig, type Plugin } from "rolldown"

const { dependencies, optionalDependencies, peerDependencies } = JSON.parse(readFileSync("package.json", "utf8"))
const installed = Object.keys({ ...dependencies, ...optionalDependencies, ...peerDependencies })

// The SDK's client and `tool` are bundled: as their many small files they take ten times as long to import.
const bundled = ["@opencode-ai/plugin", "@opencode-ai/sdk"]

const entries = {
  index: "js/index.ts",
  "ai-sdk": "js/adapters/ai-sdk/index.ts",
  mcp: "js/adapters/mcp.ts",
  testing: "js/testing/index.ts",
  cli: "js/cli/main.ts",
  "node-loader": "js/loader/node/index.ts",
  "node-hooks-thread": "js/loader/node/hooks-thread.ts",
  "supplied-plugin": "js/loader/supplied/plugin.ts",
  "supplied-zod": "js/loader/supplied/zod.ts",
  bun: "js/bun/index.ts",
  "bun-ffi": "js/bun/ffi.ts",
  "bun-sqlite": "js/bun/sqlite.ts",
}

/**
 * An `import` of a built-in module makes Node run every lazy getter on it, 7 ms for `node:fs` alone, and is hoisted out
 * of code that we evaluate only on first use. `process.getBuiltinModule` does neither.
 */
const builtinsOnDemand: Plugin = {
  name: "builtins-on-demand",
  transform: {
    filter: { id: { include: /\.ts$/, exclude: /node_modules/ } },
    handler: (code) =>
      code.replace(/^import (?!type )(\w+)?,? ?(?:\{([^}]*)\})? ?from ("node:.*")$/gm, (_, whole, names, specifier) => {
        const members = names?.replace(/\btype \w+( as \w+)?,?/g, "").replaceAll(" as ", ": ")
        const bindings = [whole, members && `{${members}}`].filter(Boolean)
        return bindings.map((binding) => `const ${binding} = process.getBuiltinModule(${specifier});`).join("")
      }),
  },
}

export default defineConfig({
  input: entries,
  platform: "node",
  external: [
    /^bun(:|$)/,
    ...installed.filter((name) => !bundled.includes(name)).map((name) => new RegExp(`^${name}(/|$)`)),
  ],
  plugins: [builtinsOnDemand],
  transform: { target: "node20.19" },
  output: {
    dir: "dist",
    chunkFileNames: "chunk-[name].js",
    keepNames: false,
    // Each file costs a start about a millisecond. The first is all of the host that Node's hooks thread needs.
    codeSplitting: {
      groups: [
        { name: "resolve", test: /js[\\/]loader[\\/]resolve\.ts$/, priority: 1 },
        { name: "host", test: /js[\\/]index\.ts$/ },
      ],
    },
  },
})
