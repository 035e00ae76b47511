// Where tools come from, how their arguments are validated, and the path of a call through the hooks.
import { cpSync, readFileSync } from "node:fs"
import { fileURLToPath } from "node:url"
import { tool } from "@opencode-ai/plugin"
import { describe, expect, test, vi } from "vitest"
import * as z3 from "zod/v3"
import { project } from "../support/project.js"

const z = tool.schema
const echo = (args = {}) => ({ description: "Echo", args, execute: (given) => given })
const returning = (value) => ({ description: "Constant", args: {}, execute: () => value })
const source = (text) => `{ description: "x", args: {}, execute: () => ${JSON.stringify(text)} }`
const open = (options, files) => project(files, { git: false }).open(options)
const find = async (host, id) => (await host.tools()).find((each) => each.id === id)
const echoed = async (host, args) => JSON.parse((await host.callTool("echo", args)).output)

describe("sources", () => {
  test("the later source wins, and a broken file or definition affects no other tool", async () => {
    const host = await open(
      { tools: { a: returning("builtin"), b: returning("builtin"), c: returning("builtin") } },
      {
        ".opencode/tools/b.js": `export default ${source("file")}\nexport const more = ${source("more")}\nexport const LIMIT = 3`,
        ".opencode/tool/c.js": `export default ${source("file")}`,
        ".opencode/tools/broken.js": "export default {",
        ".opencode/tools/half.js": `export default { description: "x", args: {} }`,
        ".opencode/plugins/p.js": `export default () => ({ tool: { c: ${source("plugin")}, a: null } })`,
      },
    )
    const seen = []
    for (const { id, source: from } of await host.tools()) {
      if (id !== "skill") seen.push([id, from, (await host.callTool(id, {})).output])
    }
    expect(seen.toSorted()).toEqual([
      ["a", "builtin", "builtin"],
      ["b", "file", "file"],
      ["b_more", "file", "more"],
      ["c", "plugin", "plugin"],
    ])
    expect(host.diagnostics.map(({ file }) => file)).toEqual(
      expect.arrayContaining([expect.stringMatching(/broken\.js$/), expect.stringMatching(/half\.js$/)]),
    )
    const codes = host.diagnostics.map(({ code }) => code).filter((code) => /^tool-(invalid|ignored)$/.test(code))
    expect(codes.toSorted()).toEqual(["tool-ignored", "tool-invalid"])
  })

  test("an unknown tool's error lists those that the agent may see", async () => {
    const host = await open(
      { tools: { shown: echo(), secret: echo() } },
      { "opencode.json": { permission: { secret: "deny" } } },
    )
    await expect(host.callTool("toString", {})).rejects.toThrow("The tools are: skill, shown.")
  })

  test("tool.definition edits a fresh copy each time, in place or by replacing it", async () => {
    const hook = ({ toolID }, output) => {
      output.description += "!"
      if (toolID === "a") output.parameters.properties.n.description += "!"
      if (toolID === "b") output.jsonSchema = { type: "object" }
      if (toolID === "c") output.parameters = z.object({ other: z.string() })
    }
    const tools = { a: echo({ n: z.number().describe("N") }), b: echo(), c: echo() }
    const host = await open({ tools, plugins: [() => ({ "tool.definition": hook })] })
    await host.tools()
    expect(await find(host, "a")).toMatchObject({
      description: "Echo!",
      parameters: { properties: { n: { description: "N!" } } },
    })
    expect((await find(host, "b")).parameters).toEqual({ type: "object" })
    expect((await find(host, "c")).parameters.required).toEqual(["other"])
  })
})

describe("arguments", () => {
  test("a tool with its own copy of Zod keeps its description and its default", async () => {
    const place = project({
      ".opencode/tools/n.ts": `import { z } from "zod"
        export default { description: "N", args: { n: z.number().default(2).describe("Count") }, execute: ({ n }: { n: number }) => n }`,
    })
    const filter = (path) => !/[/\\]zod[/\\](src|v3)$|\.(cjs|ts|cts)$/.test(path)
    cpSync(
      fileURLToPath(new URL("../../node_modules/zod/", import.meta.url)),
      place.path(".opencode/node_modules/zod"),
      {
        recursive: true,
        filter,
      },
    )
    const host = await place.open()
    expect((await find(host, "n")).parameters.properties.n).toEqual({
      type: "number",
      default: 2,
      description: "Count",
    })
    expect((await host.callTool("n", {})).output).toBe("2")
  })

  test.each([
    ["Zod 4", { n: z.number().default(2).describe("Count"), list: z.array(z.object({ id: z.string() })) }],
    ["Zod 3", { n: z3.number().default(2).describe("Count"), list: z3.array(z3.object({ id: z3.string() })) }],
    [
      "a Zod object",
      z.object({ n: z.number().default(2).describe("Count"), list: z.array(z.object({ id: z.string() })) }),
    ],
    [
      "a transformed Zod object",
      z
        .object({ n: z.number().default(2).describe("Count"), list: z.array(z.object({ id: z.string() })) })
        .transform((args) => args),
    ],
    [
      "JSON Schema",
      {
        n: { type: "number", default: 2, description: "Count" },
        list: { type: "array", items: { properties: { id: { type: "string" } } } },
      },
    ],
    [
      "a mixture",
      { n: { type: "number", default: 2, description: "Count" }, list: z.array(z.object({ id: z.string() })) },
    ],
  ])("are described, defaulted and validated with %s", async (_, args) => {
    const host = await open({ tools: { echo: echo(args) } })
    const { parameters } = await find(host, "echo")
    expect(parameters.properties).toMatchObject({
      n: { type: "number", default: 2, description: "Count" },
      list: { type: "array" },
    })
    expect(parameters.required).toContain("list")
    expect(await echoed(host, { list: [], extra: true })).toEqual({ n: 2, list: [], extra: true })
    await expect(host.callTool("echo", { n: "x", list: [{ id: 1 }] })).rejects.toMatchObject({
      code: "tool-arguments",
      message: expect.stringMatching(/- n: .*\n- list\.0\.id: /),
    })
    await expect(host.callTool("echo")).rejects.toThrow("list")
    await expect(host.callTool("echo", "text")).rejects.toThrow("expected an object")
  })

  test.each([z, z3])("keep a whole Zod object's own checks (%#)", async (zod) => {
    const range = zod.object({ from: zod.number(), to: zod.number() }).refine(({ from, to }) => from < to, "backwards")
    const host = await open({ tools: { echo: echo(range) } })
    expect((await find(host, "echo")).parameters.required).toEqual(["from", "to"])
    await expect(host.callTool("echo", { from: 5, to: 1 })).rejects.toThrow("arguments: backwards")
  })

  test("a type with no JSON form is listed as anything, and a whole schema as it is", async () => {
    const parameters = { type: "object", properties: { a: { type: "string" } } }
    const host = await open({
      tools: { dated: echo({ when: z.symbol() }), echo: { ...echo(), args: undefined, parameters } },
    })
    expect((await find(host, "dated")).parameters.properties).toEqual({ when: {} })
    expect((await find(host, "echo")).parameters).toEqual(parameters)
    expect(await echoed(host, { a: 1 })).toEqual({ a: 1 })
  })
})

describe("the call path", () => {
  test("a before hook may edit the arguments, replace them or refuse", async () => {
    const refusal = new Error("no")
    const before = (_, output) => {
      if (output.args.mode === "edit") output.args.deep.n = 1
      if (output.args.mode === "replace") output.args = { mode: "pwd" }
      if (output.args.mode === "refuse") throw refusal
    }
    const host = await open({
      tools: { echo: echo({ mode: z.string() }) },
      plugins: [() => ({ "tool.execute.before": before })],
    })
    expect(await echoed(host, Object.freeze({ mode: "edit", deep: Object.freeze({}) }))).toEqual({
      mode: "edit",
      deep: { n: 1 },
    })
    expect(await echoed(host, { mode: "replace", dropped: 1 })).toEqual({ mode: "pwd" })
    await expect(host.callTool("echo", { mode: "refuse" })).rejects.toBe(refusal)
  })

  test("an after hook has the arguments twice, and its changes are the result", async () => {
    const after = (input, output) => {
      output.output = `${input.args.filePath} ${output.args.filePath} ${output.output}`
    }
    const host = await open({ tools: { sum: returning(3) }, plugins: [() => ({ "tool.execute.after": after })] })
    expect(await host.callTool("sum", { filePath: "a" })).toEqual({
      title: "",
      output: "a a 3",
      metadata: { truncated: false },
    })
  })

  test("a nested call passes through the hooks too", async () => {
    const seen = []
    const hooks = {
      "tool.execute.before": (input) => seen.push(`>${input.tool}`),
      "tool.execute.after": (input) => seen.push(`<${input.tool}`),
    }
    const outer = { ...echo(), execute: (_, context) => host.callTool("inner", {}, { sessionID: context.sessionID }) }
    const host = await open({ tools: { outer, inner: returning("x") }, plugins: [() => hooks] })
    expect((await host.callTool("outer", {})).output).toBe("x")
    expect(seen).toEqual([">outer", ">inner", "<inner", "<outer"])
  })

  test("anything that a tool returns becomes text", async () => {
    const loop = { name: "loop" }
    loop.self = loop
    const host = await open({ tools: { give: { ...echo(), execute: ({ value }) => value() } } })
    for (const [value, text] of [
      [0, "0"],
      [false, "false"],
      [undefined, ""],
      [null, "null"],
      [[1n], '["1"]'],
      [{ output: 5 }, "5"],
      [{ output: [], code: 1 }, '{"output":[],"code":1}'],
      [loop, expect.stringContaining("loop")],
    ]) {
      expect((await host.callTool("give", { value: () => value })).output).toEqual(text)
    }
  })

  test("the context has every field, and an aborted call does not run", async () => {
    const execute = vi.fn()
    const host = await open({ tools: { look: { ...echo(), execute } } })
    await host.callTool("look", {}, { sessionID: "s" })
    await expect(host.callTool("look", {}, { abort: AbortSignal.abort(new Error("stop")) })).rejects.toThrow("stop")
    const id = expect.any(String)
    const callable = expect.any(Function)
    const { directory, worktree } = host
    expect(execute.mock.calls).toEqual([
      [
        {},
        {
          sessionID: "s",
          messageID: id,
          callID: id,
          agent: "build",
          directory,
          worktree,
          abort: expect.any(AbortSignal),
          metadata: callable,
          ask: callable,
        },
      ],
    ])
  })

  test("plugins learn of a call's start, progress, end and failure", async () => {
    const parts = []
    const work = {
      ...echo(),
      execute({ fail }, context) {
        context.metadata({ title: "Working" })
        if (fail) throw new Error("boom")
        return "done"
      },
    }
    const event = ({ event: { type, properties } }) => type === "message.part.updated" && parts.push(properties.part)
    const host = await open({ tools: { work }, plugins: [() => ({ event })] })
    await host.callTool("work", {}, { callID: "a" })
    await expect(host.callTool("work", { fail: true }, { callID: "b", agent: "general" })).rejects.toThrow("boom")
    await host.settled()
    expect(parts.map(({ callID, state }) => `${callID} ${state.status}`)).toEqual([
      "a running",
      "a running",
      "a completed",
      "b running",
      "b running",
      "b error",
    ])
    expect(parts[2]).toMatchObject({
      id: parts[0].id,
      type: "tool",
      tool: "work",
      state: { title: "Working", output: "done" },
    })
    expect(parts[5].state).toMatchObject({ error: "boom", input: { fail: true } })
  })
})

describe("long output", () => {
  test.each([
    ["many lines", "line\n".repeat(2500), {}, /^(line\n){2000}\n\.\.\.501 lines truncated/],
    ["one oversized line", "日".repeat(20_000), {}, /^日{17066}\n\n\.\.\.8802 bytes truncated/],
    ["a configured limit", "😀😀😀", { tool_output: { max_bytes: 10 } }, /^😀😀\n\n/u],
  ])("is cut and saved: %s", async (_, whole, config, start) => {
    const host = await open({ tools: { long: returning(whole) } }, { "opencode.json": config })
    const { output, metadata } = await host.callTool("long", {})
    expect(output).toMatch(start)
    expect(output).toContain(metadata.outputPath)
    expect(metadata.truncated).toBe(true)
    expect(readFileSync(metadata.outputPath, "utf8")).toBe(whole)
    expect(host.permission("external_directory", metadata.outputPath).action).toBe("allow")
  })

  test("is passed on whole if it cannot be saved", async () => {
    const whole = "x".repeat(60_000)
    const host = await open({ tools: { long: returning(whole) } }, { "~/.local/share/opencode/tool-output": "a file" })
    expect(await host.callTool("long", {})).toMatchObject({ output: whole, metadata: { truncated: false } })
    expect(host.diagnostics).toMatchObject([{ code: "tool-output-unsaved" }])
  })
})

describe("closing the host", () => {
  test("refuses a call that has not started, though it has an abort of its own", async () => {
    const steps = []
    const waiting = {}
    const guard = () => ({ "tool.execute.before": () => new Promise((resolve) => (waiting.release = resolve)) })
    const tools = { act: { description: "d", args: {}, execute: () => steps.push("execute") } }
    const host = await open({ tools, plugins: [guard] })
    const call = host.callTool("act", {}, { abort: new AbortController().signal })
    await host.close()
    waiting.release()
    await expect(call).rejects.toMatchObject({ code: "closed" })
    expect(steps).toEqual([])
  })

  test("aborts a running tool, whose call ends before its plugins do", async () => {
    const steps = []
    const execute = (_, { abort }) => {
      steps.push("execute")
      return new Promise((resolve) => abort.addEventListener("abort", () => resolve("stopped")))
    }
    const plugin = () => ({ "tool.execute.after": () => steps.push("after"), dispose: () => steps.push("dispose") })
    const host = await open({ tools: { act: { description: "d", args: {}, execute } }, plugins: [plugin] })
    const call = host.callTool("act", {})
    await expect.poll(() => steps).toEqual(["execute"])
    await host.close()
    expect([(await call).output, steps]).toEqual(["stopped", ["execute", "after", "dispose"]])
  })
})
