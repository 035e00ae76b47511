// Configures the install tests. They start each runtime themselves, so unlike the other suites they run once.
import { defineConfig } from "vitest/config"

export default defineConfig({
  test: {
    include: ["__test__/package/*.route.js"],
    fileParallelism: false,
    testTimeout: 600_000,
    hookTimeout: 600_000,
  },
})
