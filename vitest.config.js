import { availableParallelism } from "node:os"
import { defineConfig } from "vitest/config"
import { ISOLATED } from "./__test__/folders.js"
import { underWine } from "./__test__/support/temp-project.js"

const chosenFolders = process.env.TEST_FOLDERS ? process.env.TEST_FOLDERS.split(",") : undefined
const suitesIn = (folders) => folders.map((folder) => `__test__/${folder}/*.test.js`)
const isChosen = (folder) => chosenFolders?.includes(folder) ?? true

export default defineConfig({
  test: {
    exclude: process.env.SKIP_SUITES?.split(",").map((name) => `__test__/${name}.test.js`) ?? [],
    setupFiles: underWine ? ["__test__/support/wine.js"] : [],
    // The suites spend much of their time waiting for processes and timers, so one worker for each core is too few.
    maxWorkers: availableParallelism() * 2,
    // A host without `onLog` prints its warnings, and many tests cause some on purpose.
    silent: "passed-only",
    testTimeout: 60_000,
    hookTimeout: 60_000,
    expect: { poll: { timeout: 20_000, interval: 10 } },
    // The built package runs as it would from `node_modules`.
    server: { deps: { external: [/\/dist\//] } },
    projects: [
      { extends: true, test: { name: "plain", include: suitesIn(chosenFolders ?? ["*"]) } },
      {
        extends: true,
        test: { name: "isolated", include: suitesIn(ISOLATED.filter(isChosen)), env: { ISOLATE: "1" } },
      },
    ],
  },
})
