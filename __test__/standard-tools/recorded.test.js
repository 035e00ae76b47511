// Plays the calls that were recorded from OpenCode, and compares all that a plugin sees of them.
import { readFileSync } from "node:fs"
import { expect, test } from "vitest"
import { onWindows } from "../support/project.js"
import { calls, files } from "./recordings/cases.js"
import { observer, outcomes, schemaShape } from "./recordings/observe.js"
import { withTools } from "./support.js"

const recorded = JSON.parse(readFileSync(new URL("recordings/opencode-1.19.5.json", import.meta.url), "utf8"))

/** Each gives what is expected here, from what OpenCode gave. */
const DIFFERENCES = {
  // OpenCode enters no hidden folder, even one that the pattern names.
  "glob a hidden folder": (result) => ({
    ...result,
    output: "<root>/project/.hidden/a.txt",
    metadata: { count: 1, truncated: false },
  }),
  // The advice after the first sentence is in other words.
  "bash that times out": (result) => ({
    ...result,
    output: result.output.replace(
      /(?<=ms\. ).*/,
      "If it needs longer, and is not waiting for input, call it again with a larger timeout.",
    ),
  }),
  // OpenCode ends the new line with a line feed alone.
  "patch a Windows file": (result) => JSON.parse(JSON.stringify(result).replaceAll("+1\\n", "+1\\r\\n")),
  "patch absent lines": (result) => ({ ...result, error: result.error.replace("Error: ", "") }),
}

test.skipIf(onWindows).each(Object.keys(calls))("the tools answer as OpenCode's do for %s", async (model) => {
  const { host, call, root, read } = await withTools({ ...files, ...observer })
  for (const [tool, args] of Object.values(calls[model])) {
    // The observer records a failure too.
    await call(tool, args).catch(() => {})
    await host.settled()
  }
  const seen = outcomes(read("../trace").replaceAll(root, "<root>").trimEnd().split("\n"))
  for (const [index, name] of Object.keys(calls[model]).entries()) {
    const result = recorded[model].calls[name]
    expect.soft(seen[index], name).toEqual(DIFFERENCES[name]?.(result) ?? result)
  }

  const schemas = Object.fromEntries((await host.tools()).map(({ id, parameters }) => [id, schemaShape(parameters)]))
  for (const [id, schema] of Object.entries(recorded[model].parameters)) expect.soft(schemas[id], id).toEqual(schema)
  expect(host.diagnostics).toEqual([])
})
