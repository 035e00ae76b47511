// Lists the tests that are skipped under Wine, grouped by what it lacks. Patterns match "file > suite > test".
import { beforeEach } from "vitest"

const SKIPPED = {
  "Wine makes no links": [
    /^(runtime.addon|docs.manual|docs.example-service)\.test/,
    /^ai-sdk.* ai7/,
    /^plugins.lifecycle.*two copies of the package/,
    /^cli.*install reports progress/,
    /^guards.*a link is judged/,
    /^mcp.*a missing SDK/,
    /^guards.permissions.*files are matched relative/,
    /^watcher.*(links are reported|a linked dotfile)/,
  ],
  "there is no git, sh or Python": [
    /^turns/,
    /^sessions.client.*answers what the host knows/,
    /^config.*(a named pipe|a linked worktree)/,
    /^plugins.conformance.*plugin-context-(git|remote)/,
    /^docs.example-agent/,
    /^runtime.module-loading.*to Python/,
    /^testing-kit.*which git accepts/,
    /^watcher.*(under a shell's mkdir|a branch switch)/,
  ],
  "bash cannot fork": [
    /^plugins.hooks-and-context.*a client, an address and a shell/,
    /^plugins.*the context has the host's directory/,
    /^sessions.*fills in .*`/,
  ],
  "Windows has no signal to send": [/^cli.*(an interrupt aborts|until it is stopped)/],
  "Windows ignores the case, and the case was recorded on Linux": [/^plugins.conformance.*permission-skill-patterns/],
  "no events come from within a folder that has moved": [/^watcher.*(files moved in, across|random operations)/],
  ...(process.versions.bun
    ? {
        "Bun cannot list or remove a tree": [
          /^(cli.check|testing-kit.test-host|docs.example-plugin)\.test/,
          /^storage.*the contract/,
          /^plugins.lifecycle.*each diagnostic code/,
        ],
        "`bun add` finds no temporary folder": [/^runtime.windows.*a listed package/],
        "this Bun can compile it": [/^plugins.lifecycle.*with types nested too deeply/],
      }
    : {
        "it needs Bun as another program": [/^storage.sqlite.*(another program's|a newer file|locked|could not store)/],
      }),
}

beforeEach(({ task, skip }) => {
  const name = task.fullName.replace("__test__/", "")
  for (const [reason, patterns] of Object.entries(SKIPPED))
    skip(
      patterns.some((pattern) => pattern.test(name)),
      reason,
    )
})
