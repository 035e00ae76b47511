// How the standard tools join a host and its plugins.
import { standardTools } from "opencode-plugin-host/tools"
import { expect, test } from "vitest"
import { project } from "../support/project.js"
import { withTools } from "./support.js"

const todos = [{ content: "Ship", status: "pending", priority: "high" }]

test("plugins hear of the to-do list, and read it through their client", async () => {
  const { call, host } = await withTools({
    ".opencode/plugins/todos.js": `export default async ({ client }) => {
      let heard
      return {
        event: async ({ event }) => { if (event.type === "todo.updated") heard = event.properties },
        tool: { report: { description: "", args: {}, execute: async (_, { sessionID: id }) =>
          JSON.stringify({ heard, read: (await client.session.todo({ path: { id } })).data }) } },
      }
    }`,
  })
  await call("todowrite", { todos })
  await host.settled()
  expect(JSON.parse((await call("report", {})).output)).toEqual({ heard: { sessionID: "s", todos }, read: todos })
})

test("one set serves several hosts, and an agent can take some and wrap others", async () => {
  const { read, todowrite } = standardTools()
  const wrapped = { ...todowrite, execute: (args, context) => todowrite.execute(args, { ...context }) }
  const first = await project().open({ tools: { read, todowrite: wrapped } })
  const second = await project().open({ tools: { todowrite } })
  await first.callTool("todowrite", { todos }, { sessionID: "s" })
  expect([first.sessions.todos("s"), second.sessions.todos("s")]).toEqual([todos, []])
  expect(() => todowrite.execute({ todos }, { sessionID: "s" })).toThrow("without a host")
  expect(() => standardTools({ timeout: 0 })).toThrow("`timeout` is 0")
})

test("a version 2 plugin can wrap a standard tool", async () => {
  const { call } = await withTools({
    "a.txt": "needle",
    ".opencode/plugins/wrap.js": `export default {
      id: "wrap",
      setup: (context) => context.tool.transform((tools) => tools.update("grep", (tool) => {
        const { execute } = tool
        tool.execute = (input, call) => execute({ ...input, pattern: "^needle" }, call)
      })),
    }`,
  })
  expect((await call("grep", { pattern: "^absent" })).output).toContain("Line 1: needle")
})
