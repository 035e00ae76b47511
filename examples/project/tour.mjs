// Opens this folder as a project and shows each of its plugins, its tool, its skill and its rule at work.
import { basename } from "node:path"
import { compactionPrompt, createHost } from "opencode-plugin-host"

const show = (label, text) => console.log(label.padEnd(11), text)

const host = await createHost({
  directory: import.meta.dirname,
  // A home of its own keeps your global plugins out of the tour.
  env: { PATH: process.env.PATH, HOME: `${import.meta.dirname}/node_modules/.home` },
  onLog: ({ service, message }) => show(service, message),
})
for (const { spec, status, hooks } of host.plugins) show(status, `${basename(spec)}: ${hooks.join(", ")}`)

for (const filePath of ["README.md", ".env"]) {
  const call = host.trigger(
    "tool.execute.before",
    { tool: "read", sessionID: "tour", callID: "1" },
    { args: { filePath } },
  )
  show(
    "guard",
    `${filePath}: ${await call.then(
      () => "allowed",
      (error) => error.message,
    )}`,
  )
}

const { env } = await host.trigger("shell.env", { cwd: host.directory }, { env: {} })
show("shell.env", JSON.stringify(env))

const compacting = await host.trigger("experimental.session.compacting", { sessionID: "tour" }, { context: [] })
show("compaction", JSON.stringify(compactionPrompt("Summarise the conversation.", compacting)))

show("tool", `math_add gives ${(await host.callTool("math_add", { a: 41 })).output}`)
show(
  "skill",
  (await host.callTool("skill", { name: "release" })).output.split("\n").find((line) => line.startsWith("Run")),
)

const { action, rule } = host.permission("bash", "rm -rf build")
show("rule", `rm -rf build: ${action}, by "${rule.pattern}" at ${basename(rule.file)}:${rule.line}`)

host.emit({ type: "session.idle", properties: { sessionID: "tour" } })
await host.close()
