// A suite's folder decides how it runs. Every suite runs once on the main runtime, with its plugins in process.

/** `npm run test:quick` runs only these. */
export const QUICK = ["unit", "smoke"]

/** These load plugins from files, so they run a second time with `isolate: true`. */
export const ISOLATED = [
  "smoke",
  "plugins",
  "guards",
  "config",
  "runtime",
  "ai-sdk",
  "watcher",
  "turns",
  "standard-tools",
]

/** What these test differs between Node 20, Node 24 and Bun, so they also run on the other two, in process. */
export const EVERY_RUNTIME = ["smoke", "runtime", "install", "isolation", "plugins", "watcher", "standard-tools"]
