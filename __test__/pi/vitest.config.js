// The extension inside the real pi, which runs on Node 24. So unlike the other suites, this one runs once.
import { defineConfig } from "vitest/config"

export default defineConfig({
  test: { include: ["__test__/pi/*.suite.js"], maxConcurrency: 2, testTimeout: 120_000, hookTimeout: 300_000 },
})
