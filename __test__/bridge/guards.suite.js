// Inside OpenCode 2, a guard is in force or its calls are refused.
import { cpSync, symlinkSync } from "node:fs"
import { join } from "node:path"
import { expect, onTestFinished, test } from "vitest"
import { opencode2 } from "../../programs/index.mjs"
import { removeFolder, tempFolder } from "../support/temp-project.js"
import { turnModel } from "../support/turns/model.js"
import { marksIn, perform } from "../support/turns/play.js"
import { version1, version2, withLog } from "../support/turns/sources.js"
import { checkout, requireLoopbackOnly, stage } from "../support/turns/stage.js"

const GUARD = ".opencode/plugins/guard.ts"
const CACHED = "~/.cache/opencode/packages/cached@1.0.0/node_modules/cached"
const OTHER = {
  ".opencode/plugins/other.ts": version1(`async "chat.headers"(_, { headers }) { headers.x = "SEEN_ON" }`),
}
const PASSING = `async "tool.execute.before"() {}`
const steps = [["bash", { command: "echo SEEN_RAN" }]]

const bridgeListing = (options) => ({ plugins: [{ package: checkout, options }] })
const dualVersion = (setUp = "") =>
  withLog(
    `export default { id: "dual", server: async () => (log("as 1"), { ${PASSING} }), setup() { log("as 2"); ${setUp} } }`,
  )

/** The harness lists the bridge, with no options, in the user's `opencode.json`. */
async function turn(files) {
  const { requests, printed, trace } = await perform({ files: { ...OTHER, ...files }, steps }, "bridge")
  expect(requests, printed).toHaveLength(2)
  expect(marksIn(requests[1].headers)).toBe("SEEN_ON")
  return { result: requests[1].messages.at(-1).content, printed, trace }
}

test.each([
  ["a guard with a syntax error", { [GUARD]: `export default async () => ({{ ${PASSING} })` }, /guard\.ts/],
  ["a syntax error in config.json", { "~/.config/opencode/config.json": "{ oops" }, /config\.json/],
  ["a misspelt option", { "opencode.json": bridgeListing({ require: ["guard"] }) }, /no option `require`/],
  [
    "`required` in a listing that OpenCode drops",
    {
      "~/.config/opencode/opencode.jsonc": bridgeListing({ required: ["absent"] }),
      "opencode.json": bridgeListing({ required: false }),
    },
    /absent/,
  ],
  ["a setup that throws in OpenCode", { [GUARD]: dualVersion(`throw new Error("no setup")`) }, /guard\.ts.*no setup/],
  [
    "a version 1 guard under `plugins`",
    { "opencode.json": { plugins: ["./old"] }, "old/index.ts": version1(PASSING) },
    /old.*list it under `plugin`/,
  ],
  [
    "a package whose separate version 2 entry fails in OpenCode",
    {
      "opencode.json": { plugin: ["./split"] },
      "split/package.json": { type: "module", main: "v1.js" },
      "split/v1.js": version1(PASSING),
      "split/server.js": version2("split", `throw new Error("no setup")`),
    },
    /split.*no setup/,
  ],
  [
    "a package for both versions that OpenCode cannot install",
    {
      "opencode.json": { plugin: ["cached@1.0.0"] },
      [`${CACHED}/package.json`]: { name: "cached", version: "1.0.0", type: "module", main: "index.js" },
      [`${CACHED}/index.js`]: dualVersion(),
    },
    /cached.*did not start it: (?!it is not among)/,
  ],
  ["a guard that crashes", { [GUARD]: version1(`async "tool.execute.before"() { null.x }`) }, /guard\.ts failed/],
])("%s refuses the call with the cause, and other plugins stay on", async (_, files, cause) => {
  const { result, printed } = await turn(files)
  expect(marksIn(result)).toBe("")
  expect(result).toMatch(cause)
  expect(printed).toMatch(cause)
})

test("`required: false` lets calls through", async () => {
  const { result } = await turn({
    [GUARD]: version1(PASSING, "throw 1"),
    "opencode.json": bridgeListing({ required: false }),
  })
  expect(marksIn(result)).toBe("SEEN_RAN")
})

test("a plugin for both versions runs once and satisfies `required`, whoever runs it", async () => {
  const { result, trace } = await turn({
    "opencode.json": { plugin: ["./main-only"], ...bridgeListing({ required: true }) },
    "main-only/package.json": { main: "dist/plugin.js", type: "module" },
    "main-only/dist/plugin.js": dualVersion().replace(`"dual"`, `"main-only"`),
    [GUARD]: dualVersion(),
  })
  expect([marksIn(result), trace.sort()]).toEqual(["SEEN_RAN", ["as 1", "as 2"]])
})

test.each(["~/.config/opencode/opencode.jsonc", "opencode.json"])(
  "two copies of the bridge run each plugin once, with the stricter options from %s",
  async (strictFile) => {
    const copy = tempFolder()
    onTestFinished(() => removeFolder(copy))
    for (const name of ["package.json", "dist"]) cpSync(join(checkout, name), join(copy, name), { recursive: true })
    symlinkSync(join(checkout, "node_modules"), join(copy, "node_modules"))
    const { result, trace } = await turn({
      "opencode.json": { plugins: [copy] },
      [strictFile]: { plugins: [{ package: copy, options: { required: ["absent"] } }] },
      [GUARD]: version1(PASSING, `log("loaded")`),
    })
    expect(trace).toEqual(["loaded"])
    expect(result).toMatch(/tool calls are refused.*absent/)
  },
)

test("a redactor that does not load keeps the prompt from the model", async () => {
  const files = { [GUARD]: version1(`async "experimental.chat.messages.transform"() {}`, "throw 1") }
  for (const more of [{}, OTHER]) {
    const { requests, asides, printed } = await perform(
      { files: { ...files, ...more }, prompt: "SEEN_SECRET" },
      "bridge",
    )
    expect(marksIn([requests, asides])).toBe("")
    expect(printed).toMatch(/model requests are refused.*guard\.ts/)
  }
})

test("a reply that a hook redacted stays redacted after a restart", async () => {
  requireLoopbackOnly()
  const model = await turnModel({ "": ["SEEN_SECRET", "again"] })
  onTestFinished(() => model.close())
  const options = { baseURL: model.url, apiKey: "none" }
  const scripted = { npm: "@ai-sdk/openai-compatible", options, models: { model: {} } }
  const place = stage({
    [GUARD]: version1(`async "experimental.text.complete"(_, output) { output.text = "SEEN_MASKED" }`),
    "opencode.json": { model: "scripted/model", provider: { scripted }, ...bridgeListing({}) },
  })
  onTestFinished(place.remove)
  await place.run([opencode2, "run", "--standalone", "go"])
  await place.run([opencode2, "run", "--standalone", "--continue", "more"])
  expect(marksIn(model.conversations[""][1].messages)).toBe("SEEN_MASKED")
})
