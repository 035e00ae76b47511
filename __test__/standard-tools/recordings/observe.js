// What a plugin sees of each call. The same plugin watches OpenCode and the host.

export const observer = {
  "~/.config/opencode/plugins/observer.js": `
    import { appendFileSync } from "node:fs"
    export default async ({ directory }) => {
      const log = (entry) => appendFileSync(directory + "/../trace", JSON.stringify(entry) + "\\n")
      return {
        "shell.env": async (input, { env }) => {
          env.FROM_PLUGIN = "set by a plugin"
          log({ event: { type: "shell.env", keys: Object.keys(input).sort(), cwd: input.cwd } })
        },
        event: async ({ event: { type, properties } }) => {
          const { sessionID, part, ...rest } = properties
          if (["file.edited", "file.watcher.updated", "todo.updated"].includes(type)) log({ event: { type, ...rest } })
          if (type !== "message.part.updated" || part.type !== "tool") return
          const { status, title, output, metadata, error, attachments } = part.state
          const files = attachments?.map(({ type, mime, url }) => ({ type, mime, url }))
          if (status === "completed") log({ result: { title, output, metadata, attachments: files } })
          if (status === "error") log({ result: { error } })
        },
      }
    }`,
}

/** Each call's result, with the events that came before it. */
export function outcomes(traceLines) {
  const results = []
  let events = []
  for (const line of traceLines) {
    // OpenCode finds files in no fixed order, so those of the crowd are not told apart.
    const stable = line.replace(/<root>[\w./-]*\/tool_\w+/g, "<saved output>").replace(/crowd\/\d+/g, "crowd/N")
    const { event, result } = JSON.parse(stable)
    if (event) {
      events.push(event)
    } else {
      results.push({ ...result, events })
      events = []
    }
  }
  return results
}

/** Without the prose, and the bounds that every integer has. */
export function schemaShape(schema) {
  const isLeftOut = (key, value) =>
    ["$schema", "description"].includes(key) || Math.abs(value) === Number.MAX_SAFE_INTEGER
  return JSON.parse(JSON.stringify(schema, (key, value) => (isLeftOut(key, value) ? undefined : value)))
}
