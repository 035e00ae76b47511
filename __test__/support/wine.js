// Skips the tests that cannot run under Wine, each with its reason. An entry that matches nothing is an error.
import { existsSync } from "node:fs"
import { beforeEach, vi } from "vitest"

const ALL = [""]

/** By reason, then by file or folder in `__test__/`: parts of the titles to skip. */
const SKIPPED = {
  "Wine makes no links": {
    "runtime/addon.test.js": ALL,
    "docs/manual.test.js": ALL,
    "docs/example-service.test.js": ALL,
    "cli/commands.test.js": ["install reports progress"],
  },
  "there is no git, sh or Python": {
    "turns/": ALL,
    "docs/example-agent.test.js": ALL,
    "plugins/conformance.test.js": ["plugin-context-git", "plugin-context-remote"],
    "runtime/module-loading.test.js": ["to Python"],
    "testing-kit/test-host.test.js": ["which git accepts"],
    "watcher/events.test.js": ["under a shell's mkdir"],
  },
  "bash cannot start a program under Wine": {
    "plugins/hooks-and-context.test.js": ["a client, an address and a shell"],
    "plugins/discovery.test.js": ["the context has the host's directory"],
    "sessions/store.test.js": ["fills in !`"],
  },
  "there is no PowerShell": {
    "standard-tools/approvals.test.js": ["a command runs after", "waits for it, while", "keeps an approval"],
  },
  "Wine changes a folder's creation time when it is written to": { "storage/scopes.test.js": ["outlasts git init"] },
  "Windows has no signal to send": { "cli/commands.test.js": ["an interrupt aborts", "until it is stopped"] },
  "Windows ignores case, and this was recorded on Linux": {
    "plugins/conformance.test.js": ["permission-skill-patterns"],
  },
  "no events come from within a folder that has moved": {
    "watcher/events.test.js": ["files moved in, across", "random operations"],
  },
  ...(process.versions.bun
    ? {
        "Bun cannot list or remove a tree under Wine": {
          "cli/check.test.js": ALL,
          "testing-kit/": ALL,
          "docs/example-plugin.test.js": ALL,
          "storage/sqlite.test.js": ["the contract"],
          "storage/postgres.test.js": ["the contract", "a new clone at the same path"],
          "storage/scopes.test.js": ALL,
          "plugins/lifecycle.test.js": ["each diagnostic code"],
        },
        "Bun prints internal errors after a server's own output under Wine": {
          "mcp/client.test.js": ["a local server that exits"],
        },
        "Bun for Windows loads this file": { "plugins/lifecycle.test.js": ["types nested too deeply"] },
        "`bun add` finds no temporary folder under Wine": { "runtime/windows.test.js": ["a listed package"] },
      }
    : {
        "it starts Bun for Linux as another program": {
          "storage/sqlite.test.js": [
            "another program's",
            "a newer file",
            "locked",
            "keeps its lock until",
            "could not store",
          ],
        },
      }),
}

const entries = Object.entries(SKIPPED).flatMap(([reason, files]) =>
  Object.entries(files).flatMap(([path, titles]) => titles.map((title) => ({ reason, path, title }))),
)
for (const { path } of entries) {
  if (!existsSync(`__test__/${path}`)) throw new Error(`support/wine.js names ${path}, which does not exist`)
}

const current = vi.hoisted(() => ({ skip: undefined }))

// A test that makes a link, or runs one of these programs itself, is skipped at that point and needs no entry.
vi.mock("node:fs", async (original) => ({
  ...(await original()),
  symlinkSync: () => current.skip("Wine makes no links"),
}))
vi.mock("node:child_process", async (original) => {
  const real = await original()
  const execFileSync = (program, ...rest) =>
    ["git", "mkfifo"].includes(program) ? current.skip(`there is no ${program}`) : real.execFileSync(program, ...rest)
  return { ...real, execFileSync }
})

const titlesIn = (task) => task.tasks?.flatMap(titlesIn) ?? [task.fullTestName]

beforeEach(({ task, skip }) => {
  current.skip = skip
  const forFile = entries.filter(({ path }) => task.file.name.startsWith(`__test__/${path}`))
  const titles = titlesIn(task.file)
  const stale = forFile.find(({ title }) => !titles.some((each) => each.includes(title)))
  if (stale) throw new Error(`support/wine.js skips "${stale.title}", but no test in this file has that title`)
  for (const { title, reason } of forFile) skip(task.fullTestName.includes(title), reason)
})
