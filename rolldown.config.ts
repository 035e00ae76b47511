import { readFileSync } from "node:fs"
import { defineConfig } from "rolldown"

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
  "bun-shell": "js/bun/shell/index.ts",
  "bun-ffi": "js/bun/ffi.ts",
  "bun-sqlite": "js/bun/sqlite.ts",
}

export default defineConfig({
  input: entries,
  platform: "node",
  external: [
    /^bun(:|$)/,
    ...installed.filter((name) => !bundled.includes(name)).map((name) => new RegExp(`^${name}(/|$)`)),
  ],
  transform: { target: "node20.19" },
  output: { dir: "dist", chunkFileNames: "chunk-[name].js", keepNames: false },
})
