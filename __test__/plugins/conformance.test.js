// Cases recorded from OpenCode 1.19.5. Where a case has a `departure`, the host must give that result instead.
import { execFileSync } from "node:child_process"
import { mkdirSync, readdirSync, readFileSync, symlinkSync } from "node:fs"
import { dirname, join } from "node:path"
import { pathToFileURL } from "node:url"
import { createHost } from "opencode-plugin-host"
import { expect, onTestFinished, test, vi } from "vitest"
import { EMPTY_REPOSITORY, isolate, onWindows, project, underWine } from "../support/project.js"

const folder = new URL("../fixtures/conformance/", import.meta.url)

// The recorded project ids come from a root commit with exactly this author and date.
const identity = ["AUTHOR", "COMMITTER"].flatMap((role) => [
  [`GIT_${role}_NAME`, "case"],
  [`GIT_${role}_EMAIL`, "case@example.invalid"],
  [`GIT_${role}_DATE`, "2020-01-01T00:00:00Z"],
])

function valueAt(config, key) {
  const steps = key.startsWith("/")
    ? key
        .slice(1)
        .split("/")
        .map((step) => step.replaceAll("~1", "/"))
    : key.split(".")
  return steps.reduce((value, step) => value?.[step], config) ?? null
}

const observers = {
  error: () => false,
  trace: () => readFileSync(process.env.CASE_TRACE, "utf8").split("\n").slice(0, -1),
  config: (host, wanted) => Object.fromEntries(Object.keys(wanted).map((key) => [key, valueAt(host.config, key)])),
  tools: async (host) => (await customTools(host)).map(({ id }) => id).sort(),
  toolSchemas: async (host) =>
    Object.fromEntries(
      (await customTools(host)).map(({ id, description, parameters }) => [id, { description, parameters }]),
    ),
  skills: (host) =>
    host
      .skills()
      .map(({ name, description = null, location }) => ({ name, description, location }))
      .sort((a, b) => (a.name < b.name ? -1 : 1)),
  permissions: (host, wanted) =>
    wanted.map((asked) => ({
      ...asked,
      action: host.permission(asked.permission, asked.pattern, { agent: asked.agent ?? "build" }).action,
    })),
}

const customTools = async (host) => (await host.tools()).filter(({ source }) => source !== "builtin")

/** The cases have forward slashes. */
const slashed = (text) => (onWindows ? text.replaceAll("\\", "/") : text)
const asRecorded = (value) =>
  onWindows
    ? JSON.parse(JSON.stringify(value), (_, each) =>
        /\b[A-Z]:\\/.test(each) && each === String(each) ? slashed(each) : each,
      )
    : value

test.for(readdirSync(folder))("%s", async (name, { skip }) => {
  const { root, env, write } = project({}, { git: false })
  const text = readFileSync(new URL(name, folder), "utf8").replaceAll("file://$ROOT", pathToFileURL(root).href)
  const recorded = JSON.parse(text.replaceAll("$ROOT", slashed(root)))
  skip(underWine && "symlinks" in recorded, "Wine makes no links")
  for (const repository of recorded.git) {
    if (underWine) {
      for (const [path, content] of Object.entries(EMPTY_REPOSITORY)) write({ [`../${repository}/${path}`]: content })
      continue
    }
    const options = { cwd: join(root, repository), env: { ...env, ...Object.fromEntries(identity) } }
    mkdirSync(options.cwd, { recursive: true })
    execFileSync("git", ["init", "--quiet", "--initial-branch=main"], options)
    execFileSync("git", ["commit", "--quiet", "--allow-empty", "--message=empty"], options)
  }
  for (const [path, content] of Object.entries({ ...recorded.files, trace: "" })) write({ [`../${path}`]: content })
  for (const [path, target] of Object.entries(recorded.symlinks ?? {})) {
    mkdirSync(dirname(join(root, path)), { recursive: true })
    symlinkSync(target, join(root, path))
  }
  const directory = join(root, recorded.directory)
  mkdirSync(directory, { recursive: true })
  vi.stubEnv("CASE_TRACE", join(root, "trace"))

  const expected = recorded.departure?.expect ?? recorded.expect
  const opening = createHost({
    directory,
    env: { ...env, CASE_TRACE: process.env.CASE_TRACE, ...recorded.env },
    offline: true,
    watch: false,
    isolate,
  })
  if (expected.error) return expect(opening).rejects.toThrow(expected.errorMentions)
  const host = await opening
  onTestFinished(() => host.close())
  for (const [aspect, wanted] of Object.entries(expected))
    expect(asRecorded(await observers[aspect](host, wanted)), aspect).toEqual(wanted)
})
