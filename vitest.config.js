import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["__test__/**/*.test.js"],
    exclude: ["__test__/fixtures/**"],
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 10 } },
    // The built package runs as it would from `node_modules`.
    server: { deps: { external: [/\/dist\//] } },
  },
})
